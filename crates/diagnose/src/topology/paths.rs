//! Follows LLDP from the hosts' switches to the spines and beyond, and makes a link of every cable.

use std::collections::{BTreeSet, VecDeque};

use evidence::{Evidence, Expected, is_a_switch_port, is_announced_by_a_switch};
use fabric_doctor_parsers::Metric;
use runbooks::Role;

use super::{Link, LinkRole, PortId, Topology, far_end};

/// Leaf, spine, super-spine, spine, leaf.
pub(super) const FURTHEST: usize = 4;
/// Each costs a login, and a few commands a port.
const MOST_SWITCHES: usize = 64;

pub(super) fn follow(topology: &mut Topology<'_>, evidence: &Evidence) {
    let (question, survey) = (&evidence.question, evidence.survey());
    let mut taken: BTreeSet<PortId> = topology.links.iter().flat_map(Link::ends).collect();
    let suspects = survey.map_or(&[][..], |survey| &survey.suspects);
    for suspect in suspects {
        if let Some(port) =
            topology.find(suspect).filter(|port| topology.is_ethernet_switch(port.device))
        {
            add_link(topology, port, LinkRole::Path, evidence, &mut taken);
        }
    }
    if let Some(swept) = question.switch.as_ref().filter(|_| survey.is_some()) {
        for port in topology
            .position_of(swept)
            .map(|switch| topology.ports_of(switch))
            .into_iter()
            .flatten()
        {
            add_link(topology, port, LinkRole::Subject, evidence, &mut taken);
        }
        return;
    }
    let furthest = match survey {
        _ if is_asked_for(evidence) => FURTHEST,
        // The spines' ends of the two hosts' uplinks are read, but not their other ports.
        None if question.distinct_peer().is_some() => 0,
        _ => return,
    };
    let starts = topology.links.iter().filter(|link| is_a_start(link, topology, evidence));
    let mut waiting: VecDeque<(usize, usize)> =
        starts.flat_map(Link::ends).map(|port| (port.device, 0)).collect();
    let mut seen = BTreeSet::new();
    while let Some((switch, distance)) = waiting.pop_front() {
        if !topology.is_ethernet_switch(switch) || !seen.insert(switch) {
            continue;
        }
        let name = topology.devices[switch].name.clone();
        if seen.len() > MOST_SWITCHES {
            topology.beyond_reach.push(name);
            continue;
        }
        topology.followed.push(name);
        for port in topology.ports_of(switch) {
            let far = add_link(topology, port, LinkRole::Path, evidence, &mut taken);
            waiting.extend(far.filter(|_| distance < furthest).map(|far| (far, distance + 1)));
        }
    }
}

pub(super) fn is_asked_for(evidence: &Evidence) -> bool {
    evidence.survey().map_or(evidence.question.follow, |survey| survey.followed)
}

/// Whether the fabric is followed outward from this link.
pub(super) fn is_a_start(link: &Link, topology: &Topology<'_>, evidence: &Evidence) -> bool {
    match evidence.survey() {
        Some(survey) => survey.suspects.contains(&topology.place(link.near)),
        None => link.part == LinkRole::Subject,
    }
}

/// Returns the device at the far end, if that was read.
fn add_link(
    topology: &mut Topology<'_>,
    near: PortId,
    part: LinkRole,
    evidence: &Evidence,
    taken: &mut BTreeSet<PortId>,
) -> Option<usize> {
    let port = topology.port(near);
    // A management port has a neighbour too.
    if !is_a_switch_port(port.name()) || port.facts.text(Metric::PeerName).is_none() {
        return None;
    }
    let link = Link { near, far: None, part, expected: Expected::default(), planned: None };
    let mut far = far_end::find(topology, &link, evidence)?;
    let looks_like_a_switch = is_announced_by_a_switch(&far.place.port);
    far.role = far.role.or(Some(if looks_like_a_switch { Role::Switch } else { Role::Host }));
    let device = topology.position_of(&far.place.device);
    if taken.insert(near) && far.port.is_none_or(|port| taken.insert(port)) {
        topology.links.push(Link { far: Some(far), ..link });
    }
    device
}

impl Link {
    fn ends(&self) -> impl Iterator<Item = PortId> + use<> {
        std::iter::once(self.near).chain(self.far.as_ref().and_then(|far| far.port))
    }

    /// Both ends are, or look like, switches.
    pub fn joins_switches(&self, topology: &Topology<'_>) -> bool {
        topology.device_of(self.near).role == Role::Switch
            && self.far.as_ref().is_some_and(|far| far.role == Some(Role::Switch))
    }
}

impl Topology<'_> {
    fn is_ethernet_switch(&self, device: usize) -> bool {
        self.devices[device].role == Role::Switch && self.devices[device].guid.is_none()
    }
}
