//! One scrape of an exporter, as a record keeps it: a reading on each line, under this tool's names.
//!
//! `mlx5_0 pfc.rx_frames@priority=3 17`. After the name, `%32` marks a counter that wraps at so
//! many bits, and `<255` one that stops there.

use std::fmt::Write;

use serde::Deserialize;

use crate::format::{Format, Vendor};
use crate::{Counting, Index, Kind, Metric, ParseError, Reading, Value, number, spelling};

const NO_PORT: &str = "-";

macro_rules! families {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Exporters that count the same things. Counters are subtracted only within one family.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Family {
            $($(#[$doc])* $variant,)*
        }

        impl Family {
            pub const fn format(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn of_format(format: &str) -> Option<Self> {
                match format { $($name => Some(Self::$variant),)* _ => None }
            }
        }

        pub(crate) const VENDOR: Vendor = Vendor {
            formats: &[$(Format {
                name: $name,
                asked_by: |_| false,
                recognises: |text| text.starts_with(concat!("# ", $name, "\n")),
                parse: |text| parse(text, $name),
            },)*],
            error_in: |_| None,
        };
    };
}

families! {
    /// The counters under `/sys/class/infiniband`.
    Rdma = "samples-rdma",
    /// Those of `ethtool -S`.
    Ethernet = "samples-ethernet",
    /// The state of a netdev.
    Carrier = "samples-carrier",
    /// What mlxlink reads.
    Phy = "samples-phy",
    Module = "samples-module",
    Switch = "samples-switch",
    Gpu = "samples-gpu",
    Host = "samples-host",
}

impl Family {
    pub fn write(self, readings: &[Reading]) -> String {
        let mut text = format!("# {}\n", self.format());
        for Reading { port, metric, index, value, counting, .. } in readings {
            let index = index.map(|it| format!("@{it}").replace(' ', "=")).unwrap_or_default();
            let counting = match counting {
                Counting::Wraps { bits } => format!("%{bits}"),
                Counting::Saturates { at } => format!("<{at}"),
                Counting::Wide | Counting::Rounded => String::new(),
            };
            let port = port.as_deref().unwrap_or(NO_PORT);
            writeln!(text, "{port} {metric}{index}{counting} {value}").ok();
        }
        text
    }
}

impl Index {
    /// Such as `lane` and `2`.
    pub fn named(kind: &str, number: &str) -> Option<Self> {
        let kind: fn(u16) -> Self = match kind {
            "lane" => Self::Lane,
            "priority" => Self::Priority,
            "queue" => Self::Queue,
            "bin" => Self::Bin,
            _ => return None,
        };
        number.parse().ok().map(kind)
    }
}

impl Value {
    /// From a metric's own spelling, or from a label's, such as `400 Gb/sec`, `4X` or `InfiniBand`.
    pub fn spelt(metric: Metric, text: &str) -> Option<Self> {
        let text =
            Some(text.trim()).filter(|it| !it.is_empty() && !it.contains(char::is_control))?;
        let number = || text.parse().ok().filter(|it: &f64| it.is_finite());
        Some(match (metric, metric.kind()) {
            (Metric::LinkSpeedGbps, _) => number().or_else(|| spelling::speed_gbps(text))?.into(),
            (Metric::LinkWidth, _) => number::decimal(text)?.into(),
            (Metric::LinkFec, _) if regex!(r"^(none|firecode|rs[0-9]*)$").is_match(text) => {
                text.into()
            }
            (Metric::LinkFec, _) => spelling::fec(text)?.into(),
            (Metric::LinkLayer, _) => spelling::layer(text)?.into(),
            (Metric::PortPciAddress, _) => spelling::pci_address(text)?.into(),
            (_, Kind::Counter | Kind::Event) => text.parse::<u64>().ok()?.into(),
            (_, Kind::Gauge) => number()?.into(),
            (_, Kind::State) => text
                .parse::<bool>()
                .map(Self::from)
                .ok()
                .or_else(|| Some(spelling::reported(text)?.into()))?,
        })
    }
}

fn parse(text: &str, format: &'static str) -> Result<Vec<Reading>, ParseError> {
    let damaged = || ParseError::Damaged { format, reason: "a line is no reading".to_owned() };
    let lines = text.lines().skip(1).filter(|line| !line.is_empty());
    lines.map(|line| reading(line).ok_or_else(damaged)).collect()
}

fn reading(line: &str) -> Option<Reading> {
    let (port, (name, value)) =
        line.split_once(' ').and_then(|it| Some((it.0, it.1.split_once(' ')?)))?;
    let (name, counting) = match (name.split_once('%'), name.split_once('<')) {
        (Some((name, bits)), _) => (name, Counting::Wraps { bits: bits.parse().ok()? }),
        (_, Some((name, at))) => (name, Counting::Saturates { at: at.parse().ok()? }),
        _ => (name, Counting::Wide),
    };
    let (name, index) = match name.split_once('@') {
        Some((name, part)) => {
            (name, Some(part.split_once('=').and_then(|it| Index::named(it.0, it.1))?))
        }
        None => (name, None),
    };
    let metric = Metric::named(name)?;
    let port = (port != NO_PORT).then(|| port.to_owned());
    Some(Reading {
        port,
        index,
        ..Reading::new(metric, Value::spelt(metric, value)?).counted(counting)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back_alike() {
        let spelt = |metric, text| Reading::new(metric, Value::spelt(metric, text).unwrap());
        let readings = vec![
            spelt(Metric::PfcRxFrames, "17").on("mlx5_0").at(Index::Priority(3)),
            spelt(Metric::LinkDownCount, "2").counted(Counting::Saturates { at: 255 }),
            spelt(Metric::RdmaSeqErrors, "0").counted(Counting::Wraps { bits: 32 }),
            spelt(Metric::LinkSpeedGbps, "400 Gb/sec"),
            spelt(Metric::LinkFec, "Standard RS-FEC - RS(544,514)"),
            spelt(Metric::LinkLayer, "InfiniBand"),
            spelt(Metric::PhyRawBer, "3e-9"),
            spelt(Metric::LinkUp, "false"),
            spelt(Metric::OpticSerial, "0042"),
            spelt(Metric::DeviceModel, "NVIDIA H100 80GB"),
        ];
        let parsed = crate::parse(&Family::Rdma.write(&readings), None).unwrap();
        assert_eq!((parsed.format, parsed.readings), ("samples-rdma", readings));
    }
}
