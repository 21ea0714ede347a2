//! Plants faults in idle fleets, and scores where test traffic puts them. docs/qualify.md gives the method.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Context, Result};
use basics::Gbps;
use diagnose::traffic::{Culprit, Results};
use diagnose::{Fitness, HostToTest};
use evidence::{Inventory, Place, TestedNic, TrafficSettings, TrafficTest};
use fabric_doctor_lab::Scenario;
use rayon::prelude::*;
use runbooks::Runbooks;
use sources::collect::Batch;
use sources::traffic::{Candidate, Traffic};

use crate::generate::dice::Dice;
use crate::{LabFleet, idle_fleet, qualification_of, sweep_through};

/// A larger fleet gets only the traffic, on rails that are taken from its scenario.
const MOST_READ_IN_FULL: usize = 8;
const HICCUPS: f64 = 0.003;
const TARGET: f64 = 0.99;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Nic,
    Pcie,
    Cable,
    Uplink,
    GpuPath,
}

/// An uplink's is that of a NIC on its leaf.
#[derive(Debug)]
struct Fault {
    kind: Kind,
    link: Place,
    leaf: String,
}

struct Scored {
    hosts: usize,
    faults: Vec<(Fault, bool)>,
    /// With the reason, by host.
    sound_but_failed: BTreeMap<String, String>,
    rounds: usize,
}

fn draw(dice: &mut Dice, most_hosts: u32) -> (Scenario, Vec<Fault>) {
    let hosts = usize::try_from(dice.count(3.0..f64::from(most_hosts + 1))).unwrap_or(3);
    let (rails, a_leaf) = (dice.pick(&[1, 2, 4, 8]), dice.pick(&[8, 16, 32]));
    let mut scenario = idle_fleet(hosts, rails, a_leaf, dice.seed());
    for host in &mut scenario.hosts {
        host.machine.hiccups = HICCUPS;
    }
    let kinds = [Kind::Nic, Kind::Pcie, Kind::Cable, Kind::GpuPath, Kind::Uplink];
    let mut faults: Vec<Fault> = Vec::new();
    for _ in 0..=dice.below(3) {
        let kind = dice.pick(&kinds[..if hosts > a_leaf { 5 } else { 4 }]);
        let (host, rail) = (&mut scenario.hosts[dice.below(hosts)], dice.below(rails));
        let (link, nic) = (
            Place { device: host.name.clone(), port: format!("mlx5_{rail}") },
            &mut host.nics[rail],
        );
        if faults.iter().any(|it| it.link == link) {
            continue;
        }
        let leaf = nic.port.switch.clone().unwrap_or_default();
        let direction = if dice.chance(0.5) { &mut nic.to_host } else { &mut nic.to_switch };
        match (kind, dice.below(3)) {
            (Kind::Nic, _) => nic.sick_gbps = Some(dice.between(40.0..340.0)),
            (Kind::Pcie, 0) => nic.pcie.gts = Some(16.0),
            (Kind::Pcie, _) => nic.pcie.width = Some(dice.pick(&[4, 8])),
            (Kind::Cable, 0) => direction.corrupt_share = dice.decades(1e-5..1e-2),
            (Kind::Cable, 1) => direction.shaped_gbps = Some(dice.between(40.0..340.0)),
            (Kind::Cable, _) => direction.hidden_mtu = Some(1500),
            (Kind::GpuPath, 0) => nic.gpu.acs = true,
            (Kind::GpuPath, _) => nic.gpu.pcie_width = Some(dice.pick(&[4, 8])),
            (Kind::Uplink, _) => {
                for switch in scenario.switches.iter_mut().filter(|it| it.name == leaf) {
                    switch.uplink_loss = dice.decades(1e-5..1e-2);
                }
            }
        }
        faults.push(Fault { kind, link, leaf });
    }
    (scenario, faults)
}

fn traffic_alone(scenario: &Scenario, fleet: &mut LabFleet) -> Result<TrafficTest> {
    let candidate = |host: &fabric_doctor_lab::scenario::Host| {
        let nics = host.nics.iter().enumerate().map(|(rail, nic)| {
            let rdma = format!("mlx5_{rail}");
            let tested = TestedNic {
                link: Place { device: host.name.clone(), port: rdma.clone() },
                gpu: Some(fleet.world.gpu_beside(&host.name, &rdma)?),
                rail: rdma.clone(),
                rdma,
                leaf: nic.port.switch.clone(),
                is_infiniband: false,
                speed: Gbps(nic.card_gbps.into()),
                gid_index: None,
                traffic_class: None,
                cpus: None,
            };
            Ok((tested, None))
        });
        let (name, endpoints) = (host.name.clone(), vec![transport::Endpoint::Local]);
        Ok(Candidate {
            way: Batch {
                device: name.clone(),
                endpoints,
                jobs: Vec::new(),
                pace: transport::Pace::InTurn,
            },
            host: HostToTest {
                name,
                is_baseline: false,
                nics: nics.collect::<Result<_>>()?,
                management: None,
                gpu_use: Some(0.0),
            },
        })
    };
    let candidates = scenario.hosts.iter().map(candidate).collect::<Result<_>>()?;
    Ok(Traffic::prepare(candidates, TrafficSettings::default(), Runbooks::built_in(), fleet)
        .run(fleet, |_| {}))
}

