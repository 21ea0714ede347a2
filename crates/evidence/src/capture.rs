//! One command's raw output, with where and when it was taken.

use std::fmt;

use chrono::{DateTime, Utc};
use fabric_doctor_parsers::Reading;
use sha2::{Digest, Sha256};

use super::Origin;
use crate::names::UNNAMED;
use crate::{DeviceClock, Ending, Output};

/// Stands for words that a record does not keep.
pub const LEFT_OUT: &str = "…";

/// A capture's position in its round.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CaptureId(pub usize);

/// A port of a device.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub device: String,
    pub port: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if [&self.device, &self.port] == [UNNAMED; 2] {
            return f.write_str("the unnamed port");
        }
        if self.device == UNNAMED {
            return f.write_str(&self.port);
        }
        write!(f, "{} {}", self.device, self.port)
    }
}

/// The passes of one round, in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    #[default]
    Map,
    Before,
    Settings,
    /// Any number of readings between the first and the last.
    During,
    After,
    Suspects,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Capture {
    pub id: CaptureId,
    pub device: String,
    pub command: String,
    pub stage: Stage,
    pub about: Option<Place>,
    pub file: Option<String>,
    pub origin: Option<Origin>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    pub device_clock: Option<DeviceClock>,
    pub ending: Ending,
    pub exit_status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub sha256: String,
}

impl Capture {
    /// Output with no times or exit status. The ledger gives it its id.
    pub fn pasted(device: &str, command: &str, stage: Stage, stdout: String) -> Self {
        let (device, command, sha256) =
            (device.to_owned(), command.to_owned(), digest(&stdout, ""));
        Self { device, command, stage, stdout, sha256, ..Self::default() }
    }

    /// Orders the readings of one thing in time.
    pub fn turn(&self) -> (Stage, usize, CaptureId) {
        (self.stage, self.origin.as_ref().map_or(0, |origin| origin.turn), self.id)
    }

    /// What `sha256` should be.
    pub fn digest(&self) -> String {
        digest(&self.stdout, &self.stderr)
    }

    /// It answers a read of the host's own parts, and not of one of its ports.
    pub fn is_about_the_host(&self) -> bool {
        self.about.as_ref().is_some_and(|about| about.port.is_empty())
    }

    pub fn may_have_cut(&self, reading: &Reading) -> bool {
        let cut = self.origin.as_ref().map_or(&[][..], |origin| &origin.may_be_cut);
        !cut.is_empty() && cut.contains(&Origin::name_of(reading))
    }

    /// Nobody saw its command run, so its time is someone's word.
    pub fn is_pasted(&self) -> bool {
        self.finished_at.is_none()
    }

    /// It was pasted from a pipe, so what it lacks may have been filtered out.
    pub fn was_filtered(&self) -> bool {
        self.command.strip_suffix(LEFT_OUT).is_some_and(|start| start.ends_with("| "))
    }

    /// Whether the last lines of stdout hold this text.
    pub fn closes_with(&self, mark: &str) -> bool {
        self.stdout.lines().rev().take(8).any(|line| line.contains(mark))
    }

    pub fn set_stdout(&mut self, stdout: String) {
        self.stdout = stdout;
        self.sha256 = self.digest();
    }

    pub fn collected(device: &str, command: &str, stage: Stage, output: Output) -> Self {
        Self {
            started_at: Some(output.started_at),
            finished_at: Some(output.finished_at),
            device_clock: output.device_clock,
            ending: output.ending,
            exit_status: output.exit_status,
            sha256: digest(&output.stdout, &output.stderr),
            stdout: output.stdout,
            stderr: output.stderr,
            ..Self::pasted(device, command, stage, String::new())
        }
    }
}

fn digest(stdout: &str, stderr: &str) -> String {
    hex::encode(Sha256::new().chain_update(stdout).chain_update(stderr).finalize())
}
