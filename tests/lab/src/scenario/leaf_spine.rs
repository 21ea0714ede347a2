//! A leaf-spine fabric and the flows across it, written out as hosts and switches.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Down, Host, Nic, Platform, Port, Rhythm, Scenario, Switch};
use crate::model::sharing::{Stream, Wire, fair_rates, share};

const GBPS: u32 = 400;
/// What a stalled host still takes of its link's speed.
const STALLED_SHARE: f64 = 0.3;

/// Hosts `gpu01` and on fill `leaf1` first. A second plane has `leaf1b` and `spine1b`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LeafSpine {
    pub leaves: usize,
    pub spines: usize,
    pub hosts_a_leaf: usize,
    /// Each is a fabric of its own, with one NIC of every host.
    pub planes: usize,
    /// Between each leaf and each spine.
    pub links: usize,
    pub leaf: Platform,
    /// Any but Cumulus Linux.
    pub spine: Platform,
    pub adaptive_routing: bool,
    /// The leaves' Junos `set` lines.
    pub configuration: Vec<String>,
    /// A flow's stripes over the planes keep step with the slowest.
    pub lockstep: bool,
    pub rhythm: Rhythm,
    #[serde(rename = "flow")]
    pub flows: Vec<Flow>,
    #[serde(rename = "defect")]
    pub defects: Vec<Defect>,
}

/// Traffic between two hosts, on every plane.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub from: usize,
    pub to: usize,
    pub load: f64,
    /// The spines and leaves that it crosses between its own two, in turn and by number. With none
    /// it is spread over all spines.
    #[serde(default)]
    pub via: Vec<usize>,
    /// What differs once the fabric is mended.
    pub mended_load: Option<f64>,
    pub mended_via: Option<Vec<usize>>,
}

/// Hosts, leaves, spines and planes count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Defect {
    /// The host drains its NIC slowly.
    Stalled(usize),
    SendsNoCnps(usize),
    IgnoresCnps(usize),
    /// The leaf's marking threshold lies above its pause threshold.
    MarksLate(usize),
    /// The first leaf's uplink to this spine has adaptive routing off.
    StaticUplink(usize),
    /// The first leaf's uplink to this spine is in no route.
    UnroutedUplink(usize),
    /// The first leaf's uplink to this spine runs at half its speed.
    SlowUplink(usize),
    PlaneDown(usize),
    PlaneAtHalfSpeed(usize),
}

impl Default for LeafSpine {
    fn default() -> Self {
        Self {
            leaves: 2,
            spines: 2,
            hosts_a_leaf: 4,
            planes: 1,
            links: 1,
            leaf: Platform::Cumulus,
            spine: Platform::Eos,
            adaptive_routing: false,
            configuration: Vec::new(),
            lockstep: false,
            rhythm: Rhythm::default(),
            flows: Vec::new(),
            defects: Vec::new(),
        }
    }
}

/// A cable, by the host or spine that owns its NIC, and the leaf at its other end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Cable {
    Access { plane: usize, host: usize },
    Uplink { plane: usize, spine: usize, leaf: usize, link: usize },
}

fn switch_name(tier: &str, number: usize, plane: usize) -> String {
    let letter = ('a'..).nth(plane - 1).filter(|_| plane > 1);
    format!("{tier}{number}{}", String::from_iter(letter))
}

impl LeafSpine {
    fn leaf_of(&self, host: usize) -> usize {
        (host - 1) / self.hosts_a_leaf + 1
    }

    fn has(&self, defect: Defect) -> bool {
        self.defects.contains(&defect)
    }

    /// Replaces the scenario's hosts and switches.
    pub fn lay_out(&self, scenario: &mut Scenario) -> Result<()> {
        ensure!(
            self.hosts_a_leaf * self.planes * self.links > 0,
            "a leaf-spine fabric needs hosts, planes and links"
        );
        let (hosts, planes) = (1..=self.leaves * self.hosts_a_leaf, 1..=self.planes);
        let mut owners: Vec<(Host, Vec<Cable>)> = Vec::new();
        for host in hosts {
            let cables = planes.clone().map(|plane| Cable::Access { plane, host });
            owners.push((
                Host { name: format!("gpu{host:02}"), extras: false, ..Host::default() },
                cables.collect(),
            ));
        }
        for (plane, spine) in
            planes.clone().flat_map(|plane| (1..=self.spines).map(move |spine| (plane, spine)))
        {
            let to_leaf =
                |leaf| (1..=self.links).map(move |link| Cable::Uplink { plane, spine, leaf, link });
            let owner = Host {
                name: switch_name("spine", spine, plane),
                acts_as: Some(self.spine),
                ..Host::default()
            };
            owners.push((owner, (1..=self.leaves).flat_map(to_leaf).collect()));
        }
        let cables: Vec<Cable> = owners.iter().flat_map(|(_, cables)| cables.clone()).collect();
        let mended = Self {
            defects: Vec::new(),
            flows: self.flows.iter().map(Flow::mended).collect(),
            ..self.clone()
        };
        let (as_it_is, once_mended) = (self.loads(&cables)?, mended.loads(&cables)?);
        let mut loads = as_it_is.into_iter().zip(once_mended).map(<[_; 2]>::from);
        scenario.hosts.clear();
        for (mut owner, cables) in owners {
            owner.nics = cables.into_iter().map(|cable| self.nic(cable)).collect();
            for nic in &mut owner.nics {
                (nic.to_switch.shared, nic.to_host.shared) = (loads.next(), loads.next());
            }
            scenario.hosts.push(owner);
        }
        let leaf = |plane, leaf| Switch {
            name: switch_name("leaf", leaf, plane),
            platform: self.leaf,
            adaptive_routing: self.adaptive_routing,
            configuration: self.configuration.clone(),
            ..Switch::default()
        };
        scenario.switches = planes
            .flat_map(|plane| (1..=self.leaves).map(move |number| leaf(plane, number)))
            .collect();
        Ok(())
    }

