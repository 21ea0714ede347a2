//! The one interface that every transport implements.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Endpoint;

/// The most bytes kept of a command's stdout, and of its stderr.
pub const OUTPUT_CAP: usize = 8 << 20;

/// How a shell reports a command that a signal ended.
pub(super) const SIGNAL_STATUSES: std::ops::RangeInclusive<i32> = 128 + 1..=128 + 31;

/// The longest that a wait goes without looking at its deadline and the stop flag. Hundreds of
/// threads may each wake this often.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// An open way to run one command line at a time on a device.
pub(super) trait Connection: Send {
    /// Runs `line` with `stdin` as its whole input, until it ends or `sink` gives up.
    fn run(&mut self, line: &str, stdin: &[u8], sink: &mut dyn Sink) -> StopCause;

    /// Stops an idle connection from being dropped. Never blocks.
    fn keep_alive(&mut self) {}

    /// Whether giving up on a command took the connection with it, which is no fault of the device.
    fn is_spent(&self) -> bool {
        false
    }

    /// Where a line must run, if that is not here.
    fn elsewhere(&self, _line: &str) -> Option<Endpoint> {
        None
    }
}

/// Takes a command's output as it comes, and decides how long to wait for more.
pub(super) trait Sink {
    fn take(&mut self, stream: Stream, bytes: &[u8]);

    /// The reason to wait no longer, once there is one.
    fn give_up(&self) -> Option<StopCause>;

    /// Whether one may be running, so that nothing may be killed.
    fn awaits_a_firmware_tool(&self) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

/// Why a link stopped running a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StopCause {
    Exited(i32),
    Signalled,
    Lost,
    Deadline,
    Capped,
    Stopped,
}

/// Keeps both streams whole, up to the cap and a deadline.
pub(super) struct OutputBuffer<'a> {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub is_of_a_firmware_tool: bool,
    began: Instant,
    deadline: Duration,
    stop: &'a AtomicBool,
}

impl<'a> OutputBuffer<'a> {
    pub fn new(deadline: Duration, stop: &'a AtomicBool) -> Self {
        let (stdout, stderr) = (Vec::new(), Vec::new());
        Self { stdout, stderr, is_of_a_firmware_tool: false, began: Instant::now(), deadline, stop }
    }
}

impl Sink for OutputBuffer<'_> {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.extend_from_slice(bytes),
            Stream::Stderr => self.stderr.extend_from_slice(bytes),
        }
    }

    fn give_up(&self) -> Option<StopCause> {
        if self.stop.load(Ordering::Relaxed) {
            Some(StopCause::Stopped)
        } else if self.stdout.len().max(self.stderr.len()) > OUTPUT_CAP {
            Some(StopCause::Capped)
        } else {
            (self.began.elapsed() >= self.deadline).then_some(StopCause::Deadline)
        }
    }

    fn awaits_a_firmware_tool(&self) -> bool {
        self.is_of_a_firmware_tool
    }
}

/// Output as text, cut at the cap. Bytes that are not UTF-8 become U+FFFD.
pub(super) fn text(mut bytes: Vec<u8>) -> String {
    bytes.truncate(OUTPUT_CAP);
    String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}
