//! Whether a device's copy of a counter can have moved between the two readings.

use std::collections::BTreeSet;

use basics::Seconds;
use evidence::{CaptureId, Entry, Question, Stage};
use fabric_doctor_parsers::{Kind, Metric, Reading};

use super::interval::{AGE_SLACK, Clock, PASTED_CLOCKS, claimed, gauge_in, precise_age_in};
use super::witness::MOST_WITNESSES;
use super::{CounterChange, Interval, SamplePair};
use crate::topology::{Device, Port};

pub(super) struct Freshness {
    /// The later captures of this port that only repeat the earlier.
    repeated: BTreeSet<CaptureId>,
}

impl Freshness {
    /// An idle port prints the same twice too. So it takes a figure that must move and stood
    /// still, or a paste in which nothing at all shows that time passed.
    pub fn of<'a>(
        port: &Port<'_>,
        device: &Device<'_>,
        pairs: impl Iterator<Item = SamplePair<'a>>,
        question: &Question,
    ) -> Self {
        let mut reports: Vec<_> =
            pairs.filter_map(|it| Some((it.before?.entry, it.after?.entry))).collect();
        let ids = |(before, after): &(Entry<'_>, Entry<'_>)| (before.capture.id, after.capture.id);
        reports.sort_unstable_by_key(ids);
        reports.dedup_by_key(|report| ids(report));
        reports.retain(|(before, after)| is_same(*before, *after));

        let stood_still = |&(before, after): &(Entry<'_>, Entry<'_>)| {
            let is_short = [Clock::DeviceClock]
                .into_iter()
                .chain(PASTED_CLOCKS)
                .find_map(|clock| claimed(clock, before, after, question))
                .is_none_or(|length| length <= AGE_SLACK);
            let counts_bits = gauge_in(after, port, Metric::PhyReceivedBits) > Some(0.0)
                && port.facts.flag(Metric::LinkUp) != Some(false);
            counts_bits || (!is_short && precise_age_in(after, port) > Some(0.0))
        };
        let is_timeless = |&(before, after): &(Entry<'_>, Entry<'_>)| {
            let is_dated = |clock| claimed(clock, before, after, question) >= Some(1.0);
            after.capture.is_pasted()
                && !PASTED_CLOCKS.into_iter().filter(|it| *it != Clock::Stated).any(is_dated)
        };
        let is_a_copy = reports.iter().any(|it| it.1.capture.is_pasted() && stood_still(it))
            || (!reports.is_empty() && reports.iter().all(is_timeless) && nothing_moved(device));
        reports.retain(|report| is_a_copy || stood_still(report));
        Self { repeated: reports.iter().map(|(_, after)| after.capture.id).collect() }
    }

    /// Why the two readings may be one and the same sample.
    pub fn staleness(
        &self,
        pair: SamplePair<'_>,
        interval: Option<Interval>,
        port: &Port<'_>,
        device: &Device<'_>,
    ) -> Option<CounterChange> {
        let (source, later) = (pair.after?.source, pair.after?.entry.capture.id);
        if source.polling.and_then(|group| device.facts.flag(group.enabled)) == Some(false) {
            return Some(CounterChange::NotPolled);
        }
        let set = source.polling.and_then(|group| device.facts.number(group.interval)).map(Seconds);
        let period = set.or(source.refresh.map(Seconds::from));
        let too_short =
            interval.zip(period).is_some_and(|(interval, period)| interval.length < period);
        let [first, second] = [pair.before, pair.after]
            .map(|sample| gauge_in(sample?.entry, port, Metric::CountersSampledAtS));
        if too_short || (first.is_some() && first == second) {
            return Some(CounterChange::NotRefreshed);
        }
        self.repeated.contains(&later).then_some(CounterChange::Repeated)
    }
}

/// The readings that move with time or traffic. How the text was saved makes no difference to them.
fn moving(entry: Entry<'_>) -> impl Iterator<Item = &Reading> {
    entry.readings().iter().filter(|reading| {
        reading.metric.kind() == Kind::Counter
            || matches!(reading.metric, Metric::CountersAgeS | Metric::CountersSampledAtS)
    })
}

pub(super) fn is_same(before: Entry<'_>, after: Entry<'_>) -> bool {
    before.format() == after.format() && moving(before).eq(moving(after))
}

fn nothing_moved(device: &Device<'_>) -> bool {
    let of = |stage| device.entries.iter().copied().filter(move |it| it.capture.stage == stage);
    let mut later = of(Stage::After).filter(|it| moving(*it).next().is_some()).take(MOST_WITNESSES);
    later.all(|after| {
        let is_alike = |before: &Entry<'_>| before.format() == after.format();
        let mut earlier = of(Stage::Before).filter(is_alike).peekable();
        earlier.peek().is_none() || earlier.any(|before| is_same(before, after))
    })
}
