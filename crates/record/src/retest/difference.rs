//! What the devices themselves show to have changed between two rounds.

use std::fmt;

use diagnose::{EndSummary, LinkSummary};
use evidence::{port_key, same_device};

use super::Pairing;
use super::identity::same_card;
use crate::comparison::{Aspect, Difference};

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} was {}, now {}", self.place, self.what, self.before, self.after)
    }
}

pub(super) fn between(pairing: &Pairing<'_>) -> Vec<Difference> {
    pairing.links().flat_map(|(old, new)| on_link(old, new)).collect()
}

pub(crate) fn serial(end: &EndSummary) -> Option<String> {
    end.optic.as_ref()?.serial.clone()
}

fn on_link(old: &LinkSummary, new: &LinkSummary) -> Vec<Difference> {
    let (near, far) = (Some((&old.near, &new.near)), old.far.as_ref().zip(new.far.as_ref()));
    let one_switch = far.filter(|(old, new)| same_device(&old.device, &new.device));
    let has_moved = one_switch.is_none_or(|(old, new)| port_key(&old.port) != port_key(&new.port));
    let moved =
        changed(Aspect::FarPort, far.filter(|_| has_moved), |end| Some(end.place().to_string()));
    let either_end = |what, read: fn(&EndSummary) -> Option<String>| {
        changed(what, near, read).or_else(|| changed(what, far, read))
    };
    let speed = either_end(Aspect::Speed, |end| end.speed_gbps.map(|speed| speed.to_string()));
    // A new speed brings its own FEC, and one tool may name a mode more exactly than another.
    let has_new_fec = [near, far]
        .into_iter()
        .flatten()
        .any(|(old, new)| old.fec.zip(new.fec).is_some_and(|(old, new)| !old.agrees_with(new)));
    let fec = either_end(Aspect::Fec, |end| end.fec.map(|fec| fec.to_string()))
        .filter(|_| has_new_fec && speed.is_none());
    let modules =
        match (changed(Aspect::Module, near, serial), changed(Aspect::FarModule, far, serial)) {
            (Some(near), Some(far)) if near.before == far.before => {
                [Some(Difference { what: Aspect::Cable, ..near }), None]
            }
            (near, far) => [near, far],
        };
    let is_replaced = same_card(&old.near, &new.near) == Some(false);
    let adapter = near.filter(|_| is_replaced);
    let others = [
        changed(Aspect::Adapter, adapter, |end| end.mac.clone().or_else(|| end.guid.clone())),
        moved.map(|moved| Difference { place: new.near.place(), ..moved }),
        // A new adapter brings its own firmware.
        changed(Aspect::Firmware, near.filter(|_| !is_replaced), |end| end.firmware.clone()),
        changed(Aspect::FarFirmware, one_switch, |end| end.firmware.clone()),
        changed(Aspect::Slot, near, |end| end.pci_address.clone()),
        speed,
        fec,
        either_end(Aspect::Mtu, |end| end.mtu.map(|mtu| mtu.to_string())),
    ];
    modules.into_iter().chain(others).flatten().collect()
}

/// What was read in only one of the rounds is not known to have changed.
fn changed(
    what: Aspect,
    ends: Option<(&EndSummary, &EndSummary)>,
    read: fn(&EndSummary) -> Option<String>,
) -> Option<Difference> {
    let (old, new) = ends?;
    let (before, after) = (read(old)?, read(new)?);
    (before != after).then(|| Difference { what, place: new.place(), before, after })
}
