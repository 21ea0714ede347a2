//! Recorded captures played back as if they were devices. The planner cannot tell the difference.

use std::time::Duration;

use evidence::{Capture, Output, Route};

use super::{Batch, Fleet, Reply};

/// Answers each command with its next unused recording. Waiting takes no time.
pub struct Replay {
    recordings: Vec<Capture>,
    elapsed: Duration,
}

impl Replay {
    /// What a record shows as the way that such a device was reached.
    pub const TRANSPORT: &str = "replay";

    pub fn new(recordings: Vec<Capture>) -> Self {
        Self { recordings, elapsed: Duration::ZERO }
    }

    fn take(&mut self, device: &str, command: &str) -> Option<Output> {
        let is_asked = |it: &Capture| it.device == device && it.command == command;
        let recorded = self.recordings.remove(self.recordings.iter().position(is_asked)?);
        let (started_at, finished_at) = recorded.started_at.zip(recorded.finished_at)?;
        let Capture { device_clock, ending, exit_status, stdout, stderr, .. } = recorded;
        Some(Output { started_at, finished_at, device_clock, ending, exit_status, stdout, stderr })
    }
}

impl Fleet for Replay {
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        let route = Route {
            transport: Self::TRANSPORT.to_owned(),
            reason: "simulated captures".to_owned(),
        };
        let reply = |batch: &Batch| Reply {
            outputs: batch.jobs.iter().map(|job| self.take(&batch.device, &job.line)).collect(),
            route: Some(route.clone()),
            failure: None,
        };
        batches.iter().map(reply).collect()
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }

    fn wait(&mut self, time: Duration) {
        self.elapsed += time;
    }
}
