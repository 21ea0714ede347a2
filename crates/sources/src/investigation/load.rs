//! Runs the operator's own load on this machine, beside the window.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use basics::Gbps;
use evidence::{Capture, LoadReport, Output, Stage};
use fabric_doctor_parsers::Metric;

use super::{Figure, run_here};
use crate::logs::correlate_text;

/// A load may wait in a scheduler's queue first. The operator can end it sooner with Ctrl-C.
const LONGEST_LOAD: Duration = Duration::from_hours(24);

/// Dropping it ends the command and all that the command started.
pub(super) struct Load {
    command: String,
    stop: Arc<AtomicBool>,
    running: Option<JoinHandle<Option<Output>>>,
}

impl Load {
    pub fn new(command: &str) -> Self {
        Self { command: command.to_owned(), stop: Arc::default(), running: None }
    }

    pub fn start(&mut self) {
        let (line, stop) = (self.command.clone(), Arc::clone(&self.stop));
        self.running = Some(thread::spawn(move || run_here(line, LONGEST_LOAD, &stop)));
    }

    /// What it printed, once: when it has just ended.
    pub fn take_if_ended(&mut self) -> Option<Capture> {
        let output = self.running.take_if(|thread| thread.is_finished())?.join().ok().flatten();
        let stopped = || Capture::pasted("localhost", "", Stage::Settings, String::new());
        Some(
            output.map_or_else(stopped, |it| {
                Capture::collected("localhost", "", Stage::Settings, it)
            }),
        )
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.running.take() {
            thread.join().ok();
        }
    }
}

/// What the diagnosis needs to know of a run.
pub(super) fn report(run: &Capture) -> LoadReport {
    /// Smaller messages measure latency, and never fill a link. This tool's own figure.
    const LARGE_MESSAGE_BYTES: u64 = 64 << 10;
    let is_a_stream = |figure: &Figure| {
        figure.metric == Metric::BenchBandwidthGbps.name()
            && figure.size_bytes.is_none_or(|size| size >= LARGE_MESSAGE_BYTES)
    };
    let each_way = |it: Figure| Gbps(if it.bidirectional { it.value / 2.0 } else { it.value });
    LoadReport {
        exit_status: run.exit_status.or(run.file.as_ref().map(|_| 0)),
        logs: correlate_text(&format!("{}\n{}", run.stdout, run.stderr)),
        stream_gbps: Figure::in_capture(run).filter(is_a_stream).map(each_way),
    }
}
