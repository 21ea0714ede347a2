//! Runs the operator's own load on this machine, beside the window.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::run_here;
use crate::evidence::{Capture, Stage};
use crate::record::Benchmark;
use crate::transport::Output;

/// A load may wait in a scheduler's queue first. The operator can end it sooner with Ctrl-C.
const LONGEST_LOAD: Duration = Duration::from_hours(24);

/// Dropping it ends the command and all that the command started.
pub(super) struct Load {
    command: String,
    stop: Arc<AtomicBool>,
    running: Option<JoinHandle<Option<Output>>>,
    run: Option<Benchmark>,
}

impl Load {
    pub fn new(command: &str) -> Self {
        Self { command: command.to_owned(), stop: Arc::default(), running: None, run: None }
    }

    pub fn start(&mut self) {
        let (line, stop) = (self.command.clone(), Arc::clone(&self.stop));
        self.running = Some(thread::spawn(move || run_here(line, LONGEST_LOAD, &stop)));
    }

    pub fn is_running(&mut self) -> bool {
        if let Some(ended) = self.running.take_if(|thread| thread.is_finished()) {
            let output = ended.join().ok().flatten();
            self.run = output.map(|output| {
                Benchmark::of(Capture::collected(
                    "localhost",
                    &self.command,
                    Stage::Settings,
                    output,
                ))
            });
        }
        self.running.is_some()
    }

    pub fn run(&self) -> Option<&Benchmark> {
        self.run.as_ref()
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
