//! LLDP shows the cable somewhere else than the inventory plans it.

use evidence::{port_key, same_device};

use crate::rules::prelude::*;
use crate::topology::KnownFrom;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let planned = subject.link.link.planned.as_ref()?;
    let far =
        subject.link.link.far.as_ref().filter(|far| far.known_from != KnownFrom::Inventory)?;
    // The finding rests on the capture that named the neighbour, at whichever end.
    subject.both_ends().find_map(|end| end.sample(Metric::PeerPort));
    let same_port = port_key(&planned.switch_port) == port_key(&far.place.port)
        || subject.other.is_some_and(|other| other.port.answers_to(&planned.switch_port));
    let same_switch = same_device(&planned.switch, &far.place.device);
    let outcome =
        Outcome::clear(Measure::holds("link.as_planned", same_switch && same_port, &far.place));
    let outcome = outcome.with("planned", format!("{} {}", planned.switch, planned.switch_port));
    // An unread switch may know the port by another name.
    Some(match (same_switch, same_port) {
        (true, true) => outcome,
        (true, false) if subject.other.is_none() => {
            outcome.fault(Reason::Elsewhere).at_most(Confidence::Medium)
        }
        _ => outcome.fault(Reason::Elsewhere),
    })
}
