//! The host behind the NICs: its GPUs, its PCIe tree, its load and its kernel's log.

pub(super) mod kernel_log;
mod load;
pub(super) mod nvidia_smi;
mod nvlink;
pub(super) mod pci;
pub(super) mod rack;

use crate::model::Kind;
use crate::render::files::Tree;
use crate::render::{Answer, Call, PortView};
use crate::scenario::{Gpu, Machine};

/// A GPU, with the rail whose PCIe switch it shares.
#[derive(Clone, Copy)]
struct GpuView<'a> {
    index: usize,
    rail: PortView<'a>,
    machine: &'a Machine,
    /// As it is now.
    gpu: &'a Gpu,
}

impl GpuView<'_> {
    fn is_busy(&self) -> bool {
        self.rail.physics.nic.load > 0.0
    }

    fn address(&self) -> String {
        self.rail.link.gpu_address()
    }

    /// The total of something that goes on at this rate while the GPU works, until it is mended.
    fn accrued(&self, per_s: impl Fn(&Gpu) -> f64) -> f64 {
        let call = self.rail.call;
        let seconds = if self.is_busy() { call.fabric.seconds_faulty(call.now) } else { 0.0 };
        per_s(&self.rail.link.faulty.nic.gpu) * seconds
    }
}

fn machine<'a>(call: &Call<'a>) -> Option<&'a Machine> {
    match &call.device.kind {
        Kind::Host(host) => Some(&host.machine),
        Kind::Switch(_) => None,
    }
}

fn gpus<'a>(call: &Call<'a>) -> Vec<GpuView<'a>> {
    let rails = call.slots().filter(|port| port.link.has_gpu()).enumerate();
    let view = |(index, rail): (usize, PortView<'a>)| {
        Some(GpuView { index, rail, machine: machine(call)?, gpu: &rail.physics.nic.gpu })
    };
    rails.filter_map(view).collect()
}

pub(super) fn files(call: &Call, tree: &mut Tree) {
    if tree.wants("/proc") || tree.wants("/sys/module") {
        load::add(call, tree);
    }
    if tree.wants("/sys/bus/pci/devices") {
        pci::add(call, tree);
    }
}

pub(super) fn detect_virt(call: &Call, _: &[&str]) -> Answer {
    match machine(call).and_then(|machine| machine.hypervisor.clone()) {
        Some(name) => Answer::lines([name]),
        None => Answer { status: 1, ..Answer::lines(["none".to_owned()]) },
    }
}
