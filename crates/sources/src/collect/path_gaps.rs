//! What stays unknown of the links' far ends, and of the path to a peer.

use diagnose::topology::{Link, LinkRole, PortId, Topology};
use evidence::{Gap, GapKind, Question};
use runbooks::Runbooks;

pub(super) fn add(
    topology: &Topology<'_>,
    question: &Question,
    runbooks: &Runbooks,
    gaps: &mut Vec<Gap>,
) {
    let peer = question.peer.as_deref().unwrap_or_default();
    let gap = |kind, key, port: PortId| {
        let near = topology.place(port);
        Gap::worded(kind, &near.device, key, &[("peer", &peer)], runbooks).on(&near.port)
    };
    for link in
        topology.links.iter().filter(|link| link.part == LinkRole::Subject && link.far.is_none())
    {
        let is_infiniband = topology.port(link.near).is_infiniband();
        let key = if is_infiniband { "far-end-in-band" } else { "far-end" };
        gap(GapKind::UnknownFarEnd, key, link.near).join(gaps);
    }
    for switch in &topology.beyond_reach {
        gaps.push(Gap::worded(GapKind::UnreadPath, switch, "path-too-wide", &[], runbooks));
    }
    for pair in &topology.pairs {
        let has_uplinks =
            |link: &&Link| link.part == LinkRole::Path && link.joins_switches(topology);
        let is_ethernet = !topology.port(pair.rail).is_infiniband();
        if is_ethernet && topology.links.iter().any(|link| has_uplinks(&link)) {
            continue;
        }
        let key = if is_ethernet {
            "path-ethernet"
        } else if topology.is_traced(pair.rail) {
            "path-static"
        } else if pair.partner.is_some() {
            "path-untraced"
        } else {
            "path-unpaired"
        };
        gap(GapKind::UnreadPath, key, pair.rail).join(gaps);
    }
}
