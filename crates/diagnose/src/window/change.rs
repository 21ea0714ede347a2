//! What became of one counter between its readings.

use std::fmt;

use basics::{Delta, PerSecond, Seconds, Total};
use evidence::{Entry, Stage};
use fabric_doctor_parsers::{Counting, Metric};

use super::freshness::Freshness;
use super::interval::Clocks;
use super::restart::wrapped_rise;
use super::{Counter, Interval, Restart, RestartCause, SamplePair};
use crate::topology::{Device, Port, Sample};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CounterChange {
    Counted,
    Wrapped,
    Reset,
    Saturated,
    NotRefreshed,
    Repeated,
    NotPolled,
    Clamped,
    CutShort,
    Rounded,
    MissingBefore,
    MissingAfter,
}

impl CounterChange {
    /// Orders sources by how much they can say.
    pub(super) fn vagueness(self) -> u8 {
        match self {
            // A reset ties with a count, so that a lesser source cannot hide it.
            Self::Counted | Self::Wrapped | Self::Reset => 0,
            Self::Saturated
            | Self::NotRefreshed
            | Self::Repeated
            | Self::NotPolled
            | Self::Clamped
            | Self::CutShort => 1,
            Self::Rounded | Self::MissingBefore | Self::MissingAfter => 2,
        }
    }
}

/// A counter's rise inside the window, as the rules see it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rise {
    /// A lower bound when there is a doubt.
    pub count: Delta,
    pub doubt: Option<Doubt>,
    over: Option<Seconds>,
    peak: Option<PerSecond>,
}

/// Why a rise is only a lower bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Doubt {
    Rebooted,
    Cleared,
    Inconsistent,
    Saturated,
    NotPolled,
    Clamped,
    NotRefreshed,
    Repeated,
    CutShort,
    ReadOnce,
}

impl Rise {
    /// Events that were seen to happen, though no counter counted them.
    pub fn at_least(count: Delta) -> Self {
        Self { count, doubt: Some(Doubt::ReadOnce), over: None, peak: None }
    }

    pub fn exact(self) -> Option<Delta> {
        self.doubt.is_none().then_some(self.count)
    }

    /// The interval that an exact count covers. A lower bound has none, so it never makes a rate.
    pub fn interval(self) -> Option<Seconds> {
        self.over.filter(|_| self.doubt.is_none())
    }

    pub fn rate(self) -> Option<PerSecond> {
        Some(PerSecond(self.count.as_f64() / self.interval()?.0))
    }

    /// The rate in the worst part of a long series, which its mean would hide.
    pub fn peak_rate(self) -> Option<PerSecond> {
        self.peak.into_iter().chain(self.rate()).reduce(|a, b| if b > a { b } else { a })
    }

    /// The least that the rate can have been, where a clear took the start of the window.
    pub fn least_rate(self) -> Option<PerSecond> {
        let over = self.over.filter(|_| self.doubt == Some(Doubt::Cleared))?;
        Some(PerSecond(self.count.as_f64() / over.0))
    }

    pub fn happened(self) -> bool {
        self.count.0 > 0
    }

    /// Whether it says anything: a lower bound of 0 does not.
    pub fn is_known(self) -> bool {
        self.doubt.is_none() || self.happened()
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            count: Delta(self.count.0.saturating_add(other.count.0)),
            doubt: self.doubt.or(other.doubt),
            over: self.over.or(other.over),
            peak: None,
        }
    }

    /// The same window with its count in another unit, such as flaps for transitions.
    pub fn map(self, convert: impl FnOnce(u64) -> u64) -> Self {
        Self { count: Delta(convert(self.count.0)), ..self }
    }

    /// Ends a sentence about the count: "in 60 s", or what stands in for that.
    pub fn span(self) -> String {
        self.interval()
            .map_or_else(|| "between the two readings".to_owned(), |length| format!("in {length}"))
    }
}

impl fmt::Display for Rise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.doubt.is_some() { "at least " } else { "" }, self.count)
    }
}

