//! Flaps between an earlier record's reading of a link and this one.

use evidence::{LastReading, port_key, same_device};

use crate::rules::prelude::*;
use crate::view::flaps::flap_count;

/// Reseating a cable brings its link down once or twice. This tool's own figure.
const MORE_THAN_WORK_EXPLAINS: u64 = 3;
/// Ages are printed in steps, and the clocks are those of two machines.
const AGE_SLACK: f64 = 120.0;

enum Since {
    Flaps(u64),
    Restarted,
    Swapped,
}

pub(crate) fn check(link: Subject<'_>) -> Option<Outcome> {
    let measure = |count: u64| {
        Outcome::clear(Measure::at_most(Metric::LinkDownCount, count as f64, Delta(count), 0.0))
    };
    let evidence = link.fabric.evidence;
    if evidence.question.retest_of.is_some() {
        return Some(measure(link.link_flaps()?.exact()?.0));
    }
    let seen = link.both_ends().filter_map(|end| since(end, link.fabric));
    let (last, time, since) = seen.max_by_key(|(.., since)| match since {
        // A restart at one end bounces the link, which the other end counts.
        Since::Flaps(count) => (*count >= MORE_THAN_WORK_EXPLAINS, false, *count),
        Since::Restarted => (false, true, 0),
        Since::Swapped => (true, true, 0),
    })?;
    let worded = |count| measure(count).with("time", time).with("record", &last.record);
    let count = match since {
        Since::Restarted => return Some(worded(0).note(Reason::Restarted)),
        Since::Swapped => return Some(worded(0).note(Reason::Swapped)),
        Since::Flaps(count) => count,
    };
    // Planned work takes a host's ports down together.
    let of_peers = link.peers().filter_map(|peer| match self::since(peer.end, link.fabric)? {
        (.., Since::Flaps(count)) => Some(count as f64),
        _ => None,
    });
    let own = count as f64 - middle(of_peers).unwrap_or(0.0);
    let limit = link.limit(LimitName::OldFlapsADay)?;
    let is_frequent = own / (time.0 / Seconds::DAY.0) > limit.value;
    let was_worked_on = last.was_at_fault || !evidence.question.symptom.recent_changes.is_empty();
    let outcome = worded(count).with("times", if count == 1 { "time" } else { "times" });
    Some(match () {
        () if count == 0 => outcome,
        () if !is_frequent => outcome.warning(Reason::Flapped),
        () if was_worked_on || own < MORE_THAN_WORK_EXPLAINS as f64 => {
            outcome.doubt(Reason::Flapped)
        }
        () => outcome.against(limit).fault(Reason::Flapped).at_most(Confidence::Medium).placed(),
    })
}

/// Up to the start of the window, whose own flaps are another rule's.
fn since<'a>(end: &End<'a>, fabric: &Fabric<'a>) -> Option<(&'a LastReading, Seconds, Since)> {
    let is_this = |it: &&LastReading| {
        same_device(&it.place.device, &end.place.device)
            && port_key(&it.place.port) == port_key(&end.place.port)
    };
    let last = fabric.evidence.last_readings.iter().find(is_this)?;
    let now = flap_count(end).filter(|now| now.source == last.flaps.source)?;
    let read_at = end.device.entries.iter().rev().find_map(|entry| entry.capture.started_at)?;
    let time = Seconds((read_at - last.taken_at).as_seconds_f64().round());
    let is_swapped =
        last.serial.as_deref().zip(end.text(Metric::OpticSerial)).is_some_and(|(a, b)| a != b);
    let in_window = end
        .rise(Metric::LinkDownCount)
        .or_else(|| end.rise(Metric::LinkTransitions).map(|it| it.map(|n| n / 2)));
    let before = now.total.0.saturating_sub(in_window.map_or(0, |rise| rise.count.0));
    let since = match before.checked_sub(last.flaps.total.0) {
        _ if is_swapped => Since::Swapped,
        Some(count) if now.age.is_none_or(|age| age.0 + AGE_SLACK >= time.0) => Since::Flaps(count),
        _ => Since::Restarted,
    };
    (time.0 > 0.0).then_some((last, time, since))
}
