//! Draws the tables together: one symptom, one onset, and the hosts in order.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use basics::Seconds;
use evidence::SafeName;
use evidence::job::{
    Bandwidth, CauseKind, Correlation, JobCause, LogSuspect, LoggedFigure, Rank, Setting,
    SuspectSign,
};

use super::onset::Slowdown;
use super::scan::{JobTables, Scan};
use super::timing::nth_smallest;

const MOST_SUSPECTS: usize = 16;
const MOST_RANKS_LISTED: usize = 4096;
const MOST_RUNS_LISTED: usize = 32;

pub(super) fn of(scan: Scan) -> Correlation {
    let mut job = scan.job;
    job.runs.end_run();
    let (world_size, mut ranks) = ranks(&mut job);
    let late = job.timing.late(world_size);
    let slowdown = job.timeline.slowdown();
    let (configuration, misconfigured) = job.configuration.findings(&job.placement);
    let mut bandwidth = job.runs.bandwidths(&job.placement);
    bandwidth.truncate(MOST_RUNS_LISTED);

    let wait = late.first().map(|(_, wait)| *wait);
    let causes = causes(&job, &ranks);
    let mut suspects = job.failures.suspects(&job.placement);
    suspects.extend(causes.iter().flat_map(suspects_of));
    suspects.extend(job.watchdog.suspects(&ranks, &job.deaths.terminated().collect()));
    suspects.extend(late.into_iter().map(|(suspect, _)| suspect));
    suspects.extend(misconfigured);
    suspects.extend(job.runs.suspects());
    let suspects = in_order(suspects, &ranks);

    let symptom = failure(&job)
        .or_else(|| causes.first().map(trouble))
        .or_else(|| slowness(slowdown.as_ref(), wait))
        .or_else(|| measurement(&bandwidth, &configuration, &suspects, &ranks));
    let failure_began =
        job.failures.onsets().chain(job.watchdog.onset()).min_by_key(|onset| onset.at);

    let mut unread = passed_over(&job, scan.records.damaged);
    if ranks.len() > MOST_RANKS_LISTED {
        unread.push(format!("only {MOST_RANKS_LISTED} of {} ranks are listed", ranks.len()));
        ranks.sort_by_key(|rank| !suspects.iter().any(|suspect| suspect.host == rank.host));
        ranks.truncate(MOST_RANKS_LISTED);
        ranks.sort_by_key(|rank| rank.number);
    }
    let of_traces = job.files.traces.values().filter_map(|trace| trace.host.clone());
    // A peer that an error names may be a bare address, and is not the job's for certain.
    let of_ranks = causes
        .iter()
        .filter(|it| it.kind != CauseKind::FailedTransfers)
        .flat_map(|it| it.hosts.clone());
    let mut hosts: BTreeSet<String> = job.placement.hosts().map(ToString::to_string).collect();
    if hosts.is_empty() {
        hosts.extend(of_traces.chain(of_ranks).filter(|host| SafeName::new(host).is_ok()));
    }
    Correlation {
        lines: scan.lines,
        lines_recognised: scan.lines_recognised,
        unread,
        symptom,
        began: failure_began.or(slowdown.map(|slowdown| slowdown.onset)),
        suspects,
        configuration,
        bandwidth,
        hosts: hosts.into_iter().collect(),
        world_size,
        ranks,
        dumps: job.files.dumps.len(),
        traces: job.files.traces.len(),
        causes,
    }
}

/// The most telling first, each with the hosts of its ranks.
fn causes(job: &JobTables, ranks: &[Rank]) -> Vec<JobCause> {
    let mut causes = job.set_up.causes(job.placement.hosts().count());
    causes.extend(job.deaths.causes(job.watchdog.longest_wait.is_some()));
    causes.extend(job.files.causes());
    // The dumps know every group, and the watchdog's lines only some.
    causes.extend(job.watchdog.cause().filter(|_| job.files.dumps.is_empty()));
    causes.extend(
        job.ras
            .causes()
            .into_iter()
            .chain(job.runs.failures())
            .chain(job.runs.slow_in_the_self_test()),
    );
    let placed: BTreeMap<u32, &String> =
        ranks.iter().map(|rank| (rank.number, &rank.host)).collect();
    for cause in &mut causes {
        let of_rank = |rank: &u32| {
            placed.get(rank).copied().or_else(|| job.files.traces.get(rank)?.host.as_ref())
        };
        let hosts = basics::distinct(cause.ranks.iter().filter_map(of_rank).cloned());
        if !hosts.is_empty() {
            cause.hosts = hosts;
        }
        cause.hosts.retain(|host| SafeName::new(host).is_ok());
        cause.hosts.truncate(MOST_SUSPECTS);
        cause.ranks.truncate(MOST_RANKS_LISTED);
    }
    causes.sort_by_key(|cause| cause.kind);
    causes
}

/// One rank of a job that still runs.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct JobProcess {
    pub host: String,
    pub rank: u32,
    /// None where there is no limit.
    pub lockable_bytes: Option<u64>,
    pub(crate) dump_paths: Vec<String>,
    pub(crate) ras_port: u16,
}

/// Adds what the running job's own processes tell: each rank's host, and their limit on locked memory.
pub fn add_processes(logs: &mut Correlation, processes: &[JobProcess]) {
    let hosts: BTreeMap<u32, &String> = processes.iter().map(|it| (it.rank, &it.host)).collect();
    let least = processes.iter().filter_map(|it| Some((it.lockable_bytes?, &it.host))).min();
    for cause in &mut logs.causes {
        let placed = basics::distinct(
            cause.ranks.iter().filter_map(|rank| hosts.get(rank).copied().cloned()),
        );
        if !placed.is_empty() {
            cause.hosts = placed.into_iter().take(MOST_SUSPECTS).collect();
        }
        let quote = cause.quote.as_mut().filter(|_| cause.detail == "locked-memory");
        if let Some((quote, (bytes, host))) = quote.zip(least) {
            *quote = format!("{quote} (the job may lock {bytes} bytes on {host})");
        }
    }
    let suspects =
        logs.causes.iter().flat_map(suspects_of).chain(logs.suspects.drain(..)).collect();
    logs.suspects = in_order(suspects, &logs.ranks);
}

