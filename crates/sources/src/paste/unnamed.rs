//! Gives a device and a port to outputs that name none, keeping apart what may not be the same.

use std::collections::{BTreeMap, BTreeSet};

use evidence::{RemarkKind, UNNAMED, device_key, same_device};
use fabric_doctor_parsers::{Kind, Metric, Reading};
use foldhash::{HashMap, HashMapExt};
use runbooks::{Role, Runbooks};

use super::likeness::Likeness;
use super::output::PastedOutput;
use super::remarks::Remarks;

/// Keeps a switch that nothing names apart from a host that nothing names.
const UNNAMED_SWITCH: &str = "unnamed-switch";

/// The devices that output with no prompt is taken to come from.
#[derive(Debug, Default)]
pub(super) struct Defaults<'a> {
    pub host: Option<&'a str>,
    /// The one that `--host` names, which also stands for a pod.
    pub given: Option<&'a str>,
    pub switch: Option<&'a str>,
    /// Names that the record already uses, whose spelling is kept.
    pub known: Vec<&'a str>,
}

pub(super) fn is_from_a_switch(output: &PastedOutput, runbooks: &Runbooks) -> bool {
    runbooks
        .platform_printing(output.format())
        .is_some_and(|platform| platform.role == Role::Switch)
}

/// Several pods in one input may be on several nodes, so they keep their names.
fn name_pods(outputs: &mut [PastedOutput], node: &str) {
    let mut pods: BTreeMap<usize, BTreeSet<Option<String>>> = BTreeMap::new();
    for output in outputs.iter().filter(|output| output.is_from_a_pod) {
        pods.entry(output.side).or_default().insert(output.label.host.clone());
    }
    if pods.values().all(|names| names.len() == 1) {
        for output in outputs.iter_mut().filter(|output| output.is_from_a_pod) {
            output.label.host = Some(node.to_owned());
        }
    }
}

pub(super) fn name_devices(
    outputs: &mut [PastedOutput],
    defaults: &Defaults<'_>,
    runbooks: &Runbooks,
) {
    if let Some(node) = defaults.given {
        name_pods(outputs, node);
    }
    let mut spellings: HashMap<String, Vec<String>> = HashMap::new();
    let mut spelled = |name: &str| {
        let alike = spellings.entry(device_key(name)).or_default();
        alike.iter().find(|known| same_device(known, name)).cloned().unwrap_or_else(|| {
            alike.push(name.to_owned());
            name.to_owned()
        })
    };
    for name in defaults.known.iter().chain(&defaults.host).chain(&defaults.switch) {
        spelled(name);
    }
    let (mut hosts, mut switches) = (BTreeSet::new(), BTreeSet::new());
    for output in outputs.iter_mut() {
        output.label.host = output.label.host.as_deref().map(&mut spelled);
        if let Some(name) = output.label.host.clone().filter(|_| output.report.is_ok()) {
            if is_from_a_switch(output, runbooks) { &mut switches } else { &mut hosts }
                .insert(name);
        }
    }
    if outputs.iter().all(|output| output.label.host.is_some()) {
        return;
    }
    hosts.retain(|name| !switches.contains(name));
    let only = |names: &BTreeSet<String>| names.first().filter(|_| names.len() == 1).cloned();
    let has_hosts_output =
        outputs.iter().any(|output| output.report.is_ok() && !is_from_a_switch(output, runbooks));
    let host = defaults.host.map(&mut spelled).or_else(|| only(&hosts));
    let given_switch = defaults.switch.or(defaults.host.filter(|_| !has_hosts_output));
    let switch = given_switch.map(&mut spelled).or_else(|| only(&switches));

    // The same port with another GUID, or with counters that moved both ways, is on another host.
    let mut last_seen: HashMap<(String, &str, String), usize> = HashMap::new();
    for position in 0..outputs.len() {
        let output = &outputs[position];
        let port = output
            .readings()
            .iter()
            .find_map(|reading| output.port_of(reading))
            .unwrap_or_default();
        let key = |device: &str| (device.to_owned(), output.format(), port.to_owned());
        let is_free = |device: &String| {
            let earlier = last_seen.get(&key(device)).filter(|_| !port.is_empty());
            earlier.is_none_or(|&earlier| {
                let likeness =
                    Likeness { other_module: false, ..Likeness::of(&outputs[earlier], output) };
                !likeness.is_another_port()
            })
        };
        let device = output.label.host.clone().unwrap_or_else(|| {
            if is_from_a_switch(output, runbooks) {
                return switch.clone().unwrap_or_else(|| UNNAMED_SWITCH.to_owned());
            }
            let first = host.clone().unwrap_or_else(|| UNNAMED.to_owned());
            let is_vouched_for = defaults.host.is_some() || output.label.port.is_some();
            let others = (2..=outputs.len() + 1).map(|number| format!("{UNNAMED}-{number}"));
            std::iter::once(first.clone())
                .chain(others)
                .find(|name| is_vouched_for || is_free(name))
                .unwrap_or(first)
        });
        last_seen.insert(key(&device), position);
        outputs[position].label.host = Some(device);
    }
}

