//! More traffic than a queue can hold, and pauses that never end.

use super::{Fault, either_way, overload};
use crate::generate::site::{has_pfc, is_ethernet, is_lossless};
use crate::truth::Class::{Congestion, Host};

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        name: "incast",
        classes: &[Congestion],
        fits: is_lossless,
        plant: overload,
        shows: |sight| sight.overload(),
    },
    Fault {
        name: "incast with drops",
        classes: &[Congestion],
        fits: |nic| !is_lossless(nic),
        plant: overload,
        shows: |sight| sight.overload(),
    },
    Fault {
        name: "microbursts",
        classes: &[Congestion],
        fits: |nic| !is_lossless(nic),
        plant: |nic, dice| either_way(nic, dice).microbursts_per_s = dice.decades(0.01..300.0),
        // From the host, a dropped frame looks like one that was corrupted further on.
        shows: |sight| sight.load() && sight.switch(),
    },
    Fault {
        name: "storage beside RoCE",
        classes: &[Congestion],
        fits: is_ethernet,
        plant: |nic, dice| nic.storage_load = dice.between(0.05..0.5),
        shows: |sight| sight.bursts(),
    },
    Fault {
        name: "storm from the switch",
        classes: &[Congestion],
        fits: has_pfc,
        plant: |nic, _| nic.to_switch.storm = true,
        shows: |_| true,
    },
    Fault {
        name: "storm from the NIC",
        classes: &[Congestion, Host],
        fits: has_pfc,
        plant: |nic, _| nic.to_host.storm = true,
        shows: |_| true,
    },
];
