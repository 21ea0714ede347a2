//! Settings that are wrong at one end, or wrong for the hardware.

use fabric_doctor_lab::scenario::{Down, Fec, Nic, Trust};

use super::{Dice, Fault, either_way, overload};
use crate::generate::sight::Sight;
use crate::generate::site::{designed_gbps, has_pfc, is_ethernet, lanes};
use crate::truth::Class::{Configuration, Congestion, Signal};

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        name: "low speed or width",
        classes: &[Configuration],
        fits: |nic| lanes(nic) >= 2,
        plant: |nic, dice| {
            let divisor = if lanes(nic) >= 4 && dice.chance(0.3) { 4 } else { 2 };
            nic.speed_gbps = Some(designed_gbps(nic) / divisor);
            nic.autoneg = dice.chance(0.5);
            nic.port.autoneg = nic.autoneg;
        },
        shows: |sight| sight.firmware() || sight.site.planned || sight.siblings() > 0,
    },
    Fault {
        name: "small MTU at the switch",
        classes: &[Configuration],
        fits: is_ethernet,
        plant: |nic, dice| nic.port.mtu = dice.pick(&[1500, 2048, 4096]),
        shows: |sight| sight.switch(),
    },
    Fault {
        name: "small MTU at the NIC",
        classes: &[Configuration],
        fits: is_ethernet,
        plant: |nic, _| nic.mtu = 1500,
        shows: ends_or_siblings_differ,
    },
    Fault {
        name: "FEC mismatch",
        classes: &[Configuration],
        fits: is_ethernet,
        plant: |nic, _| {
            nic.port.fec = Some(if nic.fec == Some(Fec::None) { Fec::Rs528 } else { Fec::None });
        },
        shows: |sight| sight.down_reason(),
    },
    Fault {
        name: "FEC off on a noisy link",
        classes: &[Configuration, Signal],
        fits: |nic| is_ethernet(nic) && nic.fec == Some(Fec::Rs528),
        plant: |nic, dice| {
            nic.fec = Some(Fec::None);
            nic.to_host.ber.fill(dice.decades(1e-12..1e-6));
        },
        shows: |sight| sight.receive_errors(),
    },
    Fault {
        name: "PFC wrong at the NIC",
        classes: &[Configuration],
        fits: has_pfc,
        plant: |nic, dice| contend(nic, dice).qos.pfc = dice.pick(&[&[][..], &[4]]).to_vec(),
        shows: ends_or_siblings_differ,
    },
    Fault {
        name: "PFC wrong at the switch",
        classes: &[Configuration],
        fits: has_pfc,
        plant: |nic, dice| contend(nic, dice).port.qos.pfc = dice.pick(&[&[][..], &[4]]).to_vec(),
        shows: |sight| sight.switch(),
    },
    Fault {
        name: "trust wrong at the NIC",
        classes: &[Configuration],
        fits: has_pfc,
        plant: |nic, dice| contend(nic, dice).qos.trust = Trust::Pcp,
        shows: |sight| {
            sight.load() || !sight.site.lacks("mlnx_qos") && ends_or_siblings_differ(sight)
        },
    },
    Fault {
        name: "trust wrong at the switch",
        classes: &[Configuration],
        fits: has_pfc,
        plant: |nic, dice| contend(nic, dice).port.qos.trust = Trust::Pcp,
        shows: |sight| sight.switch() && (sight.load() || !sight.site.lacks("mlnx_qos")),
    },
    Fault {
        name: "RoCE on a lossy priority",
        classes: &[Configuration],
        fits: has_pfc,
        plant: |nic, dice| contend(nic, dice).roce_priority = dice.pick(&[0, 0, 5]),
        shows: |sight| sight.load(),
    },
    Fault {
        name: "ECN off under incast",
        classes: &[Configuration, Congestion],
        fits: is_ethernet,
        plant: |nic, dice| {
            overload(nic, dice);
            if dice.chance(0.5) { &mut nic.qos } else { &mut nic.port.qos }.ecn = false;
        },
        shows: |sight| {
            sight.switch() && !sight.nic.port.qos.ecn || sight.load() && sight.nic.port.qos.ecn
        },
    },
    Fault {
        name: "refused module",
        classes: &[Configuration],
        fits: |_| true,
        plant: |nic, dice| {
            nic.down = Some(dice.pick(&[Down::UnsupportedModule, Down::PowerBudget]));
        },
        shows: |sight| sight.down_reason(),
    },
];

/// Two siblings make a majority.
fn ends_or_siblings_differ(sight: &Sight) -> bool {
    sight.switch() || sight.siblings() >= 2
}

/// Bursts that PFC would absorb without loss, so that the setting is the only cause of harm.
fn contend<'a>(nic: &'a mut Nic, dice: &mut Dice) -> &'a mut Nic {
    either_way(nic, dice).microbursts_per_s = dice.decades(0.1..100.0);
    nic
}
