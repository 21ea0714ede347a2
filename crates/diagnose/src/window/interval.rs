//! The time between a counter's two readings, from the best clock that saw both.

use basics::{Gbps, Seconds};
use evidence::{Capture, Entry, Question, Stage, ToldBy};
use fabric_doctor_parsers::{Counting, Metric};

use super::witness::{WrongClock, wrong_clocks};
use crate::topology::{Device, Port, Sample};

/// Tools print a counter's age in steps of 6 s, so a shorter difference is mostly rounding.
const SHORTEST_AGE_DIFFERENCE: f64 = 5.0;
/// An age is printed in steps of 6 s, and is read at some point inside its command.
pub(super) const AGE_SLACK: f64 = 8.0;
/// Stands in for a speed that was not read.
const FASTEST_PORT: Gbps = Gbps(1600.0);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub length: Seconds,
    pub clock: Clock,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    SampleTime,
    DeviceClock,
    CommandTimes,
    Stated,
    Timestamps,
    DateLines,
    Sleep,
    CounterAge,
}

impl Clock {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Stated => "--interval",
            Self::Timestamps => "the lines' timestamps",
            Self::DateLines | Self::CommandTimes => "the date lines",
            Self::Sleep => "the sleep between the readings",
            Self::CounterAge => "the counters' own age",
            Self::SampleTime | Self::DeviceClock => "the device's own clock",
        }
    }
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

/// Those that a paste brings, which are someone's word and not the counters' own.
pub(super) const PASTED_CLOCKS: [Clock; 5] =
    [Clock::Stated, Clock::Timestamps, Clock::DateLines, Clock::CommandTimes, Clock::Sleep];

/// The clocks of one port's readings.
pub(super) struct Clocks<'a> {
    pub question: &'a Question,
    pub wrong: Vec<WrongClock>,
}

impl<'a> Clocks<'a> {
    pub fn of(port: &Port<'_>, device: &Device<'_>, question: &'a Question) -> Self {
        Self { question, wrong: wrong_clocks(port, device, question) }
    }

    pub fn between(
        &self,
        before: Entry<'_>,
        after: Entry<'_>,
        port: &Port<'_>,
    ) -> Option<Interval> {
        let rise_of =
            |metric| Some(gauge_in(after, port, metric)? - gauge_in(before, port, metric)?);
        let length_by = |clock| match clock {
            Clock::SampleTime => rise_of(Metric::CountersSampledAtS),
            Clock::CounterAge => {
                rise_of(Metric::CountersAgeS).filter(|rise| *rise >= SHORTEST_AGE_DIFFERENCE)
            }
            _ => claimed(clock, before, after, self.question)
                .filter(|length| !self.wrong.iter().any(|wrong| wrong.covers(clock, *length))),
        };
        BEST_CLOCK_FIRST.into_iter().find_map(|clock| {
            let length = Seconds(length_by(clock).filter(|length| *length > 0.0)?);
            Some(Interval { length, clock })
        })
    }
}

/// The seconds between two captures by a clock that is outside their output.
pub(super) fn claimed(
    clock: Clock,
    before: Entry<'_>,
    after: Entry<'_>,
    question: &Question,
) -> Option<f64> {
    let (first, second) = (before.capture, after.capture);
    // A pasted reading is timed from the first of its series.
    let told = |by| {
        let since_first = |capture: &Capture| {
            let elapsed = capture.origin.as_ref()?.elapsed?;
            (elapsed.told_by == by).then_some(elapsed.length.0)
        };
        let start = if first.stage == Stage::Before { 0.0 } else { since_first(first)? };
        Some(since_first(second)? - start)
    };
    let stated = || question.window.filter(|_| second.is_pasted() && second.origin.is_none());
    match clock {
        Clock::Stated => told(ToldBy::Operator).or_else(|| Some(stated()?.0)),
        Clock::DeviceClock => {
            let (first, second) = (first.device_clock?, second.device_clock?);
            Some((second.started_s + second.finished_s - first.started_s - first.finished_s) / 2.0)
        }
        Clock::Timestamps => told(ToldBy::Timestamps),
        Clock::DateLines => told(ToldBy::DateLines),
        Clock::CommandTimes => Some((second.started_at? - first.started_at?).as_seconds_f64()),
        Clock::Sleep => told(ToldBy::Sleep),
        Clock::SampleTime | Clock::CounterAge => None,
    }
}

/// The most that any reading gives, since a link may retrain and a bond counts all its members.
pub(super) fn fastest_speed(port: &Port<'_>) -> Gbps {
    let speeds = port.facts.samples(Metric::LinkSpeedGbps).iter();
    let speeds = speeds.filter_map(|speed| speed.reading.value.as_number());
    speeds.filter(|speed| *speed > 0.0).reduce(f64::max).map_or(FASTEST_PORT, Gbps)
}

/// What the port's line can carry in this time.
pub(super) fn most_bytes_in(length: Seconds, port: &Port<'_>) -> f64 {
    fastest_speed(port).bits_in(length) / 8.0
}

/// A figure of the whole port as one capture gave it.
pub(super) fn gauge_in(entry: Entry<'_>, port: &Port<'_>, metric: Metric) -> Option<f64> {
    sighting_in(entry, port, metric)?.reading.value.as_number()
}

/// The seconds since the last clear, from a tool that does not round them to minutes or hours.
pub(super) fn precise_age_in(entry: Entry<'_>, port: &Port<'_>) -> Option<f64> {
    let age = sighting_in(entry, port, Metric::CountersAgeS)?;
    let has_seconds = age.source.age_is_precise || age.reading.counting != Counting::Rounded;
    age.reading.value.as_number().filter(|_| has_seconds)
}

fn sighting_in<'a>(entry: Entry<'_>, port: &Port<'a>, metric: Metric) -> Option<Sample<'a>> {
    port.facts.in_capture(metric, entry).iter().copied().find(|it| it.reading.index.is_none())
}
