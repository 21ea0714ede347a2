//! Defects of the GPU beside a rail, and of what feeds it.

use fabric_doctor_lab::scenario::{Gpu, Resource, Slowdown};

use super::Fault;
use crate::truth::Class::Host;

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        name: "throttled GPU",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| {
            nic.gpu.slowdown = Some(dice.pick(&[Slowdown::Thermal, Slowdown::PowerBrake]));
            nic.gpu.clock_lost = dice.decades(0.003..0.95);
            nic.gpu.at_power_cap = false;
        },
        shows: |sight| sight.busy_gpus() > 0,
    },
    Fault {
        name: "locked GPU clock",
        classes: &[Host],
        fits: |nic| !nic.gpu.at_power_cap,
        plant: |nic, dice| nic.gpu.clock_lost = dice.between(0.0..0.7),
        shows: |sight| sight.busy_gpus() > 1,
    },
    Fault {
        name: "narrow GPU PCIe",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| nic.gpu.pcie_width = Some(dice.pick(&[8, 4, 1])),
        shows: |sight| sight.busy_gpus() > 0,
    },
    Fault {
        name: "NVLinks down",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| nic.gpu.nvlinks_down = dice.pick(&[1, 1, 2, 4]),
        shows: |sight| sight.gpus() > 1,
    },
    Fault {
        name: "NVLink errors",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| {
            nic.gpu.nvlink_repairs_per_s = dice.decades(1.0..4e4);
            nic.gpu.nvlink_losses_per_s = nic.gpu.nvlink_repairs_per_s / 1000.0;
        },
        shows: |sight| sight.busy_gpus() > 0,
    },
    Fault {
        name: "starved data loader",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| {
            let resource =
                dice.pick(&[Resource::Io, Resource::Io, Resource::Cpu, Resource::Memory]);
            nic.gpu.starved = Some((resource, dice.decades(0.003..0.9)));
        },
        shows: |sight| {
            sight.site.ticket
                && sight.busy_gpus() > 0
                && sight.gpu_is_less_busy_than_any_sound_one()
        },
    },
    Fault {
        name: "ACS on",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, _| nic.gpu.acs = true,
        shows: |sight| sight.site.ticket && sight.acs(),
    },
];

/// The part that a verdict must name, if the one defect that made `faulty` of `sound` is here.
/// ACS is named by the rail that it slows.
pub(in crate::generate) fn part_at_fault(sound: &Gpu, faulty: &Gpu, rail: usize) -> Option<String> {
    match faulty {
        _ if faulty == sound || faulty.acs != sound.acs => None,
        Gpu { starved: Some(_), .. } => Some("host".to_owned()),
        _ => Some(format!("gpu{rail}")),
    }
}
