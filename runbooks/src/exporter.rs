//! What each Prometheus exporter calls the readings.

use std::collections::BTreeMap;

use fabric_doctor_parsers::{Counting, Family, Metric, regex};
use serde::Deserialize;

use crate::Template;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exporters {
    /// The labels that may name a series' host or switch, the likeliest first.
    pub host_labels: Vec<String>,
    pub exporter: Vec<Exporter>,
    pub sign: Vec<WantedSign>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exporter {
    pub id: String,
    pub family: Family,
    /// Begins each of its names.
    #[serde(default)]
    pub prefix: String,
    /// A site may put anything before that.
    #[serde(default)]
    pub any_start: bool,
    /// Tried before the general ones.
    #[serde(default)]
    pub host_labels: Vec<String>,
    /// The port's name, from labels. A last `/1` is dropped for a NIC.
    pub port: Option<Template>,
    /// The readings that are a label's value.
    #[serde(default)]
    pub labels: BTreeMap<String, Metric>,
    /// A series that tells, for each switch port, which NIC it leads to.
    pub cabling: Option<String>,
    pub series: Vec<SeriesName>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeriesName {
    /// `#` stands for the number of the `by` part.
    pub name: String,
    /// With none, only its labels are read.
    pub gives: Option<Metric>,
    /// Multiplies the value.
    pub times: Option<f64>,
    /// The value is in milliwatts, and the reading in dBm.
    #[serde(default)]
    pub milliwatts: bool,
    /// The reading is true at this value, or if it has any of these bits.
    pub is: Option<f64>,
    pub bits: Option<u32>,
    /// The reading for each value, from 0.
    #[serde(default)]
    pub words: Vec<String>,
    /// `lane`, `priority`, `queue` or `bin`, and the label with its number if that has another name.
    pub by: Option<String>,
    pub by_label: Option<String>,
    /// Only series with these labels.
    #[serde(default)]
    pub with: BTreeMap<String, String>,
    /// The counter's width, if it wraps or stops short of 64 bits.
    pub wraps: Option<u8>,
    pub stops: Option<u8>,
    /// A sweep fetches it only for its suspects.
    #[serde(default)]
    pub closer: bool,
}

/// Something that an investigation would like to see, for `check` and for the gaps.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WantedSign {
    pub what: String,
    /// Any one will do.
    pub any_of: Vec<Metric>,
    /// It must come from this family.
    pub family: Option<Family>,
    /// The link layer that has it, if only one does.
    pub layer: Option<String>,
    pub how: String,
}

impl SeriesName {
    /// A value past the limit shows that this device has a wider counter.
    pub fn counting(&self, largest: f64) -> Counting {
        let fits = |bits: &u8| *bits < 64 && largest < 2_f64.powi((*bits).into());
        let stops = || Some(Counting::Saturates { at: (1 << self.stops.filter(fits)?) - 1 });
        let wraps = self.wraps.filter(fits).map(|bits| Counting::Wraps { bits });
        wraps.or_else(stops).unwrap_or(Counting::Wide)
    }
}

impl Exporter {
    /// Its entries for a series' name, each with the digit that stands for `#`.
    pub fn entries_for<'a>(&'a self, name: &str) -> Vec<(&'a SeriesName, Option<char>)> {
        let digit = name.chars().rfind(char::is_ascii_digit);
        let fitting = self.series.iter().filter_map(|entry| {
            let digit = digit.filter(|_| entry.name.contains('#'));
            let own = entry.name.replace('#', digit.unwrap_or('#').encode_utf8(&mut [0; 4]));
            let start = name.strip_suffix(&own)?.strip_suffix(&self.prefix)?;
            (start.is_empty() || self.any_start && start.ends_with('_')).then_some((entry, digit))
        });
        fitting.collect()
    }
}

/// It goes into queries as it is.
pub(crate) fn check_label(label: &str) -> anyhow::Result<()> {
    anyhow::ensure!(
        regex!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(label),
        "{label:?} is no label's name"
    );
    Ok(())
}
