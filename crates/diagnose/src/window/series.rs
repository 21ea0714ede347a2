//! The samples of one counter from one source, and the stretches that can be subtracted.

use std::collections::BTreeMap;

use evidence::Stage;
use fabric_doctor_parsers::{Counting, Index, Kind, Metric};

use crate::topology::{Port, Sample};

/// Subtraction happens only within one of these.
pub(super) type SourceKey = (&'static str, Counting);
pub(super) type AllSeries<'a> = BTreeMap<(Metric, SourceKey, Option<Index>), Series<'a>>;

/// Oldest first, and never empty.
#[derive(Debug)]
pub(super) struct Series<'a>(Vec<Sample<'a>>);

/// Two samples of one series. With only one in all, the other is missing.
#[derive(Debug, Clone, Copy)]
pub(super) struct SamplePair<'a> {
    pub before: Option<Sample<'a>>,
    pub after: Option<Sample<'a>>,
}

pub(super) fn of_port<'a>(port: &Port<'a>) -> AllSeries<'a> {
    let counters = port.facts.metrics().filter(|metric| metric.kind() == Kind::Counter);
    counters.flat_map(|metric| of_metric(port, metric)).collect()
}

pub(super) fn of_metric<'a>(port: &Port<'a>, metric: Metric) -> AllSeries<'a> {
    let mut all = AllSeries::new();
    for &sample in port.facts.samples(metric) {
        if matches!(sample.entry.capture.stage, Stage::Before | Stage::During | Stage::After) {
            let key =
                (metric, (sample.entry.format(), sample.reading.counting), sample.reading.index);
            all.entry(key).or_insert_with(|| Series(Vec::new())).0.push(sample);
        }
    }
    for Series(samples) in all.values_mut() {
        samples.sort_by_key(|sample| sample.entry.capture.turn());
        // Two commands of one snapshot may print the same counter, in no known order.
        samples.dedup_by(|later, kept| {
            let (stage, other) = (kept.entry.capture, later.entry.capture);
            let is_one =
                stage.id == other.id || stage.stage == other.stage && stage.stage != Stage::During;
            if is_one && stage.stage == Stage::After {
                *kept = *later;
            }
            is_one
        });
    }
    all
}

impl<'a> Series<'a> {
    pub fn samples(&self) -> &[Sample<'a>] {
        &self.0
    }

    /// Each sample with the next.
    pub fn steps(&self) -> impl Iterator<Item = SamplePair<'a>> {
        self.0.windows(2).map(SamplePair::ends_of)
    }

    /// The longest stretches that no step `breaks`, and between them the steps that do.
    pub fn stretches(&self, breaks: impl Fn(SamplePair<'a>) -> bool) -> Vec<&[Sample<'a>]> {
        let (mut stretches, mut start) = (Vec::new(), 0);
        for (at, _) in self.steps().enumerate().filter(|(_, step)| breaks(*step)) {
            stretches.extend((at > start).then(|| &self.0[start..=at]));
            stretches.push(&self.0[at..=at + 1]);
            start = at + 1;
        }
        if stretches.is_empty() || start + 1 < self.0.len() {
            stretches.push(&self.0[start..]);
        }
        stretches
    }
}

impl<'a> SamplePair<'a> {
    pub fn ends_of(samples: &[Sample<'a>]) -> Self {
        let (before, after) = (samples.first().copied(), samples.last().copied());
        match samples {
            [only] if only.entry.capture.stage == Stage::Before => Self { before, after: None },
            [_] => Self { before: None, after },
            _ => Self { before, after },
        }
    }

    /// Whether the first reading, and the second, may have lost digits.
    fn cuts(&self) -> [bool; 2] {
        let Some((before, after)) = self.before.zip(self.after) else { return [false; 2] };
        [before, after].map(|it| it.entry.capture.may_have_cut(it.reading))
    }

    pub fn is_cut_short(&self) -> bool {
        self.cuts().contains(&true)
    }

    /// A count that lost digits is too low: as the second it bounds the rise, and is no fall.
    pub fn counts(&self) -> (Option<u64>, Option<u64>) {
        let count = |sample: Option<Sample<'_>>| sample?.reading.value.as_count();
        let [first_is_cut, second_is_cut] = self.cuts();
        let before = count(self.before).filter(|_| !first_is_cut);
        let after = count(self.after).filter(|after| !second_is_cut || Some(*after) >= before);
        match self.before.and_then(omitted).zip(self.after.and_then(omitted)) {
            Some((first, second)) => (
                before.map(|count| count.saturating_add(first)),
                after.map(|count| count.saturating_add(second)),
            ),
            None => (before, after),
        }
    }
}

/// The stomped frames that the same output counts apart from these CRC errors.
fn omitted(crc: Sample<'_>) -> Option<u64> {
    if !(crc.source.crc_omits_stomped && crc.reading.metric == Metric::RxCrcErrors) {
        return None;
    }
    let mut readings = crc.entry.readings().iter();
    let stomped =
        readings.find(|it| it.metric == Metric::RxStompedCrc && it.port == crc.reading.port);
    stomped?.value.as_count()
}
