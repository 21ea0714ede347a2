//! Pairs each rail under suspicion with the peer's port on the same rail.

use evidence::Question;

use super::{LinkRole, PortId, Topology};

#[derive(Debug, Clone, Copy)]
pub struct PeerPorts {
    pub rail: PortId,
    /// None when the peer was not read, or none of its ports is clearly this rail's.
    pub partner: Option<PortId>,
}

pub(super) fn pair_rails(topology: &mut Topology<'_>, question: &Question) {
    let Some(peer) = question.distinct_peer() else { return };
    let ports_on = |host: Option<&String>| -> Vec<(PortId, LinkRole)> {
        let links = topology.links.iter();
        links
            .filter(|link| Some(&topology.device_of(link.near).name) == host)
            .map(|link| (link.near, link.part))
            .collect()
    };
    let (own, theirs) = (ports_on(question.host.as_ref()), ports_on(Some(peer)));
    let subjects = own.iter().filter(|(_, part)| *part == LinkRole::Subject);
    topology.pairs = subjects
        .map(|&(rail, _)| PeerPorts { rail, partner: partner_of(topology, rail, &own, &theirs) })
        .collect();
    // The peer's other rails are its controls, as on the host, once it is sure which they are.
    let partners: Option<Vec<PortId>> = topology.pairs.iter().map(|pair| pair.partner).collect();
    let Some(partners) = partners.filter(|_| !question.devices.is_empty()) else { return };
    for link in &mut topology.links {
        if theirs.iter().any(|(port, _)| *port == link.near) && !partners.contains(&link.near) {
            link.part = LinkRole::Control;
        }
    }
}

/// By position where both hosts have as many rails, since their names may differ; else by name.
fn partner_of(
    topology: &Topology<'_>,
    rail: PortId,
    own: &[(PortId, LinkRole)],
    theirs: &[(PortId, LinkRole)],
) -> Option<PortId> {
    let port = topology.port(rail);
    let [own, theirs] = [own, theirs].map(|ports| {
        let ids = ports.iter().map(|(id, _)| *id);
        ids.filter(|&id| topology.port(id).is_infiniband() == port.is_infiniband())
            .collect::<Vec<_>>()
    });
    if own.len() == theirs.len() {
        return own.into_iter().zip(theirs).find(|(own, _)| *own == rail).map(|(_, theirs)| theirs);
    }
    theirs.into_iter().find(|&id| topology.port(id).name() == port.name())
}
