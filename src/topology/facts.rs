//! All readings about one port, and which of them to believe.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fabric_doctor_parsers::{Index, Metric, Reading, Value};

use crate::evidence::{Entry, Stage};
use crate::runbook::Source;

/// One reading, with the capture and the kind of source that it came from.
#[derive(Debug, Clone, Copy)]
pub struct Sighting<'a> {
    pub reading: &'a Reading,
    pub entry: Entry<'a>,
    pub source: &'a Source,
}

/// Any number of samples for each metric, in the order of their captures.
#[derive(Debug, Default)]
pub struct Facts<'a>(BTreeMap<Metric, Vec<Sighting<'a>>>);

impl<'a> Facts<'a> {
    pub(super) fn add(&mut self, sighting: Sighting<'a>) {
        self.0.entry(sighting.reading.metric).or_default().push(sighting);
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Sighting<'a>) -> bool) {
        self.0.retain(|_, sightings| {
            sightings.retain(&keep);
            !sightings.is_empty()
        });
    }

    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.0.keys().copied()
    }

    pub fn sightings(&self, metric: Metric) -> &[Sighting<'a>] {
        self.0.get(&metric).map_or(&[], Vec::as_slice)
    }

    /// What one capture said of a metric.
    pub fn in_capture(&self, metric: Metric, entry: Entry<'_>) -> &[Sighting<'a>] {
        let (all, id) = (self.sightings(metric), entry.capture.id);
        let from = &all[all.partition_point(|it| it.entry.capture.id < id)..];
        &from[..from.partition_point(|it| it.entry.capture.id == id)]
    }

    /// The best reading about the port as a whole.
    pub fn best(&self, metric: Metric) -> Option<Sighting<'a>> {
        self.best_where(metric, |sighting| sighting.reading.index.is_none())
    }

    /// The latest reading of each lane, priority or queue, all from the best source that has any.
    pub fn indexed(&self, metric: Metric) -> BTreeMap<Index, Sighting<'a>> {
        let best = self.best_where(metric, |sighting| sighting.reading.index.is_some());
        let from_best = |sighting: &&Sighting<'a>| {
            best.is_some_and(|best| best.entry.format() == sighting.entry.format())
        };
        let sightings = self.sightings(metric).iter().filter(from_best);
        sightings.filter_map(|sighting| Some((sighting.reading.index?, *sighting))).collect()
    }

    pub fn value(&self, metric: Metric) -> Option<&'a Value> {
        self.best(metric).map(|sighting| &sighting.reading.value)
    }

    pub fn text(&self, metric: Metric) -> Option<&'a str> {
        self.value(metric)?.as_text()
    }

    pub fn flag(&self, metric: Metric) -> Option<bool> {
        self.value(metric)?.as_flag()
    }

    pub fn number(&self, metric: Metric) -> Option<f64> {
        self.value(metric)?.as_number()
    }

    /// Whether any capture, however early, had this flag so.
    pub fn was_ever(&self, metric: Metric, flag: bool) -> bool {
        self.sightings(metric).iter().any(|sighting| sighting.reading.value == Value::Flag(flag))
    }

    fn best_where(
        &self,
        metric: Metric,
        wanted: impl Fn(&&Sighting<'a>) -> bool,
    ) -> Option<Sighting<'a>> {
        self.sightings(metric).iter().filter(wanted).max_by_key(|sighting| merit(sighting)).copied()
    }
}

fn merit(sighting: &Sighting<'_>) -> impl Ord + use<> {
    let capture = sighting.entry.capture;
    // For what can change inside the window, a later reading beats a better tool.
    let volatile = matches!(
        sighting.reading.metric,
        Metric::LinkUp | Metric::LinkAdminUp | Metric::IbState | Metric::PfcStormActive
    );
    (volatile && capture.stage >= Stage::After, Reverse(sighting.source.rank), capture.turn())
}
