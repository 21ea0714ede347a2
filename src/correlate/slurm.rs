//! A job's hosts and times, from the output of `scontrol` or `sacct`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lines::quote;
use super::model::Moment;
use crate::hostlist::{self, HostListError};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SlurmJob {
    pub hosts: Vec<String>,
    /// Such as `RUNNING` or `NODE_FAIL`.
    pub state: String,
    pub started: Option<Moment>,
    /// Absent while it runs.
    pub ended: Option<Moment>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SlurmError {
    #[error("Slurm described no job; check the job id{}", said.as_ref().map(|line| format!(" (it said: {line})")).unwrap_or_default())]
    NoJob { said: Option<String> },
    #[error("the job is {state} and was given no hosts; name the hosts to examine instead")]
    NoHosts { state: String },
    #[error("cannot read the job's hosts: {0}")]
    Hosts(#[from] HostListError),
}

impl SlurmJob {
    /// Reads `scontrol show job ID`, with or without `--oneliner`. The parts of an array or of a
    /// heterogeneous job are taken together.
    pub fn from_scontrol(output: &str) -> Result<Self, SlurmError> {
        let words: Vec<&str> = output.split_whitespace().collect();
        let records = words.split(|word| word.starts_with("JobId=")).skip(1);
        let parts = records.filter_map(|record| {
            let value = |key| record.iter().find_map(|word| word.strip_prefix(key));
            Some([
                value("NodeList=")?,
                value("StartTime=")?,
                value("EndTime=")?,
                value("JobState=")?,
            ])
        });
        Self::join(parts, output)
    }

    /// Reads `sacct -P -n -j ID -o NodeList,Start,End,State`. The job's own row comes before its steps'.
    pub fn from_sacct(output: &str) -> Result<Self, SlurmError> {
        let rows = output.lines().filter(|line| !line.starts_with("NodeList|"));
        Self::join(
            rows.filter_map(|row| row.trim().split('|').collect::<Vec<_>>().try_into().ok()),
            output,
        )
    }

    fn join<'a>(
        parts: impl Iterator<Item = [&'a str; 4]>,
        output: &str,
    ) -> Result<Self, SlurmError> {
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
        // Steps repeat their job's hosts, which would soon pass the list's limit.
        let mut hosts: Vec<String> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for [list, ..] in &placed {
            hosts.extend(
                hostlist::expand(list)?.into_iter().filter(|host| seen.insert(host.clone())),
            );
        }
        let ends: Option<Vec<Moment>> = placed
            .iter()
            // Until a job ends, scontrol prints its time limit as its end.
            .map(|[_, _, end, state]| {
                time(end).filter(|_| !matches!(*state, "RUNNING" | "SUSPENDED" | "CONFIGURING"))
            })
            .collect();
        let started = placed.iter().filter_map(|[_, start, ..]| time(start)).min();
        Ok(Self { hosts, state, started, ended: ends.and_then(|ends| ends.into_iter().max()) })
    }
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
            let job = SlurmJob::from_scontrol(&output).unwrap();
            assert_eq!(job.hosts, ["gpu001", "gpu002"]);
            assert_eq!(job.started.unwrap().clock.to_string(), "2026-03-03 09:15:00");
            assert_eq!((job.state.as_str(), job.ended), ("RUNNING", None));
        }
    }

    #[test]
    fn steps_add_no_hosts_twice() {
        let output = "gpu[07-08]|1772529300|1772529900|CANCELLED by 1004\ngpu07|1772529300|1772529905|FAILED\n";
        let job = SlurmJob::from_sacct(output).unwrap();
        assert_eq!((job.hosts.len(), job.state.as_str()), (2, "CANCELLED"));
        assert_eq!(job.ended, Moment::unix(1_772_529_905));
    }

    #[test]
    fn a_job_that_is_unknown_or_waiting_is_an_error() {
        let unknown = SlurmJob::from_scontrol("slurm_load_jobs error: Invalid job id specified\n");
        assert!(unknown.unwrap_err().to_string().contains("Invalid job id"));
        assert_eq!(SlurmJob::from_sacct(""), Err(SlurmError::NoJob { said: None }));
        let waiting = SlurmJob::from_sacct("None assigned|Unknown|Unknown|PENDING\n");
        assert_eq!(waiting, Err(SlurmError::NoHosts { state: "PENDING".to_owned() }));
    }
}
