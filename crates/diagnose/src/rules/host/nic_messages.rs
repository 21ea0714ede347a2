//! What a NIC's driver logged of its module, its power and its health.

use crate::rules::logged;
use crate::rules::prelude::*;

const KINDS: [Metric; 4] =
    [Metric::PcieLowPowerW, Metric::OpticEvent, Metric::DeviceErrorEvent, Metric::OpticErrorEvent];

pub(crate) fn check(nic: Unit<'_>) -> Option<Outcome> {
    let events: Vec<Vec<Event<'_>>> =
        KINDS.iter().map(|kind| nic.events(*kind)).collect::<Option<_>>()?;
    let told = events.iter().flatten().filter_map(|event| Some((event, in_words(event)?)));
    // Many slots advertise less power than they give.
    let is_trouble = |event: &Event<'_>| event.reading.metric != Metric::PcieLowPowerW;
    let worst = told.max_by_key(|(event, _)| {
        (is_trouble(event) && !event.when.is_history(), event.when.nearness())
    });
    let Some((event, what)) = worst else { return Some(logged::none(Metric::DeviceErrorEvent)) };
    let outcome = logged::some(event.reading.metric, event, what);
    Some(match event.when {
        EventAge::Long(_) => outcome.note(Reason::Happened),
        // Whoever pulled a cable knows of it, and the link's own rules judge what came of it.
        EventAge::Lately(_) | EventAge::Undated if event.reading.metric == Metric::OpticEvent => {
            outcome.warning(Reason::Happened)
        }
        _ if !is_trouble(event) => outcome.warning(Reason::Happened),
        EventAge::InWindow => outcome.doubt(Reason::Happening),
        EventAge::Lately(_) | EventAge::Undated => outcome.doubt(Reason::Happened),
    })
}

fn in_words(event: &Event<'_>) -> Option<String> {
    let value = &event.reading.value;
    Some(match (event.reading.metric, value.as_text()) {
        (Metric::PcieLowPowerW, _) => format!("that its slot offers only {value} W"),
        (Metric::OpticErrorEvent, _) => format!("a module error ({value})"),
        (Metric::OpticEvent, Some("unplugged")) if !event.during_boot => {
            "that its cable was unplugged".to_owned()
        }
        // A failure of the whole adapter is another rule's.
        (Metric::OpticEvent, _) | (_, Some("fatal")) => return None,
        (_, Some("tx-timeout")) => "a transmit timeout".to_owned(),
        (_, Some("high-temperature")) => "a high temperature".to_owned(),
        _ => "that its firmware is unwell".to_owned(),
    })
}
