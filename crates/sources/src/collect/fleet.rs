//! The devices and the clock, as the collector sees them: real, recorded or simulated.

use std::time::Duration;

use evidence::{ConnectError, Output, Route};
use transport::{Endpoint, Job, Pace};

pub trait Fleet {
    /// Runs the batches side by side. The replies line up with them.
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply>;

    /// Time since the fleet was made, on a clock that never steps.
    fn elapsed(&self) -> Duration;

    /// Lets time pass, and keeps connections open.
    fn wait(&mut self, time: Duration);

    /// Drops a device's connection, so that its next batch logs in afresh.
    fn forget(&mut self, _device: &str) {}

    fn is_interrupted(&self) -> bool {
        false
    }
}

/// The commands for one device.
#[derive(Debug, Clone)]
pub struct Batch {
    pub device: String,
    /// The ways to reach it, best first.
    pub endpoints: Vec<Endpoint>,
    pub jobs: Vec<Job>,
    pub pace: Pace,
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// Lines up with the jobs. `None` is a job that never started.
    pub outputs: Vec<Option<Output>>,
    pub route: Option<Route>,
    pub failure: Option<ConnectError>,
}

/// Sends each host its own lines, which no ledger keeps. The outputs line up with both.
pub(crate) fn ask(
    fleet: &mut dyn Fleet,
    hosts: &[Batch],
    deadline: Duration,
    lines: impl Fn(usize) -> Vec<String>,
) -> Vec<Vec<Option<Output>>> {
    let job = |line| Job { line, deadline, lane: String::new() };
    let batches = hosts.iter().enumerate().map(|(at, host)| {
        (at, Batch { jobs: lines(at).into_iter().map(job).collect(), ..host.clone() })
    });
    let (asked, batches): (Vec<usize>, Vec<Batch>) =
        batches.filter(|(_, it)| !it.jobs.is_empty()).unzip();
    let mut outputs = vec![Vec::new(); hosts.len()];
    for (at, reply) in asked.into_iter().zip(fleet.run(&batches)) {
        outputs[at] = reply.outputs;
    }
    outputs
}
