//! Runs many jobs as one script and follows each job's progress.
//!
//! The device enforces deadlines where it can. A job that it cannot end (no `timeout`, a command
//! under sudo, a process stuck in the kernel) or must not (a firmware tool) is given up here, and
//! holds up only its own lane.

mod lean;
mod message;
mod script;
mod sections;
mod spared;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};

pub(super) use self::lean::run_lean;
use self::message::{Decoder, Message};
pub(super) use self::spared::Abandoned;
use super::clock::{self, Origin, time_at, uptime};
use super::link::{End, Link, OUTPUT_CAP, SIGNAL_STATUSES, Sink, Stream, text};
use super::random::random_bytes;
use super::{DeviceClock, Ending, Job, Output, adapter_held_by};

/// Covers the second between `timeout`'s SIGTERM and SIGKILL, and the report's journey.
const GRACE: Duration = Duration::from_secs(2);

const TIMEOUT_STATUS: i32 = 124;
const SIGKILL_STATUS: i32 = 128 + 9;
const SIGPIPE_STATUS: i32 = 128 + 13;
const SIGTERM_STATUS: i32 = 128 + 15;

/// One run of one script.
pub(super) struct Batch<'a> {
    jobs: Vec<Progress<'a>>,
    script: String,
    decoder: Decoder,
    stop: &'a AtomicBool,
    sent: Instant,
    sent_at: DateTime<Utc>,
    /// When the script was last heard from.
    heard: Option<Instant>,
    /// This machine's time and the device's uptime when the script began.
    origin: Option<Origin>,
}

/// What the script has said of one job.
struct Progress<'a> {
    job: &'a Job,
    started: Option<(Instant, DateTime<Utc>)>,
    exit: Option<Exit>,
    stdout: Vec<u8>,
    stderr: Option<Vec<u8>>,
    reported: bool,
}

struct Exit {
    status: i32,
    heard_at: DateTime<Utc>,
    clock: Option<DeviceClock>,
}

impl<'a> Batch<'a> {
    pub fn new(
        jobs: impl Iterator<Item = &'a Job>,
        abandoned: &Abandoned,
        stop: &'a AtomicBool,
    ) -> Self {
        let jobs: Vec<_> = jobs.map(Progress::new).collect();
        let mark = new_mark();
        Self {
            script: script::write(jobs.iter().map(|progress| progress.job), &mark, abandoned),
            jobs,
            decoder: Decoder::new(mark),
            stop,
            sent: Instant::now(),
            sent_at: clock::now(),
            heard: None,
            origin: None,
        }
    }

    pub fn run(&mut self, link: &mut dyn Link) -> End {
        let script = std::mem::take(&mut self.script);
        link.run("sh -s", script.as_bytes(), self)
    }

    /// One entry a job: `None` for a job that did not start, or that was stopped.
    pub fn into_outputs(mut self, end: End) -> Vec<Option<Output>> {
        if let Some(Message { header, body }) = self.decoder.take_unfinished()
            && let Some(progress) = self.job(header.strip_prefix("stdout "))
        {
            progress.stdout = body;
        }
        // A login that hangs would hang for each job in turn, so they all time out at once.
        if end == End::Deadline && self.jobs.iter().all(|job| job.started.is_none()) {
            for job in &mut self.jobs {
                job.started = Some((self.sent, self.sent_at));
            }
        }
        self.jobs.into_iter().map(|job| job.into_output(end, self.origin)).collect()
    }

