//! What was asked, and what else a round rests on.

use super::prelude::*;

wire! {
    #[derive(Default)]
    #[serde(default)]
    struct LoadReport = evidence::LoadReport {
        /// None where it was stopped. A saved benchmark counts as 0.
        exit_status: Option<i32>,
        /// Its output, read as a job's logs are.
        logs: Option<Box<Correlation>> = default,
        /// What perftest measured in each direction, with messages large enough to fill a link.
        stream_gbps: Option<f64> = default,
    }

    /// How a device was reached, or why it was not.
    struct Contact = evidence::Contact {
        device: String,
        route: Option<Route>,
        failure: Option<ConnectError>,
    }

    /// A port's raw BER in an earlier record.
    struct EarlierReading = evidence::EarlierReading {
        record: String,
        taken_at: DateTime<Utc>,
        place: Place,
        /// Speed and FEC, since a BER is comparable only within one mode.
        mode: String,
        raw_ber: f64,
    }

    #[derive(Default)]
    #[serde(default)]
    struct Question = evidence::Question {
        host: Option<String>,
        /// Other hosts of the job, judged as the host is.
        more_hosts: Vec<String> = default,
        /// The host is the machine that ran the investigation.
        local: bool,
        /// The NICs under suspicion, by any of their names. With none, all fabric NICs are.
        devices: Vec<String>,
        switch: Option<String>,
        switch_port: Option<String>,
        baseline_hosts: Vec<String>,
        /// The host at the other end of the slow traffic.
        peer: Option<String>,
        /// All the hosts of a sweep.
        swept: Vec<String> = default,
        /// How the hosts were reached, if not over SSH.
        via: Option<Via> = default,
        /// The window that was read from Prometheus.
        past: Option<Past> = default,
        /// Each swept host is read in full, and judged fit or unfit.
        qualify: bool = default,
        /// `--traffic` was given. A retest sends none unless it is given again.
        traffic: Option<TrafficSettings> = default,
        /// The switches beyond the first are read too.
        follow: bool = default,
        /// Buffer peaks may be read where reading resets them.
        buffer_peaks: bool,
        /// The NICs' byte counters are not sampled inside the window.
        no_bursts: bool = default,
        /// The operator's corrections to the mapped path.
        corrections: Vec<Cable>,
        /// The hypotheses that must be ruled out. With none, signal integrity and congestion.
        only: Vec<Hypothesis>,
        /// The window asked for, or the stated interval between two pasted readings.
        #[serde(rename = "window_s")]
        window: Option<f64>,
        symptom: Symptom,
        /// In a retest, the rules that the diagnosis found at fault.
        retest_of: Option<Vec<String>> = default,
    }

    struct Past = evidence::Past {
        from: DateTime<Utc>,
        to: DateTime<Utc>,
        /// By the job's logs, or by Slurm.
        job_failed_at: Option<DateTime<Utc>>,
    }

    /// What a port had counted when an earlier record last read it.
    struct LastReading = evidence::LastReading {
        record: String,
        taken_at: DateTime<Utc>,
        place: Place,
        /// That of its module.
        serial: Option<String>,
        flaps: FlapCount,
        /// That record found a fault on its link, and none that was mended since.
        was_at_fault: bool,
    }

    /// A link's flaps in all, as one tool counts them.
    struct FlapCount = evidence::FlapCount {
        total: u64,
        /// The format that gave it.
        source: String,
        /// The time since that count began.
        #[serde(rename = "age_s")]
        age: Option<f64>,
    }

    enum Via = evidence::Via {
        /// `srun`, in the allocation of the symptom's job.
        Slurm,
        /// Files that `capture` wrote.
        Files,
        /// `kubectl exec`, in pods on the nodes.
        Kubernetes,
    }

    /// What is slow, by how much, and since when.
    #[derive(Default)]
    #[serde(default)]
    struct Symptom = evidence::Symptom {
        text: Option<String>,
        job: Option<String>,
        rank: Option<u32>,
        phase: Option<String>,
        since: Option<String>,
        recent_changes: Vec<String>,
        ticket: Option<String>,
        /// What the job's logs measured.
        figure: Option<LoggedFigure> = default,
        /// When it began, where the logs, Slurm or the operator gave a time that can be read.
        began_at: Option<DateTime<Utc>> = default,
        logs: Option<Box<Correlation>> = default,
        slurm: Option<SlurmJob> = default,
        /// Those of a Kubernetes job that were placed on a node.
        pods: Vec<JobPod> = default,
    }

    struct JobPod = evidence::job::JobPod {
        name: String,
        namespace: String,
        /// The one that runs the job.
        container: String,
        /// What the pod calls itself in its log.
        hostname: String,
        node: String,
        /// Its place among the job's pods. It is not a GPU's rank.
        node_rank: Option<u32>,
        phase: String,
        restarts: u32,
        /// When the container's latest run began.
        started: Option<DateTime<Utc>>,
        /// When a run of it last ended in failure.
        failed_at: Option<DateTime<Utc>>,
        /// Those of the virtual functions that Multus gave it.
        rdma_devices: Vec<String> = default,
    }

    /// Overrides for the operator's SSH config, and where the device stands.
    struct DeviceEntry = evidence::DeviceEntry {
        address: Option<String>,
        user: Option<String>,
        port: Option<u16>,
        identity_file: Option<PathBuf>,
        rack: Option<String> = default,
        unit: Option<String> = default,
    }

    enum Scheduler = evidence::Scheduler { Slurm, Kubernetes }

    struct Cable = evidence::Cable {
        host: String,
        /// Any of the NIC's names.
        nic: String,
        switch: String,
        switch_port: String,
        #[serde(default)]
        expect: Expected,
        label: Option<String> = default,
        cage: Option<String> = default,
        switch_cage: Option<String> = default,
    }

    #[derive(Default)]
    struct Expected = evidence::Expected {
        speed_gbps: Option<f64>,
        fec: Option<Fec>,
        /// The host's IP MTU.
        mtu: Option<u32>,
        vlan: Option<u16>,
        /// The plane that the link belongs to, by any name.
        plane: Option<String> = default,
        /// How many GPUs each host has.
        gpus: Option<usize> = default,
    }

    /// A FEC mode, as readings spell it.
    enum Fec = basics::Fec {
        None,
        Firecode,
        /// Reed-Solomon, of a variant that the device does not state.
        Rs,
        Rs272,
        Rs528,
        Rs544,
    }

    struct Limit = runbooks::Limit {
        #[schemars(with = "String")]
        name: LimitName,
        value: f64,
        /// Who says so.
        source: String,
        speed_gbps: Option<f64> = default,
        fec: Option<Fec> = default,
        part_number: Option<String> = default,
        /// The site's file that set it. The loader fills this in.
        site_file: Option<String> = default,
    }

    enum Role = runbooks::Role { Host, Switch }
}

