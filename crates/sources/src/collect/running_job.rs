//! Asks a running job's hosts for its processes, their Flight Recorder dumps, and NCCL RAS.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::*;
use chrono::{DateTime, TimeDelta, Utc};
use diagnose::topology::Topology;
use evidence::job::CauseKind;
use evidence::{Evidence, Ledger, Output};
use fabric_doctor_parsers::regex;
use runbooks::{Role, Runbooks, Template};
use tempfile::TempDir;
use transport::Pace;

use super::targets::targets;
use super::{Batch, Fleet};
use crate::logs::{JobProcess, correlate_text};

/// Their dumps are in memory together.
const HOSTS_AT_ONCE: usize = 16;
const MOST_PROCESSES: usize = 1024;
/// RAS waits 5 s for a silent peer, and a dump may be on a slow file system.
const DEADLINE: Duration = Duration::from_secs(30);
/// A job that hung when it wrote a dump is ended within minutes.
const FRESH: TimeDelta = TimeDelta::hours(1);
const RAS_PORT: u16 = 28028;

/// What the hosts gave, as files that read like an operator's own.
pub struct RunningJob {
    pub processes: Vec<JobProcess>,
    pub files: Vec<PathBuf>,
    /// Ranks with a dump that could not be fetched whole.
    pub cut_short: Vec<String>,
    folder: TempDir,
}

fn send(
    fleet: &mut dyn Fleet,
    hosts: &[Batch],
    lines: impl Fn(usize) -> Vec<String>,
) -> Vec<Vec<String>> {
    let stdout = |output: Option<Output>| output.map(|it| it.stdout).unwrap_or_default();
    let outputs = super::ask(fleet, hosts, DEADLINE, lines).into_iter();
    outputs.map(|outputs| outputs.into_iter().map(stdout).collect()).collect()
}

fn filled(template: &Template, blanks: &[(&str, &str)]) -> String {
    template.fill(|blank| blanks.iter().find(|it| it.0 == blank).map(|it| it.1.to_owned()))
}

/// One process for each rank. A launcher has Slurm's rank alone, and a loader's workers repeat their parent's.
fn ranks(host: &str, environments: &str, limits: &str) -> Vec<JobProcess> {
    let mut all: BTreeMap<u32, BTreeMap<&str, &str>> = BTreeMap::new();
    for found in regex!(r"(?m)^/proc/([0-9]+)/environ:(\w+)=(.*)$").captures_iter(environments) {
        let (_, [pid, key, value]) = found.extract();
        all.entry(pid.parse().unwrap_or_default()).or_default().insert(key, value);
    }
    let has_a_launcher = all.values().any(|it| it.contains_key("RANK"));
    let process = |(pid, set): (&u32, &BTreeMap<&str, &str>)| {
        let of_slurm =
            || set.get("SLURM_STEP_ID").and(set.get("SLURM_PROCID")).filter(|_| !has_a_launcher);
        let rank: u32 = set.get("RANK").or_else(of_slurm)?.parse().ok()?;
        let cache = set
            .get("XDG_CACHE_HOME")
            .map(ToString::to_string)
            .or_else(|| Some(format!("{}/.cache", set.get("HOME")?)));
        let prefixes =
            match set.get("TORCH_FR_DUMP_TEMP_FILE").or(set.get("TORCH_NCCL_DEBUG_INFO_TEMP_FILE"))
            {
                Some(prefix) => vec![(*prefix).to_owned()],
                None => cache
                    .map(|it| it + "/torch/comm_lib_trace_rank_")
                    .into_iter()
                    .chain(["/tmp/nccl_trace_rank_".to_owned()])
                    .collect(),
            };
        // Through the process, so that a container's files are found.
        let path = |it: &String| {
            format!("/proc/{pid}/{}{it}{rank}", if it.starts_with('/') { "root" } else { "cwd/" })
        };
        let limit = limits
            .lines()
            .find_map(|line| line.strip_prefix(&format!("/proc/{pid}/limits:Max locked memory")));
        let process = JobProcess {
            host: host.to_owned(),
            rank,
            lockable_bytes: limit.and_then(|it| it.split_whitespace().next()?.parse().ok()),
            dump_paths: prefixes
                .iter()
                .filter(|it| regex!(r"^[A-Za-z0-9_./+=@-]+$").is_match(it))
                .map(path)
                .collect(),
            ras_port: set
                .get("NCCL_RAS_ADDR")
                .and_then(|it| it.rsplit(':').next()?.parse().ok())
                .unwrap_or(RAS_PORT),
        };
        Some((rank, process))
    };
    all.iter().rev().filter_map(process).collect::<BTreeMap<_, _>>().into_values().collect()
}

