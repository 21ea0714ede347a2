//! A kept connection to one device: runs jobs, and reopens the connection when it is lost.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use chrono::Utc;

use super::batch::Batch;
use super::connector::Dialler;
use super::link::{Capture, End, Link, SIGNAL_STATUSES, TICK, text};
use super::{Address, ConnectError, Ending, Job, Output, Route};

/// One device's connection. Dropping it closes the connection.
///
/// Results line up with the jobs. `None` is a job that never started, or that `stop` cut short.
pub struct Session {
    /// `None` between losing a connection and reopening it.
    link: Option<Box<dyn Link>>,
    dialler: Arc<Dialler>,
    address: Address,
    route: Route,
    lost: Option<ConnectError>,
    runs_scripts: bool,
}

/// The state of one `run_each` or `run_batch`.
struct Call<'a> {
    stop: &'a AtomicBool,
    has_lost_connection: bool,
}

impl Session {
    pub(super) fn open(dialler: Arc<Dialler>, address: Address) -> Result<Self, ConnectError> {
        let (link, route) = dialler.dial(&address)?;
        Ok(Self { link: Some(link), dialler, address, route, lost: None, runs_scripts: true })
    }

    pub fn route(&self) -> &Route {
        &self.route
    }

    /// Set once the connection is gone for good.
    pub fn lost(&self) -> Option<&ConnectError> {
        self.lost.as_ref()
    }

    /// Call about once a second while idle, for servers that drop silent clients.
    pub fn keep_alive(&mut self) {
        if let Some(link) = &mut self.link {
            link.keep_alive();
        }
    }

    /// Sends each line exactly as it is, one at a time. For devices without a POSIX shell.
    pub fn run_each(&mut self, jobs: &[Job], stop: &AtomicBool) -> Vec<Option<Output>> {
        let mut call = Call { stop, has_lost_connection: false };
        jobs.iter().map(|job| self.run_one(job, &mut call)).collect()
    }

    /// Sends one script for all jobs. For devices with a POSIX shell.
    pub fn run_batch(&mut self, jobs: &[Job], stop: &AtomicBool) -> Vec<Option<Output>> {
        let mut call = Call { stop, has_lost_connection: false };
        let mut outputs = vec![None; jobs.len()];
        // Another script follows only for jobs behind a stuck one, or after a lost connection.
        while self.runs_scripts {
            let due: Vec<_> = jobs
                .iter()
                .zip(&mut outputs)
                .filter(|(_, output)| is_due(output.as_ref()))
                .collect();
            if due.is_empty() {
                return outputs;
            }
            let Some(link) = self.ready_link(&call) else { return outputs };
            let mut batch = Batch::new(due.iter().map(|(job, _)| *job), stop);
            let end = batch.run(link);
            let mut progressed = false;
            for ((_, slot), output) in due.into_iter().zip(batch.into_outputs(end)) {
                if output.is_some() {
                    *slot = output;
                    progressed = true;
                }
            }
            match end {
                End::Lost => self.note_loss(&mut call),
                End::Stopped => return outputs,
                _ => self.runs_scripts = progressed,
            }
        }
        for (job, slot) in jobs.iter().zip(&mut outputs) {
            if is_due(slot.as_ref()) {
                *slot = self.run_one(job, &mut call).or(slot.take());
            }
        }
        outputs
    }

    fn run_one(&mut self, job: &Job, call: &mut Call) -> Option<Output> {
        let mut interrupted: Option<Output> = None;
        while let Some(link) = self.ready_link(call) {
            let started_at = Utc::now();
            let mut capture = Capture::new(job.deadline, call.stop);
            let (ending, exit_status) = match link.run(&job.line, &[], &mut capture) {
                End::Exited(status) if SIGNAL_STATUSES.contains(&status) => (Ending::Killed, None),
                End::Exited(status) => (Ending::Finished, Some(status)),
                End::Signalled => (Ending::Killed, None),
                End::Lost => (Ending::ConnectionLost, None),
                End::Deadline => (Ending::TimedOut, None),
                End::Capped => (Ending::OutputCapped, None),
                End::Stopped => break,
            };
            let output = Output {
                started_at,
                finished_at: Utc::now(),
                device_clock: None,
                ending,
                exit_status,
                stdout: text(capture.stdout),
                stderr: text(capture.stderr),
            };
            if ending != Ending::ConnectionLost {
                return Some(output);
            }
            interrupted = Some(output);
            self.note_loss(call);
        }
        interrupted
    }

    fn note_loss(&mut self, call: &mut Call) {
        self.link = None;
        if std::mem::replace(&mut call.has_lost_connection, true) {
            let cause = "the connection was lost, and lost again after it was reopened";
            self.lost = Some(ConnectError::lost(&self.address.name, cause));
        }
    }

    /// The link, reopened if need be, unless the call must end.
    fn ready_link(&mut self, call: &Call) -> Option<&mut (dyn Link + 'static)> {
        if self.lost.is_some() || call.stop.load(Ordering::Relaxed) {
            return None;
        }
        self.link.take_if(|link| link.is_spent());
        if self.link.is_none() {
            self.reopen(call.stop);
        }
        self.link.as_deref_mut()
    }

    /// Dials on another thread, because a login cannot be interrupted and `stop` must not wait.
    fn reopen(&mut self, stop: &AtomicBool) {
        let (dialler, address) = (Arc::clone(&self.dialler), self.address.clone());
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let opened = dialler.dial(&address);
            drop(dialler);
            let _ = sender.send(opened);
        });
        while !stop.load(Ordering::Relaxed) {
            match receiver.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Timeout) => continue,
                Ok(Ok((link, route))) => (self.link, self.route) = (Some(link), route),
                Ok(Err(error)) => self.lost = Some(error.on_reopening(&self.address.name)),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    self.lost =
                        Some(ConnectError::lost(&self.address.name, "the connection was lost"));
                }
            }
            return;
        }
    }
}

/// Whether a job has yet to run, or must run again.
fn is_due(output: Option<&Output>) -> bool {
    output.is_none_or(|output| output.ending == Ending::ConnectionLost)
}
