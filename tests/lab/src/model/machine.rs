//! What a GPU's troubles cost its job. The constants are the lab's own.

use super::Link;
use crate::scenario::{Gpu, GpuModel, Machine, Resource, Role};

/// The link's time that one error takes: a replay, or a transfer that must be made again.
const REPAIR_S: f64 = 1e-5;
const LOSS_S: f64 = 1e-2;
/// The share of GPUDirect's throughput that is left after a detour through the CPU.
const THROUGH_THE_CPU: f64 = 0.6;

pub(crate) struct Design {
    pub name: &'static str,
    pub nvlinks: usize,
    pub nvlink_gbytes_s: f64,
    pub top_mhz: f64,
    pub watts: f64,
    pub pcie_generation: u32,
}

impl GpuModel {
    pub(crate) fn design(self) -> Design {
        let (name, nvlinks, nvlink_gbytes_s, top_mhz, watts, pcie_generation) = match self {
            Self::V100 => ("Tesla V100-SXM2-32GB", 6, 25.781, 1530.0, 300.0, 3),
            Self::A100 => ("NVIDIA A100-SXM4-80GB", 12, 25.0, 1410.0, 400.0, 4),
            Self::H100 => ("NVIDIA H100 80GB HBM3", 18, 26.562, 1980.0, 700.0, 5),
            Self::B200 => ("NVIDIA B200", 18, 53.125, 1965.0, 1000.0, 5),
        };
        Design { name, nvlinks, nvlink_gbytes_s, top_mhz, watts, pcie_generation }
    }
}

impl Gpu {
    pub(crate) fn waiting(&self) -> f64 {
        self.starved.map_or(0.0, |(_, share)| share)
    }

    /// A loader that cannot keep up is held by its bottleneck for most of the time.
    pub(crate) fn pressure_on(&self, resource: Resource) -> f64 {
        let starved = self.starved.filter(|(own, _)| *own == resource);
        starved.map_or(0.0, |(_, share)| 0.5 + 0.5 * share)
    }

    /// How fast it reaches each collective, against a sound GPU.
    pub(crate) fn compute_pace(&self) -> f64 {
        (1.0 - self.clock_lost) * (1.0 - self.waiting())
    }

    /// How fast it moves a collective's data, against a sound GPU on a host that has `gpus`.
    pub(crate) fn transfer_pace(&self, machine: &Machine, gpus: usize) -> f64 {
        let links = machine.model.design().nvlinks as f64;
        let busy = self.nvlink_repairs_per_s * REPAIR_S + self.nvlink_losses_per_s * LOSS_S;
        let nvlink = (1.0 - self.nvlinks_down as f64 / links) * (1.0 - busy.min(0.9));
        let lanes = self.pcie_width.map_or(1.0, |width| f64::from(width) / 16.0);
        // A guest's NIC caches address translations, which keeps its traffic inside the switch.
        let path = if self.acs && machine.hypervisor.is_none() { THROUGH_THE_CPU } else { 1.0 };
        lanes * path * if gpus > 1 { nvlink } else { 1.0 }
    }

    /// The share of its NIC's speed that it can feed, on bare metal.
    pub(crate) fn path_pace(&self) -> f64 {
        self.transfer_pace(&Machine::default(), 1)
    }
}

impl Link {
    /// Each adapter of the fabric has one GPU beside it.
    pub fn has_gpu(&self) -> bool {
        self.faulty.nic.role == Role::Fabric && self.pci.ends_with(".0")
    }

    pub fn gpu_address(&self) -> String {
        self.beside(1, 0)
    }

    /// The address of a device some buses from the NIC's own.
    pub fn beside(&self, buses: i8, device: u8) -> String {
        let mut parts = self.pci.split(':');
        let (domain, bus) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let bus = u8::from_str_radix(bus, 16).unwrap_or_default().wrapping_add_signed(buses);
        format!("{domain}:{bus:02x}:{device:02x}.0")
    }
}
