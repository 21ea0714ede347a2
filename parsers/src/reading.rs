//! One value that a device reported.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Metric;

/// One value that a device reported. What it did not report gives no reading, never 0.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// The port as the output spells it, if the output names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<String>,
    pub metric: Metric,
    #[serde(flatten)]
    pub index: Option<Index>,
    pub value: Value,
    /// Boxed, since few of a fabric's million readings have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) time: Option<Box<EventTime>>,
    #[serde(skip)]
    pub counting: Counting,
}

impl Reading {
    pub fn new(metric: Metric, value: impl Into<Value>) -> Self {
        Self {
            port: None,
            metric,
            index: None,
            value: value.into(),
            time: None,
            counting: Counting::Wide,
        }
    }

    pub fn on(self, port: impl Into<String>) -> Self {
        Self { port: Some(port.into()), ..self }
    }

    pub fn at(self, index: Index) -> Self {
        Self { index: Some(index), ..self }
    }

    pub fn counted(self, counting: Counting) -> Self {
        Self { counting, ..self }
    }

    /// When it happened, for a line of a log that has times.
    pub fn time(&self) -> Option<EventTime> {
        self.time.as_deref().copied()
    }

    pub fn when(self, time: Option<EventTime>) -> Self {
        Self { time: time.map(Box::new), ..self }
    }
}

/// When a log says that something happened, in seconds. Only times of one kind can be compared.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum EventTime {
    #[serde(rename = "since_boot_s")]
    SinceBoot(f64),
    #[serde(rename = "unix_s")]
    Unix(f64),
    /// Since 1970 by the host's wall clock, whose zone is not printed (`dmesg -T`).
    #[serde(rename = "local_s")]
    Local(f64),
    /// Since 1 January of a leap year: syslog prints neither year nor zone.
    #[serde(rename = "into_year_s")]
    IntoYear(f64),
}

/// Which part of a port a reading is about. All count from 0, whatever the vendor does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Index {
    Lane(u16),
    Priority(u16),
    Queue(u16),
    /// Codewords with this many symbol errors.
    Bin(u16),
    /// An NVLink.
    Link(u16),
    /// Message size in bytes.
    Size(u64),
    /// Another GPU of the same host, by its index.
    Gpu(u16),
    /// A node of an IMEX domain.
    Node(u16),
    /// An NVLink and one of its lanes.
    #[serde(rename = "link_lane")]
    LinkLane(u16, u16),
    /// An NVLink and one bin of its FEC histogram.
    #[serde(rename = "link_bin")]
    LinkBin(u16, u16),
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lane(n) => write!(f, "lane {n}"),
            Self::Priority(n) => write!(f, "priority {n}"),
            Self::Queue(n) => write!(f, "queue {n}"),
            Self::Bin(n) => write!(f, "bin {n}"),
            Self::Link(n) => write!(f, "link {n}"),
            Self::Size(n) => write!(f, "size {n}"),
            Self::Gpu(n) => write!(f, "gpu {n}"),
            Self::Node(n) => write!(f, "node {n}"),
            Self::LinkLane(link, lane) => write!(f, "link {link} lane {lane}"),
            Self::LinkBin(link, bin) => write!(f, "link {link} bin {bin}"),
        }
    }
}

/// What a counter does at its limit. It belongs to the tool that printed it, not to the metric.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Counting {
    /// 64 bits: it never reaches its limit.
    Wide,
    /// It starts again from 0 after `2^bits - 1`.
    Wraps { bits: u8 },
    /// It stops at this value, given in the metric's unit.
    Saturates { at: u64 },
    /// It is printed with a few digits only, so a difference means nothing.
    Rounded,
}

/// A value in the unit that its metric's name gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Flag(bool),
    /// Kept whole: byte counters pass 2^53, where a float drops digits.
    Count(u64),
    Number(f64),
    Text(String),
}

impl Value {
    pub fn as_flag(&self) -> Option<bool> {
        if let Self::Flag(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_count(&self) -> Option<u64> {
        if let Self::Count(count) = self { Some(*count) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Count(count) => Some(*count as f64),
            Self::Number(number) => Some(*number),
            Self::Flag(_) | Self::Text(_) => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Number(number) if *number != 0.0 && number.abs() < 1e-3 => {
                write!(f, "{number:e}")
            }
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Flag, u64 => Count, f64 => Number, String => Text, &str => Text);