impl RunningJob {
    /// The question names the job's hosts. `pause` is the time between two readings of RAS.
    pub fn ask(
        (id, started): (&str, DateTime<Utc>),
        evidence: Evidence,
        pause: Duration,
        runbooks: &Runbooks,
        fleet: &mut dyn Fleet,
    ) -> Result<Self> {
        let reads = runbooks.job_reads().context("no platform says how to read a job")?;
        let ledger = Ledger::new(evidence);
        let all = targets(&Topology::build(&ledger, runbooks), ledger.evidence())
            .into_iter()
            .filter(|it| it.expected == Role::Host)
            .filter_map(|it| {
                let endpoints = it.endpoints(ledger.evidence()).ok()?;
                Some(Batch { device: it.device, endpoints, jobs: Vec::new(), pace: Pace::InTurn })
            })
            .collect::<Vec<_>>();
        let listed = send(fleet, &all, |_| vec![filled(&reads.processes, &[("job", id)])]);
        let described = send(fleet, &all, |at| {
            let listed = listed[at].concat();
            let folders = regex!(r"(?m)^/proc/[0-9]+/")
                .find_iter(&listed)
                .take(MOST_PROCESSES)
                .collect::<Vec<_>>();
            let of = |read, file| {
                filled(
                    read,
                    &[(
                        "files",
                        &folders
                            .iter()
                            .map(|it| [it.as_str(), file].concat())
                            .collect::<Vec<_>>()
                            .join(" "),
                    )],
                )
            };
            if folders.is_empty() {
                Vec::new()
            } else {
                vec![of(&reads.environments, "environ"), of(&reads.limits, "limits")]
            }
        });
        let of_host = |(host, outputs): (&Batch, Vec<String>)| match &outputs[..] {
            [environments, limits] => ranks(&host.device, environments, limits),
            _ => Vec::new(),
        };
        let processes: Vec<Vec<JobProcess>> = all.iter().zip(described).map(of_host).collect();
        let mut job = Self {
            processes: Vec::new(),
            files: Vec::new(),
            cut_short: Vec::new(),
            folder: crate::saved_text::private_folder()?,
        };

        let since = started.max(Utc::now() - FRESH).timestamp().to_string();
        for (hosts, processes) in all.chunks(HOSTS_AT_ONCE).zip(processes.chunks(HOSTS_AT_ONCE)) {
            let wanted = |at: usize| {
                processes[at]
                    .iter()
                    .flat_map(|it| it.dump_paths.iter().map(move |path| (it.rank, path)))
            };
            let line = |(_, path): (u32, &String)| {
                filled(&reads.dump, &[("files", path), ("since", &since)])
            };
            for (at, outputs) in
                send(fleet, hosts, |at| wanted(at).map(line).collect()).into_iter().enumerate()
            {
                for ((rank, _), text) in
                    wanted(at).zip(outputs).filter(|(_, text)| !text.trim().is_empty())
                {
                    match BASE64_STANDARD
                        .decode(text.trim())
                        .ok()
                        .filter(|it| crate::logs::is_a_whole_dump(it))
                    {
                        Some(dump) => job.keep(&format!("rank_{rank}"), &dump)?,
                        None => job.cut_short.push(rank.to_string()),
                    }
                }
            }
        }

        // Any one host sees the whole job.
        let at = processes.iter().position(|it| !it.is_empty()).unwrap_or_default();
        let line = match processes.get(at).and_then(|it| it.first()) {
            Some(process) => filled(&reads.ras, &[("port", &process.ras_port.to_string())]),
            None => filled(&reads.ras_client, &[]),
        };
        let ask = |fleet: &mut dyn Fleet| {
            send(fleet, all.get(at..=at).unwrap_or_default(), |_| vec![line.clone()])
                .concat()
                .concat()
        };
        let causes = |text: &str| correlate_text(text).map(|it| it.causes).unwrap_or_default();
        let first = ask(fleet);
        if !causes(&first).is_empty() {
            fleet.wait(pause);
            let both = first + "\n" + &ask(fleet);
            // A rank of a job that runs well is often behind for a moment.
            if causes(&both).iter().any(|it| it.kind != CauseKind::Behind) {
                job.keep("ras.txt", both.as_bytes())?;
            }
        }
        job.processes = processes.into_iter().flatten().collect();
        Ok(job)
    }

    fn keep(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes)
            .context(basics::hinted("cannot keep what the job's hosts sent", "check TMPDIR"))?;
        if !self.files.contains(&path) {
            self.files.push(path);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launcher_and_a_loader_are_no_ranks_and_a_path_stays_a_path() {
        let environments = "/proc/7/environ:SLURM_STEP_ID=0\n/proc/7/environ:SLURM_PROCID=1\n\
            /proc/8/environ:RANK=9\n/proc/8/environ:HOME=/home/a\n/proc/20/environ:RANK=9\n\
            /proc/9/environ:RANK=10\n/proc/9/environ:TORCH_FR_DUMP_TEMP_FILE=/x -delete \n";
        let found = ranks(
            "gpu01",
            environments,
            "/proc/8/limits:Max locked memory   65536   unlimited   bytes",
        );
        let gist = found
            .iter()
            .map(|it| (it.rank, it.lockable_bytes, it.dump_paths.join(" ")))
            .collect::<Vec<_>>();
        let paths = "/proc/8/root/home/a/.cache/torch/comm_lib_trace_rank_9 /proc/8/root/tmp/nccl_trace_rank_9";
        assert_eq!(gist, [(9, Some(65536), paths.to_owned()), (10, None, String::new())]);
    }
}
