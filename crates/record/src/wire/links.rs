//! Links, their ends and their counters.

use diagnose::{topology, window};

use super::prelude::*;

wire! {
    struct LinkSummary = diagnose::LinkSummary {
        part: Part,
        near: EndSummary,
        /// None when nothing says where the cable goes.
        far: Option<EndSummary>,
        far_known_from: Option<KnownFrom>,
        /// As the inventory gives it.
        plane: Option<String> = default,
        /// The share of the line rate carried in the busier direction.
        load: Option<f64>,
        /// The shortest interval that one of the near end's counters covers.
        #[serde(rename = "window_s")]
        window: Option<f64>,
        hypotheses: BTreeMap<Hypothesis, Judgement>,
    }

    #[derive(Default)]
    #[serde(default)]
    struct EndSummary = diagnose::EndSummary {
        device: String,
        port: String,
        /// Whether anything was read from this end.
        read: bool,
        role: Option<Role>,
        platform: Option<String>,
        rdma_device: Option<String>,
        netdev: Option<String>,
        pci_address: Option<String>,
        mac: Option<String> = default,
        guid: Option<String> = default,
        lag: Option<String>,
        model: Option<String>,
        /// A NIC's firmware, or a switch's OS release.
        firmware: Option<String>,
        layer: Option<String>,
        up: Option<bool>,
        speed_gbps: Option<f64>,
        width: Option<u16>,
        fec: Option<Fec>,
        /// The IP MTU, whatever the vendor counts.
        mtu: Option<u32>,
        optic: Option<Optic>,
        /// Speed and FEC, within which a raw BER can be compared.
        mode: Option<String>,
        raw_ber: Option<f64>,
        /// What its BER after FEC was shown to be under, at 95%, where that is within the limit.
        ber_bound: Option<f64> = default,
        lanes: Vec<LaneSummary>,
        rx_load: Option<f64>,
        tx_load: Option<f64>,
        /// The share of the window that its transmitter was paused, or waited for credit.
        paused: Option<f64> = default,
        /// A NIC's CNPs, as a share of the packets it sent.
        throttled: Option<f64> = default,
        /// The share of the packets that a NIC received which were marked.
        marked: Option<f64> = default,
        bursts: Option<Bursts> = default,
        /// The priority that carried most of its bytes.
        data_priority: Option<u16> = default,
        /// The time since its flap counter was cleared or, where that is not given, since it booted.
        #[serde(rename = "flap_count_age_s")]
        flap_count_age: Option<f64> = default,
        flaps: Option<FlapCount> = default,
        /// That of its module.
        temperature_c: Option<f64> = default,
        /// What the weakest lane in use receives, whether or not it is known which that is.
        #[serde(rename = "least_light_dbm")]
        least_light: Option<f64> = default,
    }

    /// How a NIC's RDMA traffic comes and goes, from samples of its byte counters.
    struct Bursts = evidence::Bursts {
        #[serde(rename = "sampled_s")]
        sampled: f64,
        /// None for a direction that carried next to nothing meanwhile.
        tx: Option<BurstRate>,
        rx: Option<BurstRate>,
    }

    struct BurstRate = evidence::BurstRate {
        /// The share of the line rate inside the bursts.
        rate: f64,
        /// The bursts last several samples. Otherwise `rate` is a lower bound, and `duty` an upper one.
        resolved: bool,
        /// The share of the time spent in bursts.
        duty: f64,
        /// From one burst's start to the next.
        #[serde(rename = "period_s")]
        period: Option<f64>,
        /// Between two samples, or between two updates of a counter that is slower than they are.
        #[serde(rename = "step_s")]
        step: f64,
    }

    struct Optic = diagnose::Optic {
        vendor: Option<String>,
        part_number: Option<String>,
        serial: Option<String>,
        cable_type: Option<String>,
    }

    struct LaneSummary = diagnose::LaneSummary {
        lane: u16,
        raw_ber: Option<f64>,
        rx_power_dbm: Option<f64>,
        tx_power_dbm: Option<f64>,
    }

    enum ComponentKind = topology::ComponentKind {
        /// The host as a whole: its CPUs, memory, storage and software.
        Host,
        Gpu,
        Nvswitch,
        Nic,
        Bridge,
        /// A PCI function of another kind, or of one that is not known.
        Device,
        /// The job's own program. No hardware needs touching.
        Process,
        /// The way between two NICs, beyond their own links.
        Path,
    }

    /// The part that a link plays in the investigation.
    enum Part = topology::LinkRole {
        /// The verdict is about it.
        Subject,
        /// Another NIC of the same host.
        Control,
        /// A NIC of a host that is known to be good.
        Baseline,
        /// Another link of a switch on the path: an uplink, or the link of someone else's host.
        Path,
    }

    enum KnownFrom = topology::KnownFrom {
        Operator,
        Lldp,
        Inventory,
        /// The InfiniBand fabric itself told.
        InBand,
    }

    struct LeftOut = topology::LeftOut {
        #[serde(flatten)]
        place: Place,
        reason: Irrelevance,
        pci_address: Option<String> = default,
        /// The link to whose counters its own are added.
        counted_with: Option<String> = default,
    }

    enum CounterChange = window::CounterChange {
        Counted,
        Wrapped,
        Reset,
        Saturated,
        /// The window was shorter than the device's refresh period.
        NotRefreshed,
        /// The two readings are one and the same, given twice.
        Repeated,
        /// The device's polling of it is switched off.
        NotPolled,
        /// It reads 0 because a saved baseline is above it.
        Clamped,
        /// A pasted text ends in its number, which may have lost digits.
        CutShort,
        Rounded,
        MissingBefore,
        MissingAfter,
    }

    struct Interval = window::Interval {
        #[serde(rename = "interval_s")]
        length: f64,
        #[serde(rename = "interval_from")]
        clock: Clock,
    }

    enum Clock = window::Clock {
        /// The time that the device gives for its own sample.
        SampleTime,
        /// The device's uptime, read around each command.
        DeviceClock,
        /// The times at which the commands were sent.
        CommandTimes,
        /// `--interval`.
        Stated,
        /// The times that a logger put before each pasted line.
        Timestamps,
        /// The output of `date` in a pasted transcript.
        DateLines,
        /// The `sleep` commands in a pasted transcript.
        Sleep,
        /// The counters' time since their last clear.
        CounterAge,
    }

    /// One counter of one port, from one source.
    struct Counter = window::Counter {
        #[schemars(with = "String")]
        metric: Metric,
        #[schemars(with = "Option<IndexSchema>")]
        #[serde(flatten)]
        index: Option<Index>,
        /// The output format that both readings came from.
        source: String,
        before: Option<u64>,
        after: Option<u64>,
        change: CounterChange,
        /// The exact rise. There is none after a reset, at saturation or from one reading.
        delta: Option<u64>,
        /// What is certain when the exact rise is not known.
        at_least: Option<u64> = default,
        #[serde(flatten)]
        interval: Option<Interval>,
        #[serde(rename = "rate_per_s")]
        rate: Option<f64>,
        /// Of a sign of trouble in a long series: its rate in the worst half minute or more.
        #[serde(rename = "peak_per_s")]
        peak: Option<f64> = default,
        reset: Option<Restart> = default,
        captures: Vec<usize>,
    }

    struct Restart = window::Restart {
        cause: RestartCause,
        /// How long before the second reading it happened, where the device tells.
        #[serde(rename = "before_second_reading_s")]
        ago: Option<f64>,
        at: Option<DateTime<Utc>>,
    }

    enum RestartCause = window::RestartCause {
        Reboot,
        Clear,
        /// The tool subtracts a saved baseline, and it changed.
        NewBaseline,
        /// The counters fell, but their age or their bytes show no clear: the readings are of different
        /// ports, or in the wrong order.
        Inconsistent,
    }
}

/// At most one of these says which part of the port is counted.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes `Index` in the schema")]
struct IndexSchema {
    lane: Option<u16>,
    priority: Option<u16>,
    queue: Option<u16>,
    bin: Option<u16>,
    link: Option<u16>,
}
