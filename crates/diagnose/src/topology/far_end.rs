//! Finds each link's far end: from the operator, then LLDP at either end, then the inventory.

use evidence::{Evidence, Place, port_key, same_device};
use fabric_doctor_parsers::Metric;
use runbooks::Role;

use super::{FarEnd, KnownFrom, Link, LinkRole, Port, PortId, Topology};

pub(super) fn attach(topology: &mut Topology<'_>, evidence: &Evidence) {
    let far_ends =
        topology.links.iter().map(|link| find(topology, link, evidence)).collect::<Vec<_>>();
    for (link, far) in topology.links.iter_mut().zip(far_ends) {
        link.far = far;
    }
    attach_named_port(topology, evidence);
    if evidence.coverage.is_excerpt() {
        drop_mirrored_links(topology);
    }
}

pub(super) fn find(topology: &Topology<'_>, link: &Link, evidence: &Evidence) -> Option<FarEnd> {
    let (host, port) = (&topology.device_of(link.near).name, topology.port(link.near));
    let mut corrections = evidence.question.corrections.iter().rev();
    let corrected =
        corrections.find(|cable| same_device(&cable.host, host) && port.answers_to(&cable.nic));
    let end_of = |cable: &evidence::Cable| Place {
        device: cable.switch.clone(),
        port: cable.switch_port.clone(),
    };
    // An InfiniBand neighbour's description is no name to log in to.
    let is_in_band = port.facts.text(Metric::PeerGuid).is_some() || port.is_infiniband();
    let announced = || {
        if is_in_band && !evidence.coverage.is_excerpt() {
            return None;
        }
        let (device, port) =
            (port.facts.text(Metric::PeerName)?, port.facts.text(Metric::PeerPort)?);
        Some(Place { device: login_name(device, evidence), port: port.to_owned() })
    };
    let (place, known_from) = None
        .or_else(|| Some((end_of(corrected?), KnownFrom::Operator)))
        .or_else(|| Some((announced()?, KnownFrom::Lldp)))
        .or_else(|| Some((topology.place(port_that_sees(topology, link.near)?), KnownFrom::Lldp)))
        .or_else(|| Some((end_of(link.planned.as_ref()?), KnownFrom::Inventory)))?;
    Some(resolve(topology, link.near, place, known_from))
}

fn resolve(topology: &Topology<'_>, near: PortId, place: Place, known_from: KnownFrom) -> FarEnd {
    // LLDP may give an index or a description for the port; the switch's own table then tells.
    let seen_by_that_switch = || {
        port_that_sees(topology, near).filter(|&id| {
            known_from == KnownFrom::Lldp
                && same_device(&topology.device_of(id).name, &place.device)
        })
    };
    let port = topology.find(&place).or_else(seen_by_that_switch);
    let address = topology.port(near).facts.text(Metric::PeerAddress).map(str::to_owned);
    let role = topology
        .device(&place.device)
        .and_then(|device| device.platform)
        .map(|platform| platform.role);
    FarEnd { place: port.map_or(place, |id| topology.place(id)), known_from, port, role, address }
}

/// The operator's or the inventory's spelling of a switch that LLDP named.
fn login_name(announced: &str, evidence: &Evidence) -> String {
    let question = &evidence.question;
    let given =
        question.switch.iter().chain(question.corrections.iter().map(|cable| &cable.switch));
    let planned = evidence.inventory.cable.iter().map(|cable| &cable.switch);
    let mut known = given.chain(evidence.inventory.device.keys()).chain(planned);
    known.find(|name| same_device(name, announced)).map_or(announced, String::as_str).to_owned()
}

/// The switch port whose own LLDP table lists this NIC, by MAC address or by name.
fn port_that_sees(topology: &Topology<'_>, near: PortId) -> Option<PortId> {
    let (host, nic) = (&topology.device_of(near).name, topology.port(near));
    // Members of a bond share one MAC address.
    let mac =
        nic.facts.text(Metric::PortMac).filter(|_| nic.facts.text(Metric::LagParent).is_none());
    let sees_nic = |port: &Port<'_>| {
        let peer_port = port.facts.text(Metric::PeerPort);
        let names_host =
            port.facts.text(Metric::PeerName).is_some_and(|name| same_device(name, host));
        (mac.is_some()
            && [peer_port, port.facts.text(Metric::PeerMac).filter(|_| !names_host)].contains(&mac))
            || (names_host && peer_port.is_some_and(|name| nic.keys.contains(&port_key(name))))
    };
    let switches = (0..topology.devices.len())
        .filter(|&device| device != near.device && topology.devices[device].role == Role::Switch);
    only(
        switches
            .flat_map(|device| topology.ports_of(device))
            .filter(|&id| sees_nic(topology.port(id))),
    )
}

/// Gives `--switch-port` to the NIC that it belongs to, or makes it a link of its own.
fn attach_named_port(topology: &mut Topology<'_>, evidence: &Evidence) {
    let question = &evidence.question;
    let (Some(device), Some(port)) = (&question.switch, &question.switch_port) else { return };
    let named = Place { device: device.clone(), port: port.clone() };
    let named_port = topology.find(&named);
    let is_asked_about = |link: &Link| {
        link.part == LinkRole::Subject
            && question.distinct_peer() != Some(&topology.device_of(link.near).name)
    };
    let subjects =
        || (0..topology.links.len()).filter(|&link| is_asked_about(&topology.links[link]));
    let far_of = |link: &usize| topology.links[*link].far.as_ref();
    let same_port = |far: &FarEnd| {
        port_key(&far.place.port) == port_key(port)
            || (far.port.is_some() && far.port == named_port)
    };
    let owner = only(subjects())
        .or_else(|| {
            subjects().find(|link| {
                far_of(link)
                    .is_some_and(|far| same_port(far) && same_device(&far.place.device, device))
            })
        })
        .or_else(|| {
            let seen_from_switch = |link: &usize| {
                named_port.is_some()
                    && port_that_sees(topology, topology.links[*link].near) == named_port
            };
            only(subjects().filter(seen_from_switch))
        })
        .or_else(|| {
            // The switch may be named by its address, but other switches have such a port too.
            let seen = named_port.and_then(|id| topology.port(id).facts.text(Metric::PeerName));
            let is_not_anothers = |link: &usize| {
                let host = &topology.device_of(topology.links[*link].near).name;
                seen.is_none_or(|name| same_device(name, host))
            };
            only(subjects().filter(|link| far_of(link).is_some_and(same_port)))
                .filter(is_not_anothers)
        });
    if let Some(owner) = owner {
        topology.links[owner].far =
            Some(resolve(topology, topology.links[owner].near, named, KnownFrom::Operator));
    } else if let Some(near) = named_port {
        let expected = evidence.inventory.expect.clone();
        let link = Link { near, far: None, part: LinkRole::Subject, expected, planned: None };
        topology.links.push(Link { far: find(topology, &link, evidence), ..link });
    }
}

/// When both ends were pasted, the link is kept once, from its host's side.
fn drop_mirrored_links(topology: &mut Topology<'_>) {
    let mut links = std::mem::take(&mut topology.links);
    links.sort_by_key(|link| topology.device_of(link.near).role != Role::Host);
    let mut far_ends = std::collections::BTreeSet::new();
    for link in links {
        if !far_ends.contains(&link.near) {
            far_ends.extend(link.far.as_ref().and_then(|far| far.port));
            topology.links.push(link);
        }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
