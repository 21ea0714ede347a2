//! Turns a port's series of samples into what happened in the window.

pub mod bursts;
mod change;
mod clamp;
mod freshness;
mod functions;
mod interval;
mod restart;
mod series;
mod witness;

use std::collections::BTreeMap;

use basics::{Delta, PerSecond, Total};
pub use change::{CounterChange, Doubt, Rise};
use evidence::{CaptureId, Question};
use fabric_doctor_parsers::{Index, Metric};
pub use interval::{Clock, Interval};
pub use restart::{Restart, RestartCause};
use series::SamplePair;
pub use witness::WrongClock;

use crate::topology::{Device, Port};

/// One counter of one port, from one source.
#[derive(Debug, Clone, PartialEq)]
pub struct Counter {
    pub metric: Metric,
    pub index: Option<Index>,
    pub source: String,
    pub before: Option<Total>,
    pub after: Option<Total>,
    pub change: CounterChange,
    pub delta: Option<Delta>,
    pub at_least: Option<Delta>,
    pub interval: Option<Interval>,
    pub rate: Option<PerSecond>,
    pub peak: Option<PerSecond>,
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

type ByRank = BTreeMap<(u8, series::SourceKey), Vec<Counter>>;

impl PortWindow {
    pub fn measure(port: &Port<'_>, device: &Device<'_>, question: &Question) -> Self {
        let all = series::of_port(port);
        let clocks = interval::Clocks::of(port, device, question);
        let restarts = restart::Restarts::find(port, device, &all, &clocks);
        let stretches = all.iter().map(|(key, series)| (key, series, restarts.cut(series)));
        let stretches: Vec<_> = stretches.collect();
        let pairs = stretches.iter().flat_map(|(.., it)| it).map(|it| SamplePair::ends_of(it));
        let freshness = freshness::Freshness::of(port, device, pairs, question);
        let meter = change::Meter { port, device, clocks: &clocks, freshness };
        // A metric's total and its parts by lane or queue may each have another best source.
        let mut candidates: BTreeMap<(Metric, bool), ByRank> = BTreeMap::new();
        for (&(metric, source, index), series, stretches) in stretches {
            let measure =
                |it: &[_]| meter.counter(it, restarts.touching(series, SamplePair::ends_of(it)));
            let counter = Counter::across(stretches.into_iter().filter_map(measure).collect());
            let sources = candidates.entry((metric, index.is_some())).or_default();
            sources.entry((series.samples()[0].source.rank, source)).or_default().extend(counter);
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

#[cfg(test)]
mod tests;
