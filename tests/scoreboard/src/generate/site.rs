//! A sound host and its switch: the hardware, the load, and what the login may read.

use evidence::Inventory;
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{
    Access, Direction, Fec, GpuModel, Host, Medium, Nic, Platform, Rhythm, Role, Sudo, Switch,
    Version,
};
use serde_json::json;

use super::dice::Dice;

/// Gb/s, lanes, FEC, and the GT/s of a PCIe x16 link that carries it.
const MODES: &[(u32, usize, Fec, f64)] = &[
    (100, 4, Fec::Rs528, 16.0),
    (100, 4, Fec::None, 16.0),
    (100, 2, Fec::Rs544, 16.0),
    (200, 4, Fec::Rs544, 16.0),
    (200, 4, Fec::Rs272, 32.0),
    (200, 2, Fec::Rs544, 32.0),
    (400, 4, Fec::Rs544, 32.0),
    (400, 4, Fec::Rs544, 32.0),
    (400, 4, Fec::Rs544, 32.0),
    (400, 8, Fec::Rs544, 32.0),
    (800, 8, Fec::Rs544, 64.0),
    (800, 4, Fec::Rs544, 64.0),
];

const SWITCHES: &[(Platform, Version)] = &[
    (Platform::Cumulus, Version(5, 11)),
    (Platform::Cumulus, Version(5, 13)),
    (Platform::Cumulus, Version(5, 15)),
];

const PACED: f64 = 0.15;
/// Of the links whose speed and lanes InfiniBand has too.
const INFINIBAND: f64 = 0.35;
const SHORTEST_BURST_S: f64 = 0.02;

pub(super) const SOUND_UTILISATION: std::ops::Range<f64> = 0.9..1.0;

#[derive(Debug, Clone)]
pub(super) struct Site {
    /// The rails come first among its NICs.
    pub host: Host,
    /// Another host of the job on the same switch, which stays sound.
    pub neighbour: Host,
    pub switch: Switch,
    pub rest: Scenario,
    pub window_s: u32,
    /// An inventory lists each cable with its speed.
    pub planned: bool,
    /// The job has stopped by the time of the window.
    pub idle: bool,
    /// A symptom is reported.
    pub ticket: bool,
}

impl Site {
    pub fn draw(dice: &mut Dice) -> Self {
        let rail = draw_rail(dice);
        let nics = (0..dice.pick(&[1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 4, 8])).map(|number| {
            let mut nic = rail.clone();
            nic.rdma = Some(format!("mlx5_{number}"));
            nic.port.name = Some(format!("swp{}", 14 + number));
            // Sound links of one kind differ by about half a decade.
            for direction in [&mut nic.to_host, &mut nic.to_switch] {
                direction.ber.iter_mut().for_each(|ber| *ber *= dice.decades(0.2..5.0));
            }
            nic
        });
        let nics = nics.collect();
        let mut other = rail;
        other.port.name = Some("swp40".into());
        Self {
            neighbour: Host {
                name: "gpu018".into(),
                extras: false,
                nics: vec![other],
                ..Host::default()
            },
            host: draw_host(nics, dice),
            switch: draw_switch(dice),
            rest: Scenario { seed: dice.seed(), ..Scenario::default() },
            window_s: dice.pick(&[10, 30, 60, 60, 60, 120, 300]),
            planned: dice.chance(0.15),
            idle: false,
            ticket: false,
        }
    }

    pub fn rails(&self) -> impl Iterator<Item = &Nic> {
        self.host.nics.iter().filter(|nic| nic.role == Role::Fabric)
    }

    pub fn rails_mut(&mut self) -> impl Iterator<Item = &mut Nic> {
        self.host.nics.iter_mut().filter(|nic| nic.role == Role::Fabric)
    }

    pub fn any_rail(&mut self, dice: &mut Dice) -> &mut Nic {
        let rail = dice.below(self.rails().count());
        &mut self.host.nics[rail]
    }

    pub fn lacks(&self, tool: &str) -> bool {
        self.host.system.missing.iter().any(|missing| missing == tool)
    }

    pub fn remove(&mut self, tools: &[&str]) {
        self.host.system.missing.extend(tools.iter().map(|&tool| tool.to_owned()));
    }

    /// While the job runs.
    pub fn at_work(&self) -> Scenario {
        let (hosts, switches) =
            (vec![self.host.clone(), self.neighbour.clone()], vec![self.switch.clone()]);
        Scenario { hosts, switches, ..self.rest.clone() }
    }

    pub fn in_window(mut self) -> Scenario {
        if self.idle {
            self.neighbour.nics[0].load = 0.0;
            for nic in self.rails_mut() {
                nic.load = 0.0;
                nic.to_host.microbursts_per_s = 0.0;
                nic.to_switch.microbursts_per_s = 0.0;
            }
        }
        self.at_work()
    }

    pub fn inventory(&self) -> anyhow::Result<Inventory> {
        let cables = self.rails().enumerate().filter(|_| self.planned).map(|(number, nic)| {
            // An InfiniBand switch numbers its ports.
            let port =
                if nic.infiniband { Some((number + 1).to_string()) } else { nic.port.name.clone() };
            json!({
                "host": self.host.name, "nic": nic.rdma,
                "switch": self.switch.name, "switch_port": port,
                "expect": {"speed_gbps": designed_gbps(nic)},
            })
        });
        Ok(serde_json::from_value(json!({"cable": cables.collect::<Vec<_>>()}))?)
    }
}

