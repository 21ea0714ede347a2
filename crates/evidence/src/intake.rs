//! What a round keeps about pasted text: where each output stood, and what became of every line.

use std::fmt;

use basics::Seconds;
use fabric_doctor_parsers::{Metric, Reading};

use super::CaptureId;

/// Lines of an input file, counted from 1, both ends included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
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
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Origin {
    pub lines: Lines,
    pub elapsed: Option<Elapsed>,
    pub turn: usize,
    pub foreign: bool,
    pub same_port: Vec<NicNames>,
    pub may_be_cut: Vec<String>,
    pub withheld: Option<Withheld>,
}

impl Origin {
    pub fn at(lines: Lines) -> Self {
        Self { lines, ..Self::default() }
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
    Operator,
    Timestamps,
    DateLines,
    Sleep,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NicNames {
    pub rdma: Option<String>,
    pub netdev: Option<String>,
    pub pci: Option<String>,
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
    pub detail: String,
    pub capture: Option<CaptureId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineStatus {
    Read,
    Failed,
    Unread,
    Prose,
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
    Reordered,
    WrongOrder,
    DifferentPorts,
    IntervalDisagrees,
    ModuleChanged,
    PortsUnnamed,
    ManyReadings,
    NamesJoined,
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
