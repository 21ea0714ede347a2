//! A kept connection to one device: runs jobs, and reopens the connection when it is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::batch::{Abandoned, ScriptRun};
use super::connector::{Dialler, Opened};
use super::link::{Connection, OutputBuffer, SIGNAL_STATUSES, StopCause, text};
use super::{ConnectError, Ending, Endpoint, Job, Output, Route, adapter_held_by, clock};

/// One device's connection. Dropping it closes the connection.
///
/// Results line up with the jobs. `None` is a job that never started, or that `stop` cut short.
pub struct Session {
    /// `None` between losing a connection and reopening it.
    link: Option<Box<dyn Connection>>,
    dialler: Arc<Dialler>,
    endpoint: Endpoint,
    route: Route,
    lost: Option<ConnectError>,
    /// In lanes, and in turn.
    runs_scripts: [bool; 2],
    abandoned: Abandoned,
    /// The other pods of a Kubernetes node that some of its commands run in.
    others: Vec<Session>,
}

/// How a device is given its jobs. Except in lanes, none is run after one that hangs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Each line exactly as it is, for a device without a POSIX shell.
    Bare,
    /// A script for each job: a switch's CPU is small and busy.
    Gentle,
    /// One script, whose lanes run side by side.
    Lanes,
    /// One script at the least cost, for a host among hundreds.
    InTurn,
}

/// The state of one `run`.
struct Call<'a> {
    stop: &'a AtomicBool,
    has_lost_connection: bool,
}

impl Session {
    pub(super) fn new(dialler: &Arc<Dialler>, endpoint: &Endpoint, (link, route): Opened) -> Self {
        Self { link: Some(link), ..Self::unopened(dialler, endpoint, route) }
    }

