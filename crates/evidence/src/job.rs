//! What a job's logs and its scheduler say, in a form small enough to keep in the record.

use basics::{Gbps, Seconds, Share};
use chrono::{DateTime, NaiveDateTime, TimeDelta};

#[derive(Debug, Clone, PartialEq)]
pub struct Correlation {
    pub lines: u64,
    pub lines_recognised: u64,
    pub unread: Vec<String>,
    pub symptom: Option<LoggedFigure>,
    pub began: Option<Onset>,
    pub suspects: Vec<LogSuspect>,
    pub configuration: Vec<Setting>,
    pub bandwidth: Vec<Bandwidth>,
    pub hosts: Vec<String>,
    pub world_size: Option<u32>,
    pub ranks: Vec<Rank>,
    pub causes: Vec<JobCause>,
    pub dumps: usize,
    pub traces: usize,
}

/// What the job's own evidence says went wrong.
#[derive(Debug, Clone, PartialEq)]
pub struct JobCause {
    pub kind: CauseKind,
    pub ranks: Vec<u32>,
    pub hosts: Vec<String>,
    pub nic: Option<String>,
    pub detail: String,
    pub quote: Option<String>,
    pub at: Option<Moment>,
}

/// From the most telling to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CauseKind {
    SetUp,
    GpuError,
    OutOfMemory,
    Signal,
    Exception,
    Disagreement,
    GpuStopped,
    Stuck,
    SlowLoader,
    SlowPython,
    SlowCompute,
    LateLaunch,
    Silent,
    SlowCommunication,
    Behind,
    FailedTransfers,
    FailedRuns,
    SlowSelfTest,
    AllWaiting,
    Effect,
}

impl JobCause {
    pub fn new(kind: CauseKind, ranks: impl IntoIterator<Item = u32>, detail: String) -> Self {
        let ranks: std::collections::BTreeSet<u32> = ranks.into_iter().collect();
        let (hosts, nic, quote, at) = Default::default();
        Self { kind, ranks: ranks.into_iter().collect(), hosts, nic, detail, quote, at }
    }

    /// One line of a timeline.
    pub fn in_brief(&self) -> String {
        let (who, detail) = (self.who(), &self.detail);
        match self.kind {
            CauseKind::SetUp => format!("{who} could not set up RDMA ({detail})"),
            CauseKind::OutOfMemory => format!("{who} ran out of {detail}"),
            CauseKind::GpuError | CauseKind::Signal | CauseKind::Exception | CauseKind::Effect => {
                format!("{who} ended with {detail}")
            }
            CauseKind::Disagreement => format!("{who} issued another operation than the rest"),
            CauseKind::GpuStopped => format!("{who} never finished {detail}"),
            CauseKind::Stuck | CauseKind::Silent | CauseKind::Behind => {
                format!("{who} fell behind: {detail}")
            }
            CauseKind::SlowLoader
            | CauseKind::SlowPython
            | CauseKind::SlowCompute
            | CauseKind::SlowCommunication
            | CauseKind::LateLaunch => format!("{who} came late: {detail}"),
            CauseKind::FailedTransfers => "RDMA transfers failed".to_owned(),
            CauseKind::FailedRuns => detail.clone(),
            CauseKind::SlowSelfTest => format!("{who} was slow in NCCL's own test: {detail}"),
            CauseKind::AllWaiting => format!("all wait: {detail}"),
        }
    }

    /// Such as `ranks 9 and 14 on gpu02`.
    pub fn who(&self) -> String {
        let (numbers, hosts) =
            (self.ranks.iter().map(u32::to_string).collect::<Vec<_>>(), &self.hosts);
        let ranks = if numbers.len() == 1 { "rank" } else { "ranks" };
        let ranks =
            (!numbers.is_empty()).then(|| format!("{ranks} {}", basics::first_of(&numbers, 8)));
        let hosts = (!hosts.is_empty()).then(|| basics::first_of(hosts, 4));
        match (ranks, hosts) {
            (Some(ranks), Some(hosts)) => format!("{ranks} on {hosts}"),
            (None, Some(hosts)) => format!("a process on {hosts}"),
            (ranks, None) => ranks.unwrap_or_else(|| "a process of the job".to_owned()),
        }
    }
}

/// The symptom as a measurement.
#[derive(Debug, Clone, PartialEq)]
pub struct LoggedFigure {
    pub what: String,
    pub value: f64,
    pub unit: String,
    pub is_trouble: bool,
}

/// A time as a log printed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub clock: NaiveDateTime,
    pub is_utc: bool,
}

