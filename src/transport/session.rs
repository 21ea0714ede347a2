//! A kept connection to one device: runs jobs, and reopens the connection when it is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::batch::{Abandoned, Batch, run_lean};
use super::connector::{Dialler, Opened};
use super::link::{Capture, End, Link, SIGNAL_STATUSES, text};
use super::{Address, ConnectError, Ending, Job, Output, Route, adapter_held_by, clock};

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
    runs_lean_scripts: bool,
    abandoned: Abandoned,
}

/// The state of one `run_each`, `run_batch` or `run_lean`.
struct Call<'a> {
    stop: &'a AtomicBool,
    has_lost_connection: bool,
}

impl Session {
    pub(super) fn new(dialler: &Arc<Dialler>, address: &Address, (link, route): Opened) -> Self {
        Self {
            link: Some(link),
            dialler: Arc::clone(dialler),
            address: address.clone(),
            route,
            lost: None,
            runs_scripts: true,
            runs_lean_scripts: true,
            abandoned: Abandoned::default(),
        }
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
            let hung = jobs.iter().zip(&outputs).filter(|(_, output)| is_hung(output.as_ref()));
            let held: Vec<_> = hung.filter_map(|(job, _)| adapter_held_by(&job.line)).collect();
            let is_free =
                |job: &Job| adapter_held_by(&job.line).is_none_or(|it| !held.contains(&it));
            let due: Vec<_> = jobs
                .iter()
                .zip(&mut outputs)
                .filter(|(job, output)| is_due(output.as_ref()) && is_free(job))
                .collect();
            if due.is_empty() {
                return outputs;
            }
            let Some((link, abandoned)) = self.ready_link(&call) else { return outputs };
            let mut batch = Batch::new(due.iter().map(|(job, _)| *job), abandoned, stop);
            let end = batch.run(link);
            let mut progressed = false;
            for ((job, slot), output) in due.into_iter().zip(batch.into_outputs(end)) {
                self.abandoned.note(job, output.as_ref(), end == End::Lost);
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

    /// Runs the jobs in turn at the least cost to the device, and none after one that hangs.
    pub fn run_lean(&mut self, jobs: &[Job], stop: &AtomicBool) -> Vec<Option<Output>> {
        let mut call = Call { stop, has_lost_connection: false };
        let mut outputs = vec![None; jobs.len()];
        let mut done = 0;
        // Another script follows after a flood, a long run of slow jobs or a lost connection.
        while done < jobs.len() && self.runs_lean_scripts && self.runs_scripts {
            let Some((link, abandoned)) = self.ready_link(&call) else { return outputs };
            let (end, started) = run_lean(&jobs[done..], abandoned, link, stop);
            for (position, job) in jobs[done..].iter().enumerate() {
                self.abandoned.note(job, started.get(position), end == End::Lost);
            }
            let progressed = !started.is_empty();
            for output in started {
                let ending = outputs[done].insert(output).ending;
                done += usize::from(ending != Ending::ConnectionLost);
            }
            match end {
                End::Lost => self.note_loss(&mut call),
                End::Stopped => return outputs,
                _ if outputs.iter().any(|output| is_hung(output.as_ref())) => return outputs,
                _ => self.runs_lean_scripts = progressed,
            }
        }
        for (job, slot) in jobs.iter().zip(&mut outputs).skip(done) {
            *slot = self.run_batch(std::slice::from_ref(job), stop).pop().flatten().or(slot.take());
            if is_hung(slot.as_ref()) {
                break;
            }
        }
        outputs
    }

    fn run_one(&mut self, job: &Job, call: &mut Call) -> Option<Output> {
        let mut interrupted: Option<Output> = None;
        // With no script there is no lock to wait on.
        while !self.abandoned.bars(job)
            && let Some((link, _)) = self.ready_link(call)
        {
            let started_at = clock::now();
            let mut capture = Capture::new(job.deadline, call.stop);
            capture.is_of_a_firmware_tool = adapter_held_by(&job.line).is_some();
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
                finished_at: clock::now(),
                device_clock: None,
                ending,
                exit_status,
                stdout: text(capture.stdout),
                stderr: text(capture.stderr),
            };
            self.abandoned.note(job, Some(&output), false);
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

    /// The link, reopened if need be, and what was left running behind it, unless the call must end.
    fn ready_link(&mut self, call: &Call) -> Option<(&mut (dyn Link + 'static), &Abandoned)> {
        if self.lost.is_some() || call.stop.load(Ordering::Relaxed) {
            return None;
        }
        self.link.take_if(|link| link.is_spent());
        if self.link.is_none() {
            self.reopen(call.stop);
        }
        Some((self.link.as_deref_mut()?, &self.abandoned))
    }

    fn reopen(&mut self, stop: &AtomicBool) {
        match self.dialler.dial_in_turn(&self.address, stop) {
            Some(Ok((link, route))) => (self.link, self.route) = (Some(link), route),
            Some(Err(error)) => self.lost = Some(error.on_reopening(&self.address.name)),
            None => {}
        }
    }
}

/// Whether a job has yet to run, or must run again.
fn is_due(output: Option<&Output>) -> bool {
    output.is_none_or(|output| output.ending == Ending::ConnectionLost)
}

fn is_hung(output: Option<&Output>) -> bool {
    output.is_some_and(|output| output.ending == Ending::TimedOut)
}
