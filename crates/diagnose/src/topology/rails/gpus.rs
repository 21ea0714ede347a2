//! A GPU that has fewer rails on its PCIe switch than the host's other GPUs have on theirs.

use std::collections::{BTreeMap, BTreeSet};

use evidence::CaptureId;
use fabric_doctor_parsers::Metric;

use super::{Absence, ExpectedBy, MissingRail, RailHost};
use crate::topology::{Component, ComponentKind, Device, Irrelevance, Machine, Port};

const TREE: &str = "pci-tree";
const MATRIX: &str = "nvidia-smi-topo";
/// nvidia-smi's words for a path that stays below the CPU.
const ON_ONE_SWITCH: [&str; 2] = ["PIX", "PXB"];

pub(super) fn was_placed(device: &Device<'_>) -> bool {
    device.entries.iter().any(|entry| [TREE, MATRIX].contains(&entry.format()))
}

/// Where each GPU sits among the NICs.
pub(super) struct Places<'m> {
    machine: &'m Machine<'m>,
    gpus: Vec<RailGpu<'m>>,
    /// The tree has every function, and the matrix only those with an RDMA device.
    is_from_the_tree: bool,
}

struct RailGpu<'m> {
    component: &'m Component<'m>,
    key: &'m str,
    /// Its root port, or the NICs that it is near.
    switch: String,
    /// The NICs on that switch, by name.
    near: Vec<&'m str>,
}

impl<'m> Places<'m> {
    pub fn of(host: &RailHost<'m, '_>, machine: &'m Machine<'m>) -> Self {
        let all = machine.components.iter().filter(|(_, it)| it.kind() == ComponentKind::Gpu);
        // A card for the console needs no NIC.
        let model = commonest(all.clone().filter_map(|(_, gpu)| model_of(&gpu.port)));
        let all = all.filter(|(_, gpu)| model_of(&gpu.port).is_none_or(|it| Some(it) == model));
        let root_of = |address: &str| machine.above(address).last().copied();
        let in_the_tree = |(key, component): (&'m String, &'m Component<'m>)| {
            let root = root_of(key)?;
            let is_near =
                |port: &&Port<'_>| host.device.address_of(port).and_then(root_of) == Some(root);
            let near = host.device.ports.iter().filter(is_near).map(Port::name).collect();
            Some(RailGpu { component, key, switch: root.to_owned(), near })
        };
        let in_the_matrix = |(key, component): (&'m String, &'m Component<'m>)| {
            let near = distances(component)?.filter(|(_, it)| ON_ONE_SWITCH.contains(it));
            let near: Vec<&str> = near.map(|(nic, _)| nic).collect();
            Some(RailGpu { component, key, switch: near.join(","), near })
        };
        // A paste need not name every NIC that is in its tree.
        let tree: Vec<_> = all
            .clone()
            .filter(|_| !host.device.coverage.is_excerpt())
            .filter_map(in_the_tree)
            .collect();
        let is_from_the_tree = !tree.is_empty();
        let gpus = if is_from_the_tree { tree } else { all.filter_map(in_the_matrix).collect() };
        Self { machine, gpus, is_from_the_tree }
    }

    pub fn nics_in_the_matrix(&self) -> Option<usize> {
        self.gpus.iter().find_map(|gpu| Some(distances(gpu.component)?.count()))
    }

    pub fn captures(&self) -> impl Iterator<Item = CaptureId> {
        let format = if self.is_from_the_tree { TREE } else { MATRIX };
        let entries = self.machine.device.entries.iter().filter(move |it| it.format() == format);
        entries.map(|entry| entry.capture.id)
    }

    pub fn missing(&self, host: &RailHost<'_, '_>) -> Vec<MissingRail> {
        // A container sees the GPUs and NICs that it was given, wherever they sit.
        let is_contained = host.rails().any(|rail| host.device.is_virtual(rail))
            || host.with_reason(Some(Irrelevance::OutsideTheContainer)).next().is_some();
        let model = commonest(host.rails().filter_map(model_of));
        let is_of_the_model = |port: &Port<'_>| model_of(port).is_none_or(|it| Some(it) == model);
        let rails_near = |gpu: &RailGpu<'_>| {
            let is_a_rail =
                |name: &&&str| match host.device.port(name) {
                    Some(port) => {
                        host.census.seats.iter().all(|seat| {
                            !std::ptr::eq(host.port(seat), port) || seat.reason.is_none()
                        }) && (port.rdma.is_some() || !self.is_from_the_tree)
                            && !(self.is_from_the_tree && host.device.is_whole_adapter(port))
                    }
                    None => true,
                };
            let rails: Vec<_> = gpu.near.iter().filter(is_a_rail).collect();
            // A storage NIC beside a rail is no second rail, but any NIC may be a GPU's only one.
            let usual = rails.iter().filter(|it| host.device.port(it).is_none_or(is_of_the_model));
            usual.count().max(rails.len().min(1))
        };
        let counts: Vec<usize> = self.gpus.iter().map(rails_near).collect();
        let mut descending = counts.clone();
        descending.sort_unstable_by(|a, b| b.cmp(a));
        let all = counts.len();
        let Some(&usual) = descending.get(all / 2).filter(|_| !is_contained) else {
            return Vec::new();
        };
        let served = self.gpus.iter().zip(&counts).filter(|(_, count)| **count >= usual);
        let switches: BTreeSet<&str> = served.clone().map(|(gpu, _)| gpu.switch.as_str()).collect();
        let served = served.count();
        let (mut missing, mut seen) = (Vec::new(), BTreeSet::new());
        for (gpu, &count) in self.gpus.iter().zip(&counts) {
            // Two GPUs on one switch lack the same NIC.
            let is_new = gpu.switch.is_empty() || seen.insert(&gpu.switch);
            if count >= usual || switches.len() < 2 || !is_new {
                continue;
            }
            // The matrix counts virtual functions and storage NICs too.
            let is_sure = served * 4 >= all * 3
                && switches.len() >= 3
                && (self.is_from_the_tree || count == 0);
            let witness = ExpectedBy::Gpu {
                name: gpu.component.gpu_name().unwrap_or(gpu.key).to_owned(),
                pci: gpu.component.port.pci.clone(),
                served,
                all,
            };
            let down = host.with_reason(Some(Irrelevance::Unused)).filter(|it| is_of_the_model(it));
            let leftovers = down
                .map(|port| (port, Absence::Down))
                .chain(host.without_rdma().map(|port| (port, Absence::NoRdma)));
            let mut leftovers = leftovers.filter(|(port, _)| gpu.near.contains(&port.name()));
            missing.extend((count..usual).map(|_| {
                let (port, absence) = leftovers.next().unzip();
                MissingRail {
                    name: port.map(|port| port.name().to_owned()),
                    pci: port.and_then(|port| port.pci.clone()),
                    absence: absence.unwrap_or(Absence::Gone),
                    witness: witness.clone(),
                    is_sure,
                }
            }));
        }
        missing
    }
}

fn model_of<'p>(port: &Port<'p>) -> Option<&'p str> {
    port.facts.text(Metric::DeviceModel)
}

fn distances<'c>(
    gpu: &Component<'c>,
) -> Option<impl Iterator<Item = (&'c str, &'c str)> + use<'c>> {
    let listed = gpu.port.facts.text(Metric::GpuNicDistances)?;
    Some(listed.split(',').filter_map(|nic| nic.split_once('=')))
}

fn commonest<'n>(names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(name, _)| name)
}
