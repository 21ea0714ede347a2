//! The time between a counter's two readings, from the best clock that saw both.

use fabric_doctor_parsers::Metric;
use serde::{Deserialize, Serialize};

use crate::evidence::{Entry, Question, ToldBy};
use crate::topology::Port;
use crate::units::Seconds;

/// Tools print a counter's age in steps of 6 s, so a shorter difference is mostly rounding.
const SHORTEST_AGE_DIFFERENCE: f64 = 5.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Interval {
    #[serde(rename = "interval_s")]
    pub length: Seconds,
    #[serde(rename = "interval_from")]
    pub clock: Clock,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::enum_variant_names, reason = "the variants are the record's own words")]
pub enum Clock {
    /// The time that the device gives for its own sample.
    SampleTime,
    /// The device's uptime, read around each command.
    DeviceClock,
    /// The times at which the commands were sent.
    CommandTimes,
    /// `--interval`.
    Stated,
    /// The times that a logger put before each pasted line.
    Timestamps,
    /// The output of `date` in a pasted transcript.
    DateLines,
    /// The `sleep` commands in a pasted transcript.
    Sleep,
    /// The counters' time since their last clear.
    CounterAge,
}

pub(super) fn between(
    before: Entry<'_>,
    after: Entry<'_>,
    port: &Port<'_>,
    question: &Question,
) -> Option<Interval> {
    let rise_of = |metric| Some(gauge_in(after, port, metric)? - gauge_in(before, port, metric)?);
    let (first, second) = (before.capture, after.capture);
    let on_device = || {
        let (first, second) = (first.device_clock?, second.device_clock?);
        Some((second.started_s + second.finished_s - first.started_s - first.finished_s) / 2.0)
    };
    let sent = || Some((second.started_at? - first.started_at?).as_seconds_f64());
    let told = |by| {
        let elapsed = second.origin.as_ref()?.elapsed?;
        (elapsed.told_by == by).then_some(elapsed.length.0)
    };
    let stated = || question.window.filter(|_| question.pasted && second.origin.is_none());
    [
        (Clock::Stated, told(ToldBy::Operator).or_else(|| Some(stated()?.0))),
        (Clock::SampleTime, rise_of(Metric::CountersSampledAtS)),
        (Clock::DeviceClock, on_device()),
        (Clock::Timestamps, told(ToldBy::Timestamps)),
        (Clock::DateLines, told(ToldBy::DateLines)),
        (Clock::CommandTimes, sent()),
        (
            Clock::CounterAge,
            rise_of(Metric::CountersAgeS).filter(|rise| *rise >= SHORTEST_AGE_DIFFERENCE),
        ),
        // Typing adds to a sleep, so the counters' own age is the better witness.
        (Clock::Sleep, told(ToldBy::Sleep)),
    ]
    .into_iter()
    .find_map(|(clock, length)| {
        Some(Interval { length: Seconds(length.filter(|length| *length > 0.0)?), clock })
    })
}

/// A gauge of this port as one capture gave it.
pub(super) fn gauge_in(entry: Entry<'_>, port: &Port<'_>, metric: Metric) -> Option<f64> {
    let sightings = port.facts.sightings(metric);
    sightings
        .iter()
        .find(|sighting| sighting.entry.capture.id == entry.capture.id)?
        .reading
        .value
        .as_number()
}
