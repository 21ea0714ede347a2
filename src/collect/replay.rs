//! Recorded captures played back as if they were devices. The planner cannot tell the difference.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Batch, Fleet, Reply};
use crate::transport::{Output, Route};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recorded {
    pub device: String,
    pub command: String,
    #[serde(flatten)]
    pub output: Output,
}

/// Answers each command with its next unused recording. Waiting takes no time.
pub struct Replay {
    recordings: Vec<Recorded>,
    elapsed: Duration,
}

impl Replay {
    /// What a record shows as the way that such a device was reached.
    pub const TRANSPORT: &str = "replay";

    pub fn new(recordings: Vec<Recorded>) -> Self {
        Self { recordings, elapsed: Duration::ZERO }
    }

    fn take(&mut self, device: &str, command: &str) -> Option<Output> {
        let position = self
            .recordings
            .iter()
            .position(|recorded| recorded.device == device && recorded.command == command)?;
        Some(self.recordings.remove(position).output)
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
