//! A device that restarts in the middle of one batch.

use std::time::Duration;

use chrono::DateTime;
use evidence::{DeviceClock, Ending, Evidence, Ledger, Output, Stage};
use transport::Job;

use crate::collect::{Batch, Reply, enter};

/// The order in which jobs are entered that ran at these times and uptimes.
fn order_entered(runs: &[(&str, i64, f64)]) -> Vec<String> {
    let job = |&(line, ..): &(&str, _, _)| Job {
        line: line.to_owned(),
        deadline: Duration::ZERO,
        lane: line.to_owned(),
    };
    let output = |&(_, time, uptime): &(_, i64, f64)| {
        let time = DateTime::from_timestamp(time, 0)?;
        Some(Output {
            started_at: time,
            finished_at: time,
            device_clock: Some(DeviceClock { started_s: uptime, finished_s: uptime }),
            ending: Ending::Finished,
            exit_status: Some(0),
            stdout: String::new(),
            stderr: String::new(),
        })
    };
    let batch = Batch {
        device: "gpu1".to_owned(),
        endpoints: Vec::new(),
        jobs: runs.iter().map(job).collect(),
        pace: transport::Pace::Lanes,
    };
    let reply = Reply { outputs: runs.iter().map(output).collect(), ..Reply::default() };
    let mut ledger = Ledger::new(Evidence::default());
    enter(&batch, vec![(Stage::After, None); runs.len()], reply, &mut ledger);
    ledger.entries().map(|entry| entry.capture.command.clone()).collect()
}

#[test]
fn what_ran_after_a_restart_is_entered_last_and_otherwise_the_jobs_keep_their_order() {
    assert_eq!(order_entered(&[("slow", 100, 5.0), ("quick", 10, 910.0)]), ["quick", "slow"]);
    assert_eq!(order_entered(&[("slow", 100, 1000.0), ("quick", 10, 910.0)]), ["slow", "quick"]);
}
