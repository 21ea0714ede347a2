//! The kernel's messages about one part, with "happening" kept apart from "happened".

use std::fmt;
use std::time::Duration;

use basics::Seconds;
use chrono::DateTime;
use evidence::{Entry, JOURNAL_BOOTS, Stage, Symptom};
use fabric_doctor_parsers::{EventTime, Family, Metric, Reading};

use super::Unit;
use crate::topology::{KERNEL_LOG, Sample};

/// How far the log's clock and the one that timed the readings may disagree.
const CLOCK_SLACK: Seconds = Seconds(300.0);
/// Drivers load and links train in this time after a boot.
const BOOTING: Seconds = Seconds(300.0);
/// Links are taken down in this time before a restart.
const SHUTTING_DOWN: Seconds = Seconds(60.0);
/// No clock is further ahead of UTC or behind it.
const WIDEST_ZONE: Seconds = Seconds(14.0 * 3600.0);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Event<'a> {
    pub reading: &'a Reading,
    pub when: EventAge,
    /// As the host started, or for a link also as it shut down.
    pub during_boot: bool,
    /// In an earlier boot than the present one.
    pub before_restart: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum EventAge {
    /// Too long ago to bear on the symptom, or before the change that is being retested.
    Long(Option<Seconds>),
    /// Before the window, and about when the symptom began or since.
    Lately(Seconds),
    /// Near the end of a pasted log that does not say what time it is now.
    Undated,
    InWindow,
}

impl EventAge {
    /// The more it bears on the present, the higher.
    pub fn nearness(self) -> u8 {
        match self {
            Self::Long(_) => 0,
            Self::Lately(_) => 1,
            Self::Undated => 2,
            Self::InWindow => 3,
        }
    }

    pub fn is_history(self) -> bool {
        matches!(self, Self::Long(_))
    }
}

impl fmt::Display for EventAge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Long(Some(ago)) | Self::Lately(ago) => write!(f, "{ago} before the last reading"),
            Self::Long(None) => f.write_str("some time ago"),
            Self::Undated => f.write_str("near the end of the pasted log"),
            Self::InWindow => f.write_str("inside the window"),
        }
    }
}

