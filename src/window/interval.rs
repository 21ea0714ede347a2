//! The time between a counter's two readings, from the best clock that saw both.

use fabric_doctor_parsers::Metric;
use serde::{Deserialize, Serialize};

use crate::evidence::{Entry, Question, ToldBy};
use crate::topology::{Port, Sighting};
use crate::units::{Gbps, Seconds};

/// Tools print a counter's age in steps of 6 s, so a shorter difference is mostly rounding.
const SHORTEST_AGE_DIFFERENCE: f64 = 5.0;
/// An age is printed in steps of 6 s, and is read at some point inside its command.
pub(super) const AGE_SLACK: f64 = 8.0;
/// Stands in for a speed that was not read.
const FASTEST_PORT: Gbps = Gbps(1600.0);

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

/// Typing adds to a sleep, so the counters' own age is the better witness.
const BEST_CLOCK_FIRST: [Clock; 8] = [
    Clock::Stated,
    Clock::SampleTime,
    Clock::DeviceClock,
    Clock::Timestamps,
    Clock::DateLines,
    Clock::CommandTimes,
    Clock::CounterAge,
    Clock::Sleep,
];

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
    // Too short a time makes a good link's BER look high, so the port's own word overrules it.
    let fits_the_age = |length: &f64| {
        let ages = precise_age_in(before, port).zip(precise_age_in(after, port));
        ages.is_none_or(|(then, now)| now - then <= length * 1.25 + 1.5 * AGE_SLACK)
    };
    let fits_the_traffic = |length: &f64| {
        let bytes =
            [(Metric::RxBytes, 1.0), (Metric::TxBytes, 1.0), (Metric::PhyReceivedBits, 8.0)]
                .map(|(metric, in_a_byte)| rise_of(metric).unwrap_or(0.0) / in_a_byte);
        bytes.iter().all(|bytes| *bytes <= most_bytes_in(Seconds(length * 1.5), port))
    };
    let length_by = |clock| match clock {
        Clock::Stated => told(ToldBy::Operator).or_else(|| Some(stated()?.0)).filter(fits_the_age),
        Clock::SampleTime => rise_of(Metric::CountersSampledAtS),
        Clock::DeviceClock => on_device(),
        Clock::Timestamps => told(ToldBy::Timestamps),
        Clock::DateLines => told(ToldBy::DateLines),
        Clock::CommandTimes => sent(),
        Clock::CounterAge => {
            rise_of(Metric::CountersAgeS).filter(|rise| *rise >= SHORTEST_AGE_DIFFERENCE)
        }
        Clock::Sleep => told(ToldBy::Sleep).filter(fits_the_traffic),
    };
    BEST_CLOCK_FIRST.into_iter().find_map(|clock| {
        Some(Interval { length: Seconds(length_by(clock).filter(|length| *length > 0.0)?), clock })
    })
}

/// What the port's line can carry in this time.
pub(super) fn most_bytes_in(length: Seconds, port: &Port<'_>) -> f64 {
    let speed = port.facts.number(Metric::LinkSpeedGbps).filter(|speed| *speed > 0.0);
    speed.map_or(FASTEST_PORT, Gbps).bits_in(length) / 8.0
}

/// A figure of the whole port as one capture gave it.
pub(super) fn gauge_in(entry: Entry<'_>, port: &Port<'_>, metric: Metric) -> Option<f64> {
    sighting_in(entry, port, metric)?.reading.value.as_number()
}

/// The seconds since the last clear, from a tool that does not round them to minutes or hours.
pub(super) fn precise_age_in(entry: Entry<'_>, port: &Port<'_>) -> Option<f64> {
    let age = sighting_in(entry, port, Metric::CountersAgeS)?;
    age.reading.value.as_number().filter(|_| age.source.age_is_precise)
}

fn sighting_in<'a>(entry: Entry<'_>, port: &Port<'a>, metric: Metric) -> Option<Sighting<'a>> {
    port.facts.sightings(metric).iter().copied().find(|sighting| {
        sighting.entry.capture.id == entry.capture.id && sighting.reading.index.is_none()
    })
}
