//! All readings about one port, and which of them to believe.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use evidence::{Entry, Stage};
use fabric_doctor_parsers::{Index, Metric, Reading, Value};
use runbooks::Source;

/// One reading, with the capture and the kind of source that it came from.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    pub reading: &'a Reading,
    pub entry: Entry<'a>,
    pub source: &'a Source,
}

/// Any number of samples for each metric, in the order of their captures.
#[derive(Debug, Default)]
pub struct Facts<'a>(BTreeMap<Metric, Vec<Sample<'a>>>);

impl<'a> Facts<'a> {
    pub(super) fn add(&mut self, sample: Sample<'a>) {
        self.0.entry(sample.reading.metric).or_default().push(sample);
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Sample<'a>) -> bool) {
        self.0.retain(|_, samples| {
            samples.retain(&keep);
            !samples.is_empty()
        });
    }

    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.0.keys().copied()
    }

    pub fn samples(&self, metric: Metric) -> &[Sample<'a>] {
        self.0.get(&metric).map_or(&[], Vec::as_slice)
    }

    /// What one capture said of a metric.
    pub fn in_capture(&self, metric: Metric, entry: Entry<'_>) -> &[Sample<'a>] {
        let (all, id) = (self.samples(metric), entry.capture.id);
        let from = &all[all.partition_point(|it| it.entry.capture.id < id)..];
        &from[..from.partition_point(|it| it.entry.capture.id == id)]
    }

    /// The best reading about the port as a whole.
    pub fn best(&self, metric: Metric) -> Option<Sample<'a>> {
        self.best_where(metric, |sample| sample.reading.index.is_none())
    }

    /// The latest reading of each lane, priority or queue, all from the best source that has any.
    pub fn indexed(&self, metric: Metric) -> BTreeMap<Index, Sample<'a>> {
        let best = self.best_where(metric, |sample| sample.reading.index.is_some());
        let from_best = |sample: &&Sample<'a>| {
            best.is_some_and(|best| best.entry.format() == sample.entry.format())
        };
        let samples = self.samples(metric).iter().filter(from_best);
        samples.filter_map(|sample| Some((sample.reading.index?, *sample))).collect()
    }

    pub fn value(&self, metric: Metric) -> Option<&'a Value> {
        self.best(metric).map(|sample| &sample.reading.value)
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
        self.samples(metric).iter().any(|sample| sample.reading.value == Value::Flag(flag))
    }

    fn best_where(
        &self,
        metric: Metric,
        wanted: impl Fn(&&Sample<'a>) -> bool,
    ) -> Option<Sample<'a>> {
        self.samples(metric).iter().filter(wanted).max_by_key(|sample| merit(sample)).copied()
    }
}

fn merit(sample: &Sample<'_>) -> impl Ord + use<> {
    let capture = sample.entry.capture;
    // For what can change inside the window, a later reading beats a better tool.
    let volatile = matches!(
        sample.reading.metric,
        Metric::LinkUp | Metric::LinkAdminUp | Metric::IbState | Metric::PfcStormActive
    );
    (volatile && capture.stage >= Stage::After, Reverse(sample.source.rank), capture.turn())
}
