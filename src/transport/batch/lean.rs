//! Runs jobs in turn, as a script that starts hardly a process but the commands themselves.
//!
//! The commands write straight to the connection, so their deadlines and the cap are kept here.
//! One `timeout` around the script ends a command that was given up, unless it is a firmware tool.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};

use super::sections::{Section, Sections};
use super::spared::{self, Abandoned};
use super::{GRACE, TIMEOUT_STATUS, new_mark, script};
use crate::transport::clock::{self, time_at, uptime};
use crate::transport::link::{End, Link, OUTPUT_CAP, SIGNAL_STATUSES, Sink, Stream, text};
use crate::transport::{DeviceClock, Ending, Job, Output, adapter_held_by};

/// Room for the line that closes an output of exactly the cap.
const LONGEST_CLOSING: usize = 256;

/// Puts a command in a process group of its own, out of reach of the script's `timeout`. Unlike
/// `setsid`, it keeps the terminal that sudo ties its ticket to. SIGCONT ends nothing.
const APART: &str = "timeout -s CONT 86400";

/// The outputs of the jobs that started, which are the first ones. There are none where the device
/// does not run the script.
pub(in crate::transport) fn run_lean(
    jobs: &[Job],
    abandoned: &Abandoned,
    link: &mut dyn Link,
    stop: &AtomicBool,
) -> (End, Vec<Output>) {
    let mark = new_mark();
    let longest = jobs.iter().map(script::time_limit).max().unwrap_or_default();
    let span = longest.as_secs();
    let mut script = format!(
        "{{\nunset mark span now last next status\nmark={mark} span={span}\n{}{}",
        spared::FUNCTION,
        include_str!("lean.sh")
    );
    for job in jobs {
        if let Some(call) = abandoned.call_for(job) {
            let _ = write!(script, "{call} {APART} ");
        }
        let _ = writeln!(script, "{}\nreport", job.line);
    }
    script += "} </dev/null\n";
    // No job starts more than `span` + 1 s in, so each has its whole deadline.
    let line = format!("exec timeout -k 1 {} sh -s", 2 * span + 2);
    let mut lean = Lean {
        jobs,
        longest,
        stop,
        stdout: Sections::new(&mark),
        stderr: Sections::new(&mark),
        reports: Vec::new(),
        complaints: Vec::new(),
        sent_at: clock::now(),
        heard: Instant::now(),
    };
    let end = link.run(&line, script.as_bytes(), &mut lean);
    (end, lean.into_outputs(end))
}

/// One run of one script. The first section of each stream holds the login's chatter.
struct Lean<'a> {
    jobs: &'a [Job],
    longest: Duration,
    stop: &'a AtomicBool,
    stdout: Sections,
    stderr: Sections,
    reports: Vec<Report>,
    /// The closed sections of stderr.
    complaints: Vec<Vec<u8>>,
    sent_at: DateTime<Utc>,
    /// When the script was sent, or last reported.
    heard: Instant,
}

/// A closed section of stdout.
struct Report {
    stdout: Vec<u8>,
    status: i32,
    uptime_s: f64,
    heard_at: DateTime<Utc>,
    /// The script ends here, and leaves the remaining jobs to another.
    pauses: bool,
}

impl Report {
    fn read(Section { body, trailer }: Section) -> Option<Self> {
        let mut words = trailer.split_whitespace();
        Some(Self {
            stdout: body,
            status: words.next()?.parse().ok()?,
            uptime_s: uptime(words.next())?,
            pauses: words.next()? == "pause",
            heard_at: clock::now(),
        })
    }
}

