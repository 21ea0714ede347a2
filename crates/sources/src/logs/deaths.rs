//! Which rank ended first and why, apart from those that ended because it had.

use chrono::NaiveDate;
use evidence::job::{CauseKind, JobCause, Moment};
use fabric_doctor_parsers::regex;

use super::bounded::Bounded;
use super::lines::quote;
use super::stamp;

const MOST_DEATHS: usize = 16_384;
const MOST_EFFECTS: usize = 3;

#[derive(Clone)]
struct Death {
    kind: CauseKind,
    rank: Option<u32>,
    host: Option<String>,
    how: String,
    /// CUDA's own words for an error. The rest of a line is the job's, and may hold secrets.
    cuda_error: Option<String>,
    at: Option<Moment>,
    /// A launcher also ends a job that has failed, or run out of time, in this way.
    may_be_the_launchers: bool,
}

/// What torchrun has so far said of its first failure.
#[derive(Default)]
struct RootCause {
    at: Option<Moment>,
    host: Option<String>,
    rank: Option<u32>,
}

#[derive(Default)]
pub(super) struct Deaths {
    all: Bounded<usize, Death, MOST_DEATHS>,
    root_cause: Option<RootCause>,
    was_cancelled: bool,
}

fn signalled(signal: &str) -> (CauseKind, String) {
    let (kind, name) = match signal {
        "Out Of Memory" => return (CauseKind::OutOfMemory, "the host's memory".to_owned()),
        "15" | "Terminated" => (CauseKind::Effect, "SIGTERM"),
        "2" => (CauseKind::Effect, "SIGINT"),
        "6" | "Aborted" => (CauseKind::Signal, "SIGABRT"),
        "9" | "Killed" => (CauseKind::Signal, "SIGKILL"),
        "7" | "Bus error" => (CauseKind::Signal, "SIGBUS"),
        "11" | "Segmentation fault" => (CauseKind::Signal, "SIGSEGV"),
        number => return (CauseKind::Signal, format!("signal {number}")),
    };
    (kind, name.to_owned())
}

fn raised(error: &str) -> (CauseKind, String) {
    let of_hardware = regex!(
        r"(?i)CUDA (error|failure).*(uncorrectable|ECC error|NVLink|launch failure|unknown error|busy or unavailable)"
    );
    let of_a_peer = regex!(
        r"(?i)by (remote )?peer|Dist(Backend|Network|Store)Error|NCCL|gloo|timed? ?out|Broken pipe|Connection|SignalException|ChildFailed|KeyboardInterrupt"
    );
    match () {
        () if error.contains("out of memory") => (CauseKind::OutOfMemory, "GPU memory".to_owned()),
        () if error.starts_with("MemoryError") => {
            (CauseKind::OutOfMemory, "the host's memory".to_owned())
        }
        () if of_hardware.is_match(error) => (CauseKind::GpuError, "a CUDA error".to_owned()),
        () if error.contains("CUDA error") => (CauseKind::Exception, "a CUDA error".to_owned()),
        () if of_a_peer.is_match(error) => {
            (CauseKind::Effect, "a lost peer or a timeout".to_owned())
        }
        () => (CauseKind::Exception, quote(error.split([':', ' ']).next().unwrap_or_default())),
    }
}

impl Deaths {
    /// Whether the line tells of one.
    pub fn note(&mut self, line: &str, written: NaiveDate) -> bool {
        let telling = regex!(
            r"Error|Exception|CUDA error|signal|srun: error|oom.kill|Root Cause|CANCELLED AT"
        );
        if self.root_cause.is_none() && !telling.is_match(line) {
            return false;
        }
        self.was_cancelled |= line.contains("CANCELLED AT");
        let Some(death) = self.of_torchrun(line, written).or_else(|| of_one_line(line, written))
        else {
            return self.root_cause.is_some();
        };
        self.all.entry_or(self.all.len(), || death);
        true
    }

    fn of_torchrun(&mut self, line: &str, written: NaiveDate) -> Option<Death> {
        if line.contains("Root Cause (first observed failure)") {
            self.root_cause = Some(RootCause::default());
        }
        self.root_cause.take_if(|_| line.contains("=====") || line.contains("error_file"));
        let root = self.root_cause.as_mut()?;
        let (_, [key, value]) =
            regex!(r"\b(time|host|rank|exitcode) +: (\S+)").captures(line)?.extract();
        match key {
            "time" => root.at = stamp::time_in(&value.replace('_', " "), written),
            "host" => root.host = Some(value.to_owned()),
            "rank" => root.rank = value.parse().ok(),
            _ => {
                let RootCause { at, host, rank } = self.root_cause.take()?;
                // With a status of its own, the rank's traceback says why.
                let exited = || (CauseKind::Effect, format!("exit status {}", quote(value)));
                let (kind, how) = value.strip_prefix('-').map_or_else(exited, signalled);
                let may_be_the_launchers = how == "SIGABRT";
                return Some(Death {
                    kind,
                    rank,
                    host,
                    how,
                    cuda_error: None,
                    at,
                    may_be_the_launchers,
                });
            }
        }
        None
    }

