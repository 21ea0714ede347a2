//! What a job's logs and its scheduler say, in a form small enough to keep in the record.

use basics::units::{Gbps, Seconds, Share};
use chrono::{DateTime, NaiveDateTime, TimeDelta};

#[derive(Debug, Clone, PartialEq)]
pub struct Correlation {
    pub lines: u64,
    pub lines_recognised: u64,
    /// What was passed over, and why: files, damaged records, and entries beyond a limit.
    pub unread: Vec<String>,
    pub symptom: Option<LoggedFigure>,
    pub began: Option<Onset>,
    /// The hosts to examine, the likeliest first. Empty where the logs single out none.
    pub suspects: Vec<LogSuspect>,
    pub configuration: Vec<Setting>,
    /// One for each run, the lowest first.
    pub bandwidth: Vec<Bandwidth>,
    /// Every host that the logs name, sorted.
    pub hosts: Vec<String>,
    /// The size of the largest communicator, whose numbering `ranks` uses.
    pub world_size: Option<u32>,
    /// By rank. Where there are too many to list, the suspects' ranks are kept.
    pub ranks: Vec<Rank>,
}

/// The symptom as a measurement.
#[derive(Debug, Clone, PartialEq)]
pub struct LoggedFigure {
    pub what: String,
    pub value: f64,
    pub unit: String,
    /// False for a figure that may be healthy, such as a bandwidth with nothing to set it against.
    pub is_trouble: bool,
}

/// A time as a log printed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub clock: NaiveDateTime,
    /// False where no zone was printed: it is then the time of the host that wrote it.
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
    /// An address, where the logs do not say whose it is.
    pub host: String,
    pub sign: SuspectSign,
    pub reason: String,
    pub rank: Option<u32>,
    pub nic: Option<String>,
    pub gpu: Option<Gpu>,
    /// A line that shows it.
    pub quote: Option<String>,
}

/// Why a host is suspected, from the most telling sign to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SuspectSign {
    /// Its own RDMA device reported a failure.
    PortError,
    /// It is one end of connections that failed.
    FailedTransfers,
    /// The other ranks timed out in a collective, and it did not.
    SilentRank,
    /// The other ranks wait for it.
    LateRank,
    /// NCCL is set up for less bandwidth on it.
    Configuration,
    /// It is only in benchmark runs that were slow.
    SlowRun,
    /// Other hosts lost their sockets to it.
    PeerGone,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Gpu {
    pub pci_address: String,
    /// nvidia-smi's index, where NCCL prints it. It is never CUDA's device number.
    pub index: Option<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rank {
    pub number: u32,
    pub host: String,
    pub gpu: Option<Gpu>,
    /// The RDMA devices that its own channels use.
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
    /// The first few of them.
    pub hosts: Vec<String>,
    pub quote: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingKind {
    SocketFallback,
    NoGpudirect,
    /// NCCL found fewer RDMA devices than on most hosts.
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
    /// One NIC's speed, where NCCL logged it.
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
            "errors" | "ports" | "connections" | "hosts" => Ok(()),
            unit => write!(f, " {unit}"),
        }
    }
}

impl LogSuspect {
    pub fn new(host: &str, sign: SuspectSign, reason: String) -> Self {
        Self { host: host.to_owned(), sign, reason, rank: None, nic: None, gpu: None, quote: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SlurmJob {
    /// After a failed run, first those that the job lost by it.
    pub hosts: Vec<String>,
    /// Such as `RUNNING` or `NODE_FAIL`.
    pub state: String,
    pub started: Option<Moment>,
    /// Absent while it runs.
    pub ended: Option<Moment>,
    /// How often it was put back in the queue.
    pub restarts: usize,
    /// The last run that was cut short, other than by preemption.
    pub failed_run: Option<FailedRun>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailedRun {
    pub ended: Moment,
    /// Absent where Slurm keeps no accounts. Its hosts are then not known either.
    pub state: Option<String>,
}