pub(super) fn designed_gbps(nic: &Nic) -> u32 {
    nic.module.gbps.unwrap_or(nic.card_gbps)
}

pub(super) fn lanes(nic: &Nic) -> usize {
    nic.module.lanes.unwrap_or(4)
}

pub(super) fn is_optical(nic: &Nic) -> bool {
    nic.module.medium == Medium::Optical
}

pub(super) fn is_lossless(nic: &Nic) -> bool {
    !nic.port.qos.pfc.is_empty()
}

pub(super) fn is_ethernet(nic: &Nic) -> bool {
    !nic.infiniband
}

pub(super) fn has_pfc(nic: &Nic) -> bool {
    is_ethernet(nic) && is_lossless(nic)
}

fn draw_rail(dice: &mut Dice) -> Nic {
    let (card_gbps, lanes, fec, gts) = dice.pick(MODES);
    let floor = match fec {
        Fec::None | Fec::Firecode => 1e-18..1e-16,
        Fec::Rs528 => 1e-16..1e-10,
        Fec::Rs272 | Fec::Rs544 => 1e-12..1e-7,
    };
    let direction = Direction {
        ber: vec![dice.decades(floor); lanes],
        tail: dice.decades(0.3..10.0),
        pause_share: dice.decades(1e-6..1e-3),
        ..Direction::default()
    };
    let mut nic = Nic {
        card_gbps,
        fec: Some(fec),
        // A collective fills its links while it runs, unless the job paces it.
        load: if dice.chance(PACED) { dice.between(0.3..0.9) } else { dice.between(0.9..0.99) },
        rhythm: draw_rhythm(dice),
        refresh_s: dice.pick(&[0.0, 0.0, 0.0, 0.0, 0.01, 0.1, 1.0]),
        mtu: dice.pick(&[4200, 9000, 9000]),
        to_host: direction.clone(),
        to_switch: direction,
        ..Nic::default()
    };
    nic.pcie.max_gts = gts;
    nic.module.lanes = Some(lanes);
    nic.module.medium = if dice.chance(0.25) { Medium::Copper } else { Medium::Optical };
    for module in [&mut nic.module, &mut nic.port.module] {
        module.tx_dbm = dice.between(1.0..3.0);
        module.temperature_c = dice.between(35.0..66.0);
    }
    if lanes == 4 && card_gbps <= 400 && fec != Fec::Rs272 && dice.chance(INFINIBAND) {
        (nic.infiniband, nic.mtu) = (true, 4200);
    } else if dice.chance(0.15) {
        nic.qos.pfc.clear();
        nic.port.qos.pfc.clear();
    }
    nic
}

fn draw_rhythm(dice: &mut Dice) -> Rhythm {
    let step_s = dice.decades(0.5..10.0);
    let least = (SHORTEST_BURST_S / step_s).max(0.03);
    let duty = if dice.chance(0.15) { 1.0 } else { dice.decades(least..1.0) };
    Rhythm { step_s, duty, phase_s: dice.between(0.0..step_s) }
}

fn draw_host(nics: Vec<Nic>, dice: &mut Dice) -> Host {
    let mft = Version(4, dice.pick(&[22, 26, 30, 34, 34]));
    let mut host = Host { nics, mft, extras: false, ..Host::default() };
    host.machine.model = dice.pick(&[
        GpuModel::V100,
        GpuModel::A100,
        GpuModel::H100,
        GpuModel::H100,
        GpuModel::B200,
    ]);
    host.machine.driver = dice.pick(&[525, 550, 580, 580]);
    host.machine.utilisation = dice.between(SOUND_UTILISATION);
    let system = &mut host.system;
    system.uptime_days = dice.decades(0.5..300.0);
    system.root = dice.chance(0.3);
    system.sudo = if dice.chance(0.15) { Sudo::PasswordRequired } else { Sudo::Allowed };
    for (tools, share) in [
        (&["mlxlink"][..], 0.1),
        (&["mlxlink", "mstlink"], 0.1),
        (&["mlnx_qos"], 0.15),
        (&["nvidia-smi"], 0.05),
        (&["lspci"], 0.1),
        (&["journalctl"], 0.1),
        (&["lldpctl", "lldpcli"], 0.1),
    ] {
        if dice.chance(share) {
            system.missing.extend(tools.iter().map(|&tool| tool.to_owned()));
        }
    }
    let latency = dice.between(0.2..1.0);
    system.latency_s = [("mlxlink".to_owned(), latency), ("mstlink".to_owned(), latency)].into();
    host
}

fn draw_switch(dice: &mut Dice) -> Switch {
    let (platform, release) = dice.pick(SWITCHES);
    let mut switch =
        Switch { platform, release, refresh_s: dice.pick(&[0.0, 1.0, 2.0]), ..Switch::default() };
    switch.system.uptime_days = dice.decades(2.0..400.0);
    switch.system.latency_s = [("nv".to_owned(), dice.between(0.1..0.8))].into();
    if dice.chance(0.25) {
        switch.system.access = dice.pick(&[Access::RefusedLogin, Access::Unreachable]);
    }
    switch
}
