//! What a round keeps about pasted text: where each output stood, and what became of every line.

use std::fmt;

use basics::units::Seconds;
use fabric_doctor_parsers::{Metric, Reading};

use super::CaptureId;

/// Lines of an input file, counted from 1, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lines {
    pub first: usize,
    pub last: usize,
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            write!(f, "{}", self.first)
        } else {
            write!(f, "{}-{}", self.first, self.last)
        }
    }
}

/// What the text around one pasted output told about it.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub lines: Lines,
    /// For a later reading, the time since the first.
    pub elapsed: Option<Elapsed>,
    pub turn: usize,
    /// It stood under another vendor's prompt, or was a comparison or a wrapped table, so no parser
    /// is trusted with it.
    pub foreign: bool,
    /// Names that no output joins, and that were taken to mean one port of this device.
    pub same_port: Vec<NicNames>,
    /// The readings in the number that the text ends in, where that may have lost digits.
    pub may_be_cut: Vec<String>,
    /// Why it gave no readings. Its text is then not kept.
    pub withheld: Option<Withheld>,
}

impl Origin {
    pub fn at(lines: Lines) -> Self {
        let (same_port, may_be_cut) = Default::default();
        Self {
            lines,
            elapsed: None,
            turn: 0,
            foreign: false,
            same_port,
            may_be_cut,
            withheld: None,
        }
    }

    /// A reading as `may_be_cut` lists it.
    pub fn name_of(reading: &Reading) -> String {
        let parts = [
            reading.port.clone(),
            Some(reading.metric.name().to_owned()),
            reading.index.map(|index| index.to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Withheld {
    ToolMissing,
    NotPermitted,
    ToolError,
    NotUnderstood,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Elapsed {
    pub length: Seconds,
    pub told_by: ToldBy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToldBy {
    /// `--interval`.
    Operator,
    /// The times that a logger put before each line.
    Timestamps,
    /// The output of `date` or `show clock`.
    DateLines,
    /// The `sleep` commands between the readings.
    Sleep,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NicNames {
    pub rdma: Option<String>,
    pub netdev: Option<String>,
    pub pci: Option<String>,
    /// A name of any other kind, such as an MST device.
    pub alias: Option<String>,
}

impl NicNames {
    /// The same statement in the words that `ibdev2netdev` would have used.
    pub(super) fn readings(&self) -> Vec<Reading> {
        let Some(port) = [&self.rdma, &self.netdev, &self.pci].into_iter().flatten().next() else {
            return Vec::new();
        };
        let text = |metric, name: &Option<String>| {
            name.as_deref().filter(|name| name != port).map(|name| Reading::new(metric, name))
        };
        let readings = [
            self.rdma.as_ref().map(|_| Reading::new(Metric::PortRdmaDevice, true)),
            text(Metric::RdmaNetdev, &self.netdev),
            text(Metric::PortPciAddress, &self.pci),
            text(Metric::PortAlias, &self.alias),
        ];
        readings.into_iter().flatten().map(|reading| reading.on(port)).collect()
    }
}

/// The account of all pasted input.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Intake {
    pub passages: Vec<Passage>,
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Passage {
    pub file: String,
    pub lines: Lines,
    pub fate: LineStatus,
    /// The format that it was read as, or why it was not read.
    pub detail: String,
    pub capture: Option<CaptureId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineStatus {
    Read,
    /// A tool's error message, about a port that another command did read.
    Failed,
    /// Not understood, or only an error message. While there is any, no verdict calls the links
    /// healthy.
    Unread,
    /// People's own words.
    Prose,
    /// The output of a command that tells nothing of a link, such as `hostname` or `ls`.
    Irrelevant,
}

/// Something about the inputs that the operator should know.
#[derive(Debug, Clone, PartialEq)]
pub struct Remark {
    pub kind: RemarkKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum RemarkKind {
    /// The later reading came first, and the two were put in order.
    Reordered,
    /// Every counter that changed fell, and no clock tells which reading is the later.
    WrongOrder,
    DifferentPorts,
    IntervalDisagrees,
    ModuleChanged,
    /// Several outputs name no port, and nothing shows that they are of the same one.
    PortsUnnamed,
    ManyReadings,
    NamesJoined,
    /// A pasted reply repeats counters that a live run had measured.
    LiveWindowKept,
    WindowsOverlap,
    WindowsApart,
    WindowUndated,
}

impl Passage {
    /// `ticket.txt:12-40`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.lines)
    }
}

impl Intake {
    pub fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }

    pub fn unread(&self) -> impl Iterator<Item = &Passage> {
        self.passages.iter().filter(|passage| passage.fate == LineStatus::Unread)
    }
}
