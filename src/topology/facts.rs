//! All readings about one port, and which of them to believe.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fabric_doctor_parsers::{Index, Metric, Reading, Value};

use crate::evidence::{Entry, Stage};
use crate::runbook::Source;

const NONE: u16 = u16::MAX;

/// One reading, with the capture and the kind of source that it came from.
#[derive(Debug, Clone, Copy)]
pub struct Sighting<'a> {
    pub reading: &'a Reading,
    pub entry: Entry<'a>,
    pub source: &'a Source,
}

#[derive(Debug, Default)]
pub struct Facts<'a> {
    /// Sorted by metric.
    sightings: Vec<Sighting<'a>>,
    /// That of each sighting, so that a search follows no pointers.
    metrics: Vec<Metric>,
    /// By the metric's number, the position of [`Self::best`]. Empty until the facts are settled.
    best: Vec<u16>,
}

impl<'a> Facts<'a> {
    pub(super) fn reserve(&mut self, more: usize) {
        // Most of a port's reports are read twice.
        let more = if self.sightings.is_empty() { 2 * more + 1 } else { more };
        self.sightings.reserve(more);
        self.metrics.reserve(more);
    }

    pub(super) fn add(&mut self, sighting: Sighting<'a>) {
        let metric = sighting.reading.metric;
        let position = self.metrics.partition_point(|known| *known <= metric);
        self.metrics.insert(position, metric);
        self.sightings.insert(position, sighting);
        self.best.clear();
    }

    /// Drops what is not to be kept, and looks up once what the rules will ask for many times.
    pub(super) fn retain(&mut self, keep: impl Fn(&Sighting<'a>) -> bool) {
        self.sightings.retain(keep);
        self.sightings.shrink_to_fit();
        self.metrics = self.sightings.iter().map(|sighting| sighting.reading.metric).collect();
        self.best.clear();
        let Some(&last) = self.metrics.last().filter(|_| self.metrics.len() < NONE.into()) else {
            return;
        };
        self.best = vec![NONE; last as usize + 1];
        let wholes = (0..NONE).zip(&self.sightings).filter(|(_, it)| it.reading.index.is_none());
        for (position, sighting) in wholes {
            let best = &mut self.best[sighting.reading.metric as usize];
            if self
                .sightings
                .get(usize::from(*best))
                .is_none_or(|best| merit(best) <= merit(sighting))
            {
                *best = position;
            }
        }
    }

    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.metrics.chunk_by(PartialEq::eq).map(|run| run[0])
    }

    /// In the order of their captures.
    pub fn sightings(&self, metric: Metric) -> &[Sighting<'a>] {
        let start = self.metrics.partition_point(|known| *known < metric);
        let length = self.metrics[start..].iter().take_while(|known| **known == metric).count();
        &self.sightings[start..start + length]
    }

    /// The best reading about the port as a whole.
    pub fn best(&self, metric: Metric) -> Option<Sighting<'a>> {
        if self.best.is_empty() {
            return self.best_where(metric, |sighting| sighting.reading.index.is_none());
        }
        self.sightings.get(usize::from(*self.best.get(metric as usize)?)).copied()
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

    /// Whether any capture, however early, had this flag set.
    pub fn was_ever(&self, metric: Metric) -> bool {
        self.sightings(metric).iter().any(|sighting| sighting.reading.value == Value::Flag(true))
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
    (
        volatile && capture.stage >= Stage::After,
        Reverse(sighting.source.rank),
        capture.stage,
        capture.id,
    )
}
