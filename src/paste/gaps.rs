//! The gaps that pasted text leaves, and the commands that would give a second reading.

use std::fmt::Display;

use super::catalogue::{self, Asked};
use crate::collect::{Gap, GapKind};
use crate::evidence::{Fate, Ledger, Problem};
use crate::runbook::{Role, Runbooks, When};
use crate::topology::{Part, PortId, Topology};
use fabric_doctor_parsers::Metric;

/// Completes the gaps of a round that holds pasted text. Other rounds' are left alone.
pub fn add_gaps(
    gaps: &mut Vec<Gap>,
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) {
    if ledger.evidence().intake.is_empty() {
        return;
    }
    let is_pasted = |device: &str| {
        topology
            .device(device)
            .is_some_and(|device| device.entries.iter().all(|entry| entry.capture.origin.is_some()))
    };
    gaps.retain(|gap| gap.kind != GapKind::Unreachable || !is_pasted(&gap.device));
    let subjects = topology.links.iter().filter(|link| link.part == Part::Subject);
    for far in subjects.filter_map(|link| link.far.as_ref()) {
        if far.port.is_none() && is_pasted(&far.place.device) {
            Gap::worded(GapKind::UnknownPort, &far.place.device, "not-in-reply", &[], runbooks)
                .on(&far.place.port)
                .join(gaps);
        }
    }
    for gap in gaps.iter_mut().filter(|gap| gap.kind == GapKind::ReadOnce) {
        let place = |port: &String| crate::evidence::Place {
            device: gap.device.clone(),
            port: port.clone(),
        };
        let ports = gap.ports.iter().filter_map(|port| topology.find(&place(port)));
        gap.commands = second_reading(topology, &ports.collect::<Vec<_>>(), runbooks);
    }
    gaps.extend(of_passages(ledger, runbooks));
}

fn of_passages(ledger: &Ledger, runbooks: &Runbooks) -> Vec<Gap> {
    let passages = ledger.evidence().intake.passages.iter();
    let lacking = passages.filter(|passage| matches!(passage.fate, Fate::Unread | Fate::Failed));
    lacking
        .map(|passage| {
            let entry = passage.capture.and_then(|id| ledger.entry(id));
            let kind = match entry.and_then(crate::evidence::Entry::problem) {
                Some(Problem::ToolMissing) => GapKind::ToolMissing,
                Some(Problem::SudoRefused(_) | Problem::NotPermitted(_)) => GapKind::NotPermitted,
                _ => GapKind::Unreadable,
            };
            let key = if passage.fate == Fate::Failed { "pasted-failure" } else { "pasted" };
            let figures: [(&str, &dyn Display); 2] =
                [("place", &passage.place()), ("problem", &passage.detail)];
            let device = entry.map_or("", |entry| &entry.capture.device);
            Gap::worded(kind, device, key, &figures, runbooks)
        })
        .collect()
}

fn second_reading(topology: &Topology<'_>, ports: &[PortId], runbooks: &Runbooks) -> Vec<String> {
    let mut lines = Vec::new();
    for &id in ports {
        let (port, device) = (topology.port(id), topology.device_of(id));
        let asked = Asked {
            interface: port.interface.as_deref(),
            rdma: port.rdma.as_deref(),
            pci: port.pci.as_deref(),
            layer: port.facts.text(Metric::LinkLayer),
        };
        let host = || runbooks.platforms.values().find(|platform| platform.role == Role::Host);
        let platform = device.platform.or_else(host);
        lines.extend(platform.into_iter().flat_map(|p| catalogue::commands(p, When::Twice, asked)));
    }
    lines
}
