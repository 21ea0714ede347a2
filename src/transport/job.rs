//! A command to run, and what came of it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// One whole command from the catalogue, with validated names filled in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// On a device with a shell this is a simple command: words, quotes and globs, no pipe.
    pub line: String,
    pub deadline: Duration,
    /// In a batch, jobs of one lane run in turn and different lanes run side by side.
    pub lane: String,
}

/// What a command printed, kept even when it did not finish.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Output {
    /// By this machine's clock.
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_clock: Option<DeviceClock>,
    pub ending: Ending,
    /// Known only when the command ran to its end.
    pub exit_status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Seconds since the device booted, read on the device around one command.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct DeviceClock {
    pub started_s: f64,
    pub finished_s: f64,
}

/// How a command ended. After anything but `Finished` its output is partial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    TimedOut,
    OutputCapped,
    /// Ended by a signal that this tool did not send.
    Killed,
    ConnectionLost,
}
