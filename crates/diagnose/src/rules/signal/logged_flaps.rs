//! The kernel's log dates a link's flaps, which its counters cannot.

use crate::rules::logged;
use crate::rules::prelude::*;

pub(crate) fn check(nic: Unit<'_>) -> Option<Outcome> {
    let events = nic.events(Metric::LinkEvent)?;
    // The driver logs a link as down once when it first opens the port.
    let is_a_flap = |(position, event): &(usize, &Event<'_>)| {
        let may_be_the_first = *position == 0 && event.when == EventAge::Undated;
        event.reading.value.as_text() == Some("down")
            && !(event.during_boot || may_be_the_first || event.when.is_history())
    };
    let flaps: Vec<&Event<'_>> =
        events.iter().enumerate().filter(is_a_flap).map(|it| it.1).collect();
    let Some(last) = flaps.last() else { return Some(logged::none(Metric::LinkEvent)) };
    let what = if flaps.len() == 1 {
        "once".to_owned()
    } else {
        format!("{} times, the last", flaps.len())
    };
    let outcome = logged::some(Metric::LinkEvent, last, what);
    let counted = nic.link.and_then(|link| link.near_side(nic.host.fabric).link_flaps());
    // A watch's window began before the read that dates the log, so its one flap looks earlier.
    let may_be_counted = last.when == EventAge::InWindow || flaps.len() == 1;
    match last.when {
        _ if may_be_counted && counted.is_some_and(crate::window::Rise::happened) => None,
        EventAge::InWindow => Some(outcome.doubt(Reason::Happening)),
        _ if nic.host.has_symptom || flaps.len() > 1 => Some(outcome.doubt(Reason::Happened)),
        _ => Some(outcome.warning(Reason::Happened)),
    }
}
