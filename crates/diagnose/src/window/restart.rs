//! Notices that counters started again inside the window: a clear, a reboot or a new baseline.

use std::collections::{BTreeMap, BTreeSet};

use basics::Seconds;
use chrono::{DateTime, TimeDelta, Utc};
use evidence::{CaptureId, Entry};
use fabric_doctor_parsers::{Counting, Family, Metric, Reading};

use super::interval::{AGE_SLACK, Clock, Clocks, gauge_in, most_bytes_in};
use super::series::{AllSeries, SamplePair, Series};
use crate::topology::{Device, Facts, Port, Sample};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Restart {
    pub cause: RestartCause,
    pub ago: Option<Seconds>,
    pub at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RestartCause {
    Reboot,
    Clear,
    NewBaseline,
    Inconsistent,
}

/// The restarts that touch one port.
pub(super) struct Restarts {
    whole_port: Option<Restart>,
    /// By the first capture after it.
    by_capture: BTreeMap<CaptureId, Restart>,
    by_format: BTreeMap<&'static str, Restart>,
}

impl Restarts {
    pub fn find(
        port: &Port<'_>,
        device: &Device<'_>,
        all: &AllSeries<'_>,
        clocks: &Clocks<'_>,
    ) -> Self {
        let (by_capture, by_format) = Default::default();
        let mut restarts = Self { whole_port: reboot(device), by_capture, by_format };
        let mut unbroken = BTreeSet::new();
        for (&(metric, (format, counting), _), series) in all {
            for pair in &series.steps().collect::<Vec<_>>() {
                let (Some(before), Some(after)) = (pair.before, pair.after) else { continue };
                let (before, after) = (before.entry, after.entry);
                let fell = has_fallen(metric, counting, pair);
                // A report's counters share their age and baseline, so one that rose speaks for all.
                if !fell && !unbroken.insert((before.capture.id, after.capture.id)) {
                    continue;
                }
                let restart =
                    if baseline_of(before, port, device) != baseline_of(after, port, device) {
                        Restart::of(RestartCause::NewBaseline, None, after)
                    } else if let Some(restart) = told_by_age(before, after, fell, port, clocks) {
                        // Other tools read the same hardware counters, and may have passed their old values.
                        restarts.whole_port.get_or_insert(restart);
                        restart
                    } else if fell && rules_out_a_clear(metric, pair, port, clocks) {
                        Restart::of(RestartCause::Inconsistent, None, after)
                    } else if fell {
                        Restart::of(RestartCause::Clear, None, after)
                    } else {
                        continue;
                    };
                let known = [
                    restarts.by_capture.entry(after.capture.id).or_insert(restart),
                    restarts.by_format.entry(format).or_insert(restart),
                ];
                for known in known.into_iter().filter(|_| restart.cause != RestartCause::Clear) {
                    *known = restart;
                }
            }
        }
        restarts
    }

    /// A restart ends a stretch, and so does any other fall: a wrap, or a count that restarts alone.
    pub fn cut<'s, 'a>(&self, series: &'s Series<'a>) -> Vec<&'s [Sample<'a>]> {
        series.stretches(|step| {
            let (before, after) = step.counts();
            after < before || self.touching(series, step).is_some()
        })
    }

    /// With only two samples, nothing shows on which side of them another report's restart fell.
    pub fn touching(&self, series: &Series<'_>, pair: SamplePair<'_>) -> Option<Restart> {
        let after = pair.after?.entry;
        if series.samples().len() <= 2 {
            return self.whole_port.or_else(|| self.by_format.get(after.format()).copied());
        }
        let own = *self.by_capture.get(&after.capture.id)?;
        self.whole_port.filter(|_| self.rebooted()).or(Some(own))
    }

    pub fn rebooted(&self) -> bool {
        self.whole_port.is_some_and(|restart| restart.cause == RestartCause::Reboot)
    }
}

impl Restart {
    pub(super) fn of(cause: RestartCause, ago: Option<Seconds>, second: Entry<'_>) -> Self {
        let at = || {
            second
                .capture
                .finished_at?
                .checked_sub_signed(TimeDelta::from_std(ago?.duration()).ok()?)
        };
        Self { cause, ago, at: at() }
    }
}