fn suspects_of(cause: &JobCause) -> impl Iterator<Item = LogSuspect> {
    let sign = match cause.kind {
        CauseKind::SlowLoader
        | CauseKind::SlowPython
        | CauseKind::SlowCompute
        | CauseKind::LateLaunch => SuspectSign::LateRank,
        CauseKind::FailedTransfers => SuspectSign::FailedTransfers,
        _ => SuspectSign::Cause,
    };
    cause.hosts.iter().filter(|_| cause.kind != CauseKind::Effect).map(move |host| LogSuspect {
        rank: if let [rank] = cause.ranks[..] { Some(rank) } else { None },
        nic: cause.nic.clone(),
        ..LogSuspect::new(host, sign, cause.in_brief())
    })
}

fn trouble(cause: &JobCause) -> LoggedFigure {
    match cause.ranks.len() {
        0 => figure("errors that ended the job", 1.0, "errors"),
        ranks => figure("ranks that failed or held the job up", ranks as f64, "ranks"),
    }
}

fn ranks(job: &mut JobTables) -> (Option<u32>, Vec<Rank>) {
    let world_size = job.placement.world_size().max(job.timing.largest_communicator());
    for (process, seat, _) in job.timing.times(world_size) {
        job.placement.list(process, seat, None);
    }
    let mut ranks = job.placement.ranks();
    for (process, seat, times) in job.timing.times(world_size) {
        ranks.entry((seat.rank, process.host.clone())).and_modify(|rank| rank.times = Some(times));
    }
    (world_size, ranks.into_values().collect())
}

/// Each host once, under its most telling sign, with the GPU and NIC of the rank that it names.
fn in_order(mut suspects: Vec<LogSuspect>, ranks: &[Rank]) -> Vec<LogSuspect> {
    suspects.sort_by_key(|suspect| suspect.sign);
    let mut seen = HashSet::new();
    suspects.retain(|suspect| seen.insert(suspect.host.clone()));
    suspects.truncate(MOST_SUSPECTS);
    for suspect in &mut suspects {
        if let Some(rank) =
            ranks.iter().find(|rank| Some(rank.number) == suspect.rank && rank.host == suspect.host)
        {
            suspect.gpu.clone_from(&rank.gpu);
            if let [nic] = &rank.nics[..] {
                suspect.nic = Some(nic.clone());
            }
        }
    }
    suspects
}

fn figure(what: &str, value: f64, unit: &str) -> LoggedFigure {
    LoggedFigure { what: what.to_owned(), value, unit: unit.to_owned(), is_trouble: true }
}

fn failure(job: &JobTables) -> Option<LoggedFigure> {
    let counts = [
        ("RDMA transfers that failed", job.failures.failed_transfers as f64, "errors"),
        ("RDMA ports that reported an error", job.failures.port_error_count() as f64, "ports"),
        ("connections lost between hosts", job.failures.lost_socket_count() as f64, "connections"),
    ];
    let timeout =
        job.watchdog.longest_wait.map(|wait| ("a collective hung until it timed out", wait.0, "s"));
    let (what, value, unit) = timeout.or(counts.into_iter().find(|(_, count, _)| *count > 0.0))?;
    Some(figure(what, value, unit))
}

fn slowness(slowdown: Option<&Slowdown>, wait: Option<Seconds>) -> Option<LoggedFigure> {
    let waiting =
        wait.map(|wait| figure("wait for the last rank in each collective", wait.0 * 1e3, "ms"));
    waiting
        .or_else(|| Some(figure("rise in collective time", (slowdown?.factor - 1.0) * 100.0, "%")))
}

/// A figure that is trouble only if something else in the logs says so.
fn measurement(
    bandwidth: &[Bandwidth],
    configuration: &[Setting],
    suspects: &[LogSuspect],
    ranks: &[Rank],
) -> Option<LoggedFigure> {
    let tails: Vec<f64> = ranks.iter().filter_map(|rank| Some(rank.times?.p99.0 * 1e3)).collect();
    let measured = if let Some(lowest) = bandwidth.first() {
        figure("bus bandwidth at the largest size", lowest.busbw_gbytes_s, "GB/s")
    } else if !tails.is_empty() {
        figure(
            "p99 collective time of the median rank",
            nth_smallest(tails.iter().copied(), tails.len() / 2),
            "ms",
        )
    } else {
        figure(
            "hosts on which NCCL is set up for less bandwidth",
            configuration.first()?.host_count as f64,
            "hosts",
        )
    };
    let is_trouble = suspects
        .iter()
        .any(|suspect| matches!(suspect.sign, SuspectSign::Configuration | SuspectSign::SlowRun));
    Some(LoggedFigure { is_trouble, ..measured })
}

fn passed_over(job: &JobTables, damaged_records: u64) -> Vec<String> {
    (damaged_records > 0)
        .then(|| format!("damaged Inspector records: {damaged_records}"))
        .into_iter()
        .chain(job.placement.overflows())
        .chain(job.timing.overflows())
        .chain(job.failures.overflow())
        .chain(job.runs.overflow())
        .chain(job.files.unread.iter().cloned())
        .collect()
}
