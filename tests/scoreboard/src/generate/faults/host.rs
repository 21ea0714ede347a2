//! Defects behind the NIC.

use super::Fault;
use crate::truth::Class::Host;

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        name: "narrow PCIe",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| nic.pcie.width = Some(dice.pick(&[8, 8, 4, 2, 1])),
        shows: |_| true,
    },
    Fault {
        name: "slow PCIe",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| {
            let running = nic.pcie.gts.unwrap_or(nic.pcie.max_gts);
            let slower = [2.5, 5.0, 8.0, 16.0, 32.0].into_iter().filter(|&gts| gts < running);
            nic.pcie.gts = Some(dice.pick(&slower.collect::<Vec<_>>()));
        },
        shows: |_| true,
    },
    Fault {
        name: "narrow PCIe uplink",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| nic.pcie.uplink_width = Some(dice.pick(&[8, 4, 2])),
        shows: |_| true,
    },
    Fault {
        name: "PCIe stalls",
        classes: &[Host],
        fits: |_| true,
        plant: |nic, dice| nic.pcie.efficiency = dice.decades(0.05..0.8),
        shows: |sight| sight.load() && (!sight.nic.infiniband || sight.switch()),
    },
];