    fn unopened(dialler: &Arc<Dialler>, endpoint: &Endpoint, route: Route) -> Self {
        Self {
            link: None,
            dialler: Arc::clone(dialler),
            endpoint: endpoint.clone(),
            route,
            lost: None,
            runs_scripts: [true; 2],
            abandoned: Abandoned::default(),
            others: Vec::new(),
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

    pub fn run(&mut self, jobs: &[Job], pace: Pace, stop: &AtomicBool) -> Vec<Option<Output>> {
        if !matches!(self.endpoint, Endpoint::Kubernetes { .. }) {
            return self.run_here(jobs, pace, stop);
        }
        let dialler = Arc::clone(&self.dialler);
        let _turn = dialler.turn(&self.endpoint, jobs, stop);
        let mut outputs = vec![None; jobs.len()];
        self.run_in_pods(jobs, &mut outputs, pace, stop);
        if self.others.iter().any(|other| other.lost.is_some()) {
            // Another pod may have taken its place.
            self.others.retain(|other| other.lost.is_none());
            self.link = None;
            self.run_in_pods(jobs, &mut outputs, pace, stop);
        }
        outputs
    }

    /// Runs the jobs that are due, each in the pod that has its tool or its device.
    fn run_in_pods(
        &mut self,
        jobs: &[Job],
        outputs: &mut [Option<Output>],
        pace: Pace,
        stop: &AtomicBool,
    ) {
        let call = Call { stop, has_lost_connection: false };
        let Some((link, _)) = self.ready_link(&call) else { return };
        let due = (0..jobs.len()).filter(|at| is_due(outputs[*at].as_ref()));
        let mut due: Vec<_> = due.map(|at| (link.elsewhere(&jobs[at].line), at)).collect();
        while let Some((place, _)) = due.first().cloned() {
            let own: Vec<_> = due.extract_if(.., |it| it.0 == place).map(|it| it.1).collect();
            let own_jobs: Vec<_> = own.iter().map(|at| jobs[*at].clone()).collect();
            let session = match &place {
                Some(endpoint) => self.other(endpoint),
                None => &mut *self,
            };
            let answers = session.run_here(&own_jobs, pace, stop);
            let loss = place.and(session.lost.as_ref()).map(never_started);
            for (at, output) in own.into_iter().zip(answers) {
                outputs[at] = output.or_else(|| loss.clone());
            }
        }
    }

    fn other(&mut self, endpoint: &Endpoint) -> &mut Self {
        let known = self.others.iter().position(|other| other.endpoint == *endpoint);
        let at = known.unwrap_or_else(|| {
            self.others.push(Self::unopened(&self.dialler, endpoint, self.route.clone()));
            self.others.len() - 1
        });
        &mut self.others[at]
    }

    fn run_here(&mut self, jobs: &[Job], pace: Pace, stop: &AtomicBool) -> Vec<Option<Output>> {
        let mut call = Call { stop, has_lost_connection: false };
        let mut outputs = vec![None; jobs.len()];
        match pace {
            Pace::Lanes => self.run_scripts(jobs, &mut outputs, false, &mut call),
            Pace::InTurn => self.run_scripts(jobs, &mut outputs, true, &mut call),
            Pace::Bare | Pace::Gentle => {}
        }
        // What is left goes a job at a time, in a script where the device runs one.
        for (job, slot) in jobs.iter().zip(&mut outputs) {
            if matches!(pace, Pace::Gentle | Pace::InTurn) {
                let (job, slot) = (std::slice::from_ref(job), std::slice::from_mut(slot));
                self.run_scripts(job, slot, false, &mut call);
            }
            if is_due(slot.as_ref()) && (pace == Pace::Bare || !self.runs_scripts[0]) {
                *slot = self.run_one(job, &mut call).or(slot.take());
            }
            if pace != Pace::Lanes && (slot.is_none() || is_hung(slot.as_ref())) {
                break;
            }
        }
        outputs
    }

    /// Another script follows for the jobs behind a stuck lane, a flood or a long run of slow
    /// jobs, and after a lost connection.
    fn run_scripts(
        &mut self,
        jobs: &[Job],
        outputs: &mut [Option<Output>],
        in_turn: bool,
        call: &mut Call,
    ) {
        while self.runs_scripts[0] && self.runs_scripts[usize::from(in_turn)] {
            let hung = jobs.iter().zip(&*outputs).filter(|(_, output)| is_hung(output.as_ref()));
            let held: Vec<_> = hung.map(|(job, _)| adapter_held_by(&job.line)).collect();
            let is_free = |job: &Job| {
                adapter_held_by(&job.line).is_none_or(|adapter| !held.contains(&Some(adapter)))
            };
            let (due, slots): (Vec<_>, Vec<_>) = jobs
                .iter()
                .zip(&mut *outputs)
                .filter(|(job, output)| is_due(output.as_ref()) && is_free(job))
                .unzip();
            if due.is_empty() || (in_turn && !held.is_empty()) {
                return;
            }
            let Some((link, abandoned)) = self.ready_link(call) else { return };
            let (end, answers) = ScriptRun::of(&due, in_turn, (link, abandoned), call.stop);
            let progressed = answers.iter().any(Option::is_some);
            for ((job, slot), output) in due.into_iter().zip(slots).zip(answers) {
                self.abandoned.note(job, output.as_ref(), end == StopCause::Lost);
                *slot = output.or(slot.take());
            }
            match end {
                StopCause::Lost => self.note_loss(call),
                StopCause::Stopped => return,
                _ => self.runs_scripts[usize::from(in_turn)] = progressed,
            }
        }
    }

    fn run_one(&mut self, job: &Job, call: &mut Call) -> Option<Output> {
        let mut interrupted: Option<Output> = None;
        // With no script there is no lock to wait on.
        while !self.abandoned.bars(job)
            && let Some((link, _)) = self.ready_link(call)
        {
            let started_at = clock::now();
            let mut capture = OutputBuffer::new(job.deadline, call.stop);
            capture.is_of_a_firmware_tool = adapter_held_by(&job.line).is_some();
            let (ending, exit_status) = match link.run(&job.line, &[], &mut capture) {
                StopCause::Exited(status) if SIGNAL_STATUSES.contains(&status) => {
                    (Ending::Killed, None)
                }
                StopCause::Exited(status) => (Ending::Finished, Some(status)),
                StopCause::Signalled => (Ending::Killed, None),
                StopCause::Lost => (Ending::ConnectionLost, None),
                StopCause::Deadline => (Ending::TimedOut, None),
                StopCause::Capped => (Ending::OutputCapped, None),
                StopCause::Stopped => break,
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
            self.lost = Some(ConnectError::lost(self.endpoint.name(), cause));
        }
    }

    /// The link, reopened if need be, and what was left running behind it, unless the call must end.
    fn ready_link(&mut self, call: &Call) -> Option<(&mut (dyn Connection + 'static), &Abandoned)> {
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
        match self.dialler.dial_in_turn(&self.endpoint, stop) {
            Some(Ok((link, route))) => (self.link, self.route) = (Some(link), route),
            Some(Err(error)) => self.lost = Some(error.on_reopening(self.endpoint.name())),
            None => {}
        }
    }
}

/// One pod's loss is no loss of the node, so it stands with each command that the pod missed.
fn never_started(error: &ConnectError) -> Output {
    Output {
        started_at: clock::now(),
        finished_at: clock::now(),
        device_clock: None,
        ending: Ending::ConnectionLost,
        exit_status: None,
        stdout: String::new(),
        stderr: error.cause.clone(),
    }
}

/// Whether a job has yet to run, or must run again.
fn is_due(output: Option<&Output>) -> bool {
    output.is_none_or(|output| output.ending == Ending::ConnectionLost)
}

fn is_hung(output: Option<&Output>) -> bool {
    output.is_some_and(|output| output.ending == Ending::TimedOut)
}
