//! What the operator, a job's logs and its scheduler say, and which hosts are read because of it.

use basics::{Total, counted};
use evidence::job::{CauseKind, Correlation, JobCause, LogSuspect, Moment};
use evidence::{Question, Symptom, same_device};

use super::Screen;

const MOST_SUSPECTS: usize = 4;
const MOST_EVENTS: usize = 6;
const MOST_UNREAD: usize = 2;

pub fn symptom(screen: &mut Screen, symptom: &Symptom) {
    screen.paragraph(symptom.text.as_deref().unwrap_or("No symptom given: a routine check."));
}

pub fn job(screen: &mut Screen, question: &Question) {
    let symptom = &question.symptom;
    let mut job_size = 0;
    if let Some(slurm) = &symptom.slurm {
        job_size = slurm.hosts.len();
        screen.labelled("Slurm", &format!("{}, on {}", slurm.state, counted(job_size, "host")));
        if let Some(run) = &slurm.failed_run {
            let zone = if run.ended.is_utc { " UTC" } else { "" };
            let hosts = match &run.state {
                Some(state) => format!("as {state}. Its hosts come first"),
                None => "and sacct does not have its hosts. Give its logs with --from, or a host with --host".to_owned(),
            };
            screen.labelled(
                "Requeued",
                &format!("A run ended at {}{zone}, {hosts}", run.ended.clock),
            );
        }
    }
    if !symptom.pods.is_empty() {
        job_size = basics::distinct(symptom.pods.iter().map(|pod| &pod.node)).len();
        screen
            .labelled("Pods", &format!("{}, on {}", symptom.pods.len(), counted(job_size, "node")));
        let failed = symptom.pods.iter().filter_map(|pod| {
            Some(format!("{} on {}, at {}", pod.name, pod.node, pod.failed_at?.format("%F %T UTC")))
        });
        screen.list("Failed", &failed.collect::<Vec<_>>(), MOST_UNREAD);
    }
    if let Some(logs) = &symptom.logs {
        job_size = job_size.max(logs.hosts.len());
        let ranks = logs.world_size.map(|size| counted(size as usize, "rank") + " on ");
        let (ranks, hosts) = (ranks.unwrap_or_default(), counted(logs.hosts.len(), "host"));
        let lines = match logs.lines_recognised {
            1 => "1 line".to_owned(),
            lines => format!("{} lines", Total(lines)),
        };
        if logs.lines_recognised > 0 && !logs.hosts.is_empty() {
            screen.labelled("Logs", &format!("{lines} from {ranks}{hosts}"));
        }
        for (label, count) in
            [("Dumps", logs.dumps), ("Traces", logs.traces)].into_iter().filter(|it| it.1 > 0)
        {
            screen.labelled(label, &format!("of {}", counted(count, "rank")));
        }
        screen.list("Unread", &logs.unread, MOST_UNREAD);
        if let Some(figure) = &logs.symptom {
            screen.labelled("Figure", &figure.to_string());
        }
        if let Some(onset) = &logs.began {
            let zone = if onset.at.is_utc { " UTC" } else { "" };
            screen.labelled("Began", &format!("{}{zone}: {}", onset.at.clock, onset.basis));
        }
        let suspects: Vec<String> = logs.suspects.iter().map(suspect).collect();
        screen.list("Suspect", &suspects, MOST_SUSPECTS);
        times(screen, logs);
    }
    let read: Vec<&str> = question.hosts().map(String::as_str).collect();
    let suspects = symptom.logs.as_ref().map_or(&[][..], |logs| &logs.suspects);
    let remark = match suspects.first() {
        Some(first) if !read.iter().any(|host| same_device(host, &first.host)) => {
            format!(". The logs point to {}, which is not read: name it with --host", first.host)
        }
        None if read.len() < job_size && !question.more_hosts.is_empty() => {
            format!(". Nothing singles out a host, so these are only the first of {job_size}")
        }
        _ => String::new(),
    };
    if !read.is_empty() {
        screen.labelled("Reading", &format!("{}{remark}", basics::first_of(&read, 8)));
    }
}

/// The first cause, then its effects. One line alone would only repeat the verdict.
pub(super) fn timeline(screen: &mut Screen, logs: &Correlation) {
    let dated = |at: Option<Moment>, text: &str| match at {
        Some(at) => format!("{}{}: {text}", at.clock, if at.is_utc { " UTC" } else { "" }),
        None => diagnose::capitalised(text),
    };
    let (effects, causes): (Vec<_>, Vec<_>) =
        logs.causes.iter().partition(|it| it.kind == CauseKind::Effect);
    let line = |cause: &&JobCause| dated(cause.at, &cause.in_brief());
    let began = logs.began.iter().map(|onset| dated(Some(onset.at), &onset.basis));
    let lines: Vec<String> =
        causes.iter().map(line).chain(began).chain(effects.iter().map(line)).collect();
    if lines.len() > 1 {
        screen.list("Timeline", &lines, MOST_EVENTS);
    }
}

fn suspect(suspect: &LogSuspect) -> String {
    let gpu = suspect.gpu.as_ref().map(|gpu| match gpu.index {
        Some(index) => format!("GPU {index}"),
        None => format!("GPU {}", gpu.pci_address),
    });
    let parts: Vec<String> = gpu.into_iter().chain(suspect.nic.clone()).collect();
    let parts = if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) };
    format!("{}{parts}: {}", suspect.host, suspect.reason)
}

/// The ranks with the shortest, the middle and the longest collectives. The record has the rest.
fn times(screen: &mut Screen, logs: &Correlation) {
    let mut timed: Vec<_> =
        logs.ranks.iter().filter_map(|rank| Some((rank, rank.times?))).collect();
    timed.sort_by(|(_, a), (_, b)| a.p50.0.total_cmp(&b.p50.0));
    let mut positions = vec![0, timed.len() / 2, timed.len().saturating_sub(1)];
    positions.dedup();
    let lines =
        positions.into_iter().filter_map(|position| timed.get(position)).map(|(rank, times)| {
            let [p50, p99] = [times.p50, times.p99].map(|time| time.0 * 1e3);
            format!("rank {} on {}: p50 {p50:.2} ms, p99 {p99:.2} ms", rank.number, rank.host)
        });
    screen.list("Times", &lines.collect::<Vec<_>>(), 3);
}
