//! A qualification's nodes, and the plan and results of test traffic.

use std::collections::BTreeSet;

use basics::{counted, distinct, first_of};
use diagnose::traffic::Step;
use diagnose::{Fitness, Node};
use evidence::{TestedNic, TrafficTest, hostlist};

use super::Screen;
use super::words::abridged;

pub(super) const NODE_HEADER: [&str; 3] = ["node", "result", "why"];
/// Beyond so many, the fit ones share a line.
const MOST_APART: usize = 32;

pub(super) fn node_rows(nodes: &[Node]) -> Vec<Vec<String>> {
    let (together, apart): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|it| it.fitness == Fitness::Fit && nodes.len() > MOST_APART);
    let row = |node: &Node| vec![node.host.clone(), node.fitness.to_string(), abridged(&node.why)];
    let rest = (!together.is_empty()).then(|| {
        let hosts = hostlist::compress(together.iter().map(|it| it.host.as_str()));
        vec![counted(together.len(), "node"), Fitness::Fit.to_string(), hosts]
    });
    apart.into_iter().map(row).chain(rest).collect()
}

pub fn traffic_plan(screen: &mut Screen, test: &TrafficTest, unbound: &[String]) {
    let refused: Vec<String> = test
        .left_out
        .iter()
        .map(|gap| format!("{}: {}. {}", gap.device, gap.why, gap.how))
        .collect();
    screen.list("Left out", &refused, 8);
    if test.nics.is_empty() {
        return screen.labelled("Traffic", "No host can take part, so none is sent.");
    }
    let hosts: BTreeSet<&str> = test.nics.iter().map(|nic| nic.link.device.as_str()).collect();
    let values = |name: &str, of: fn(&TestedNic) -> Option<String>| {
        let all = distinct(test.nics.iter().filter_map(of));
        (!all.is_empty()).then(|| format!("{name} {}", first_of(&all, 4)))
    };
    let from_gpus = test.nics.iter().filter(|nic| nic.gpu.is_some()).count();
    let settings = [
        values("line rate", |nic| Some(nic.speed.to_string())),
        values("GID index", |nic| Some(nic.gid_index?.to_string())),
        values("traffic class", |nic| Some(nic.traffic_class?.to_string())),
        values("CPUs", |nic| nic.cpus.clone()),
        Some(if from_gpus > 0 {
            format!("GPU memory on {}", counted(from_gpus, "NIC"))
        } else {
            "host memory".to_owned()
        }),
    ];
    let (nics, names) =
        (counted(test.nics.len(), "NIC"), hostlist::compress(hosts.iter().copied()));
    let seconds = test.settings.seconds;
    screen.labelled(
        "Traffic",
        &format!(
            "ib_write_bw will fill {nics} of {names}, in up to {} rounds. Each flow takes {seconds} s.",
            Step::ROUNDS
        ),
    );
    screen.labelled(
        "With",
        &format!("{}.", settings.into_iter().flatten().collect::<Vec<_>>().join("; ")),
    );
    if hosts.len() == 1 {
        screen.labelled("Alone", "Each NIC is only tested in loopback, which does not test its cable. Name a second idle host for that.");
    }
    if !unbound.is_empty() {
        let names = hostlist::compress(unbound.iter().map(String::as_str));
        screen.labelled("Unbound", &format!("On {names}, perftest has no --bind_source_ip, so each server listens on every address until its one client connects."));
    }
}

/// Such as `3 rounds and 29 flows on 24 NICs`.
pub(super) fn tested(test: &TrafficTest) -> Option<String> {
    let rounds: BTreeSet<u16> = test.flows.iter().map(|flow| flow.round).collect();
    let [rounds, flows, nics] =
        [(rounds.len(), "round"), (test.flows.len(), "flow"), (test.nics.len(), "NIC")]
            .map(|(count, noun)| counted(count, noun));
    (!test.flows.is_empty()).then(|| format!("{rounds} and {flows} on {nics}."))
}
