//! The reads of a host's own parts. They go out with those of its ports, each in a lane of its own.

use std::collections::BTreeSet;

use diagnose::topology::{ComponentKind, Device, Machine};
use evidence::{Ledger, Place, Stage, pci_address};
use runbooks::{InSweep, Platform, Runbooks, Topic};

use super::kernel_log::hours_to_read;
use super::need::{Need, ReadAddress, is_due};
use super::targets::{Depth, WantedPort};

pub(super) fn for_each_read(
    stage: Stage,
    device: &Device<'_>,
    platform: &Platform,
    ledger: &Ledger,
    runbooks: &Runbooks,
    mut visit: impl FnMut(&Need<'_>),
) {
    let evidence = ledger.evidence();
    let is_a_baseline = evidence.baseline_hosts().any(|host| *host == device.name);
    // A baseline's GPUs are read only to be counted, or to see that they are idle.
    let wants_its_gpus = evidence.question.qualify || evidence.question.traffic.is_some();
    if !evidence.host_reads || is_a_baseline && !wants_its_gpus {
        return;
    }
    let hours = ("hours", hours_to_read(device, &evidence.question).to_string());
    let port = WantedPort::whole_device(Depth::on_device(&device.name, evidence));
    for read in platform.read.iter().filter(|read| {
        is_due(read, stage)
            && (!is_a_baseline || read.id == "gpus")
            && (port.depth == Depth::Full || read.sweep != InSweep::No)
    }) {
        let blanks: Vec<(&'static str, String)> = match read.about {
            Topic::Port | Topic::Traffic => continue,
            Topic::Host => vec![hours.clone()],
            Topic::Bridge => {
                let bridges = between_gpus_and_nics(&Machine::of(device, runbooks));
                bridges.into_iter().map(|address| ("bridge", address)).collect()
            }
        };
        for blank in blanks {
            let about = Place { device: device.name.clone(), port: String::new() };
            let aim = ReadAddress { about, numbers: vec![blank] };
            visit(&Need { read, device, platform, port: &port, aim: Some(&aim) });
        }
    }
}

/// A virtual machine needs ACS, so its bridges are not worth reading.
pub fn between_gpus_and_nics(machine: &Machine<'_>) -> BTreeSet<String> {
    let gpus =
        machine.of_kind(ComponentKind::Gpu).filter(|_| machine.is_bare_metal() != Some(false));
    let nics = || {
        let ports = machine.device.ports.iter().filter(|port| port.rdma.is_some());
        ports.filter_map(|port| port.pci.as_deref())
    };
    gpus.flat_map(|gpu| nics().flat_map(move |nic| machine.switch_ports_between(gpu, nic)))
        .filter_map(pci_address)
        .collect()
}
