//! Runs one shell line on this machine, under a deadline.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use evidence::Output;
use transport::{Choice, Connector, Endpoint, Job, Options, Pace};

/// None if it never started. Setting `stop` ends it, and all that it started.
pub fn run_here(line: String, deadline: Duration, stop: &AtomicBool) -> Option<Output> {
    let options = Options {
        choice: Choice::Auto,
        ssh_config: None,
        connect_timeout: Duration::ZERO,
        password: Box::new(|_| None),
        kubernetes: transport::kubernetes::Access::default(),
    };
    let job = Job { line, deadline, lane: String::new() };
    Connector::new(options).connect(&Endpoint::Local).ok()?.run(&[job], Pace::Bare, stop).pop()?
}
