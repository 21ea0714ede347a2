//! A healthy fleet of any size, as varied as sound hardware is.

use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Host, Nic, Rhythm, Switch};

use super::dice::Dice;

/// Hosts `gpu001` and on. Rail R of each `hosts_a_leaf` hosts goes to the leaves `leafR-1` and on.
pub fn fleet_scenario(hosts: usize, rails: usize, hosts_a_leaf: usize, seed: u64) -> Scenario {
    let leaf = |rail: usize, host: usize| format!("leaf{rail}-{}", host / hosts_a_leaf + 1);
    let rhythm = Rhythm { step_s: 0.5, duty: 0.75, ..Rhythm::default() };
    let host = |number: usize| {
        let dice = &mut Dice::new(seed, number as u64);
        let nic = |rail| {
            let mut nic = Nic { load: dice.between(0.9..0.99), rhythm, ..Nic::default() };
            nic.port.switch = Some(leaf(rail, number));
            nic.to_host.ecn_share = dice.decades(1e-5..1e-3);
            nic.history.to_host.uncorrectable = u64::from(dice.chance(0.2)) * dice.count(1.0..1e5);
            nic.history.to_switch.drops = u64::from(dice.chance(0.2)) * dice.count(1.0..1e6);
            nic
        };
        Host {
            name: format!("gpu{:03}", number + 1),
            nics: (0..rails).map(nic).collect(),
            ..Host::default()
        }
    };
    let leaves = (0..rails)
        .flat_map(|rail| (0..hosts).step_by(hosts_a_leaf).map(move |host| leaf(rail, host)));
    let mut scenario = Scenario {
        seed,
        hosts: (0..hosts).map(host).collect(),
        switches: leaves.map(|name| Switch { name, ..Switch::default() }).collect(),
        ..Scenario::default()
    };
    scenario.expect.window_s = 60;
    scenario
}

/// The same with no job on it.
pub fn idle_fleet(hosts: usize, rails: usize, hosts_a_leaf: usize, seed: u64) -> Scenario {
    let mut scenario = fleet_scenario(hosts, rails, hosts_a_leaf, seed);
    for nic in scenario.hosts.iter_mut().flat_map(|host| &mut host.nics) {
        nic.load = 0.0;
    }
    scenario
}
