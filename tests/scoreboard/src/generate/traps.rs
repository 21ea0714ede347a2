//! Things that look like faults and harm nothing.

use fabric_doctor_lab::scenario::{Driver, Event, EventKind, Fec, Nic, Past, Pressure, Role};

use super::dice::Dice;
use super::site::{Site, has_pfc, is_ethernet, is_optical, lanes};

pub(super) type Trap = (&'static str, fn(&mut Site, &mut Dice));

/// They are set in this order, so those that change the hardware come first.
pub(super) const TRAPS: &[Trap] = &[
    ("slower by design", slower_by_design),
    ("unfamiliar NIC", unfamiliar_nic),
    ("unfamiliar module", unfamiliar_module),
    ("twin-port modules", |site, _| share_cages(site, |rail| (rail / 2, rail % 2))),
    ("unused lanes", |site, _| share_cages(site, |rail| (rail, 1))),
    ("unused ports", unused_ports),
    ("management NIC", |site, _| site.host.extras = true),
    ("PCIe below its best", pcie_below_its_best),
    ("mixed firmware", |site, dice| site.any_rail(dice).firmware = Some("28.39.1002".into())),
    ("old totals", old_totals),
    ("old flaps", |site, dice| site.any_rail(dice).history.flaps = dice.count(1.0..200.0)),
    ("clear in the window", clear),
    ("wrap in the window", wrap),
    ("normal ECN", normal_ecn),
    ("the job's own fan-in", own_fan_in),
    ("storage in the room left", light_storage),
    ("noisy but legal", noisy),
    ("dim but legal", dim),
    ("GPUs at their power cap", power_cap),
    ("ACS in a guest", |site, _| site.host.machine.hypervisor = Some("kvm".into())),
    ("ACS off the GPUs' path", |site, _| site.host.machine.acs_elsewhere = true),
    ("old GPU totals", |site, dice| site.any_rail(dice).gpu.old_errors = dice.count(1.0..1e7)),
    ("old Xid", old_xid),
    ("a program's own Xid", program_xid),
    ("busy neighbours", busy_neighbours),
    ("idle", |site, _| site.idle = true),
];

/// Every cable is slower than its card, or one rail has a slower card, or a slower cable by plan.
fn slower_by_design(site: &mut Site, dice: &mut Dice) {
    let slow_cable = |nic: &mut Nic| {
        nic.module.gbps = Some(nic.card_gbps / 2);
        nic.module.lanes = Some(lanes(nic) / 2);
    };
    if !site.rails().all(is_ethernet) {
        return;
    }
    match dice.below(3) {
        0 => site.rails_mut().for_each(slow_cable),
        1 => {
            let nic = site.any_rail(dice);
            nic.card_gbps /= 2;
            nic.module.lanes = Some(lanes(nic) / 2);
            nic.board_id = Some("MT_0000000721".into());
        }
        _ => {
            slow_cable(site.any_rail(dice));
            site.planned = true;
        }
    }
}

fn unfamiliar_nic(site: &mut Site, dice: &mut Dice) {
    if !site.rails().all(is_ethernet) {
        return;
    }
    let (driver, prefix) = dice.pick(&[
        (Driver::BnxtEn, "bnxt_re"),
        (Driver::Ionic, "ionic_"),
        (Driver::Mlx5, "roce_rail"),
    ]);
    for (number, nic) in site.rails_mut().enumerate() {
        nic.driver = driver;
        nic.rdma = Some(format!("{prefix}{number}"));
        nic.netdev = Some(format!("rail{number}"));
        nic.board_id = Some("OEM0000000042".into());
    }
    if driver != Driver::Mlx5 {
        site.remove(&["mlxlink", "mstlink", "mlnx_qos", "ibdev2netdev"]);
    }
}

/// A multimode module for a hot aisle: far from a DR4's figures, and inside its own limits.
fn unfamiliar_module(site: &mut Site, dice: &mut Dice) {
    let nic = site.any_rail(dice);
    for module in [&mut nic.module, &mut nic.port.module] {
        module.vendor = "OTHERWAVE".into();
        module.part = Some("OW-SR-IT".into());
        (module.bias_ma, module.bias_limits) = (dice.between(5.0..9.0), [2.0, 3.0, 11.0, 13.0]);
        module.temperature_c = dice.between(66.0..79.0);
        module.temperature_limits = [-45.0, -40.0, 85.0, 90.0];
        (module.tx_dbm, module.tx_limits) = (dice.between(-5.5..-4.0), [-10.0, -8.0, 2.0, 4.0]);
        (module.sensitivity_dbm, module.rx_limits) = (-11.4, [-15.9, -12.9, 2.0, 4.0]);
    }
}

/// Puts each rail on a part of a switch cage. The parts that no rail takes are dark.
fn share_cages(site: &mut Site, place: fn(usize) -> (usize, usize)) {
    let widths: Vec<usize> = site.rails().map(lanes).collect();
    if widths.iter().any(|&width| width > 4 || width != widths[0]) {
        return;
    }
    for (rail, nic) in site.rails_mut().enumerate() {
        let (cage, part) = place(rail);
        nic.port.name = Some(format!("swp{}s{part}", 1 + cage));
    }
}

fn unused_ports(site: &mut Site, dice: &mut Dice) {
    let Nic { card_gbps, driver, pcie, .. } = site.host.nics[0];
    let same_adapter = dice.chance(0.5);
    let role = Role::Unused;
    site.host.nics.push(Nic { role, same_adapter, card_gbps, driver, pcie, ..Nic::default() });
}

/// The card could run a generation faster than its slot, which carries the port all the same.
fn pcie_below_its_best(site: &mut Site, _: &mut Dice) {
    for nic in site.rails_mut().filter(|nic| nic.card_gbps <= 200) {
        let enough = if nic.card_gbps <= 100 { 8.0 } else { 16.0 };
        (nic.pcie.max_gts, nic.pcie.gts) = (2.0 * enough, Some(enough));
    }
}

fn old_totals(site: &mut Site, dice: &mut Dice) {
    let history = &mut site.any_rail(dice).history;
    for past in [&mut history.to_host, &mut history.to_switch] {
        let mut maybe = |most: f64| if dice.chance(0.7) { dice.count(1.0..most) } else { 0 };
        *past = Past {
            corrected: maybe(1e13),
            uncorrectable: maybe(1e7),
            crc_errors: maybe(1e7),
            drops: maybe(1e8),
            paused_s: maybe(2e4),
            ecn_marks: maybe(1e11),
            retransmits: maybe(1e8),
        };
    }
}

fn clear(site: &mut Site, dice: &mut Dice) {
    let device = if dice.chance(0.5) { &site.host.name } else { &site.switch.name };
    let at_s = Some(4.0 + dice.between(0.0..0.6) * f64::from(site.window_s));
    let event = Event { kind: EventKind::Clear, device: Some(device.clone()), port: None, at_s };
    site.rest.events.push(event);
}

/// Marks pass 2^64 in the window; retransmits stand just under 2^32, and wrap if any are added.
fn wrap(site: &mut Site, dice: &mut Dice) {
    let window_s = f64::from(site.window_s);
    let nic = site.any_rail(dice);
    let marks_per_s = 1e-4 * nic.rhythm.duty * nic.load * nic.load * f64::from(nic.card_gbps) * 1e9
        / 8.0
        / 4158.0;
    nic.history.age_days = Some(0.0);
    nic.to_host.ecn_share = 1e-4;
    let marks_to_go = dice.count(marks_per_s * 5.0..marks_per_s * window_s);
    nic.history.to_host.ecn_marks = u64::MAX - marks_to_go;
    for past in [&mut nic.history.to_host, &mut nic.history.to_switch] {
        past.retransmits = u64::from(u32::MAX) - dice.count(1.0..1e5);
    }
}

fn normal_ecn(site: &mut Site, dice: &mut Dice) {
    let share = dice.decades(1e-5..2e-2);
    for nic in site.rails_mut().filter(|nic| is_ethernet(nic)) {
        nic.to_host.ecn_share = share * dice.between(0.5..1.0);
        nic.to_switch.ecn_share = share * dice.between(0.5..1.0);
    }
}

/// Several of the job's hosts send to this one at once, and fill its links.
fn own_fan_in(site: &mut Site, dice: &mut Dice) {
    let senders = dice.between(1.5..7.0);
    site.rails_mut()
        .filter(|nic| has_pfc(nic))
        .for_each(|nic| nic.to_host.incast = senders / nic.load);
}

fn light_storage(site: &mut Site, dice: &mut Dice) {
    let share = dice.between(0.1..1.0);
    for nic in site.rails_mut().filter(|nic| has_pfc(nic) && nic.to_host.incast <= 1.0) {
        nic.storage_load = share * (1.0 - nic.load);
    }
}

/// One lane or all, up to the raw BER that the code is designed for.
fn noisy(site: &mut Site, dice: &mut Dice) {
    let nic = site.any_rail(dice);
    let most = match nic.fec {
        Some(Fec::Rs544) => 2.4e-4,
        Some(Fec::Rs528 | Fec::Rs272) => 5e-5,
        _ => return,
    };
    let (ber, lane) = (dice.decades(1e-7..most), dice.below(lanes(nic)));
    let direction = if dice.chance(0.6) { &mut nic.to_host } else { &mut nic.to_switch };
    if dice.chance(0.5) {
        direction.ber.fill(ber);
    } else {
        direction.ber[lane] = ber;
    }
}

/// A long run, or a patch panel on one lane: less light, and still over the receiver's need.
fn dim(site: &mut Site, dice: &mut Dice) {
    let nic = site.any_rail(dice);
    if is_optical(nic) && nic.fec != Some(Fec::None) {
        let loss_db = (0..lanes(nic)).map(|_| dice.between(0.0..3.5)).collect();
        if dice.chance(0.6) { &mut nic.to_host } else { &mut nic.to_switch }.loss_db = loss_db;
    }
}

/// The GPUs that compute are held at their cap, and those that wait in a collective are not.
fn power_cap(site: &mut Site, dice: &mut Dice) {
    site.rails_mut().for_each(|nic| nic.gpu.at_power_cap = dice.chance(0.6));
}

/// The GPU was reset hours or days ago, and has worked since.
fn old_xid(site: &mut Site, dice: &mut Dice) {
    let xid = (dice.pick(&[48, 74, 79, 119]), -dice.decades(1e4..1e6));
    site.any_rail(dice).gpu.xid = Some(xid);
}

/// Another user's program crashes, before the window or in it.
fn program_xid(site: &mut Site, dice: &mut Dice) {
    let xid = (dice.pick(&[13, 31, 43]), dice.between(-600.0..f64::from(site.window_s)));
    site.any_rail(dice).gpu.xid = Some(xid);
}

/// A backup or a build waits for the disks and the CPUs, and the job does not.
fn busy_neighbours(site: &mut Site, dice: &mut Dice) {
    let [cpu, io, memory] = [0.9, 0.9, 0.3].map(|most| dice.decades(0.01..most));
    site.host.machine.background = Pressure { cpu, io, memory };
}
