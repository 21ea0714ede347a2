//! What a job's logs and Slurm said.

use evidence::job;

use super::prelude::*;

wire! {
    struct Correlation = job::Correlation {
        lines: u64,
        lines_recognised: u64,
        /// What was passed over, and why: files, damaged records, and entries beyond a limit.
        unread: Vec<String>,
        symptom: Option<LoggedFigure>,
        began: Option<Onset>,
        /// The hosts to examine, the likeliest first. Empty where the logs single out none.
        suspects: Vec<LogSuspect>,
        configuration: Vec<Setting>,
        /// One for each run, the lowest first.
        bandwidth: Vec<Bandwidth>,
        /// Every host that the logs name, sorted.
        hosts: Vec<String>,
        /// The size of the largest communicator, whose numbering `ranks` uses.
        world_size: Option<u32>,
        /// By rank. Where there are too many to list, the suspects' ranks are kept.
        ranks: Vec<Rank>,
        /// What the job's own evidence says went wrong: the likeliest cause first, and effects last.
        causes: Vec<JobCause> = default,
        /// How many ranks' Flight Recorder dumps were read.
        dumps: usize = default,
        /// How many ranks' profiler traces were read.
        traces: usize = default,
    }

    struct JobCause = job::JobCause {
        kind: CauseKind,
        ranks: Vec<u32>,
        /// Empty where nothing places the ranks.
        hosts: Vec<String>,
        nic: Option<String>,
        /// For `set-up`, the name of the error in the runbooks.
        detail: String,
        /// A line that shows it.
        quote: Option<String>,
        at: Option<Moment>,
    }

    enum CauseKind = job::CauseKind {
        /// An error in setting up the RDMA stack.
        SetUp,
        /// A CUDA error that hardware can cause.
        GpuError,
        OutOfMemory,
        Signal,
        Exception,
        /// Ranks issued different operations, or the same in different orders.
        Disagreement,
        /// It waits in a collective that its peers have finished.
        GpuStopped,
        /// It has nothing unfinished, and the others wait for it.
        Stuck,
        SlowLoader,
        SlowPython,
        SlowCompute,
        /// It launches its collectives after the others, step after step.
        LateLaunch,
        /// The others wait for it, and it left no dump or gives no answer.
        Silent,
        SlowCommunication,
        /// In one reading of NCCL RAS it has launched the fewest.
        Behind,
        FailedTransfers,
        /// Benchmark runs that gave no result.
        FailedRuns,
        /// NCCL's own bandwidth test found it far under the median.
        SlowSelfTest,
        /// Every member waits in one collective.
        AllWaiting,
        /// It ended because another rank had.
        Effect,
    }

    /// The symptom as a measurement.
    struct LoggedFigure = job::LoggedFigure {
        what: String,
        value: f64,
        unit: String,
        /// False for a figure that may be healthy, such as a bandwidth with nothing to set it against.
        is_trouble: bool,
    }

    /// A time as a log printed it.
    struct Moment = job::Moment {
        clock: NaiveDateTime,
        /// False where no zone was printed: it is then the time of the host that wrote it.
        is_utc: bool,
    }

    /// When the trouble began, which is earlier than its first line.
    struct Onset = job::Onset {
        at: Moment,
        basis: String,
    }

    struct LogSuspect = job::LogSuspect {
        /// An address, where the logs do not say whose it is.
        host: String,
        sign: LogSign,
        reason: String,
        rank: Option<u32>,
        nic: Option<String>,
        gpu: Option<Gpu>,
        /// A line that shows it.
        quote: Option<String>,
    }

    /// Why a host is suspected, from the most telling sign to the least.
    enum LogSign = job::SuspectSign {
        /// Its own RDMA device reported a failure.
        PortError,
        /// It has a rank or an error that `causes` names.
        Cause,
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

    struct Gpu = job::Gpu {
        pci_address: String,
        /// nvidia-smi's index, where NCCL prints it. It is never CUDA's device number.
        index: Option<u32>,
    }

    struct Rank = job::Rank {
        number: u32,
        host: String,
        gpu: Option<Gpu>,
        /// The RDMA devices that its own channels use.
        nics: Vec<String>,
        times: Option<Times>,
    }

    /// How long a rank's collectives took, of all kinds and sizes, to within 1%.
    struct Times = job::Times {
        collectives: usize,
        p50: f64,
        p99: f64,
    }

    /// Something in NCCL's set-up that costs bandwidth.
    struct Setting = job::Setting {
        kind: SettingKind,
        host_count: usize,
        /// The first few of them.
        hosts: Vec<String>,
        quote: String,
    }

    enum SettingKind = job::SettingKind {
        SocketFallback,
        NoGpudirect,
        /// NCCL found fewer RDMA devices than on most hosts.
        FewerNics,
    }

    /// Bus bandwidth at a run's largest message size.
    struct Bandwidth = job::Bandwidth {
        collective: Option<String>,
        size_bytes: u64,
        busbw_gbytes_s: f64,
        ranks: Option<u32>,
        hosts: Option<usize>,
        nics_per_host: Option<usize>,
        /// One NIC's speed, where NCCL logged it.
        nic_speed: Option<f64>,
    }

    struct SlurmJob = job::SlurmJob {
        /// After a failed run, first those that the job lost by it.
        hosts: Vec<String>,
        /// Such as `RUNNING` or `NODE_FAIL`.
        state: String,
        started: Option<Moment>,
        /// Absent while it runs.
        ended: Option<Moment>,
        /// How often it was put back in the queue.
        restarts: usize = default,
        /// The last run that was cut short, other than by preemption.
        failed_run: Option<FailedRun> = default,
    }

    struct FailedRun = job::FailedRun {
        ended: Moment,
        /// Absent where Slurm keeps no accounts. Its hosts are then not known either.
        state: Option<String>,
    }
}
