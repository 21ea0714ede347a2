//! The reads of a host that only what was found on it calls for.

use diagnose::topology::{ComponentKind, Device, Machine, Topology, gpu_count};
use evidence::{Evidence, Place, SafeName, Stage, pci_address};
use runbooks::{Platform, Runbooks};

use super::need::{Need, ReadAddress};
use super::targets::{Depth, WantedPort};

pub(super) fn for_each_read(
    stage: Stage,
    device: &Device<'_>,
    platform: &Platform,
    (topology, evidence): (&Topology<'_>, &Evidence),
    runbooks: &Runbooks,
    mut visit: impl FnMut(&Need<'_>),
) {
    let port = WantedPort::whole_device(Depth::Full);
    let is_in_full = Depth::on_device(&device.name, evidence) == Depth::Full;
    let mut offer = |id: &str, numbers: Vec<(&'static str, String)>| {
        let Some(read) = platform.read.iter().find(|read| read.id == id) else { return };
        let function = numbers.iter().find(|(blank, _)| *blank == "function");
        let name = function.map(|(_, name)| name.clone()).unwrap_or_default();
        let about = Place { device: device.name.clone(), port: name };
        visit(&Need {
            read,
            device,
            platform,
            port: &port,
            aim: Some(&ReadAddress { about, numbers }),
        });
    };
    let is_the_host = evidence.question.host.as_ref() == Some(&device.name);
    // A GPU left without its NIC tells a lost NIC from a slip of the keyboard.
    if stage == Stage::Map && is_the_host && !topology.not_found.is_empty() {
        offer("gpu-placement", Vec::new());
    }
    let has_a_listing = device.ports.iter().any(|port| port.rdma.is_some());
    let pods = evidence
        .question
        .symptom
        .pods_on(&device.name)
        .filter(|_| stage == Stage::Map && has_a_listing);
    // In RDMA's exclusive mode only the pod sees the device.
    for rdma in pods.flat_map(|pod| &pod.rdma_devices).filter(|it| device.port(it).is_none()) {
        if let Ok(rdma) = SafeName::new(rdma) {
            offer("lent-function", vec![("function", rdma.as_str().to_owned())]);
        }
    }
    if stage == Stage::Settings && !is_in_full && rails_do_not_share_out(device) {
        offer("pcie-tree", Vec::new());
    }
    let has_a_tree = || device.entries.iter().any(|entry| entry.format() == "pci-tree");
    if stage == Stage::Settings && is_in_full && has_a_tree() {
        let machine = Machine::of(device, runbooks);
        let gpus = machine.of_kind(ComponentKind::Gpu);
        for path in gpus.filter_map(|gpu| machine.may_be_data_direct(gpu)) {
            let endpoints = [path.function, path.toward_function, path.toward_gpu];
            for address in endpoints.into_iter().filter_map(pci_address) {
                offer("acs", vec![("bridge", address)]);
            }
        }
    }
}

/// A sweep reads the PCIe tree only of a host with, say, seven rails for eight GPUs.
fn rails_do_not_share_out(device: &Device<'_>) -> bool {
    let rails = device.roll.as_ref().map(|roll| roll.up).filter(|rails| *rails > 0);
    let counts = rails.zip(gpu_count(device.entries.iter().copied()));
    counts.is_some_and(|(rails, gpus)| gpus % rails != 0 && rails % gpus != 0)
}