impl Counter {
    pub fn rise(&self) -> Rise {
        let doubt = match (self.change, self.reset.map(|reset| reset.cause)) {
            (CounterChange::Counted | CounterChange::Wrapped, _) => None,
            (CounterChange::Reset, Some(RestartCause::Reboot)) => Some(Doubt::Rebooted),
            (CounterChange::Reset, Some(RestartCause::Inconsistent)) => Some(Doubt::Inconsistent),
            (CounterChange::Reset, _) => Some(Doubt::Cleared),
            (CounterChange::Saturated, _) => Some(Doubt::Saturated),
            (CounterChange::NotRefreshed, _) => Some(Doubt::NotRefreshed),
            (CounterChange::Repeated, _) => Some(Doubt::Repeated),
            (CounterChange::CutShort, _) => Some(Doubt::CutShort),
            (CounterChange::NotPolled, _) => Some(Doubt::NotPolled),
            (CounterChange::Clamped, _) => Some(Doubt::Clamped),
            (
                CounterChange::Rounded | CounterChange::MissingBefore | CounterChange::MissingAfter,
                _,
            ) => Some(Doubt::ReadOnce),
        };
        let count = self.delta.or(self.at_least).unwrap_or(Delta(0));
        Rise { count, doubt, over: self.interval.map(|interval| interval.length), peak: self.peak }
    }

    /// One series, from its stretches in order. The rise is exact over those that were measured,
    /// unless a clear took more trouble with it than they show.
    pub(super) fn across(mut stretches: Vec<Self>) -> Option<Self> {
        if stretches.len() < 2 {
            return stretches.pop();
        }
        let (measured, rest): (Vec<_>, Vec<_>) =
            stretches.iter().partition(|it| it.delta.is_some());
        let sum =
            |some: &[&Self]| some.iter().map(|it| it.rise().count.0).fold(0, u64::saturating_add);
        let (counted, unmeasured) = (sum(&measured), sum(&rest));
        let spoils = |it: &&&Self| match it.rise().doubt {
            Some(Doubt::Cleared | Doubt::Rebooted) => {
                it.metric.sign().is_some() && unmeasured > counted
            }
            doubt => {
                matches!(doubt, Some(Doubt::Inconsistent | Doubt::Saturated | Doubt::CutShort))
            }
        };
        let spoilt = rest.iter().find(spoils).or(rest.last().filter(|_| measured.is_empty()));
        let intervals = measured.iter().map(|it| it.interval);
        let interval = intervals.reduce(|a, b| {
            Some(Interval { length: Seconds(a?.length.0 + b?.length.0), clock: a?.clock })
        });
        let (delta, interval) = (spoilt.is_none().then_some(Delta(counted)), interval.flatten());
        let long =
            measured.iter().filter(|it| it.interval.is_some_and(|it| it.length >= SHORTEST_PEAK));
        let peaks = long.filter_map(|it| Some(it.peak.or(it.rate)?.0));
        let all = counted.saturating_add(unmeasured);
        let mut captures: Vec<_> = stretches.iter().flat_map(|it| it.captures.clone()).collect();
        captures.dedup();
        Some(Self {
            before: stretches.first()?.before,
            after: stretches.last()?.after,
            delta,
            at_least: (all > delta.map_or(0, |it| it.0)).then_some(Delta(all)),
            interval: interval.filter(|_| delta.is_some()),
            rate: delta.zip(interval).map(|(it, over)| PerSecond(it.as_f64() / over.length.0)),
            peak: peaks
                .reduce(f64::max)
                .filter(|_| stretches[0].metric.sign().is_some())
                .map(PerSecond),
            reset: spoilt.or(rest.last()).and_then(|it| it.reset),
            captures,
            ..(*spoilt.or(measured.last())?).clone()
        })
    }

    /// The latest lifetime total.
    pub fn total(&self) -> Option<Total> {
        self.after.or(self.before)
    }
}

/// A shorter stretch's rate is mostly the rounding of its clock. This tool's own figure.
const SHORTEST_PEAK: Seconds = Seconds(30.0);

/// Subtracts the samples of one port.
pub(super) struct Meter<'a> {
    pub port: &'a Port<'a>,
    pub device: &'a Device<'a>,
    pub clocks: &'a Clocks<'a>,
    pub freshness: Freshness,
}

