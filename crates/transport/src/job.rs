//! A command to run.

use std::time::Duration;

/// One whole command from the catalogue, with validated names filled in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// On a device with a shell this is a simple command: words, quotes and globs, no pipe.
    pub line: String,
    pub deadline: Duration,
    /// In a batch, jobs of one lane run in turn and different lanes run side by side.
    pub lane: String,
}
