//! The gaps that pasted text leaves, and the commands that would give a second reading.

use std::fmt::Display;

use basics::distinct;
use diagnose::topology::{LinkRole, Topology};
use evidence::{Gap, GapKind, Ledger, LineStatus, Passage, Place, Problem};
use fabric_doctor_parsers::{Kind, Metric};
use runbooks::Runbooks;

use super::second_reading;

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
    let subjects = topology.links.iter().filter(|link| link.part == LinkRole::Subject);
    for far in subjects.filter_map(|link| link.far.as_ref()) {
        if far.port.is_none() && is_pasted(&far.place.device) {
            Gap::worded(GapKind::UnknownPort, &far.place.device, "not-in-reply", &[], runbooks)
                .on(&far.place.port)
                .join(gaps);
        }
    }
    if ledger.evidence().coverage.is_excerpt() {
        add_second_readings(gaps, topology, runbooks);
    }
    gaps.extend(of_passages(ledger, runbooks));
}

fn of_passages(ledger: &Ledger, runbooks: &Runbooks) -> Vec<Gap> {
    // A stray line has no capture, and is of the device whose output it stands in.
    let mut around: Option<&Passage> = None;
    let passages = ledger.evidence().intake.passages.iter().map(|passage| {
        around = passage.capture.and(Some(passage)).or(around);
        let holds_it =
            |it: &&Passage| it.file == passage.file && it.lines.last >= passage.lines.last;
        (passage, around.filter(holds_it).and_then(|it| it.capture))
    });
    let lacking =
        passages.filter(|(it, _)| matches!(it.fate, LineStatus::Unread | LineStatus::Failed));
    lacking
        .map(|(passage, capture)| {
            let entry = capture.and_then(|id| ledger.entry(id));
            let problem = entry.and_then(evidence::Entry::problem);
            let kind = match problem {
                Some(Problem::ToolMissing) => GapKind::ToolMissing,
                Some(Problem::SudoRefused(_) | Problem::NotPermitted(_)) => GapKind::NotPermitted,
                _ => GapKind::Unreadable,
            };
            let key = match problem {
                None | Some(Problem::NotUnderstood(_)) => "pasted",
                Some(_) => "pasted-failure",
            };
            let figures: [(&str, &dyn Display); 2] =
                [("place", &passage.place()), ("problem", &passage.detail)];
            let device = entry.map_or("", |entry| &entry.capture.device);
            Gap::worded(kind, device, key, &figures, runbooks)
        })
        .collect()
}

fn add_second_readings(gaps: &mut Vec<Gap>, topology: &Topology<'_>, runbooks: &Runbooks) {
    let mut uncounted = Vec::new();
    for link in topology.links.iter().filter(|link| link.part == LinkRole::Subject) {
        let facts = &topology.port(link.near).facts;
        if facts.metrics().all(|metric| metric.kind() != Kind::Counter)
            && facts.flag(Metric::LinkUp) != Some(false)
        {
            let Place { device, port } = topology.place(link.near);
            Gap::worded(GapKind::ReadOnce, &device, "no-counters", &[], runbooks)
                .on(&port)
                .join(&mut uncounted);
        }
    }
    gaps.extend(uncounted);
    for gap in gaps.iter_mut().filter(|gap| gap.kind == GapKind::ReadOnce) {
        let Some(device) = topology.device(&gap.device) else { continue };
        let ports = gap.ports.iter().filter_map(|name| device.port(name));
        let commands = ports.flat_map(|port| second_reading::commands(device, port, runbooks));
        gap.commands = distinct(commands);
    }
}
