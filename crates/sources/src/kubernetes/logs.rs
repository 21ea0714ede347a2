//! Fetches each pod's log: the run before a restart, and what the kubelet has rotated away, too.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Context;
use basics::hinted;
use chrono::{DateTime, TimeDelta, Utc};
use fabric_doctor_parsers::regex;
use rayon::prelude::*;
use tempfile::TempDir;
use transport::Container;
use transport::kubernetes::{AT_ONCE, Cluster};

use super::pods::{Member, Workload};

/// A container's start is known to the second.
const AT_ONCE_AFTER_START: TimeDelta = TimeDelta::seconds(1);
/// The kubelet looks at a log's size every 10 s, so a log that begins sooner has lost nothing.
const FIRST_ROTATION: TimeDelta = TimeDelta::seconds(10);

/// The logs, as files that read like an operator's own.
pub struct PodLogs {
    pub folder: TempDir,
    /// What is missing from them, in sentences.
    pub lacking: Vec<String>,
    /// For each of the workload's members, the ranks that wrote to its log.
    pub(super) ranks: Vec<BTreeSet<u32>>,
}

impl PodLogs {
    pub fn fetch(
        workload: &Workload,
        cluster: &Cluster,
        stop: &AtomicBool,
    ) -> anyhow::Result<Self> {
        let no_room = || hinted("cannot keep the pods' logs", "check the disk under TMPDIR");
        let folder = crate::saved_text::private_folder().with_context(no_room)?;
        let fetch = |member: &Member| {
            let mut log =
                Log { member, cluster, stop, lacking: Vec::new(), ranks: BTreeSet::new() };
            if member.is_logged {
                log.fetch(
                    folder.path().join(format!("{}.log", member.found.name.replace('/', "_"))),
                )?;
            }
            Ok((log.lacking, log.ranks))
        };
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(AT_ONCE.min(workload.members.len()))
            .build()?;
        let fetched: io::Result<(Vec<_>, Vec<_>)> =
            pool.install(|| workload.members.par_iter().map(fetch).collect());
        let (lacking, ranks) = fetched.with_context(no_room)?;
        Ok(Self { folder, lacking: lacking.concat(), ranks })
    }
}

struct Log<'a> {
    member: &'a Member,
    cluster: &'a Cluster,
    stop: &'a AtomicBool,
    lacking: Vec<String>,
    ranks: BTreeSet<u32>,
}

impl Log<'_> {
    fn fetch(&mut self, path: PathBuf) -> io::Result<()> {
        let Member { found, pod, .. } = self.member;
        let Some(status) = pod.status_of(&found.container) else { return Ok(()) };
        let present = status.state.running.as_ref().or(status.state.terminated.as_ref());
        // A container that waits to start again has only its last run.
        let before = status.last_state.terminated.as_ref();
        let last = found.restarts.saturating_sub(present.is_some().into());
        let runs = [
            before.map(|run| (run, last, present.is_some())),
            present.map(|run| (run, found.restarts, false)),
        ];
        let mut out = BufWriter::new(File::create(path)?);
        for (run, number, is_previous) in runs.into_iter().flatten() {
            self.add_run(run.started_at, number, is_previous, &mut out)?;
        }
        out.flush()
    }

    fn add_run(
        &mut self,
        started: Option<DateTime<Utc>>,
        number: u32,
        is_previous: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let Member { found, pod, .. } = self.member;
        let (namespace, name) = (found.namespace.clone(), found.container.clone());
        let container = Container { namespace, pod: found.name.clone(), name, root: None };
        let mut newest = match self.cluster.kubectl().log(&container, is_previous, self.stop) {
            Ok(file) => file,
            Err(refusal) => {
                self.lacking.push(format!("the log of {} was not read: {refusal}", found.name));
                return Ok(());
            }
        };
        let begins = first_time(&mut newest)?;
        let is_later_by =
            |gap| started.is_some_and(|started| begins.unwrap_or_else(Utc::now) - started > gap);
        if is_later_by(AT_ONCE_AFTER_START) {
            match self.cluster.rotated_log(pod, &found.container, number, self.stop) {
                Ok(older) => self.copy(older, out, |line| as_kubectl_prints(line, begins))?,
                Err(refusal) if is_later_by(FIRST_ROTATION) => self.lacking.push(format!(
                    "the log of {} begins after its container did, so the kubelet may have rotated its start away, and {}'s files cannot be read: {refusal}",
                    found.name, found.node
                )),
                Err(_) => {}
            }
        }
        self.copy(newest, out, |line| Some(format!("{line}\n")))
    }

    fn copy(
        &mut self,
        file: File,
        out: &mut impl Write,
        mut rewrite: impl FnMut(&str) -> Option<String>,
    ) -> io::Result<()> {
        for line in BufReader::new(file).split(b'\n') {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            let rank = regex!(r"\[rank([0-9]{1,7})\]:").captures(&line);
            self.ranks.extend(rank.and_then(|found| found[1].parse::<u32>().ok()));
            out.write_all(rewrite(&line).unwrap_or_default().as_bytes())?;
        }
        Ok(())
    }
}

fn time_of(line: &str) -> Option<DateTime<Utc>> {
    line.split(' ').next()?.parse().ok()
}

fn first_time(log: &mut File) -> io::Result<Option<DateTime<Utc>>> {
    let first = BufReader::new(&*log).split(b' ').next().transpose()?;
    log.rewind()?;
    Ok(first.and_then(|word| time_of(&String::from_utf8_lossy(&word))))
}

/// From `TIME STREAM F TEXT`. A file may have been rotated since kubectl printed it from `until` on.
fn as_kubectl_prints(line: &str, until: Option<DateTime<Utc>>) -> Option<String> {
    let [time, _stream, _whole, text] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    until.is_none_or(|until| time_of(time) < Some(until)).then(|| format!("{time} {text}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotated_line_reads_as_kubectl_prints_it_and_is_not_given_twice() {
        let line = "2026-03-03T10:00:00.5+01:00 stderr F n1:7:7 [0] NCCL INFO Init START";
        let printed = "2026-03-03T10:00:00.5+01:00 n1:7:7 [0] NCCL INFO Init START\n";
        assert_eq!(as_kubectl_prints(line, time_of("2026-03-03T09:00:01Z")).unwrap(), printed);
        assert_eq!(as_kubectl_prints(line, time_of("2026-03-03T09:00:00.5Z")), None);
    }
}