    /// Their silence about a timeout shows nothing.
    pub fn terminated(&self) -> impl Iterator<Item = u32> {
        self.all.values().filter(|it| it.how == "SIGTERM").filter_map(|it| it.rank)
    }

    /// The first cause, then what followed. `hung` is whether a collective timed out.
    pub fn causes(&self, hung: bool) -> Vec<JobCause> {
        let mut all: Vec<Death> = self.all.values().cloned().collect();
        let has_another =
            all.iter().any(|it| it.kind != CauseKind::Effect && !it.may_be_the_launchers);
        for death in all.iter_mut().filter(|it| it.may_be_the_launchers) {
            if hung || has_another || self.was_cancelled {
                death.kind = CauseKind::Effect;
            }
        }
        let is_a_cause = |death: &&Death| death.kind != CauseKind::Effect;
        let are_dated = all.iter().filter(is_a_cause).all(|death| death.at.is_some());
        // A signal is often how an error that was logged ends the process.
        let order = |it: &&Death| (it.kind == CauseKind::Signal, it.at.filter(|_| are_dated));
        let first = all.iter().filter(is_a_cause).min_by_key(order);
        let like = |one: &Death, kind| {
            let same = || all.iter().filter(|it| (it.kind, &it.how) == (one.kind, &one.how));
            let cause = JobCause::new(kind, same().filter_map(|it| it.rank), one.how.clone());
            let of_its_rank = all.iter().filter(|it| it.rank.is_some() && it.rank == one.rank);
            let hosts = same().chain(of_its_rank).filter_map(|it| it.host.clone());
            JobCause {
                hosts: basics::distinct(hosts),
                quote: one.cuda_error.clone().filter(|_| kind == CauseKind::GpuError),
                at: one.at,
                ..cause
            }
        };
        let is_later = |it: &&Death| {
            first.is_none_or(|first| {
                it.how != first.how && (it.rank.is_none() || it.rank != first.rank)
            })
        };
        let mut effects: Vec<JobCause> = Vec::new();
        for death in all.iter().filter(is_later) {
            if effects.len() < MOST_EFFECTS && effects.iter().all(|known| known.detail != death.how)
            {
                effects.push(like(death, CauseKind::Effect));
            }
        }
        first.map(|first| like(first, first.kind)).into_iter().chain(effects).collect()
    }
}

fn of_one_line(line: &str, written: NaiveDate) -> Option<Death> {
    // Slurm, Cray PALS and Open MPI. Slurm's task is no rank where it runs a launcher.
    let launchers = [
        regex!(
            r"srun: error: (?<host>[\w.-]+): tasks? [0-9,-]+: (?<signal>Out Of Memory|Killed|Terminated|Aborted|Bus error|Segmentation fault)"
        ),
        regex!(r"(?<host>[\w.-]+): rank (?<rank>[0-9]+) died from signal (?<signal>[0-9]+)"),
        regex!(
            r"process rank (?<rank>[0-9]+) with PID [0-9]+ on node (?<host>[\w.-]+) exited on signal (?<signal>[0-9]+)"
        ),
    ];
    let error = regex!(
        r"(?:\[rank(?<rank>[0-9]+)\]: ?(?<error>(?:[\w.]*(?:Error|Exception)\b|.*CUDA error: ).*)|(?<bare>torch\.[\w.]*OutOfMemoryError: .*|(?:Runtime|torch\.Accelerator)Error: CUDA (?:error|out of memory).*))"
    );
    let found = launchers.iter().chain([&error]).find_map(|pattern| pattern.captures(line));
    let part = |name| Some(found.as_ref()?.name(name)?.as_str());
    let (kind, how) = match (part("signal"), part("error").or(part("bare"))) {
        (Some(signal), _) => signalled(signal),
        (_, Some(error)) => raised(error),
        _ if regex!(r"Detected [0-9]+ oom.kill event").is_match(line) => signalled("Out Of Memory"),
        _ => return None,
    };
    Some(Death {
        may_be_the_launchers: ["SIGKILL", "SIGABRT"].contains(&how.as_str()),
        kind,
        rank: part("rank").and_then(|rank| rank.parse().ok()),
        host: part("host").map(str::to_owned),
        how,
        cuda_error: regex!(r"(?i)CUDA (?:error|failure)[: ']+[a-z -]{1,80}")
            .find(line)
            .map(|it| quote(it.as_str())),
        at: stamp::time_in(line, written),
    })
}