impl Lean<'_> {
    fn into_outputs(self, end: End) -> Vec<Output> {
        let (mut reports, mut complaints) = (self.reports.into_iter(), self.complaints.into_iter());
        let Some(mut last) = reports.next() else {
            // A login that hangs counts against the first job.
            let hung = unfinished(self.sent_at, Ending::TimedOut, Vec::new(), Vec::new());
            return Vec::from_iter((end == End::Deadline).then_some(hung));
        };
        // The device drops stderr, or mixes it into stdout.
        if complaints.next().is_none() {
            return Vec::new();
        }
        let origin = (last.heard_at, last.uptime_s);
        let time_of = |report: &Report| time_at(report.uptime_s, origin).unwrap_or(report.heard_at);
        let mut outputs = Vec::with_capacity(self.jobs.len());
        while outputs.len() < self.jobs.len() && !last.pauses {
            match (reports.next(), complaints.next()) {
                (Some(mut report), Some(stderr)) => {
                    let ending = if report.stdout.len().max(stderr.len()) > OUTPUT_CAP {
                        Ending::OutputCapped
                    } else if report.status == TIMEOUT_STATUS {
                        Ending::TimedOut
                    } else if SIGNAL_STATUSES.contains(&report.status) {
                        Ending::Killed
                    } else {
                        Ending::Finished
                    };
                    outputs.push(Output {
                        started_at: time_of(&last),
                        finished_at: time_of(&report),
                        device_clock: Some(DeviceClock {
                            started_s: last.uptime_s,
                            finished_s: report.uptime_s,
                        }),
                        ending,
                        exit_status: (ending == Ending::Finished).then_some(report.status),
                        stdout: text(std::mem::take(&mut report.stdout)),
                        stderr: text(stderr),
                    });
                    last = report;
                }
                (report, stderr) => {
                    let ending = match end {
                        End::Stopped => break,
                        End::Lost => Ending::ConnectionLost,
                        End::Deadline => Ending::TimedOut,
                        End::Capped => Ending::OutputCapped,
                        End::Exited(_) | End::Signalled => Ending::Killed,
                    };
                    let stdout = report.map_or(self.stdout.open, |report| report.stdout);
                    let stderr = stderr.unwrap_or(self.stderr.open);
                    outputs.push(unfinished(time_of(&last), ending, stdout, stderr));
                    break;
                }
            }
        }
        outputs
    }

    /// How long the script may now stay without reporting.
    fn allowance(&self) -> Duration {
        match self.reports.len().checked_sub(1) {
            None => self.longest + GRACE,
            Some(running) => self.jobs.get(running).map_or(self.longest, |job| job.deadline),
        }
    }
}

impl Sink for Lean<'_> {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        let most = self.jobs.len() + 1;
        match stream {
            _ if bytes.is_empty() => {}
            Stream::Stdout => {
                let closed = self.stdout.feed(bytes).into_iter().filter_map(Report::read);
                for report in closed.take(most - self.reports.len()) {
                    self.reports.push(report);
                    self.heard = Instant::now();
                }
            }
            Stream::Stderr => {
                let closed = self.stderr.feed(bytes).into_iter().map(|section| section.body);
                self.complaints.extend(closed.take(most - self.complaints.len()));
            }
        }
    }

    fn give_up(&self) -> Option<End> {
        let fullest = self.stdout.open.len().max(self.stderr.open.len());
        if self.stop.load(Ordering::Relaxed) {
            Some(End::Stopped)
        } else if fullest > OUTPUT_CAP + LONGEST_CLOSING {
            Some(End::Capped)
        } else {
            (self.heard.elapsed() >= self.allowance()).then_some(End::Deadline)
        }
    }

    fn awaits_a_firmware_tool(&self) -> bool {
        let mut unreported = self.jobs.iter().skip(self.reports.len().saturating_sub(1));
        unreported.any(|job| adapter_held_by(&job.line).is_some())
    }
}

fn unfinished(started_at: DateTime<Utc>, ending: Ending, out: Vec<u8>, err: Vec<u8>) -> Output {
    Output {
        started_at,
        finished_at: clock::now().max(started_at),
        device_clock: None,
        ending,
        exit_status: None,
        stdout: text(out),
        stderr: text(err),
    }
}
