//! A job's hosts and times, from the output of `scontrol` or `sacct`.

use std::collections::{HashMap, HashSet};

use evidence::hostlist::{self, HostListError};
use evidence::job::{FailedRun, Moment, SlurmJob};

use super::lines::quote;

/// A job's hosts, start, end and state, as printed.
type SlurmRow<'a> = [&'a str; 4];

/// Whether a run that ended then can bear on the symptom.
type IsRecent<'a> = &'a dyn Fn(Moment) -> bool;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SlurmError {
    #[error("Slurm described no job; check the job id{}", said.as_ref().map(|line| format!(" (it said: {line})")).unwrap_or_default())]
    NoJob { said: Option<String> },
    #[error("the job is {state} and was given no hosts; name the hosts to examine instead")]
    NoHosts { state: String },
    #[error("cannot read the job's hosts: {0}")]
    Hosts(#[from] HostListError),
}

/// Reads `scontrol show job ID`, with or without `--oneliner`. The parts of an array or of a
/// heterogeneous job are taken together.
pub fn from_scontrol(output: &str, is_recent: IsRecent<'_>) -> Result<SlurmJob, SlurmError> {
    let words: Vec<&str> = output.split_whitespace().collect();
    let records = words.split(|word| word.starts_with("JobId=")).skip(1);
    let parts = records.filter_map(|record| {
        let value = |key| record.iter().find_map(|word| word.strip_prefix(key));
        Some([value("NodeList=")?, value("StartTime=")?, value("EndTime=")?, value("JobState=")?])
    });
    let value = |key| words.iter().find_map(|word| word.strip_prefix(key));
    let restarts = value("Restarts=").and_then(|count| count.parse().ok()).unwrap_or(0);
    // Slurm submits a job afresh when it requeues it.
    let requeued = value("SubmitTime=").or(value("StartTime=")).and_then(time);
    let failed_run = requeued.filter(|at| restarts > 0 && is_recent(*at));
    let failed_run = failed_run.map(|ended| FailedRun { ended, state: None });
    Ok(SlurmJob { restarts, failed_run, ..join(parts, output)? })
}

/// Reads `sacct -P -n -X -D -j ID -o NodeList,Start,End,State,JobID`: a row for each run of each
/// part of the job, the oldest first.
pub fn from_sacct(output: &str, is_recent: IsRecent<'_>) -> Result<SlurmJob, SlurmError> {
    let lines = output.lines().filter(|line| !line.starts_with("NodeList|"));
    let rows: Vec<(SlurmRow<'_>, Option<&str>)> = lines
        .filter_map(|line| {
            let mut cells = line.trim().split('|');
            Some(([cells.next()?, cells.next()?, cells.next()?, cells.next()?], cells.next()))
        })
        .collect();
    let last: HashMap<_, _> = rows.iter().enumerate().map(|(at, (_, id))| (*id, at)).collect();
    let (mut present, mut earlier) = (Vec::new(), Vec::new());
    for (at, (row, id)) in rows.iter().enumerate() {
        if last[id] == at {
            present.push(*row);
        } else if !matches!(row[3], "COMPLETED" | "RESIZING") {
            earlier.push(*row);
        }
    }
    // Slurm's ids come round again, so a much older run is another job's.
    let latest = rows.iter().filter_map(|([_, start, ..], _)| time(start)).max();
    earlier.retain(|[_, _, end, _]| {
        latest.zip(time(end)).is_none_or(|(latest, end)| (latest.clock - end.clock).num_days() < 30)
    });
    let failures = earlier.iter().filter(|[.., state]| *state != "PREEMPTED");
    let failures = failures.filter_map(|row| Some((time(row[2])?, row)));
    let failure = failures.filter(|(ended, _)| is_recent(*ended)).max_by_key(|(ended, _)| *ended);
    let job =
        join(present.into_iter(), output).map(|job| SlurmJob { restarts: earlier.len(), ..job });
    let Some((ended, row)) = failure else { return job };
    let failed = join(std::iter::once(*row), output)?;
    let job = match job {
        Err(SlurmError::NoHosts { state }) => SlurmJob {
            hosts: Vec::new(),
            state,
            started: None,
            ended: None,
            restarts: earlier.len(),
            failed_run: None,
        },
        job => job?,
    };
    let now: HashSet<&String> = job.hosts.iter().collect();
    let (kept, lost): (Vec<_>, Vec<_>) = failed.hosts.iter().partition(|host| now.contains(host));
    let mut seen = HashSet::new();
    let hosts = lost.into_iter().chain(kept).chain(&job.hosts).filter(|host| seen.insert(*host));
    let hosts = hosts.cloned().collect();
    Ok(SlurmJob { hosts, failed_run: Some(FailedRun { ended, state: Some(failed.state) }), ..job })
}

fn join<'a>(
    parts: impl Iterator<Item = SlurmRow<'a>>,
    output: &str,
) -> Result<SlurmJob, SlurmError> {
    let (placed, waiting): (Vec<_>, Vec<_>) =
        parts.partition(|[hosts, ..]| !matches!(*hosts, "" | "(null)" | "None assigned"));
    let Some([.., state]) = placed.first().or(waiting.first()) else {
        let said = output.lines().map(quote).find(|line| !line.is_empty());
        return Err(SlurmError::NoJob { said });
    };
    // sacct writes `CANCELLED by 1004`.
    let state = quote(state.split(' ').next().unwrap_or_default());
    if placed.is_empty() {
        return Err(SlurmError::NoHosts { state });
    }
    // An array's parts share hosts, which would soon pass the list's limit.
    let mut hosts: Vec<String> = Vec::new();
    let mut seen = HashSet::new();
    for [list, ..] in &placed {
        hosts.extend(hostlist::expand(list)?.into_iter().filter(|host| seen.insert(host.clone())));
    }
    let ends: Option<Vec<Moment>> = placed
        .iter()
        // Until a job ends, scontrol prints its time limit as its end.
        .map(|[_, _, end, state]| {
            time(end).filter(|_| !matches!(*state, "RUNNING" | "SUSPENDED" | "CONFIGURING"))
        })
        .collect();
    let started = placed.iter().filter_map(|[_, start, ..]| time(start)).min();
    let ended = ends.and_then(|ends| ends.into_iter().max());
    Ok(SlurmJob { hosts, state, started, ended, restarts: 0, failed_run: None })
}

/// Slurm's standard format has no zone. With `SLURM_TIME_FORMAT=%s` it prints Unix seconds.
fn time(text: &str) -> Option<Moment> {
    text.parse().ok().map(Moment::local).or_else(|| Moment::unix(text.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_job_has_no_end_and_other_node_lists_are_not_its_own() {
        let output = "JobId=77 JobName=pre train\n   JobState=RUNNING Reason=None
   StartTime=2026-03-03T09:15:00 EndTime=2026-03-05T09:15:00 Deadline=N/A
   ReqNodeList=(null) ExcNodeList=gpu009\n   NodeList=gpu[001-002]\n   BatchHost=gpu001\n";
        for output in [output.to_owned(), output.replace('\n', " ")] {
            let job = from_scontrol(&output, &|_| true).unwrap();
            assert_eq!(job.hosts, ["gpu001", "gpu002"]);
            assert_eq!(job.started.unwrap().clock.to_string(), "2026-03-03 09:15:00");
            assert_eq!((job.state.as_str(), job.ended), ("RUNNING", None));
        }
    }

    #[test]
    fn an_arrays_parts_add_no_hosts_twice_and_are_no_restarts() {
        let output = "gpu[07-08]|1772529300|1772529900|CANCELLED by 1004|7_1\ngpu07|1772529300|1772529905|FAILED|7_2\n";
        let job = from_sacct(output, &|_| true).unwrap();
        assert_eq!((job.hosts.len(), job.state.as_str(), job.restarts), (2, "CANCELLED", 0));
        assert_eq!(job.ended, Moment::unix(1_772_529_905));
    }

    #[test]
    fn the_hosts_that_a_failed_run_lost_come_first() {
        let earlier = "n[1-3]|100|200|NODE_FAIL|7\nn[8-9]|300|400|PREEMPTED|7\n";
        let running = format!("{earlier}n[1,3-4]|500|Unknown|RUNNING|7\n");
        let job = from_sacct(&running, &|_| true).unwrap();
        assert_eq!((job.hosts.join(","), job.restarts), ("n2,n1,n3,n4".to_owned(), 2));
        let run = job.failed_run.unwrap();
        assert_eq!((Some(run.ended), run.state.as_deref()), (Moment::unix(200), Some("NODE_FAIL")));

        let since_then = from_sacct(&running, &|_| false).unwrap();
        assert_eq!((since_then.hosts.join(","), since_then.failed_run), ("n1,n3,n4".into(), None));
        let reused = format!("{earlier}n7|9000000|Unknown|RUNNING|7\n");
        assert_eq!(from_sacct(&reused, &|_| true).unwrap().hosts, ["n7"]);
        let waiting = format!("{earlier}None assigned|Unknown|Unknown|PENDING|7\n");
        assert_eq!(from_sacct(&waiting, &|_| true).unwrap().hosts, ["n1", "n2", "n3"]);
    }

    #[test]
    fn a_job_that_is_unknown_or_waiting_is_an_error() {
        let unknown = from_scontrol("slurm_load_jobs error: Invalid job id specified\n", &|_| true);
        assert!(unknown.unwrap_err().to_string().contains("Invalid job id"));
        assert_eq!(from_sacct("", &|_| true), Err(SlurmError::NoJob { said: None }));
        let waiting = from_sacct("None assigned|Unknown|Unknown|PENDING|77\n", &|_| true);
        assert_eq!(waiting, Err(SlurmError::NoHosts { state: "PENDING".to_owned() }));
    }
}