impl<'a> Unit<'a> {
    /// Each event once, oldest first. None where nothing was read that could tell of one.
    pub fn events(self, metric: Metric) -> Option<Vec<Event<'a>>> {
        match (self.sampled_events(metric), self.logged_events(metric)) {
            (Some(sampled), Some(logged)) => Some([sampled, logged].concat()),
            (sampled, logged) => sampled.or(logged),
        }
    }

    /// An exporter gives a GPU's last Xid, or 0. One that the first of several samples has is old.
    fn sampled_events(self, metric: Metric) -> Option<Vec<Event<'a>>> {
        let all = self.end.port.facts.samples(metric).iter();
        let all: Vec<_> = all.filter(|seen| seen.entry.format() == Family::Gpu.format()).collect();
        let has_a_first =
            || {
                self.end.device.entries.iter().any(|it| {
                    it.capture.stage == Stage::Before && it.format() == Family::Gpu.format()
                })
            };
        let event = |seen: &&Sample<'a>| {
            let when = match self.end.cite(seen.entry).stage {
                Stage::Before => EventAge::Long(None),
                _ if has_a_first() => EventAge::InWindow,
                _ => EventAge::Undated,
            };
            Event { reading: seen.reading, when, during_boot: false, before_restart: false }
        };
        let codes = all.iter().filter(|seen| seen.reading.value.as_count() != Some(0));
        (!all.is_empty()).then(|| codes.map(event).collect())
    }

    fn logged_events(self, metric: Metric) -> Option<Vec<Event<'a>>> {
        let logs = self.host.whole().end.history(Metric::LogLines);
        let first = logs.iter().find(|log| log.entry.capture.stage == Stage::Before);
        let has_a_second = logs.iter().any(|log| log.entry.capture.stage == Stage::After);
        let seen = self.end.port.facts.samples(metric).iter();
        let seen = seen.filter(|seen| seen.entry.format() == KERNEL_LOG);
        let (later, earlier): (Vec<&Sample<'a>>, Vec<_>) =
            seen.partition(|seen| seen.entry.capture.stage == Stage::After);
        // A second reading repeats the first. What it adds was logged between the two.
        let mut unmatched: Vec<&Reading> = earlier.iter().rev().map(|seen| seen.reading).collect();
        let mut events = Vec::new();
        for seen in later {
            let repeated = unmatched.iter().rposition(|known| is_same(known, seen.reading));
            let is_new = repeated.map(|at| unmatched.remove(at)).is_none() && first.is_some();
            events.push(self.dated(*seen, is_new && has_a_second));
        }
        let unmatched: std::collections::HashSet<_> =
            unmatched.into_iter().map(std::ptr::from_ref).collect();
        let dropped = earlier
            .into_iter()
            .filter(|seen| !has_a_second || unmatched.contains(&std::ptr::from_ref(seen.reading)));
        let dropped = dropped.map(|seen| self.dated(*seen, false));
        (!logs.is_empty()).then(|| dropped.chain(events).collect())
    }

    fn dated(self, seen: Sample<'a>, is_new: bool) -> Event<'a> {
        let question = &self.host.fabric.evidence.question;
        let Sample { reading, entry, .. } = seen;
        let age = reading.time().and_then(|time| self.age(time, entry));
        let window = question.window.unwrap_or(Symptom::LEAST_REACH);
        let reach = entry.capture.started_at.map(|now| question.reach(now));
        let reach = reach.unwrap_or_else(|| {
            let end = match last_line_at(entry) {
                Some(EventTime::Unix(end)) => Some(end),
                Some(EventTime::Local(end)) => Some(end + WIDEST_ZONE.0),
                _ => None,
            };
            let end = end.and_then(|end| Duration::try_from_secs_f64(end).ok());
            let end =
                end.and_then(|end| DateTime::from_timestamp(end.as_secs().try_into().ok()?, 0));
            question.symptom.reach_in_a_paste(end)
        });
        let when = match age {
            _ if is_new && age.is_none_or(|age| age.0 <= window.0 + CLOCK_SLACK.0) => {
                EventAge::InWindow
            }
            _ if question.retest_of.is_some() => EventAge::Long(age),
            Some(age) if age <= reach => EventAge::Lately(age),
            Some(age) => EventAge::Long(Some(age)),
            None => match before_the_end(reading, entry) {
                Some(gap) if gap > reach => EventAge::Long(None),
                _ => EventAge::Undated,
            },
        };
        let since_boot = match (reading.time(), age, entry.capture.device_clock) {
            (Some(EventTime::SinceBoot(seconds)), ..) => Some(seconds),
            (_, Some(age), Some(clock)) => Some(clock.finished_s - age.0),
            _ => None,
        };
        // The journal also holds earlier boots, whose times are negative here.
        let is_of_this_boot = |seconds: f64| (0.0..BOOTING.0).contains(&seconds);
        let during_boot = when != EventAge::InWindow
            && (since_boot.is_some_and(is_of_this_boot) || self.is_of_a_restart(reading));
        Event { reading, when, during_boot, before_restart: since_boot.is_some_and(|it| it < 0.0) }
    }

    /// By the journal's list of boots, which has the earlier ones too.
    fn is_of_a_restart(self, event: &Reading) -> bool {
        let Some(EventTime::Unix(then)) = event.time() else { return false };
        let lists =
            self.host.machine.device.entries.iter().filter(|it| it.format() == JOURNAL_BOOTS);
        let times = lists.flat_map(|list| list.readings()).filter_map(Reading::time).map(seconds);
        let times: Vec<f64> = times.collect();
        let (mut began, ended) = (times.iter().step_by(2), times.iter().skip(1).step_by(2));
        // The present boot's last entry is no end.
        let mut shutdowns = ended.rev().skip(1).filter(|_| event.metric == Metric::LinkEvent);
        began.any(|began| (0.0..BOOTING.0).contains(&(then - began)))
            || shutdowns.any(|ended| (0.0..SHUTTING_DOWN.0).contains(&(ended - then)))
    }

    /// How long before its capture something was logged, where a clock of its kind was read.
    fn age(self, time: EventTime, entry: Entry<'_>) -> Option<Seconds> {
        let (now, then) = match time {
            EventTime::Unix(then) => (entry.capture.started_at?.timestamp() as f64, then),
            EventTime::SinceBoot(then) => {
                let pasted = || self.host.machine.whole.facts.number(Metric::HostUptimeS);
                (entry.capture.device_clock.map(|clock| clock.finished_s).or_else(pasted)?, then)
            }
            // Its zone is not printed, which matters little once days have passed.
            EventTime::Local(then) => {
                let now = entry.capture.started_at?.timestamp() as f64;
                return Some(Seconds(now - then)).filter(|age| age.0 > 2.0 * Seconds::DAY.0);
            }
            EventTime::IntoYear(_) => return None,
        };
        Some(Seconds((now - then).max(0.0)))
    }
}

/// `dmesg -T` works its times out afresh on each run, so they may differ by a second.
fn is_same(a: &Reading, b: &Reading) -> bool {
    let is_close = match (a.time().map(seconds), b.time().map(seconds)) {
        (Some(a), Some(b)) => (a - b).abs() <= 1.0,
        (a, b) => a.is_none() && b.is_none(),
    };
    a.value == b.value && a.index == b.index && is_close
}

fn before_the_end(reading: &Reading, entry: Entry<'_>) -> Option<Seconds> {
    Some(Seconds(seconds(last_line_at(entry)?) - seconds(reading.time()?)))
}

fn last_line_at(entry: Entry<'_>) -> Option<EventTime> {
    entry.readings().iter().rfind(|it| it.metric == Metric::LogLines)?.time()
}

fn seconds(time: EventTime) -> f64 {
    let (EventTime::SinceBoot(seconds)
    | EventTime::Unix(seconds)
    | EventTime::Local(seconds)
    | EventTime::IntoYear(seconds)) = time;
    seconds
}
