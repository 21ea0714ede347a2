//! InfiniBand ports that a host reads through the fabric: its neighbours, the hops to a peer, and
//! the switches that are followed.
//!
//! Their captures are filed by GUID and port number. Addresses come from the mapping stage alone,
//! so both snapshots send the same commands.

mod address;
mod label;
mod trace;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

pub use address::{DirectedRoute, Lid, PortNumber};
use evidence::{Evidence, Expected, Place, Stage};
use fabric_doctor_parsers::{Metric, Value};
use runbooks::{Platform, Role, Runbooks};
pub(super) use trace::TRACE_FORMAT;
pub use walk::WalkedPort;

use super::{Device, Facts, FarEnd, KnownFrom, Link, LinkRole, Port, PortId, Topology, paths};

/// A port of another node, and the way to it.
#[derive(Debug, Clone)]
pub struct RemotePort {
    guid: String,
    description: Option<String>,
    pub is_switch: bool,
    /// How many ports its node has, or 0 where that was not read.
    ports: u8,
    /// It is on no host's own link or traced path.
    pub is_followed: bool,
    pub number: PortNumber,
    pub lid: Option<Lid>,
    pub route: DirectedRoute,
    /// The host's port that the queries leave by.
    pub rail: PortId,
}

impl RemotePort {
    /// Where its captures are filed.
    pub fn place(&self) -> Place {
        Place { device: self.guid.clone(), port: self.number.to_string() }
    }

    /// Where the captures about its node's own port, which holds the LID, are filed.
    pub fn node_place(&self) -> Place {
        Place { device: self.guid.clone(), port: "0".to_owned() }
    }

    fn key(&self) -> (String, PortNumber) {
        (self.guid.clone(), self.number)
    }
}

/// The catalogue of in-band reads.
pub fn in_band_platform(runbooks: &Runbooks) -> Option<&Platform> {
    runbooks.platforms.get("infiniband")
}

/// A link's near end: a host's port, or a switch's on the way to the peer.
enum Near {
    Rail(PortId),
    Switch(RemotePort),
}

pub(super) fn attach<'a>(topology: &mut Topology<'a>, evidence: &Evidence, runbooks: &'a Runbooks) {
    let mut cables = cables(topology);
    let walk = follow(topology, &cables, evidence);
    cables.extend(
        walk.probes.iter().filter_map(|it| Some((Near::Switch(it.port.clone()), it.far.clone()?))),
    );
    for (near, far) in &cables {
        if let Near::Switch(near) = near {
            topology.remote_ports.push(near.clone());
        }
        topology.remote_ports.push(far.clone());
    }
    name_nodes(topology, evidence, runbooks);
    let [followed, beyond_reach] = [walk.followed, walk.beyond_reach].map(|guids| {
        let nodes = guids.iter().filter_map(|guid| topology.node_with(guid));
        nodes.map(|node| topology.devices[node].name.clone()).collect()
    });
    (topology.followed, topology.beyond_reach) = (followed, beyond_reach);
    topology.probes = walk.probes;
    for (near, far) in cables {
        let far = Some(far_end(topology, &far));
        match near {
            Near::Rail(rail) => {
                for link in topology.links.iter_mut().filter(|link| link.near == rail) {
                    // An inventory names a switch by its login, which its description need not match.
                    (link.far, link.planned) = (far.clone(), None);
                }
            }
            Near::Switch(near) => {
                let part = if near.is_followed { LinkRole::Path } else { LinkRole::Subject };
                let link =
                    |near| Link { near, far, part, expected: Expected::default(), planned: None };
                let near = topology.open_port(&near);
                topology.links.extend(near.map(link));
            }
        }
    }
}