/// The rise of a counter that passed its limit, if that is the likelier story.
pub(super) fn wrapped_rise(counting: Counting, before: u64, after: u64) -> Option<u64> {
    // Any other has 64 bits. It never counts that far, but may have started anywhere.
    let Counting::Wraps { bits } = counting else {
        return Some(after.wrapping_sub(before)).filter(|rise| after < before && *rise < 1 << 48);
    };
    let range = 1u64.checked_shl(bits.into())?;
    let rise = range.checked_sub(before)?.checked_add(after)?;
    (after < before && rise < range / 4).then_some(rise)
}

fn has_fallen(metric: Metric, counting: Counting, pair: &SamplePair<'_>) -> bool {
    let (Some(before), Some(after)) = pair.counts() else { return false };
    // The firmware clears the recovery count at every link-up, and nothing else with it.
    after < before
        && metric != Metric::LinkRecoveryCount
        && wrapped_rise(counting, before, after).is_none()
}

/// Whether a byte count fell to more than the link can have carried since a clear in the window.
fn rules_out_a_clear(
    metric: Metric,
    pair: &SamplePair<'_>,
    port: &Port<'_>,
    clocks: &Clocks<'_>,
) -> bool {
    let (Some(first), Some(second), (Some(before), Some(after))) =
        (pair.before, pair.after, pair.counts())
    else {
        return false;
    };
    // A switch's copy of the count may lag, and a stated interval is often a rough one.
    let generous = |length: Seconds| Seconds(length.0 * 2.0 + 20.0);
    let interval = || clocks.between(first.entry, second.entry, port);
    matches!(metric, Metric::RxBytes | Metric::TxBytes)
        && interval().map_or(after > before / 2, |interval| {
            after as f64 > most_bytes_in(generous(interval.length), port)
        })
}

fn told_by_age(
    before: Entry<'_>,
    after: Entry<'_>,
    fell: bool,
    port: &Port<'_>,
    clocks: &Clocks<'_>,
) -> Option<Restart> {
    let (first_age, age) = (
        gauge_in(before, port, Metric::CountersAgeS)?,
        gauge_in(after, port, Metric::CountersAgeS)?,
    );
    let interval =
        clocks.between(before, after, port).filter(|interval| interval.clock != Clock::CounterAge);
    let length = interval.map(|interval| interval.length.0);
    let cleared_inside = length.map(|length| age <= length + AGE_SLACK);
    let younger_than_window =
        length.is_some_and(|length| age + AGE_SLACK < length + first_age && age < length);
    if !(fell || age < first_age || younger_than_window) {
        return None;
    }
    // With no clock, a second age that is close to the first means swapped inputs, not a clear.
    Some(if cleared_inside.unwrap_or(age < first_age / 2.0 && age < Seconds::DAY.0) {
        Restart::of(RestartCause::Clear, Some(Seconds(age)), after)
    } else {
        Restart::of(RestartCause::Inconsistent, None, after)
    })
}

pub(super) fn baseline_of<'a>(
    entry: Entry<'a>,
    port: &Port<'a>,
    device: &Device<'a>,
) -> Option<&'a str> {
    let named =
        |facts: &Facts<'a>| facts.in_capture(Metric::CountersBaseline, entry).first().copied();
    named(&port.facts).or_else(|| named(&device.facts))?.reading.value.as_text()
}

fn reboot(device: &Device<'_>) -> Option<Restart> {
    fn differ<'a>(mut boots: impl DoubleEndedIterator<Item = &'a Reading>) -> bool {
        boots.next().zip(boots.next_back()).is_some_and(|(first, last)| first.value != last.value)
    }
    let sampled = device.entries.iter().filter(|it| it.format() == Family::Host.format());
    let sampled =
        sampled.flat_map(|it| it.readings()).filter(|it| it.metric == Metric::HostBootTimeS);
    let ids = device.facts.samples(Metric::HostBootId).iter().map(|it| it.reading);
    let new_boot = differ(ids) || differ(sampled);
    let timed =
        || device.entries.iter().filter_map(|&entry| Some((entry, entry.capture.device_clock?)));
    let uptime_fell =
        timed().next().zip(timed().next_back()).is_some_and(|((first, then), (last, now))| {
            first.capture.stage < last.capture.stage && now.finished_s < then.started_s
        });
    let last = *device.entries.last()?;
    let uptime = last.capture.device_clock.map(|clock| Seconds(clock.finished_s));
    (new_boot || uptime_fell).then(|| Restart::of(RestartCause::Reboot, uptime, last))
}