    fn nic(&self, cable: Cable) -> Nic {
        let mut nic = Nic { card_gbps: GBPS, rhythm: self.rhythm, ..Nic::default() };
        let (plane, leaf) = match cable {
            Cable::Access { plane, host } => {
                nic.qos.ecn = !self.has(Defect::IgnoresCnps(host));
                nic.down = self.has(Defect::PlaneDown(plane)).then_some(Down::NoSignal);
                nic.speed_gbps = self.has(Defect::PlaneAtHalfSpeed(plane)).then_some(GBPS / 2);
                (plane, self.leaf_of(host))
            }
            Cable::Uplink { plane, spine, leaf, .. } => {
                nic.mtu = Port::default().mtu;
                nic.port.adaptive_routing = !(leaf == 1 && self.has(Defect::StaticUplink(spine)));
                nic.port.routed = !(leaf == 1 && self.has(Defect::UnroutedUplink(spine)));
                nic.speed_gbps =
                    (leaf == 1 && self.has(Defect::SlowUplink(spine))).then_some(GBPS / 2);
                (plane, leaf)
            }
        };
        nic.port.switch = Some(switch_name("leaf", leaf, plane));
        nic
    }

    /// Two for each cable: toward its leaf, then away from it.
    fn loads(&self, cables: &[Cable]) -> Result<Vec<super::SharedLoad>> {
        let both_ways = |&cable: &Cable| {
            let nic = self.nic(cable);
            let gbps = f64::from(nic.down.is_none()) * f64::from(nic.speed_gbps.unwrap_or(GBPS));
            let (host, leaf) = match cable {
                Cable::Access { host, .. } => (Some(host), self.leaf_of(host)),
                Cable::Uplink { leaf, .. } => (None, leaf),
            };
            let drains = if host.is_some_and(|host| self.has(Defect::Stalled(host))) {
                STALLED_SHARE
            } else {
                1.0
            };
            let toward = Wire { gbps, drained_gbps: gbps, marks: host.is_none() };
            [
                toward,
                Wire {
                    gbps,
                    drained_gbps: gbps * drains,
                    marks: !self.has(Defect::MarksLate(leaf)),
                },
            ]
        };
        let wires: Vec<Wire> = cables.iter().flat_map(both_ways).collect();
        let positions: HashMap<Cable, usize> =
            cables.iter().copied().zip((0..).step_by(2)).collect();
        let mut stripes = Vec::new();
        for plane in 1..=self.planes {
            let streams: Result<Vec<_>> =
                self.flows.iter().map(|flow| self.streams(flow, plane, &positions)).collect();
            stripes.push(streams?.concat());
        }
        let (width, mut streams) = (stripes[0].len(), stripes.concat());
        if self.lockstep {
            let rates = fair_rates(&wires, &streams);
            for (position, stream) in streams.iter_mut().enumerate() {
                let same = rates.iter().skip(position % width).step_by(width);
                stream.gbps = same.map(|(rate, _)| *rate).fold(stream.gbps, f64::min);
            }
        }
        Ok(share(&wires, &streams))
    }

    fn streams(
        &self,
        flow: &Flow,
        plane: usize,
        positions: &HashMap<Cable, usize>,
    ) -> Result<Vec<Stream>> {
        ensure!(flow.from.min(flow.to) > 0, "hosts count from 1");
        let wire = |cable, away_from_leaf: bool| {
            let position = positions
                .get(&cable)
                .with_context(|| format!("a flow needs {cable:?}, which the fabric lacks"));
            position.map(|position| position + usize::from(away_from_leaf))
        };
        let (first, last) = (self.leaf_of(flow.from), self.leaf_of(flow.to));
        let everywhere = (1..=self.spines)
            .flat_map(|spine| (1..=self.links).map(move |link| (vec![spine], link)));
        let routes: Vec<(Vec<usize>, usize)> = if flow.via.is_empty() && first != last {
            everywhere.collect()
        } else {
            vec![(flow.via.clone(), 1)]
        };
        let stream = |(via, link): &(Vec<usize>, usize)| {
            let switches = [&[first][..], via, &[last]].concat();
            let mut wires = vec![wire(Cable::Access { plane, host: flow.from }, false)?];
            for hop in switches.windows(3).step_by(2) {
                wires.push(wire(
                    Cable::Uplink { plane, spine: hop[1], leaf: hop[0], link: *link },
                    true,
                )?);
                wires.push(wire(
                    Cable::Uplink { plane, spine: hop[1], leaf: hop[2], link: *link },
                    false,
                )?);
            }
            wires.push(wire(Cable::Access { plane, host: flow.to }, true)?);
            Ok(Stream {
                wires,
                gbps: flow.load * f64::from(GBPS) / routes.len() as f64,
                answers: !self.has(Defect::SendsNoCnps(flow.to)),
                reacts: !self.has(Defect::IgnoresCnps(flow.from)),
            })
        };
        routes.iter().map(stream).collect()
    }
}

impl Flow {
    fn mended(&self) -> Self {
        let via = self.mended_via.clone().unwrap_or_else(|| self.via.clone());
        Self { load: self.mended_load.unwrap_or(self.load), via, ..self.clone() }
    }
}