fn score(scenario: &Scenario, faults: Vec<Fault>) -> Result<Scored> {
    let (mut fleet, runbooks, mut failed) =
        (LabFleet::new(scenario)?, Runbooks::built_in(), BTreeMap::new());
    let test = if scenario.hosts.len() > MOST_READ_IN_FULL {
        traffic_alone(scenario, &mut fleet)?.into()
    } else {
        let (evidence, assessment) = sweep_through(
            qualification_of(scenario, true),
            Inventory::default(),
            runbooks,
            &mut fleet,
        )?;
        failed.extend(
            assessment
                .nodes
                .into_iter()
                .filter(|it| it.fitness == Fitness::Unfit)
                .map(|it| (it.host, it.why)),
        );
        evidence.traffic.context("no traffic was sent")?
    };
    let results = Results::of(&test, &runbooks.limits);
    for (position, nic) in test.nics.iter().enumerate() {
        failed.extend(
            results
                .culprit(position)
                .map(|it| (nic.link.device.clone(), format!("{it:?} at {}", nic.link))),
        );
    }
    failed.retain(|host, _| {
        !faults.iter().any(|it| it.kind != Kind::Uplink && it.link.device == *host)
    });
    let paths = results.slow_paths();
    let is_placed = |fault: &Fault| match (
        fault.kind,
        results.position(&fault.link).and_then(|it| results.culprit(it)),
    ) {
        (Kind::Uplink, _) => paths
            .iter()
            .flat_map(|it| [it.from, it.to])
            .any(|it| test.nics[it].leaf.as_ref() == Some(&fault.leaf)),
        (Kind::Nic | Kind::Pcie, culprit) => culprit == Some(Culprit::Nic),
        (Kind::GpuPath, culprit) => culprit == Some(Culprit::GpuPath),
        (Kind::Cable, culprit) => {
            matches!(culprit, Some(Culprit::Mtu | Culprit::LossyLink | Culprit::SlowLink))
        }
    };
    Ok(Scored {
        hosts: scenario.hosts.len(),
        faults: faults
            .into_iter()
            .map(|it| (is_placed(&it), it))
            .map(|(placed, it)| (it, placed))
            .collect(),
        sound_but_failed: failed,
        rounds: test.flows.iter().map(|it| it.round).collect::<BTreeSet<_>>().len(),
    })
}

/// The report, and whether it meets the targets.
pub fn report(seed: u64, fleets: u64, most_hosts: u32) -> Result<(String, bool)> {
    let one = |number| {
        let (scenario, faults) = draw(&mut Dice::new(seed, number), most_hosts);
        score(&scenario, faults)
    };
    let all: Vec<Scored> = (0..fleets).into_par_iter().map(one).collect::<Result<_>>()?;
    let (mut out, mut by_kind) = (String::new(), BTreeMap::<Kind, [usize; 2]>::new());
    for (number, fleet) in all.iter().enumerate() {
        for why in fleet.sound_but_failed.values() {
            writeln!(out, "failed though sound: fleet {number} of {} hosts, {why}", fleet.hosts)?;
        }
        for (Fault { kind, link, .. }, is_placed) in &fleet.faults {
            let counts = by_kind.entry(*kind).or_default();
            *counts = [counts[0] + usize::from(*is_placed), counts[1] + 1];
            if !is_placed {
                writeln!(
                    out,
                    "missed: fleet {number} of {} hosts and {} faults, {kind:?} at {link}",
                    fleet.hosts,
                    fleet.faults.len()
                )?;
            }
        }
    }
    for (kind, [placed, planted]) in &by_kind {
        writeln!(out, "{kind:?}: {placed} of {planted} placed")?;
    }
    let [placed, planted] = [0, 1].map(|at| by_kind.values().map(|it| it[at]).sum::<usize>());
    let sum = |of: fn(&Scored) -> usize| all.iter().map(of).sum::<usize>();
    let (share, failed) = (placed as f64 / planted as f64, sum(|it| it.sound_but_failed.len()));
    writeln!(
        out,
        "{placed} of {planted} faults placed ({:.2}%); {failed} sound nodes failed, among {} nodes",
        share * 100.0,
        sum(|it| it.hosts)
    )?;
    let all_pairs = |it: &Scored| it.hosts - 1 + it.hosts % 2;
    for (name, of) in
        [("rounds", (|it| it.rounds) as fn(&Scored) -> usize), ("all pairs", all_pairs)]
    {
        let most = all.iter().map(of).max().unwrap_or_default();
        writeln!(
            out,
            "{name}: {:.1} on average, and at most {most}",
            sum(of) as f64 / all.len() as f64
        )?;
    }
    Ok((out, share >= TARGET && failed == 0))
}
