//! The cable, what happens to the signal and the traffic in each direction, and the link's past.

use serde::Deserialize;

/// One direction of a link. In a list by lane, a single value stands for every lane.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Direction {
    /// Raw BER by lane in good light. Lanes left out get a healthy, seeded figure.
    pub ber: Vec<f64>,
    /// Light lost in the fibre beyond the usual, by lane. Weak light adds errors.
    pub loss_db: Vec<f64>,
    /// Light that the transmitter fails to send, by lane.
    pub weak_tx_db: Vec<f64>,
    /// Scales the histogram's tail; 1 is that of a sound 400G DR4 link.
    pub tail: f64,
    pub bursts_per_s: f64,
    /// The mean length of a burst, in FEC symbols.
    pub burst_symbols: f64,
    /// Bursts hit every lane alike, unless one is named.
    pub burst_lane: Option<usize>,
    /// The share of frames that were already corrupt before this link.
    pub corrupt_share: f64,
    /// Packets that another hop drops, each of which leaves a gap and a timeout. Only RDMA sees them.
    pub lost_further_on_per_s: f64,
    /// A shaper's rate, and an MTU that no tool shows. Only test traffic meets them.
    pub shaped_gbps: Option<f64>,
    pub hidden_mtu: Option<u32>,
    /// Overrides the NIC's `load`.
    pub load: Option<f64>,
    /// How many such senders share one egress port: towards the host this link's, which is the
    /// job's own fan-in, or else another.
    pub incast: f64,
    /// The share of an overload that DCQCN takes away before a queue fills and pauses.
    pub absorbed: f64,
    pub microbursts_per_s: f64,
    /// The receiver pauses the sender without end.
    pub storm: bool,
    /// The share of packets marked, and of time paused, at full load with nothing wrong.
    pub ecn_share: f64,
    pub pause_share: f64,
    /// What a whole fabric's flows do here, as they are and once mended. It replaces the load.
    #[serde(skip)]
    pub shared: Option<[SharedLoad; 2]>,
    /// What a packet-level simulator counted here. It replaces the model.
    #[serde(skip)]
    pub recorded: Option<Recorded>,
}

/// One direction's counts for each second of a burst.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recorded {
    pub bytes: f64,
    pub packets: f64,
    pub pauses: f64,
    pub paused_us: f64,
    pub marks: f64,
    pub earlier_marks: f64,
    pub cnps: f64,
    pub gaps: f64,
    pub drops: f64,
    pub crc_errors: f64,
    /// Not a rate.
    pub peak_queue_bytes: u64,
    /// How the bytes are spread over equal parts of a burst, in any unit.
    pub slices: Vec<f64>,
}

impl Recorded {
    /// The seconds at the mean rate that carry what `busy_s` of such bursts do.
    pub(crate) fn at_mean_rate(&self, busy_s: f64, burst_s: f64) -> f64 {
        let (bursts, all) = (busy_s / burst_s, self.slices.iter().sum::<f64>());
        let reached = bursts.fract() * self.slices.len() as f64;
        let passed =
            |(slice, bytes): (u32, &f64)| bytes * (reached - f64::from(slice)).clamp(0.0, 1.0);
        let done: f64 = (0..).zip(&self.slices).map(passed).sum();
        if all > 0.0 { (bursts.floor() + done / all) * burst_s } else { busy_s }
    }
}

/// One direction's part in a leaf-spine fabric's traffic. All are shares.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SharedLoad {
    /// Of the link's speed.
    pub carried: f64,
    /// Of the time.
    pub paused: f64,
    /// Of the packets, by the sender.
    pub marked: f64,
    pub marked_earlier: f64,
    /// Of the packets: those whose marks the receiving NIC answers, or the sending one is told of.
    pub answered: f64,
}

impl Default for Direction {
    fn default() -> Self {
        Self {
            ber: Vec::new(),
            loss_db: Vec::new(),
            weak_tx_db: Vec::new(),
            tail: 1.0,
            bursts_per_s: 0.0,
            burst_symbols: 24.0,
            burst_lane: None,
            corrupt_share: 0.0,
            lost_further_on_per_s: 0.0,
            shaped_gbps: None,
            hidden_mtu: None,
            load: None,
            incast: 1.0,
            absorbed: crate::model::ABSORBED_BY_ECN,
            microbursts_per_s: 0.0,
            storm: false,
            ecn_share: 0.0,
            pause_share: 6e-5,
            shared: None,
            recorded: None,
        }
    }
}

impl Direction {
    pub(crate) fn mended(&self) -> Self {
        let Self { tail, load, ecn_share, .. } = *self;
        let shared = self.shared.map(|[_, mended]| [mended; 2]);
        Self { tail, load, ecn_share, shared, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fec {
    None,
    Firecode,
    Rs528,
    Rs544,
    Rs272,
}

/// Why a link is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Down {
    Disabled,
    Negotiation,
    Training,
    FecMismatch,
    RemoteFault,
    BadSignal,
    NoSignal,
    Unplugged,
    UnsupportedModule,
    TooHot,
    PowerBudget,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Medium {
    Optical,
    Copper,
}

/// Low alarm, low warning, high warning, high alarm.
pub type Limits = [f64; 4];

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Module {
    pub medium: Medium,
    pub vendor: String,
    pub part: Option<String>,
    pub serial: Option<String>,
    /// The most that the cable supports; the card's speed unless given.
    pub gbps: Option<u32>,
    pub lanes: Option<usize>,
    pub tx_dbm: f64,
    /// The received power at which noise alone gives a BER of 2.4e-4.
    pub sensitivity_dbm: f64,
    pub temperature_c: f64,
    pub bias_ma: f64,
    pub rx_limits: Limits,
    pub tx_limits: Limits,
    pub temperature_limits: Limits,
    pub bias_limits: Limits,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            medium: Medium::Optical,
            vendor: "LABOPTICS".into(),
            part: None,
            serial: None,
            gbps: None,
            lanes: None,
            tx_dbm: 1.5,
            sensitivity_dbm: -4.4,
            temperature_c: 54.0,
            bias_ma: 210.0,
            rx_limits: [-8.9, -5.9, 4.0, 6.0],
            tx_limits: [-5.9, -2.9, 4.0, 6.0],
            temperature_limits: [-5.0, 0.0, 70.0, 78.0],
            bias_limits: [50.0, 80.0, 400.0, 450.0],
        }
    }
}

impl Module {
    pub(crate) const VOLTS: f64 = 3.27;
    pub(crate) const VOLT_LIMITS: Limits = [2.97, 3.135, 3.465, 3.63];

    pub(crate) fn mended(&self) -> Self {
        let within = |value: f64, [_, low, high, _]: Limits| {
            if (low..=high).contains(&value) { value } else { low.midpoint(high) }
        };
        Self {
            temperature_c: within(self.temperature_c, self.temperature_limits),
            bias_ma: within(self.bias_ma, self.bias_limits),
            ..self.clone()
        }
    }
}

/// What the counters hold at the start, on top of healthy traffic over their age.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// Days since the counters were cleared; each device's uptime unless given.
    pub age_days: Option<f64>,
    pub flaps: u64,
    pub to_host: Past,
    pub to_switch: Past,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Past {
    pub corrected: u64,
    pub uncorrectable: u64,
    pub crc_errors: u64,
    pub drops: u64,
    pub paused_s: u64,
    pub ecn_marks: u64,
    /// A figure just under 2^32 makes the 32-bit RDMA counters wrap.
    pub retransmits: u64,
}
