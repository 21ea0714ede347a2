//! Writes the shell script that runs a batch.

use std::fmt::Write;
use std::time::Duration;

use super::spared::{self, Abandoned};
use crate::{Job, OUTPUT_CAP};

/// Puts a command in a process group of its own, out of reach of the script's `timeout`. Unlike
/// `setsid`, it keeps the terminal that sudo ties its ticket to. SIGCONT ends nothing.
const APART: &str = "timeout -s CONT 86400";

/// A script is one compound command, so one that a lost connection cuts short runs nothing.
const OPENING: &str = "{
unset mark cap span now last job began ended status out err sent
LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
export LC_ALL PATH
";

/// The line to run, and its stdin. Each job has its own `timeout`, and its output is gathered.
pub(super) fn in_lanes(jobs: &[&Job], mark: &str, abandoned: &Abandoned) -> (String, String) {
    let mut lanes: Vec<(&str, String)> = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        let limited = || format!("limited {}", time_limit(job).as_secs());
        let manner = abandoned.call_for(job).unwrap_or_else(limited);
        let line = format!("run {index} {manner} {}\n", job.line);
        match lanes.iter_mut().find(|(name, _)| *name == job.lane) {
            Some((_, body)) => body.push_str(&line),
            None => lanes.push((&job.lane, line)),
        }
    }
    // One byte over the cap tells a cut output from one that just fits.
    let (cap, functions) = (OUTPUT_CAP + 1, [include_str!("lanes.sh"), spared::FUNCTION].concat());
    let mut script =
        format!("{OPENING}mark={mark} cap={cap}\n{functions}\necho | {{\nshare_token\n");
    for (_, body) in lanes {
        let _ = writeln!(script, "{{\n{body}}} & next_lane");
    }
    ("sh -s".to_owned(), script + "wait\n}\n} </dev/null 3>&1 2>/dev/null\n")
}

/// The same, with hardly a process but the commands, which write straight to the connection.
pub(super) fn in_turn(jobs: &[&Job], mark: &str, abandoned: &Abandoned) -> (String, String) {
    let span = jobs.iter().map(|job| time_limit(job).as_secs()).max().unwrap_or_default();
    let functions = [include_str!("in_turn.sh"), spared::FUNCTION].concat();
    let mut script = format!("{OPENING}mark={mark} span={span}\n{functions}");
    for (index, job) in jobs.iter().enumerate() {
        let manner = abandoned.call_for(job).map(|call| format!("{call} {APART} "));
        let _ = writeln!(script, "run {index} {}{}", manner.unwrap_or_default(), job.line);
    }
    // No job starts more than `span` + 1 s in, so each has its whole deadline.
    (format!("exec timeout -k 1 {} sh -s", 2 * span + 2), script + "} </dev/null\n")
}

/// The job's deadline in whole seconds, since BusyBox's `timeout` may take no fractions.
pub(super) fn time_limit(job: &Job) -> Duration {
    const DAY_S: u64 = 86_400;
    let seconds = job.deadline.as_secs().min(DAY_S) + u64::from(job.deadline.subsec_nanos() > 0);
    // To `timeout`, zero means no limit.
    Duration::from_secs(seconds.max(1))
}