wire! {
    #[derive(Default)]
    #[serde(default)]
    struct Inventory = evidence::Inventory {
        /// Holds for every fabric link that has no `expect` of its own.
        expect: Expected,
        device: BTreeMap<String, DeviceEntry>,
        cable: Vec<Cable>,
        scheduler: Option<Scheduler> = default,
    } except prometheus
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    question: Asked,
    inventory: Inventory,
    /// The limits in force, the site's included.
    limits: Vec<Limit>,
    earlier_readings: Vec<EarlierReading>,
    #[serde(default, skip_serializing_if = "is_default")]
    last_readings: Vec<LastReading>,
    /// What Prometheus or a watch had no samples of.
    #[serde(default, skip_serializing_if = "is_default")]
    unsampled: Vec<Gap>,
    contacts: Vec<Contact>,
    /// The hosts' own parts were to be read too: GPUs, PCIe paths, load and the kernel's log.
    #[serde(default, skip_serializing_if = "is_default")]
    host_reads: bool,
    /// What became of each line of pasted text.
    #[serde(default, skip_serializing_if = "is_default")]
    intake: Intake,
    /// How `--load` or `--benchmark` went.
    #[serde(default, skip_serializing_if = "is_default")]
    load: Option<LoadReport>,
    #[serde(default, skip_serializing_if = "is_default")]
    traffic: Option<TrafficTest>,
    /// Only a sweep has one.
    #[serde(default, skip_serializing_if = "is_default")]
    survey: Option<Survey>,
    captures: Vec<Capture>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Asked {
    #[serde(flatten)]
    question: Question,
    /// The captures were pasted, not collected.
    #[serde(default)]
    pasted: bool,
}

/// The coverage is written as `question.pasted`, and by whether there is a survey.
impl Stored for evidence::Evidence {
    type Wire = Evidence;

    fn to_wire(&self) -> Evidence {
        Evidence {
            question: Asked {
                question: self.question.to_wire(),
                pasted: self.coverage.is_excerpt(),
            },
            inventory: self.inventory.to_wire(),
            limits: self.limits.to_wire(),
            earlier_readings: self.earlier_readings.to_wire(),
            last_readings: self.last_readings.to_wire(),
            unsampled: self.unsampled.to_wire(),
            contacts: self.contacts.to_wire(),
            host_reads: self.host_reads.to_wire(),
            intake: self.intake.to_wire(),
            load: self.load.to_wire(),
            traffic: self.traffic.to_wire(),
            survey: self.survey().map(Stored::to_wire),
            captures: self.captures.to_wire(),
        }
    }

    fn from_wire(wire: Evidence) -> Self {
        Self {
            coverage: match (wire.question.pasted, wire.survey) {
                (true, _) => evidence::Coverage::Excerpt,
                (false, Some(survey)) => evidence::Coverage::Brief(Stored::from_wire(survey)),
                (false, None) => evidence::Coverage::Full,
            },
            question: Stored::from_wire(wire.question.question),
            inventory: Stored::from_wire(wire.inventory),
            limits: Stored::from_wire(wire.limits),
            earlier_readings: Stored::from_wire(wire.earlier_readings),
            last_readings: Stored::from_wire(wire.last_readings),
            unsampled: Stored::from_wire(wire.unsampled),
            contacts: Stored::from_wire(wire.contacts),
            host_reads: Stored::from_wire(wire.host_reads),
            intake: Stored::from_wire(wire.intake),
            load: Stored::from_wire(wire.load),
            traffic: Stored::from_wire(wire.traffic),
            captures: Stored::from_wire(wire.captures),
        }
    }
}
