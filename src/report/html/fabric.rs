//! The pictures of a whole fabric: the hosts by rail as a heat map, and each congestion tree.

use std::collections::BTreeMap;

use diagnose::{Assessment, CongestionTree};
use evidence::Place;
use record::Round;
use runbooks::Role;
use serde_json::{Value, json};

use crate::report::fleet;
use crate::report::ports::{self, PortRow, PortStatus};

const HOSTS_A_BAND: usize = 64;
const MOST_TREES: usize = 4;
/// Of the ports that wait for any one egress.
const MOST_BRANCHES: usize = 8;

pub(super) fn of(round: &Round) -> Value {
    let Assessment { fleet, planes, congestion_trees, .. } = &round.assessment;
    let suspects = fleet.iter().flat_map(|fleet| &fleet.suspects);
    let suspect =
        |suspect| json!({ "cells": fleet::suspect_row(suspect), "statement": suspect.statement });
    json!({
        "swept": fleet.as_ref().map(fleet::swept),
        "nodes": crate::report::nodes::node_rows(&round.assessment.nodes),
        "suspects": suspects.map(suspect).collect::<Vec<_>>(),
        "heat": fleet.as_ref().filter(|_| round.assessment.nodes.is_empty()).map(|_| heat_map(round)),
        "trees": congestion_trees.iter().take(MOST_TREES).map(tree).collect::<Vec<_>>(),
        "plane_header": fleet::PLANE_HEADER,
        "planes": planes.iter().filter(|_| round.assessment.nodes.is_empty()).map(fleet::plane_row).collect::<Vec<_>>(),
    })
}

/// Bands of hosts, each with a row for every rail.
fn heat_map(round: &Round) -> Value {
    let mut rows = ports::of(round);
    rows.retain(|row| row.role == Some(Role::Host));
    rows.sort_by_key(|row| (row.device.len(), row.device));
    let mut rails: Vec<&str> =
        rows.iter().map(|row| &*row.port.port).filter(|rail| !rail.is_empty()).collect();
    rails.sort_by_key(|rail| (rail.len(), *rail));
    rails.dedup();
    let hosts: Vec<&[PortRow<'_>]> = rows.chunk_by(|a, b| a.device == b.device).collect();
    let band = |hosts: &[&[PortRow<'_>]]| {
        let cells = hosts.iter().enumerate().flat_map(|(column, ports)| {
            rails.iter().enumerate().filter_map(move |(row, rail)| {
                let port = ports
                    .iter()
                    .find(|port| port.port.port == *rail || port.standing == PortStatus::Unread)?;
                Some(cell(port, column, row))
            })
        });
        json!({ "hosts": hosts.iter().map(|ports| ports[0].device).collect::<Vec<_>>(), "cells": cells.collect::<Vec<_>>() })
    };
    json!({ "rails": rails, "columns": hosts.len().clamp(1, HOSTS_A_BAND), "bands": hosts.chunks(HOSTS_A_BAND).map(band).collect::<Vec<_>>() })
}

fn cell(row: &PortRow<'_>, column: usize, line: usize) -> Value {
    let port = &row.port;
    let figures = [
        port.load().map(|load| format!("{load} load")),
        port.paused.map(|share| format!("paused {share}")),
        port.raw_ber.map(|ber| format!("raw BER {ber}")),
        Some(row.rules.join(", ")).filter(|rules| !rules.is_empty()),
    ];
    let figures: Vec<String> =
        [Some(row.standing.to_string())].into_iter().chain(figures).flatten().collect();
    let shade = if row.standing == PortStatus::Clean {
        0.12 + 0.5 * port.load().map_or(0.0, |load| load.0)
    } else {
        1.0
    };
    json!({
        "column": column,
        "row": line,
        "standing": row.standing.to_string(),
        "shade": format!("{shade:.2}"),
        "title": format!("{} {}: {}", row.device, port.port, figures.join(", ")),
    })
}

/// The root and its branches, depth first, each on a line of its own.
fn tree(tree: &CongestionTree) -> Value {
    let mut children: BTreeMap<&Place, Vec<_>> = BTreeMap::new();
    for branch in &tree.branches {
        children.entry(&branch.waits_for).or_default().push(branch);
    }
    let load = tree.load.map(|load| format!(" at {load} load")).unwrap_or_default();
    let root = json!({ "depth": 0, "parent": 0, "role": "root", "name": tree.root.to_string(), "detail": format!("{}{load}, toward {}", tree.rule, tree.toward) });
    let (mut nodes, mut waiting) = (Vec::new(), vec![(root, Some(&tree.root), 0_usize)]);
    while let Some((node, port, depth)) = waiting.pop() {
        let parent = nodes.len();
        nodes.push(node);
        let below = port.and_then(|port| children.remove(port)).unwrap_or_default();
        if let Some(more) = below.len().checked_sub(MOST_BRANCHES).filter(|more| *more > 0) {
            let node = json!({ "depth": depth + 1, "parent": parent, "role": "transit", "name": format!("{more} more"), "detail": "in the record" });
            waiting.push((node, None, depth + 1));
        }
        for branch in below.into_iter().take(MOST_BRANCHES).rev() {
            let detail = format!("{}, paused {} by {}", branch.role, branch.paused, branch.toward);
            let node = json!({ "depth": depth + 1, "parent": parent, "role": branch.role.to_string(), "name": branch.port.to_string(), "detail": detail });
            waiting.push((node, Some(&branch.port), depth + 1));
        }
    }
    Value::Array(nodes)
}