impl Moment {
    pub fn unix(seconds: i64) -> Option<Self> {
        Some(Self { clock: DateTime::from_timestamp(seconds, 0)?.naive_utc(), is_utc: true })
    }

    pub fn local(clock: NaiveDateTime) -> Self {
        Self { clock, is_utc: false }
    }

    /// Rounded to the second, as stamps are.
    pub fn earlier_by(self, time: Seconds) -> Option<Self> {
        let time = TimeDelta::from_std(Seconds(time.0.round()).duration()).ok()?;
        Some(Self { clock: self.clock.checked_sub_signed(time)?, ..self })
    }
}

/// When the trouble began, which is earlier than its first line.
#[derive(Debug, Clone, PartialEq)]
pub struct Onset {
    pub at: Moment,
    pub basis: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LogSuspect {
    pub host: String,
    pub sign: SuspectSign,
    pub reason: String,
    pub rank: Option<u32>,
    pub nic: Option<String>,
    pub gpu: Option<Gpu>,
    pub quote: Option<String>,
}

/// Why a host is suspected, from the most telling sign to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SuspectSign {
    PortError,
    Cause,
    FailedTransfers,
    SilentRank,
    LateRank,
    Configuration,
    SlowRun,
    PeerGone,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Gpu {
    pub pci_address: String,
    pub index: Option<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rank {
    pub number: u32,
    pub host: String,
    pub gpu: Option<Gpu>,
    pub nics: Vec<String>,
    pub times: Option<Times>,
}

/// How long a rank's collectives took, of all kinds and sizes, to within 1%.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Times {
    pub collectives: usize,
    pub p50: Seconds,
    pub p99: Seconds,
}

/// Something in NCCL's set-up that costs bandwidth.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub kind: SettingKind,
    pub host_count: usize,
    pub hosts: Vec<String>,
    pub quote: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingKind {
    SocketFallback,
    NoGpudirect,
    FewerNics,
}

/// Bus bandwidth at a run's largest message size.
#[derive(Debug, Clone, PartialEq)]
pub struct Bandwidth {
    pub collective: Option<String>,
    pub size_bytes: u64,
    pub busbw_gbytes_s: f64,
    pub ranks: Option<u32>,
    pub hosts: Option<usize>,
    pub nics_per_host: Option<usize>,
    pub nic_speed: Option<Gbps>,
}

impl Bandwidth {
    /// Against the most that a ring can carry through a host's NICs, each running at `nic_speed`.
    /// Trees, two hosts and reduction in the switches can pass 1. One host uses no NIC.
    pub fn share_of_line_rate(&self, nic_speed: Gbps) -> Option<Share> {
        self.hosts.filter(|hosts| *hosts > 1)?;
        let ceiling = self.nics_per_host? as f64 * nic_speed.0 / 8.0;
        (ceiling > 0.0).then(|| Share(self.busbw_gbytes_s / ceiling))
    }
}

impl std::fmt::Display for LoggedFigure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.what, (self.value * 100.0).round() / 100.0)?;
        match self.unit.as_str() {
            "%" => f.write_str("%"),
            // `what` already names the things that were counted.
            "errors" | "ports" | "connections" | "hosts" | "ranks" => Ok(()),
            unit => write!(f, " {unit}"),
        }
    }
}

impl LogSuspect {
    pub fn new(host: &str, sign: SuspectSign, reason: String) -> Self {
        Self { host: host.to_owned(), sign, reason, rank: None, nic: None, gpu: None, quote: None }
    }

    /// Whether a port or its transfers failed at this NIC. Pasted output may name no host.
    pub fn names_the_nic(&self, host: &str, nic: &str) -> bool {
        matches!(self.sign, SuspectSign::PortError | SuspectSign::FailedTransfers)
            && self.nic.as_deref().and_then(|it| it.split(':').next()) == Some(nic)
            && (host == crate::UNNAMED || crate::same_device(&self.host, host))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SlurmJob {
    pub hosts: Vec<String>,
    pub state: String,
    pub started: Option<Moment>,
    pub ended: Option<Moment>,
    pub restarts: usize,
    pub failed_run: Option<FailedRun>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailedRun {
    pub ended: Moment,
    pub state: Option<String>,
}

/// One of a Kubernetes job's pods.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobPod {
    pub name: String,
    pub namespace: String,
    pub container: String,
    pub hostname: String,
    pub node: String,
    pub node_rank: Option<u32>,
    pub phase: String,
    pub restarts: u32,
    pub started: Option<chrono::DateTime<chrono::Utc>>,
    pub failed_at: Option<chrono::DateTime<chrono::Utc>>,
    pub rdma_devices: Vec<String>,
}