impl Meter<'_> {
    /// From the first sample of a stretch to its last.
    pub fn counter(&self, stretch: &[Sample<'_>], reset: Option<Restart>) -> Option<Counter> {
        let Self { port, device, clocks, freshness } = self;
        let (pair, latest) = (SamplePair::ends_of(stretch), *stretch.last()?);
        let (mut before, after) = if latest.source.prints_rises {
            (Some(0), latest.reading.value.as_count())
        } else {
            pair.counts()
        };
        let mut first = pair.before.map(|sample| sample.entry);
        if first.is_none() && latest.source.absent_is_zero {
            first = silent_first_reading(latest, port, device);
            before = first.map(|_| 0);
        }
        let second = pair.after.map(|sample| sample.entry).filter(|_| !latest.source.prints_rises);
        let interval =
            first.zip(second).and_then(|(first, second)| clocks.between(first, second, port));
        let reading = latest.reading;
        let mut reset = reset.filter(|_| before.is_some() && after.is_some());
        let (change, rise) = match (before, after) {
            (None, _) | (_, None) if pair.is_cut_short() => (CounterChange::CutShort, 0),
            (None, _) => (CounterChange::MissingBefore, 0),
            (_, None) => (CounterChange::MissingAfter, 0),
            _ if reading.counting == Counting::Rounded => (CounterChange::Rounded, 0),
            (Some(before), Some(after)) => {
                if reset.is_none()
                    && after < before
                    && wrapped_rise(reading.counting, before, after).is_none()
                {
                    reset = Some(Restart::of(RestartCause::Clear, None, latest.entry));
                }
                if let Some(reset) = reset {
                    (CounterChange::Reset, certain_after(reset, before, after, reading.metric))
                } else if pair.is_cut_short() {
                    (CounterChange::CutShort, after.saturating_sub(before))
                } else {
                    let staleness = freshness.staleness(pair, interval, port, device);
                    counted(before, after, reading.counting, staleness)
                }
            }
        };
        let delta = matches!(change, CounterChange::Counted | CounterChange::Wrapped)
            .then_some(Delta(rise));
        Some(Counter {
            metric: reading.metric,
            index: reading.index,
            source: latest.entry.format().into(),
            before: before.map(Total),
            after: after.map(Total),
            change,
            delta,
            at_least: (delta.is_none() && rise > 0).then_some(Delta(rise)),
            interval,
            rate: delta
                .zip(interval)
                .map(|(delta, interval)| PerSecond(delta.as_f64() / interval.length.0)),
            peak: delta.and_then(|_| self.peak(stretch)),
            reset,
            captures: [first, second].into_iter().flatten().map(|entry| entry.capture.id).collect(),
        })
    }

    fn peak(&self, stretch: &[Sample<'_>]) -> Option<PerSecond> {
        let mut start = *stretch
            .first()
            .filter(|it| stretch.len() > 2 && it.reading.metric.sign().is_some())?;
        let rates = stretch[1..].iter().filter_map(|&end| {
            let interval = self.clocks.between(start.entry, end.entry, self.port)?;
            let length = Some(interval.length).filter(|length| *length >= SHORTEST_PEAK)?;
            let (before, after) =
                SamplePair::ends_of(&[std::mem::replace(&mut start, end), end]).counts();
            Some(after?.checked_sub(before?)? as f64 / length.0)
        });
        rates.reduce(f64::max).map(PerSecond)
    }
}

/// An earlier run of the same report, which would have listed this counter had it not been 0.
fn silent_first_reading<'a>(
    latest: Sample<'_>,
    port: &Port<'_>,
    device: &Device<'a>,
) -> Option<Entry<'a>> {
    let lists_the_port = |entry: &Entry<'_>| {
        let mut samples = port.facts.metrics().flat_map(|metric| port.facts.samples(metric));
        samples.any(|sample| sample.entry.capture.id == entry.capture.id)
    };
    let is_whole = |entry: &Entry<'_>| {
        latest.source.ends_with.as_ref().is_none_or(|end| entry.capture.closes_with(end))
    };
    device.entries.iter().copied().find(|entry| {
        entry.capture.stage == Stage::Before
            && entry.capture.command == latest.entry.capture.command
            && !entry.capture.was_filtered()
            && entry.problem().is_none()
            && entry.format() == latest.entry.format()
            && (is_whole(entry) || lists_the_port(entry))
    })
}

/// The events that surely fell inside a window that a restart cut in two.
fn certain_after(reset: Restart, before: u64, after: u64, metric: Metric) -> u64 {
    match reset.cause {
        // A link trains after a boot, and errors while it does are normal.
        RestartCause::Reboot | RestartCause::NewBaseline | RestartCause::Inconsistent => 0,
        RestartCause::Clear if after >= before => after - before,
        // With no age to date the clear, a slight fall is likelier two readings in the wrong order.
        RestartCause::Clear
            if reset.ago.is_none() && after > before / 2 && metric != Metric::LinkRecoveryCount =>
        {
            0
        }
        RestartCause::Clear => after,
    }
}

fn counted(
    before: u64,
    after: u64,
    counting: Counting,
    staleness: Option<CounterChange>,
) -> (CounterChange, u64) {
    let rise = after.saturating_sub(before);
    if let Some(rise) = wrapped_rise(counting, before, after) {
        (CounterChange::Wrapped, rise)
    } else if matches!(counting, Counting::Saturates { at } if after >= at) {
        (CounterChange::Saturated, rise)
    } else {
        (staleness.unwrap_or(CounterChange::Counted), rise)
    }
}
