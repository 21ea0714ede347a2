//! One pasted output on its way to becoming a capture.

use evidence::{self, Capture, Lines, Origin, Report, Stage};
use fabric_doctor_parsers::{Kind, Reading};

use super::label::Label;
use super::timing::Timing;

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is found out by a step of its own")]
pub(super) struct PastedOutput {
    /// Its device, port and stage are settled last.
    pub capture: Capture,
    pub report: Report,
    pub label: Label,
    /// Its command with the words that the record does not keep.
    pub typed: String,
    /// Each line's number in its file, until the lines have been sieved.
    pub numbers: Vec<usize>,
    /// Its host's name is that of a Kubernetes pod.
    pub is_from_a_pod: bool,
    /// It ends in a count that the other reading does not show to be whole.
    pub is_left_open: bool,
    pub timing: Timing,
    /// 0 for the earlier input, 1 for the later.
    pub side: usize,
    /// Outputs with nothing between them to show that time passed are of one sitting.
    pub sitting: (usize, usize),
    /// How often its device's counters had been cleared.
    pub clears: usize,
    /// For a file in a folder, its path without any word for before or after.
    pub slot: String,
    /// It was already in the record, with its names settled.
    pub is_old: bool,
    /// It is an error message, and nothing else was read of its device or its port.
    pub is_a_blind_spot: bool,
}

impl PastedOutput {
    pub fn new(text: String, command: &str, lines: Lines, foreign: bool) -> Self {
        let origin = Origin { foreign, ..Origin::at(lines) };
        Self::of(Capture {
            origin: Some(origin),
            ..Capture::pasted("", command, Stage::Before, text)
        })
    }

    pub fn of(capture: Capture) -> Self {
        Self {
            report: evidence::read(&capture),
            capture,
            label: Label::default(),
            typed: String::new(),
            numbers: Vec::new(),
            is_from_a_pod: false,
            is_left_open: false,
            timing: Timing::default(),
            side: 0,
            sitting: (0, 0),
            clears: 0,
            slot: String::new(),
            is_old: false,
            is_a_blind_spot: false,
        }
    }

    pub fn format(&self) -> &'static str {
        self.report.as_ref().map_or("", |(format, _)| format)
    }

    pub fn readings(&self) -> &[Reading] {
        self.report.as_ref().map_or(&[], |(_, readings)| readings)
    }

    pub fn counters(&self) -> impl Iterator<Item = &Reading> {
        self.readings().iter().filter(|reading| reading.metric.kind() == Kind::Counter)
    }

    pub fn device(&self) -> &str {
        self.label.host.as_deref().unwrap_or_default()
    }

    /// The port that a reading is about. The output's own word wins over the command's.
    pub fn port_of<'a>(&'a self, reading: &'a Reading) -> Option<&'a str> {
        reading.port.as_deref().or(self.label.port.as_deref())
    }

    pub fn lines(&self) -> Lines {
        self.capture.origin.as_ref().map_or(Lines { first: 0, last: 0 }, |origin| origin.lines)
    }

    pub fn may_be_cut(&self) -> &[String] {
        self.capture.origin.as_ref().map_or(&[], |origin| &origin.may_be_cut)
    }

    /// `ticket.txt:12-40`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.capture.file.as_deref().unwrap_or_default(), self.lines())
    }
}
