//! Runs many jobs as one script and follows each job's progress.
//!
//! The script prints lines of `MARK KIND JOB ...`. After `stdout` or `stderr`, all up to the next
//! mark is that job's output. The device enforces deadlines where it can. A job that it cannot end
//! (no `timeout`, a command under sudo, a process stuck in the kernel) or must not (a firmware tool)
//! is given up here, and holds up only its own lane.

mod script;
mod sections;
mod spared;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};

use self::sections::{Section, Sections};
pub(super) use self::spared::Abandoned;
use super::clock::{self, Epoch, time_at, uptime};
use super::link::{Connection, OUTPUT_CAP, SIGNAL_STATUSES, Sink, StopCause, Stream, text};
use super::{DeviceClock, Ending, Job, Output, adapter_held_by};

/// Room for the line that closes an output of exactly the cap.
const LONGEST_MARK: usize = 256;

/// Covers the second between `timeout`'s SIGTERM and SIGKILL, and the report's journey.
const GRACE: Duration = Duration::from_secs(2);

const TIMEOUT_STATUS: i32 = 124;
const SIGKILL_STATUS: i32 = 128 + 9;
const SIGPIPE_STATUS: i32 = 128 + 13;
const SIGTERM_STATUS: i32 = 128 + 15;

/// One run of one script.
pub(super) struct ScriptRun<'a> {
    jobs: Vec<JobState<'a>>,
    /// The jobs run in turn, and their deadlines and the cap are kept here.
    in_turn: bool,
    /// Of stdout and stderr: the open section, and the header that opened it.
    streams: [(Sections, String); 2],
    stop: &'a AtomicBool,
    sent: Instant,
    sent_at: DateTime<Utc>,
    /// When the script was last heard from.
    heard: Option<Instant>,
    /// This machine's time and the device's uptime when the script began.
    epoch: Option<Epoch>,
    keeps_stderr_apart: bool,
}

/// What the script has said of one job.
struct JobState<'a> {
    job: &'a Job,
    started: Option<(Instant, DateTime<Utc>)>,
    exit: Option<JobExit>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    reported: bool,
}

struct JobExit {
    status: i32,
    heard_at: DateTime<Utc>,
    clock: Option<DeviceClock>,
}

impl<'a> ScriptRun<'a> {
    /// One entry a job: `None` for a job that did not start, or that was stopped.
    pub fn of(
        jobs: &[&'a Job],
        in_turn: bool,
        (link, abandoned): (&mut dyn Connection, &Abandoned),
        stop: &'a AtomicBool,
    ) -> (StopCause, Vec<Option<Output>>) {
        // Commands never see the mark, so nothing that they print can pass for a message.
        let mark = hex::encode(super::random_bytes::<16>());
        let write = if in_turn { script::in_turn } else { script::in_lanes };
        let (line, script) = write(jobs, &mark, abandoned);
        let mut run = Self {
            jobs: jobs.iter().map(|job| JobState::new(job)).collect(),
            in_turn,
            streams: [(); 2].map(|()| (Sections::new(&mark), String::new())),
            stop,
            sent: Instant::now(),
            sent_at: clock::now(),
            heard: None,
            epoch: None,
            keeps_stderr_apart: false,
        };
        let end = link.run(&line, script.as_bytes(), &mut run);
        (end, run.into_outputs(end))
    }

    fn into_outputs(mut self, end: StopCause) -> Vec<Option<Output>> {
        if self.in_turn && !self.keeps_stderr_apart && matches!(end, StopCause::Exited(_)) {
            return vec![None; self.jobs.len()];
        }
        for stream in 0..self.streams.len() {
            let (sections, header) = &mut self.streams[stream];
            let (header, body) = (std::mem::take(header), std::mem::take(&mut sections.open));
            self.keep(&header, body, false);
        }
        // A login that hangs would hang for each job in turn, so they all time out at once.
        if end == StopCause::Deadline && self.jobs.iter().all(|job| job.started.is_none()) {
            for job in self.jobs.iter_mut().take(if self.in_turn { 1 } else { usize::MAX }) {
                job.started = Some((self.sent, self.sent_at));
            }
        }
        self.jobs.into_iter().map(|job| job.into_output(end, self.epoch)).collect()
    }

    fn job(&mut self, index: &str) -> Option<&mut JobState<'a>> {
        self.jobs.get_mut(index.parse::<usize>().ok()?)
    }

    /// Anything that follows another header is a profile's chatter.
    fn keep(&mut self, header: &str, mut body: Vec<u8>, is_closed: bool) -> Option<()> {
        let (kind, index) = header.trim().split_once(' ')?;
        body.pop_if(|last| *last == b'.' && is_closed && !self.in_turn);
        match (kind, self.job(index)?) {
            ("stdout", job) => (job.stdout, job.reported) = (body, is_closed),
            ("stderr", job) => job.stderr = body,
            _ => {}
        }
        Some(())
    }

