//! Flaps from before the window, against the time that they took to add up.

use crate::rules::prelude::*;

/// Azure's node health check fails a link that flaps this often in 24 hours.
const MANY_FOR_ONE_DAY: u64 = 5;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let in_window = subject.flaps().map_or(0, |flaps| flaps.count.0);
    let (total, age) =
        subject.both_ends().filter_map(total_and_age).max_by_key(|(_, age)| age.is_some())?;
    let old = Total(total.0.saturating_sub(in_window));
    let Some(age) = age else {
        let outcome =
            Outcome::clear(Measure::at_most(Metric::LinkDownCount, old.0 as f64, old, 1.0));
        return Some(match old.0 {
            // Bringing a port up counts as one.
            0 | 1 => outcome,
            _ if may_be_frequent(subject, old) => {
                outcome.with("count", old).doubt(Reason::ManyUndated)
            }
            MANY_FOR_ONE_DAY.. => outcome.with("count", old).note(Reason::SeveralUndated),
            _ => outcome.with("count", old).note(Reason::Undated),
        });
    };
    let limit = subject.limit(LimitName::OldFlapsADay)?;
    let a_day = old.0 as f64 / (age.0 / Seconds::DAY.0).max(1.0);
    let outcome = Outcome::clear(Measure::at_most(
        "link.flaps_a_day",
        a_day,
        format!("{a_day:.1} a day"),
        limit.value,
    ));
    let outcome = outcome.against(limit).with("count", old).with("age", age);
    Some(match old.0 {
        0 => outcome,
        _ if a_day > limit.value => outcome.doubt(Reason::Frequent),
        count if count >= MANY_FOR_ONE_DAY => outcome.warning(Reason::Several),
        _ => outcome.warning(Reason::Rare),
    })
}

/// Restarts and planned work take a device's ports down together, and a device that has been up
/// for more days than it has flaps is within the limit.
fn may_be_frequent(subject: Subject<'_>, old: Total) -> bool {
    let total = |side: Subject<'_>| side.both_ends().filter_map(total_and_age).last();
    let usual = middle(subject.peers().filter_map(|peer| Some(total(peer)?.0.0 as f64)));
    let own = old.0 as f64 - usual.unwrap_or(0.0);
    let counted_by = subject.both_ends().filter(|end| total_and_age(end).is_some()).last();
    let entries = counted_by.into_iter().flat_map(|end| &end.device.entries);
    let uptime = entries.filter_map(|entry| entry.capture.device_clock).next_back();
    let days = uptime.map_or(0.0, |clock| clock.finished_s / Seconds::DAY.0);
    let limits = subject.limit(LimitName::UndatedFlaps).zip(subject.limit(LimitName::OldFlapsADay));
    limits.is_some_and(|(most, a_day)| own > most.value && own > days * a_day.value)
}

/// An age dates only the counters that were printed with it.
fn total_and_age(end: &End<'_>) -> Option<(Total, Option<Seconds>)> {
    let (counter, halve) = end
        .window
        .whole(Metric::LinkDownCount)
        .map(|downs| (downs, 1))
        .or_else(|| Some((end.window.whole(Metric::LinkTransitions)?, 2)))?;
    let mut ages = end.port.facts.samples(Metric::CountersAgeS).iter();
    let age = ages
        .rfind(|age| counter.captures.contains(&age.entry.capture.id))
        .and_then(|age| age.reading.value.as_number());
    Some((Total(end.total(counter.metric)?.0 / halve), age.map(Seconds)))
}
