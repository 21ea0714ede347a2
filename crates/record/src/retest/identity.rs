//! Whether a port is the one that an earlier round read. Names pass to other NICs when one is lost.

use diagnose::topology::KnownFrom;
use diagnose::{EndSummary, LinkSummary};
use evidence::{port_key, same_device};
use runbooks::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Identity {
    /// The same card, or a new one in its place.
    Same,
    /// The earlier round showed which hardware it was, and this one shows only a name.
    Unproven,
    Other,
}

/// `neighbours` are the device's other ports in the earlier round.
pub(super) fn of(old: &LinkSummary, new: &LinkSummary, neighbours: &[&EndSummary]) -> Identity {
    let is_observed = |link: &LinkSummary| {
        matches!(link.far_known_from, Some(KnownFrom::Lldp | KnownFrom::InBand))
    };
    // What the operator or the inventory says of a far end goes with the name, not with the cable.
    let far = old.far.as_ref().zip(new.far.as_ref()).filter(|_| is_observed(new));
    let leads_elsewhere =
        is_observed(old) && far.is_some_and(|(old, new)| !same_device(&old.device, &new.device));
    if old.near.role == Some(Role::Switch) {
        // A switch port's name is its place on the panel, but another cable can be put in it.
        let has_another_nic = far.is_some_and(|(old, new)| {
            same_slot(old, new) == Some(false) && same_card(old, new) != Some(true)
        });
        return if leads_elsewhere || has_another_nic { Identity::Other } else { Identity::Same };
    }
    let has_the_cable = far.is_some_and(|(old, new)| {
        same_device(&old.device, &new.device) && port_key(&old.port) == port_key(&new.port)
    });
    let (old, new) = (&old.near, &new.near);
    let has_the_module = agree(old, new, |end| end.optic.as_ref()?.serial.as_ref()) == Some(true);
    let is_another_model = agree(old, new, |end| end.model.as_ref()) == Some(false);
    let same_netdev = agree(old, new, |end| end.netdev.as_ref());
    let was_a_neighbour = |same: fn(&EndSummary, &EndSummary) -> Option<bool>| {
        neighbours.iter().any(|neighbour| same(neighbour, new) == Some(true))
    };
    let is_the_same = match (same_slot(old, new), same_card(old, new)) {
        // Firmware may number the buses afresh when a card is lost, and an address can be assigned.
        _ if is_another_model && leads_elsewhere => false,
        (_, Some(true)) => true,
        _ if was_a_neighbour(same_card) => false,
        (Some(true), None) => true,
        (Some(true), Some(false)) => has_the_cable || !(is_another_model || leads_elsewhere),
        (Some(false), Some(false)) => false,
        (Some(false), None) | (None, Some(false)) => {
            (has_the_cable || has_the_module) && !is_another_model && !was_a_neighbour(same_slot)
        }
        (None, None) if has_the_cable || has_the_module => true,
        (None, None) if is_another_model || same_netdev == Some(false) => false,
        (None, None) => {
            let was_known = [&old.pci_address, &old.mac, &old.guid].iter().any(|it| it.is_some());
            if was_known && !(same_netdev == Some(true) && is_named_for_its_slot(old)) {
                return Identity::Unproven;
            }
            true
        }
    };
    if is_the_same { Identity::Same } else { Identity::Other }
}

pub(super) fn same_slot(a: &EndSummary, b: &EndSummary) -> Option<bool> {
    agree(a, b, |end| end.pci_address.as_ref())
}

pub(super) fn same_card(a: &EndSummary, b: &EndSummary) -> Option<bool> {
    // Members of a bond may show one address.
    let by_mac = agree(a, b, |end| end.mac.as_ref().filter(|_| end.lag.is_none()));
    // A virtual function may have no GUID but zeros.
    let by_guid = agree(a, b, |end| end.guid.as_ref().filter(|it| *it != "0x0000000000000000"));
    by_mac.max(by_guid)
}

/// As systemd names an interface: `ens4f0np0`, `enp59s0`, `ibp24s0`.
fn is_named_for_its_slot(end: &EndSummary) -> bool {
    let place =
        end.netdev.as_deref().and_then(|it| it.strip_prefix("en").or(it.strip_prefix("ib")));
    place.is_some_and(|place| place.starts_with(['o', 's', 'p', 'P', 'x']))
}

/// None unless both show it.
fn agree(
    a: &EndSummary,
    b: &EndSummary,
    read: impl Fn(&EndSummary) -> Option<&String>,
) -> Option<bool> {
    Some(read(a)? == read(b)?)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Identity::{Other, Same, Unproven};
    use super::*;

    /// The host's end, and the switch port that LLDP names.
    fn link(near: &Value, far: Option<(&str, &str)>) -> LinkSummary {
        let far = far.map(|(device, port)| json!({"device": device, "port": port}));
        let link = json!({"part": "subject", "near": near, "far": far, "far_known_from": "lldp", "hypotheses": {}});
        crate::Stored::from_wire(serde_json::from_value(link).unwrap())
    }

    #[test]
    fn a_name_is_not_enough_and_a_new_card_in_the_same_place_is() {
        let (cable, elsewhere) = (Some(("leaf03", "swp17")), Some(("oob01", "swp2")));
        let nic = |slot: &str, mac: &str, model: &str| json!({"pci_address": slot, "mac": mac, "model": model, "netdev": "ens4"});
        let (old, neighbour) =
            (link(&nic("3b", "aa", "CX7"), cable), link(&nic("5e", "bb", "CX7"), None));
        for (case, near, far, identity) in [
            ("untouched", nic("3b", "aa", "CX7"), None, Same),
            ("moved to another slot", nic("d8", "aa", "CX7"), None, Same),
            ("replaced", nic("3b", "cc", "CX7"), None, Same),
            ("replaced by a newer model", nic("3b", "cc", "CX8"), cable, Same),
            ("another card in another slot", nic("d8", "cc", "CX7"), cable, Other),
            ("a neighbour has the name", nic("5e", "bb", "CX7"), None, Other),
            ("a neighbour has the cable", nic("5e", "bb", "CX7"), cable, Other),
            ("a neighbour has the bus", nic("3b", "bb", "CX7"), None, Other),
            ("management has the name", nic("d8", "dd", "CX7"), elsewhere, Other),
            ("management has the bus", nic("3b", "dd", "CX6"), None, Other),
            ("its twin has the bus", nic("3b", "dd", "CX7"), elsewhere, Other),
            ("only a name", json!({}), None, Unproven),
            ("a slot's own name", json!({"netdev": "ens4"}), None, Same),
            ("another slot's name", json!({"netdev": "eno1"}), None, Other),
        ] {
            assert_eq!(of(&old, &link(&near, far), &[&neighbour.near]), identity, "{case}");
        }
        let mut said = link(&nic("d8", "dd", "CX7"), cable);
        said.far_known_from = Some(KnownFrom::Operator);
        assert_eq!(of(&old, &said, &[]), Other);
    }

    #[test]
    fn a_switch_port_with_another_hosts_cable_is_another_link() {
        let port = |host| link(&json!({"role": "switch"}), Some((host, "ens4")));
        assert_eq!(of(&port("gpu017"), &port("gpu017.example"), &[]), Same);
        assert_eq!(of(&port("gpu017"), &port("gpu018"), &[]), Other);
    }
}
