//! What a NIC's driver logged of its module, its power and its health.

use crate::diagnose::machine::{Event, When};
use crate::diagnose::rules::logged;
use crate::diagnose::rules::prelude::*;

const KINDS: [Metric; 4] =
    [Metric::PcieLowPowerW, Metric::OpticEvent, Metric::DeviceErrorEvent, Metric::OpticErrorEvent];

pub(in crate::diagnose) fn check(nic: Unit<'_>) -> Option<Outcome> {
    let events: Vec<Vec<Event<'_>>> =
        KINDS.iter().map(|kind| nic.events(*kind)).collect::<Option<_>>()?;
    let told = events.iter().flatten().filter_map(|event| Some((event, in_words(event)?)));
    let Some((event, what)) =
        told.max_by_key(|(event, _)| (event.when.nearness(), is_fatal(event)))
    else {
        return Some(logged::none(Metric::DeviceErrorEvent));
    };
    let outcome = logged::some(event.reading.metric, event, what);
    Some(match event.when {
        // Many slots advertise less power than they give.
        When::InWindow if event.reading.metric != Metric::PcieLowPowerW => {
            outcome.doubt("happening")
        }
        When::Long(_) => outcome.note("happened"),
        _ if is_fatal(event) => outcome.doubt("happened"),
        _ => outcome.warning("happened"),
    })
}

fn is_fatal(event: &Event<'_>) -> bool {
    event.reading.value.as_text() == Some("fatal")
}

fn in_words(event: &Event<'_>) -> Option<String> {
    let value = &event.reading.value;
    Some(match (event.reading.metric, value.as_text()) {
        (Metric::PcieLowPowerW, _) => format!("that its slot offers only {value} W"),
        (Metric::OpticErrorEvent, _) => format!("a module error ({value})"),
        (Metric::OpticEvent, Some("unplugged")) if !event.during_boot => {
            "that its cable was unplugged".to_owned()
        }
        (Metric::OpticEvent, _) => return None,
        (_, Some("fatal")) => "that the adapter no longer answers".to_owned(),
        (_, Some("tx-timeout")) => "a transmit timeout".to_owned(),
        (_, Some("high-temperature")) => "a high temperature".to_owned(),
        _ => "that its firmware is unwell".to_owned(),
    })
}
