//! Turns two snapshots into what happened between them.

mod change;
mod clamp;
mod freshness;
mod functions;
mod interval;
mod restart;
mod witness;

use std::collections::BTreeMap;

use fabric_doctor_parsers::{Counting, Index, Kind, Metric};

pub use change::{Change, Doubt, Rise};
pub use interval::{Clock, Interval};
pub use restart::{Restart, RestartCause};
pub use witness::WrongClock;

use crate::evidence::{CaptureId, Question, Stage};
use crate::topology::{Device, Port, Sighting};
use crate::units::{Delta, PerSecond, Total};

/// One counter of one port, from one source.
#[derive(Debug, Clone, PartialEq)]
pub struct Counter {
    pub metric: Metric,
    pub index: Option<Index>,
    /// The output format that both readings came from.
    pub source: String,
    pub before: Option<Total>,
    pub after: Option<Total>,
    pub change: Change,
    /// The exact rise. There is none after a reset, at saturation or from one reading.
    pub delta: Option<Delta>,
    /// What is certain when the exact rise is not known.
    pub at_least: Option<Delta>,
    pub interval: Option<Interval>,
    pub rate: Option<PerSecond>,
    pub reset: Option<Restart>,
    pub captures: Vec<CaptureId>,
}

/// Every counter of one port, each from the best source that has it.
#[derive(Debug, Default)]
pub struct PortWindow {
    /// Sorted by metric and index.
    counters: Vec<Counter>,
    /// The device restarted inside the window.
    pub rebooted: bool,
    /// Why some counters have no interval, though one was given.
    pub wrong_clock: Option<WrongClock>,
}

/// The two readings of one counter from one source.
#[derive(Debug, Clone, Copy, Default)]
struct Pair<'a> {
    before: Option<Sighting<'a>>,
    after: Option<Sighting<'a>>,
}

/// Subtraction happens only within one of these.
type SourceKey = (&'static str, Counting);
type ByRank = BTreeMap<(u8, SourceKey), Vec<Counter>>;
type Pairs<'a> = BTreeMap<(Metric, SourceKey, Option<Index>), Pair<'a>>;

impl PortWindow {
    pub fn measure(port: &Port<'_>, device: &Device<'_>, question: &Question) -> Self {
        let pairs = pairs_of(port);
        let clocks = interval::Clocks::of(port, device, question);
        let freshness = freshness::Freshness::of(port, device, &pairs, question);
        let restarts = restart::Restarts::find(port, device, &pairs, &clocks);
        // A metric's total and its parts by lane or queue may each have another best source.
        let mut candidates: BTreeMap<(Metric, bool), ByRank> = BTreeMap::new();
        for (&(metric, source, index), pair) in &pairs {
            let Some(sighting) = pair.after.or(pair.before) else { continue };
            let counter =
                change::counter(*pair, sighting, port, device, &restarts, (&clocks, &freshness));
            let sources = candidates.entry((metric, index.is_some())).or_default();
            sources.entry((sighting.source.rank, source)).or_default().push(counter);
        }
        let best = candidates.into_values().filter_map(|sources| {
            // A sign that only a lesser tool saw is still a sign. Their counts differ a little anyway.
            let trouble = |counters: &[Counter]| {
                let signs = counters.iter().filter(|counter| counter.metric.sign().is_some());
                signs.fold(0, |all: u64, counter| all.saturating_add(counter.rise().count.0))
            };
            let most = sources.values().map(|counters| trouble(counters)).max()?;
            sources.into_values().min_by_key(|counters| {
                let hides_it = trouble(counters) < most.div_ceil(2);
                (hides_it, counters.iter().map(|counter| counter.change.vagueness()).min())
            })
        });
        let counters: Vec<Counter> = best.flatten().collect();
        let is_untimed = |it: &Counter| it.captures.len() > 1 && it.interval.is_none();
        let wrong_clock = clocks.wrong.first().filter(|_| counters.iter().any(is_untimed)).copied();
        let mut window = Self { counters, rebooted: restarts.rebooted(), wrong_clock };
        clamp::mark_clamped(&mut window, port, device);
        window
    }

    pub fn counters(&self) -> impl Iterator<Item = &Counter> {
        self.counters.iter()
    }

    fn of_metric(&self, metric: Metric) -> impl Iterator<Item = &Counter> {
        let start = self.counters.partition_point(|counter| counter.metric < metric);
        self.counters[start..].iter().take_while(move |counter| counter.metric == metric)
    }

    pub fn whole(&self, metric: Metric) -> Option<&Counter> {
        self.of_metric(metric).next().filter(|counter| counter.index.is_none())
    }

    /// The counters of each lane, priority, queue or bin.
    pub fn parts(&self, metric: Metric) -> impl Iterator<Item = &Counter> {
        self.of_metric(metric).filter(|counter| counter.index.is_some())
    }
}

fn pairs_of<'a>(port: &Port<'a>) -> Pairs<'a> {
    let mut pairs = Pairs::new();
    for metric in port.facts.metrics().filter(|metric| metric.kind() == Kind::Counter) {
        add_pairs(&mut pairs, port, metric);
    }
    pairs
}

fn pairs_of_metric<'a>(port: &Port<'a>, metric: Metric) -> Vec<Pair<'a>> {
    let mut pairs = Pairs::new();
    add_pairs(&mut pairs, port, metric);
    pairs.into_values().collect()
}

fn add_pairs<'a>(pairs: &mut Pairs<'a>, port: &Port<'a>, metric: Metric) {
    for &sighting in port.facts.sightings(metric) {
        let reading = sighting.reading;
        let pair = pairs
            .entry((metric, (sighting.entry.format(), reading.counting), reading.index))
            .or_default();
        match sighting.entry.capture.stage {
            Stage::Before => pair.before = pair.before.or(Some(sighting)),
            Stage::After => pair.after = Some(sighting),
            Stage::Map | Stage::Settings | Stage::Suspects => {}
        }
    }
}

impl Pair<'_> {
    /// Whether the first reading, and the second, may have lost digits.
    fn cuts(&self) -> [bool; 2] {
        let Some((before, after)) = self.before.zip(self.after) else { return [false; 2] };
        [before, after].map(|it| it.entry.capture.may_have_cut(it.reading))
    }

    fn is_cut_short(&self) -> bool {
        self.cuts().contains(&true)
    }

    /// A count that lost digits is too low: as the second it bounds the rise, and is no fall.
    fn counts(&self) -> (Option<u64>, Option<u64>) {
        let count = |sighting: Option<Sighting<'_>>| sighting?.reading.value.as_count();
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
fn omitted(crc: Sighting<'_>) -> Option<u64> {
    if !(crc.source.crc_omits_stomped && crc.reading.metric == Metric::RxCrcErrors) {
        return None;
    }
    let mut readings = crc.entry.readings().iter();
    let stomped =
        readings.find(|it| it.metric == Metric::RxStompedCrc && it.port == crc.reading.port);
    stomped?.value.as_count()
}

#[cfg(test)]
mod tests;
