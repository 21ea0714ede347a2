//! What came of a command.

use chrono::{DateTime, Utc};

/// What a command printed, kept even when it did not finish.
#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    /// By this machine's clock.
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    pub device_clock: Option<DeviceClock>,
    pub ending: Ending,
    /// Known only when the command ran to its end.
    pub exit_status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Seconds since the device booted, read on the device around one command.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DeviceClock {
    pub started_s: f64,
    pub finished_s: f64,
}

/// How a command ended. After anything but `Finished` its output is partial.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Finished,
    TimedOut,
    OutputCapped,
    Killed,
    ConnectionLost,
}