/// Whether the output tells of one port without saying which.
pub(super) fn lacks_a_port(output: &PastedOutput, runbooks: &Runbooks) -> bool {
    let is_a_ports = |reading: &Reading| {
        let group = reading.metric.name().split('.').next().unwrap_or_default();
        match group {
            "link" | "phy" | "optic" | "fec" | "port" => true,
            "pcie" => reading.metric != Metric::PcieAcsRedirect,
            "gpu" | "nvlink" | "bench" | "nccl" | "host" => false,
            // A switch has settings that hold for all its ports.
            "qos" | "pfc" if !is_from_a_switch(output, runbooks) => true,
            _ => reading.metric.kind() == Kind::Counter,
        }
    };
    output.label.port.is_none()
        && output.readings().iter().any(|reading| reading.port.is_none() && is_a_ports(reading))
}

/// Names ports `unnamed`, or `unnamed-1` and so on where a device shows several.
pub(super) fn name_ports(
    outputs: &mut [PastedOutput],
    has_interval: bool,
    runbooks: &Runbooks,
    remarks: &mut Remarks<'_>,
) {
    let mut groups: BTreeMap<(&str, &str), BTreeMap<&str, Vec<usize>>> = BTreeMap::new();
    for (position, output) in
        outputs.iter().enumerate().filter(|(_, output)| lacks_a_port(output, runbooks))
    {
        groups
            .entry((output.device(), output.format()))
            .or_default()
            .entry(&output.slot)
            .or_default()
            .push(position);
    }
    let mut names = Vec::new();
    for slots in groups.values() {
        for (slot, members) in slots {
            let ports = ports_among(members, outputs, has_interval, remarks);
            let stem = if slots.len() > 1 && !slot.is_empty() {
                slot.rsplit('/')
                    .next()
                    .filter(|_| slots.keys().all(|slot| !slot.contains('/')))
                    .unwrap_or(slot)
            } else {
                UNNAMED
            };
            for (number, port) in (1..).zip(&ports) {
                let name =
                    if ports.len() == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
                names.extend(port.iter().map(|&position| (position, name.clone())));
            }
        }
    }
    for (position, name) in names {
        outputs[position].label.port = Some(name);
    }
}

/// Sorts outputs of one format into ports. Each sitting is taken to list the ports in one order.
fn ports_among(
    members: &[usize],
    outputs: &[PastedOutput],
    has_interval: bool,
    remarks: &mut Remarks<'_>,
) -> Vec<Vec<usize>> {
    let likeness = |first: usize, second: usize| Likeness::of(&outputs[first], &outputs[second]);
    let mut sittings: Vec<&[usize]> =
        members.chunk_by(|&a, &b| outputs[a].sitting == outputs[b].sitting).collect();
    if let [only] = sittings[..] {
        let (first, second) = only.split_at(only.len() / 2);
        if only.windows(2).all(|pair| likeness(pair[0], pair[1]).is_later()) {
            sittings = only.chunks(1).collect();
        } else if has_interval && first.len() == second.len() {
            sittings = vec![first, second];
        }
    }
    let count = sittings.first().map_or(0, |sitting| sitting.len());
    if sittings.iter().any(|sitting| sitting.len() != count) || (count > 1 && sittings.len() == 1) {
        let first = members.first().map(|&first| outputs[first].place()).unwrap_or_default();
        remarks.make(RemarkKind::PortsUnnamed, &[("count", &members.len()), ("first", &first)]);
        return members.iter().map(|&member| vec![member]).collect();
    }
    let mut ports = Vec::new();
    for nth in 0..count {
        let readings: Vec<usize> =
            sittings.iter().filter_map(|sitting| sitting.get(nth).copied()).collect();
        let was_cleared = |a: usize, b: usize| outputs[a].clears != outputs[b].clears;
        let same_port = readings.chunk_by(|&a, &b| {
            let differs = likeness(a, b).is_another_port() && !was_cleared(a, b);
            if differs {
                remarks.on_pair(RemarkKind::DifferentPorts, &outputs[a], &outputs[b]);
            }
            !differs
        });
        ports.extend(same_port.map(<[usize]>::to_vec));
    }
    ports
}
