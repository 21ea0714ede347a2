//! Holds the clocks of a paste against what the ports themselves counted.
//!
//! Too short a time makes a good link look bad, and too long a one hides a bad one.

use basics::Seconds;
use evidence::Question;
use fabric_doctor_parsers::{Counting, Metric};

use super::interval::{AGE_SLACK, Clock, PASTED_CLOCKS, claimed, fastest_speed, precise_age_in};
use super::{SamplePair, freshness, series};
use crate::topology::{Device, Port};

/// A typed or stated time is a rough one.
const ROUGHLY: f64 = 1.25;
/// RS-544 puts 425 Gb/s on the wire of a 400G link.
const WITH_FEC: f64 = 1.0625;
/// A wrong clock shows on the first few ports, and a fabric's listing has thousands.
pub(super) const MOST_WITNESSES: usize = 64;

/// A time between two readings that the device's own counters rule out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WrongClock {
    pub clock: Clock,
    pub claimed: Seconds,
    pub witness: ClockCounter,
    /// The time that the witness shows, or at least shows.
    pub shown: Seconds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ClockCounter {
    Age,
    Bits,
    Bytes,
    Pauses,
}

impl WrongClock {
    /// Whatever else that clock timed about as long was timed as wrongly.
    pub(super) fn covers(self, clock: Clock, length: f64) -> bool {
        let (shorter, longer) = (length.min(self.claimed.0), length.max(self.claimed.0));
        clock == self.clock && longer <= shorter * ROUGHLY + AGE_SLACK
    }
}

/// What two readings of one port say of the time between them.
struct ClockReading<'a> {
    pair: SamplePair<'a>,
    witness: ClockCounter,
    seconds: f64,
    slack: f64,
    /// It also rules out longer times, up to this one. Beyond it a clear explains the shortfall.
    unbroken_for: Option<f64>,
}

impl ClockReading<'_> {
    fn rules_out(&self, length: f64) -> bool {
        let is_too_long = |unbroken_for: f64| {
            length < unbroken_for && length > (self.seconds + self.slack) * ROUGHLY
        };
        self.seconds > length * ROUGHLY + self.slack || self.unbroken_for.is_some_and(is_too_long)
    }
}

/// A device's readings share their clock, so other ports speak for one that cannot tell the time.
pub(super) fn wrong_clocks(
    port: &Port<'_>,
    device: &Device<'_>,
    question: &Question,
) -> Vec<WrongClock> {
    if !device.entries.iter().any(|entry| entry.capture.is_pasted()) {
        return Vec::new();
    }
    let mut heard = testimony_of(port);
    if heard.iter().all(|testimony| testimony.unbroken_for.is_none()) {
        let others = device.ports.iter().filter(|other| !std::ptr::eq(*other, port));
        heard.extend(others.take(MOST_WITNESSES).flat_map(testimony_of));
    }
    let mut wrong: Vec<WrongClock> = Vec::new();
    for testimony in heard {
        let Some((before, after)) = testimony.pair.before.zip(testimony.pair.after) else {
            continue;
        };
        for clock in PASTED_CLOCKS {
            let length = claimed(clock, before.entry, after.entry, question)
                .filter(|length| *length > 0.0 && after.entry.capture.is_pasted())
                .filter(|length| testimony.rules_out(*length));
            wrong.extend(length.map(|length| WrongClock {
                clock,
                claimed: Seconds(length),
                witness: testimony.witness,
                shown: Seconds(testimony.seconds),
            }));
        }
    }
    wrong
}

fn testimony_of<'a>(port: &Port<'a>) -> Vec<ClockReading<'a>> {
    let bits_a_second = fastest_speed(port).bits_in(Seconds(1.0));
    // The receiver counts every bit on the wire, idle or not, for as long as the link is up.
    let ran_steadily = || {
        let speeds = port.facts.samples(Metric::LinkSpeedGbps);
        let flaps = ends_of(port, Metric::LinkDownCount);
        !speeds.is_empty()
            && speeds.iter().all(|speed| speed.reading.value == speeds[0].reading.value)
            && port.facts.flag(Metric::LinkUp) != Some(false)
            && flaps.iter().all(|pair| pair.counts().0 == pair.counts().1)
    };
    let mut heard = Vec::new();
    for (metric, witness, in_a_second) in [
        (Metric::CountersAgeS, ClockCounter::Age, 1.0),
        (Metric::CountersSampledAtS, ClockCounter::Age, 1.0),
        (Metric::PhyReceivedBits, ClockCounter::Bits, bits_a_second * WITH_FEC),
        (Metric::RxBytes, ClockCounter::Bytes, bits_a_second / 8.0),
        (Metric::TxBytes, ClockCounter::Bytes, bits_a_second / 8.0),
        (Metric::PfcRxPauseUs, ClockCounter::Pauses, 1e6),
        (Metric::PfcTxPauseUs, ClockCounter::Pauses, 1e6),
    ] {
        for pair in ends_of(port, metric) {
            let Some((before, after)) = pair.before.zip(pair.after) else { continue };
            let is_exact = match metric {
                Metric::CountersAgeS => {
                    [before, after].iter().all(|it| precise_age_in(it.entry, port).is_some())
                }
                _ => after.reading.counting != Counting::Rounded && !pair.is_cut_short(),
            };
            let [then, now] = [before, after]
                .map(|it| it.reading.value.as_number().unwrap_or_default() / in_a_second);
            if !is_exact || now < then || freshness::is_same(before.entry, after.entry) {
                continue;
            }
            let lag = after.source.refresh.map_or(1.0, |refresh| refresh.as_secs_f64() * 2.0);
            let tells_the_time = witness == ClockCounter::Age
                || (witness == ClockCounter::Bits && now > then && ran_steadily());
            heard.push(ClockReading {
                pair,
                witness,
                seconds: now - then,
                slack: if witness == ClockCounter::Age { AGE_SLACK } else { lag },
                unbroken_for: tells_the_time.then_some(now - AGE_SLACK),
            });
        }
    }
    heard
}

fn ends_of<'a>(port: &Port<'a>, metric: Metric) -> Vec<SamplePair<'a>> {
    series::of_metric(port, metric).values().map(|it| SamplePair::ends_of(it.samples())).collect()
}