/// Every cable once, however many rails cross it and in whichever direction.
fn cables(topology: &Topology<'_>) -> Vec<(Near, RemotePort)> {
    let subjects = topology.links.iter().filter(|link| link.part == LinkRole::Subject);
    let mut found: Vec<_> = subjects
        .filter_map(|link| Some((Near::Rail(link.near), neighbour(topology, link.near)?)))
        .collect();
    for pair in &topology.pairs {
        for hop in topology.hops_from(pair.rail).unwrap_or_default() {
            found.extend(match (hop.from, hop.to.is_switch) {
                (None, _) => Some((Near::Rail(pair.rail), hop.to)),
                (Some(from), true) => Some((Near::Switch(from), hop.to)),
                (Some(from), false) => pair.partner.map(|partner| (Near::Rail(partner), from)),
            });
        }
    }
    let mut cables: Vec<(Near, RemotePort)> = Vec::new();
    for (near, far) in found {
        let is_same = |(known_near, known_far): &(Near, RemotePort)| match (known_near, &near) {
            (Near::Rail(known), Near::Rail(rail)) => known == rail,
            (Near::Switch(known), _) if known.place() == far.place() => true,
            _ => known_far.place() == far.place(),
        };
        if !cables.iter().any(is_same) {
            cables.push((near, far));
        }
    }
    cables
}

fn follow(
    topology: &Topology<'_>,
    cables: &[(Near, RemotePort)],
    evidence: &Evidence,
) -> walk::Walk {
    let links = topology.links.iter().filter(|link| paths::is_a_start(link, topology, evidence));
    let starts = links.filter(|_| paths::is_asked_for(evidence));
    let known = cables.iter().flat_map(|(near, far)| match near {
        Near::Rail(_) => vec![far.key()],
        Near::Switch(near) => vec![near.key(), far.key()],
    });
    let starts = starts.filter_map(|link| neighbour(topology, link.near));
    walk::outward(topology, starts.collect(), known)
}

fn neighbour(topology: &Topology<'_>, rail: PortId) -> Option<RemotePort> {
    let port = topology.port(rail);
    announced(topology, &port.facts, port.route_to_neighbour()?, rail)
}

/// The port at the end of `route`, from what was filed under the port before it.
fn announced(
    topology: &Topology<'_>,
    before: &Facts<'_>,
    route: DirectedRoute,
    rail: PortId,
) -> Option<RemotePort> {
    let text = |metric| mapped(before, metric)?.as_text();
    let (guid, number) = (text(Metric::PeerGuid)?, text(Metric::PeerPort)?);
    let is_switch = mapped(before, Metric::PeerIsSwitch)?.as_flag()?;
    let with_lid = |name| topology.device(guid)?.port(name)?.lid();
    let ports = mapped(before, Metric::PeerPortCount).and_then(Value::as_count);
    Some(RemotePort {
        guid: guid.to_owned(),
        description: text(Metric::PeerName).map(str::to_owned),
        is_switch,
        ports: ports.and_then(|ports| u8::try_from(ports).ok()).unwrap_or_default(),
        is_followed: false,
        number: PortNumber::new(number)?,
        // An adapter's LID is its port's.
        lid: with_lid("0").or_else(|| with_lid(number).filter(|_| !is_switch)),
        route,
        rail,
    })
}

/// Makes a device of every node, read yet or not, and gives it a name for people.
fn name_nodes<'a>(topology: &mut Topology<'a>, evidence: &Evidence, runbooks: &'a Runbooks) {
    let question = &evidence.question;
    let announced = topology.links.iter().filter_map(|link| link.far.as_ref());
    let announced = announced.filter(|far| far.known_from == KnownFrom::Lldp);
    let logins = evidence.named_hosts().chain(&question.switch);
    let logins: Vec<&str> =
        logins.chain(announced.map(|far| &far.place.device)).map(String::as_str).collect();
    let Topology { devices, remote_ports, .. } = topology;
    let mut descriptions = BTreeMap::new();
    for remote in &*remote_ports {
        if let Some(description) = &remote.description {
            descriptions.entry(&remote.guid).or_insert(description.as_str());
        }
    }
    let mut named = BTreeSet::new();
    for remote in remote_ports.iter().filter(|remote| named.insert(&remote.guid)) {
        let others = descriptions.iter().filter(|(guid, _)| ***guid != remote.guid);
        let taken: Vec<&str> = others.map(|(_, it)| *it).chain(logins.iter().copied()).collect();
        let name = label::label(&remote.guid, descriptions.get(&remote.guid).copied(), &taken);
        let node = Device {
            name,
            coverage: &evidence::Coverage::Full,
            guid: Some(remote.guid.clone()),
            role: if remote.is_switch { Role::Switch } else { Role::Host },
            platform: in_band_platform(runbooks),
            facts: Facts::default(),
            ports: Vec::new(),
            // The captures carry a host's clock, which says nothing of when this node restarted.
            entries: Vec::new(),
            roll: None,
        };
        match devices.iter_mut().find(|device| device.name == remote.guid) {
            Some(read) => {
                *read = Device { ports: std::mem::take(&mut read.ports), ..node };
                for port in &mut read.ports {
                    port.in_band = true;
                }
            }
            None => devices.push(node),
        }
    }
}