    fn job(&mut self, index: Option<&str>) -> Option<&mut Progress<'a>> {
        self.jobs.get_mut(index?.parse::<usize>().ok()?)
    }

    fn note(&mut self, Message { header, mut body }: Message) -> Option<()> {
        let mut words = header.split_whitespace();
        let kind = words.next()?;
        if kind == "hello" {
            self.origin = Some((clock::now(), uptime(words.next())?));
            return Some(());
        }
        let progress = self.job(words.next())?;
        body.pop_if(|last| *last == b'.');
        match kind {
            "start" => progress.started = Some((Instant::now(), clock::now())),
            "exit" => {
                let status = words.next()?.parse().ok()?;
                let clock = uptime(words.next())
                    .zip(uptime(words.next()))
                    .map(|(started_s, finished_s)| DeviceClock { started_s, finished_s });
                progress.exit = Some(Exit { status, heard_at: clock::now(), clock });
            }
            "stderr" => progress.stderr = Some(body),
            "stdout" => (progress.stdout, progress.reported) = (body, true),
            _ => {}
        }
        Some(())
    }

    /// When nothing more is to be expected from the script.
    fn deadline(&self) -> Instant {
        let allowances = self.jobs.iter().map(Progress::allowance);
        let Some(heard) = self.heard else {
            return self.sent + allowances.max().unwrap_or(GRACE);
        };
        let running = self.jobs.iter().filter(|job| !job.reported);
        let due = running.filter_map(|job| Some(job.started?.0 + job.allowance()));
        // A large report on a slow path keeps other lanes waiting, so flowing bytes buy time.
        due.fold(heard + GRACE, Instant::max).min(self.sent + allowances.sum::<Duration>() * 2)
    }
}

impl Sink for Batch<'_> {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Stderr || bytes.is_empty() {
            return;
        }
        let messages = self.decoder.feed(bytes);
        if !messages.is_empty() || self.decoder.is_mid_message() {
            self.heard = Some(Instant::now());
        }
        for message in messages {
            self.note(message);
        }
    }

    fn give_up(&self) -> Option<End> {
        if self.stop.load(Ordering::Relaxed) {
            return Some(End::Stopped);
        }
        (Instant::now() >= self.deadline()).then_some(End::Deadline)
    }

    fn awaits_a_firmware_tool(&self) -> bool {
        self.jobs.iter().any(|it| !it.reported && adapter_held_by(&it.job.line).is_some())
    }
}

impl<'a> Progress<'a> {
    fn new(job: &'a Job) -> Self {
        Self { job, started: None, exit: None, stdout: Vec::new(), stderr: None, reported: false }
    }

    fn allowance(&self) -> Duration {
        script::time_limit(self.job) + GRACE
    }

    fn into_output(self, end: End, origin: Option<Origin>) -> Option<Output> {
        let (_, heard_start_at) = self.started?;
        let device_clock = self.exit.as_ref().and_then(|exit| exit.clock);
        let heard_end_at = self.exit.as_ref().map_or_else(clock::now, |exit| exit.heard_at);
        let (started_at, finished_at) = device_clock
            .zip(origin)
            .and_then(|(clock, origin)| {
                time_at(clock.started_s, origin).zip(time_at(clock.finished_s, origin))
            })
            .unwrap_or((heard_start_at, heard_end_at));
        let complete = self.exit.as_ref().filter(|_| self.reported && self.stderr.is_some());
        let ending = match (complete, end) {
            (Some(exit), _) => {
                self.ending(exit, (finished_at - started_at).max(heard_end_at - heard_start_at))
            }
            (None, End::Stopped) => return None,
            (None, End::Lost) => Ending::ConnectionLost,
            (None, End::Deadline | End::Capped) => Ending::TimedOut,
            (None, End::Exited(_) | End::Signalled) => Ending::Killed,
        };
        Some(Output {
            started_at,
            finished_at,
            device_clock,
            ending,
            exit_status: complete.filter(|_| ending == Ending::Finished).map(|exit| exit.status),
            stdout: text(self.stdout),
            stderr: text(self.stderr.unwrap_or_default()),
        })
    }

    fn ending(&self, exit: &Exit, took: TimeDelta) -> Ending {
        let longest = self.stdout.len().max(self.stderr.as_ref().map_or(0, Vec::len));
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

/// Commands never see the mark, so nothing that they print can pass for a message.
fn new_mark() -> String {
    format!("{:032x}", u128::from_ne_bytes(random_bytes()))
}
