//! Writes the shell script that runs a batch.

use std::fmt::Write;
use std::time::Duration;

use super::spared::{self, Abandoned};
use crate::transport::{Job, OUTPUT_CAP};

/// The script for `jobs`, whose messages carry `mark`.
///
/// It is one compound command, so a script cut short by a lost connection runs nothing.
pub(super) fn write<'a>(
    jobs: impl Iterator<Item = &'a Job>,
    mark: &str,
    abandoned: &Abandoned,
) -> String {
    let mut lanes: Vec<(&str, String)> = Vec::new();
    for (index, job) in jobs.enumerate() {
        let limited = || format!("limited {}", time_limit(job).as_secs());
        let manner = abandoned.call_for(job).unwrap_or_else(limited);
        let line = format!("run {index} {manner} {}\n", job.line);
        match lanes.iter_mut().find(|(name, _)| *name == job.lane) {
            Some((_, body)) => body.push_str(&line),
            None => lanes.push((&job.lane, line)),
        }
    }
    // One byte over the cap tells a cut output from one that just fits.
    let cap = OUTPUT_CAP + 1;
    let prelude = [include_str!("prelude.sh"), spared::FUNCTION].concat();
    let mut script =
        format!("{{\nunset mark cap\nmark={mark} cap={cap}\n{prelude}\necho | {{\nshare_token\n");
    for (_, body) in lanes {
        let _ = writeln!(script, "{{\n{body}}} & next_lane");
    }
    script + "wait\n}\n} </dev/null 3>&1 2>/dev/null\n"
}

/// The job's deadline in whole seconds, since BusyBox's `timeout` may take no fractions.
pub(super) fn time_limit(job: &Job) -> Duration {
    const DAY_S: u64 = 86_400;
    let seconds = job.deadline.as_secs().min(DAY_S) + u64::from(job.deadline.subsec_nanos() > 0);
    // To `timeout`, zero means no limit.
    Duration::from_secs(seconds.max(1))
}