fn far_end(topology: &Topology<'_>, remote: &RemotePort) -> FarEnd {
    let node = topology.node_of(remote).map(|node| &topology.devices[node]);
    FarEnd {
        place: Place {
            device: node.map_or(&remote.guid, |node| &node.name).clone(),
            port: remote.number.to_string(),
        },
        known_from: KnownFrom::InBand,
        port: topology.find_remote(remote),
        role: node.map(|node| node.role),
        address: None,
    }
}

fn mapped<'a>(facts: &Facts<'a>, metric: Metric) -> Option<&'a Value> {
    let mut samples = facts.samples(metric).iter();
    Some(&samples.rfind(|sample| sample.entry.capture.stage == Stage::Map)?.reading.value)
}

impl Topology<'_> {
    pub fn find_remote(&self, remote: &RemotePort) -> Option<PortId> {
        let device = self.node_of(remote)?;
        Some(PortId { device, port: self.devices[device].position_of(&remote.number.to_string())? })
    }

    /// Whether the path from this rail to the peer is known, hop by hop.
    pub fn is_traced(&self, rail: PortId) -> bool {
        self.hops_from(rail).is_some()
    }

    fn hops_from(&self, rail: PortId) -> Option<Vec<trace::Hop>> {
        let (host, port) = (self.device_of(rail), self.port(rail));
        let trace = host.entries.iter().find(|entry| {
            let about = entry.capture.about.as_ref();
            entry.format() == TRACE_FORMAT && about.is_some_and(|about| about.port == port.name())
        })?;
        trace::hops(trace.readings(), rail)
    }

    fn node_of(&self, remote: &RemotePort) -> Option<usize> {
        self.node_with(&remote.guid)
    }

    fn node_with(&self, guid: &str) -> Option<usize> {
        self.devices.iter().position(|device| device.guid.as_deref() == Some(guid))
    }

    /// A link needs its near end before anything has been read of it.
    fn open_port(&mut self, remote: &RemotePort) -> Option<PortId> {
        if self.find_remote(remote).is_none() {
            let (node, name) = (self.node_of(remote)?, remote.number.to_string());
            let keys = vec![name.clone()];
            let port = Port { interface: Some(name), keys, in_band: true, ..Port::default() };
            self.devices[node].ports.push(port);
        }
        self.find_remote(remote)
    }
}

impl Port<'_> {
    /// Its RDMA device and the number of the port on it.
    pub fn rdma_port(&self) -> Option<(&str, &str)> {
        self.rdma.as_deref().map(|name| name.split_once('/').unwrap_or((name, "1")))
    }

    pub fn route_to_neighbour(&self) -> Option<DirectedRoute> {
        Some(DirectedRoute::default().then(PortNumber::new(self.rdma_port()?.1)?))
    }

    /// None until a subnet manager has made the port active: a LID from before leads nowhere.
    pub fn lid(&self) -> Option<Lid> {
        let state = mapped(&self.facts, Metric::IbState).and_then(Value::as_text);
        Lid::new(mapped(&self.facts, Metric::IbLid)?)
            .filter(|_| state.is_none_or(|state| state == "active"))
    }
}
