//! Defects of the light, the copper and the link itself.

use fabric_doctor_lab::scenario::{Direction, Down, Nic};

use super::{Dice, Fault};
use crate::generate::site::{is_optical, lanes};
use crate::truth::Class::Signal;

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        name: "dirty lane",
        classes: &[Signal],
        fits: is_optical,
        plant: |nic, dice| nic.to_host.loss_db = lost_light(nic, dice),
        shows: |sight| sight.receive_errors(),
    },
    Fault {
        name: "weak far transmitter",
        classes: &[Signal],
        fits: is_optical,
        plant: |nic, dice| nic.to_host.weak_tx_db = lost_light(nic, dice),
        shows: |sight| sight.receive_errors(),
    },
    Fault {
        name: "error bursts",
        classes: &[Signal],
        fits: |_| true,
        plant: |nic, dice| bursts(lanes(nic), &mut nic.to_host, dice),
        shows: |sight| sight.receive_errors(),
    },
    Fault {
        name: "bad copper",
        classes: &[Signal],
        fits: |nic| !is_optical(nic),
        plant: |nic, dice| {
            let lane = dice.below(lanes(nic));
            nic.to_host.ber[lane] = dice.decades(1e-5..2e-2);
        },
        shows: |sight| sight.receive_errors(),
    },
    Fault {
        name: "errors at the switch end",
        classes: &[Signal],
        fits: |_| true,
        plant: |nic, dice| {
            if is_optical(nic) && dice.chance(0.6) {
                nic.to_switch.loss_db = lost_light(nic, dice);
            } else {
                bursts(lanes(nic), &mut nic.to_switch, dice);
            }
        },
        shows: |sight| sight.switch(),
    },
    Fault {
        name: "flapping",
        classes: &[Signal],
        fits: |_| true,
        plant: |nic, dice| {
            let period = dice.decades(10.0..1800.0);
            nic.flap_every_s = Some(period);
            nic.flap_s = dice.decades(0.5..8.0);
            // It has flapped for between one hour and ten.
            nic.history.flaps += dice.count(3600.0 / period..36_000.0 / period);
        },
        shows: |sight| sight.flap(),
    },
    Fault {
        name: "link down",
        classes: &[Signal],
        fits: |_| true,
        plant: |nic, dice| {
            let down = dice.pick(&[Down::NoSignal, Down::BadSignal, Down::Training]);
            if down == Down::NoSignal {
                nic.to_host.loss_db = vec![45.0];
            }
            nic.down = Some(down);
        },
        shows: |sight| sight.down_reason(),
    },
];

/// On one lane, or now and then on all.
fn lost_light(nic: &Nic, dice: &mut Dice) -> Vec<f64> {
    let (db, hit, every) = (dice.between(3.0..11.0), dice.below(lanes(nic)), dice.chance(0.2));
    (0..lanes(nic)).map(|lane| if every || lane == hit { db } else { 0.0 }).collect()
}

fn bursts(lanes: usize, direction: &mut Direction, dice: &mut Dice) {
    direction.bursts_per_s = dice.decades(0.01..1e6);
    direction.burst_symbols = dice.between(8.0..40.0);
    direction.burst_lane = dice.chance(0.6).then(|| dice.below(lanes));
}