    fn note(&mut self, header: &str) -> Option<()> {
        let mut words = header.split_whitespace();
        match words.next()? {
            "hello" => self.epoch = Some((clock::now(), uptime(words.next())?)),
            "start" => self.job(words.next()?)?.started = Some((Instant::now(), clock::now())),
            "exit" => {
                let (job, status) = (self.job(words.next()?)?, words.next()?.parse().ok()?);
                let clock = uptime(words.next())
                    .zip(uptime(words.next()))
                    .map(|(started_s, finished_s)| DeviceClock { started_s, finished_s });
                job.exit = Some(JobExit { status, heard_at: clock::now(), clock });
            }
            _ => {}
        }
        Some(())
    }

    /// When nothing more is to be expected from the script.
    fn deadline(&self) -> Instant {
        let allowances = self.jobs.iter().map(JobState::allowance);
        let Some(heard) = self.heard else {
            return self.sent + allowances.max().unwrap_or(GRACE);
        };
        let mut running = self.jobs.iter().filter(|job| !job.reported);
        if self.in_turn {
            let due = running.next().and_then(|job| Some(job.started?.0 + job.job.deadline));
            return due.unwrap_or(heard + allowances.max().unwrap_or(GRACE));
        }
        let due = running.filter_map(|job| Some(job.started?.0 + job.allowance()));
        // A large report on a slow path keeps other lanes waiting, so flowing bytes buy time.
        due.fold(heard + GRACE, Instant::max).min(self.sent + allowances.sum::<Duration>() * 2)
    }
}

impl Sink for ScriptRun<'_> {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        let own = stream as usize;
        let closed = self.streams[own].0.feed(bytes);
        let is_mid_output = self.streams[own].1.trim_start().starts_with("std");
        if !closed.is_empty() || (is_mid_output && !bytes.is_empty()) {
            self.heard = Some(Instant::now());
        }
        for Section { body, trailer } in closed {
            self.keeps_stderr_apart |= stream == Stream::Stderr;
            self.note(&trailer);
            let header = std::mem::replace(&mut self.streams[own].1, trailer);
            self.keep(&header, body, true);
        }
    }

    fn give_up(&self) -> Option<StopCause> {
        if self.stop.load(Ordering::Relaxed) {
            Some(StopCause::Stopped)
        } else if self.streams.iter().any(|it| it.0.open.len() > OUTPUT_CAP + LONGEST_MARK) {
            Some(StopCause::Capped)
        } else {
            (Instant::now() >= self.deadline()).then_some(StopCause::Deadline)
        }
    }

    fn awaits_a_firmware_tool(&self) -> bool {
        self.jobs.iter().any(|it| !it.reported && adapter_held_by(&it.job.line).is_some())
    }
}

impl<'a> JobState<'a> {
    fn new(job: &'a Job) -> Self {
        let (stdout, stderr) = Default::default();
        Self { job, started: None, exit: None, stdout, stderr, reported: false }
    }

    fn allowance(&self) -> Duration {
        script::time_limit(self.job) + GRACE
    }

    fn into_output(self, end: StopCause, epoch: Option<Epoch>) -> Option<Output> {
        let (_, heard_start_at) = self.started?;
        let device_clock = self.exit.as_ref().and_then(|exit| exit.clock);
        let heard_end_at = self.exit.as_ref().map_or_else(clock::now, |exit| exit.heard_at);
        let (started_at, finished_at) = device_clock
            .zip(epoch)
            .and_then(|(clock, epoch)| {
                time_at(clock.started_s, epoch).zip(time_at(clock.finished_s, epoch))
            })
            .unwrap_or((heard_start_at, heard_end_at));
        let complete = self.exit.as_ref().filter(|_| self.reported);
        let ending = match (complete, end) {
            (Some(exit), _) => {
                self.ending(exit, (finished_at - started_at).max(heard_end_at - heard_start_at))
            }
            (None, StopCause::Stopped) => return None,
            (None, StopCause::Lost) => Ending::ConnectionLost,
            (None, StopCause::Deadline) => Ending::TimedOut,
            (None, StopCause::Capped) => Ending::OutputCapped,
            (None, StopCause::Exited(_) | StopCause::Signalled) => Ending::Killed,
        };
        Some(Output {
            started_at,
            finished_at,
            device_clock,
            ending,
            exit_status: complete.filter(|_| ending == Ending::Finished).map(|exit| exit.status),
            stdout: text(self.stdout),
            stderr: text(self.stderr),
        })
    }

    fn ending(&self, exit: &JobExit, took: TimeDelta) -> Ending {
        let longest = self.stdout.len().max(self.stderr.len());
        let ran_out = took.as_seconds_f64() + 0.1 >= script::time_limit(self.job).as_secs_f64();
        match exit.status {
            _ if longest > OUTPUT_CAP => Ending::OutputCapped,
            // Shells drop NUL bytes, so a cut output can be shorter than the cap.
            SIGPIPE_STATUS => Ending::OutputCapped,
            TIMEOUT_STATUS => Ending::TimedOut,
            // BusyBox's `timeout` has no status of its own, nor has any after SIGKILL.
            SIGTERM_STATUS | SIGKILL_STATUS if ran_out => Ending::TimedOut,
            status if SIGNAL_STATUSES.contains(&status) => Ending::Killed,
            _ => Ending::Finished,
        }
    }
}
