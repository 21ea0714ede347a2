//! Identity first: devices, ports with all their names, and the links between them.

mod data_direct;
mod facts;
mod far_end;
mod functions;
mod identity;
mod in_band;
mod machine;
mod paths;
mod peer;
mod rails;
mod recognise;
mod selection;
mod side_networks;
mod sorted_ports;
mod zeros;

use std::collections::{BTreeMap, HashMap};

pub use evidence::Irrelevance;
use evidence::{
    Cable, Coverage, Entry, Expected, Ledger, Place, device_key, port_key, same_device,
};
use fabric_doctor_parsers::Metric;
pub use facts::{Facts, Sample};
pub use functions::{Function, FunctionKind};
pub use in_band::{Lid, RemotePort, in_band_platform};
pub use machine::{Component, ComponentKind, KERNEL_LOG, Machine};
pub use peer::PeerPorts;
pub use rails::{Absence, ExpectedBy, MissingRail, RailLayout, gpu_count, shortfalls};
pub use recognise::{Recognition, recognise};
use runbooks::{Platform, Role, Runbooks};
pub use selection::adapter_of;

/// A device with more ports is the scan of a whole fabric, and they are not compared each with each.
pub(crate) const MOST_PORTS: usize = 512;

#[derive(Debug, Default)]
pub struct Topology<'a> {
    pub devices: Vec<Device<'a>>,
    pub links: Vec<Link>,
    /// Ports that were seen and are no part of the question.
    pub left_out: Vec<LeftOut>,
    /// By the port whose wire they use.
    functions: BTreeMap<PortId, Vec<Function>>,
    /// `--device` names that match no port, on a host where no rail is seen to be missing.
    pub not_found: Vec<String>,
    /// Each rail under suspicion, with the peer's port on the same rail.
    pub pairs: Vec<PeerPorts>,
    /// The InfiniBand ports that the hosts read in-band.
    pub remote_ports: Vec<RemotePort>,
    pub probes: Vec<in_band::WalkedPort>,
    /// The switches of which every cabled port is a link.
    pub followed: Vec<String>,
    /// Switches on the path that were not followed, since there were too many.
    pub beyond_reach: Vec<String>,
    /// The devices that were read under a name of their own, by [`device_key`].
    by_name: HashMap<String, Vec<usize>>,
}

#[derive(Debug)]
pub struct Device<'a> {
    pub name: String,
    /// Set for a node that is read in-band. Its name is then only a label, never a login.
    pub guid: Option<String>,
    pub role: Role,
    /// That of the round, unless all that is known of it was pasted.
    pub coverage: &'a Coverage,
    pub platform: Option<&'a Platform>,
    /// Readings that are about no one port.
    pub facts: Facts<'a>,
    pub ports: Vec<Port<'a>>,
    pub entries: Vec<Entry<'a>>,
    /// None for a switch, or where a host's NICs were not all listed.
    pub roll: Option<rails::RailCount>,
}

#[derive(Debug, Default)]
pub struct Port<'a> {
    pub rdma: Option<String>,
    /// A netdev, or a switch's own name for the port.
    pub interface: Option<String>,
    pub pci: Option<String>,
    /// The key of every name that the port answers to.
    keys: Vec<String>,
    /// It was reached through an InfiniBand fabric.
    in_band: bool,
    pub facts: Facts<'a>,
}

/// Where a port is in [`Topology::devices`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PortId {
    device: usize,
    port: usize,
}

#[derive(Debug, Clone)]
pub struct Link {
    pub near: PortId,
    pub far: Option<FarEnd>,
    pub part: LinkRole,
    pub expected: Expected,
    /// Where the inventory says that the cable goes.
    pub planned: Option<Cable>,
}

/// The part that a link plays in the investigation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkRole {
    Subject,
    Control,
    Baseline,
    Path,
}

#[derive(Debug, Clone)]
pub struct FarEnd {
    pub place: Place,
    pub known_from: KnownFrom,
    /// The port, once its device has been read.
    pub port: Option<PortId>,
    /// What its device turned out to be.
    pub role: Option<Role>,
    /// The management address that LLDP announced.
    pub address: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum KnownFrom {
    Operator,
    #[strum(serialize = "LLDP")]
    Lldp,
    Inventory,
    InBand,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LeftOut {
    pub place: Place,
    pub reason: Irrelevance,
    pub pci_address: Option<String>,
    pub counted_with: Option<String>,
}

impl<'a> Topology<'a> {
    pub fn build(ledger: &'a Ledger, runbooks: &'a Runbooks) -> Self {
        let devices = identity::devices(ledger, runbooks);
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, device) in devices.iter().enumerate() {
            by_name.entry(device_key(&device.name)).or_default().push(position);
        }
        let (mut topology, evidence) =
            (Self { devices, by_name, ..Self::default() }, ledger.evidence());
        selection::choose_links(&mut topology, evidence, runbooks);
        peer::pair_rails(&mut topology, &evidence.question);
        far_end::attach(&mut topology, evidence);
        if !evidence.coverage.is_excerpt() {
            in_band::attach(&mut topology, evidence, runbooks);
            paths::follow(&mut topology, evidence);
        }
        topology
    }

    pub fn device_of(&self, id: PortId) -> &Device<'a> {
        &self.devices[id.device]
    }

    pub fn port(&self, id: PortId) -> &Port<'a> {
        &self.device_of(id).ports[id.port]
    }

    pub fn place(&self, id: PortId) -> Place {
        Place { device: self.device_of(id).name.clone(), port: self.port(id).name().to_owned() }
    }

    pub fn functions_of(&self, id: PortId) -> &[Function] {
        self.functions.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn device(&self, name: &str) -> Option<&Device<'a>> {
        self.position_of(name).map(|device| &self.devices[device])
    }

    pub fn find(&self, place: &Place) -> Option<PortId> {
        let device = self.position_of(&place.device)?;
        Some(PortId { device, port: self.devices[device].position_of(&place.port)? })
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        let candidates = || self.by_name.get(&device_key(name)).into_iter().flatten().copied();
        let is_named = |device: &usize| self.devices[*device].name == name;
        let is_alike = |device: &usize| {
            let device = &self.devices[*device];
            device.guid.is_none() && same_device(&device.name, name)
        };
        let in_band = || {
            (!self.remote_ports.is_empty() || self.by_name.len() < self.devices.len())
                .then(|| (0..self.devices.len()).find(is_named))?
        };
        candidates().find(is_named).or_else(in_band).or_else(|| candidates().find(is_alike))
    }

    fn ports_of(&self, device: usize) -> impl Iterator<Item = PortId> + use<> {
        (0..self.devices[device].ports.len()).map(move |port| PortId { device, port })
    }
}

impl<'a> Device<'a> {
    pub fn port(&self, name: &str) -> Option<&Port<'a>> {
        self.position_of(name).map(|port| &self.ports[port])
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        let key = port_key(name);
        self.ports.iter().position(|port| port.keys.contains(&key))
    }
}

impl Port<'_> {
    /// The name that tells this port from every other on its device.
    pub fn name(&self) -> &str {
        let bonded = self.facts.text(Metric::LagParent).and(self.interface.as_deref());
        let names = [bonded, self.rdma.as_deref(), self.interface.as_deref(), self.pci.as_deref()];
        names.into_iter().flatten().next().unwrap_or_default()
    }

    pub fn answers_to(&self, name: &str) -> bool {
        let same = |own: &str| own.eq_ignore_ascii_case(name);
        let others = [Metric::PortMac, Metric::PortGuid, Metric::LagParent];
        self.keys.contains(&port_key(name))
            || self.rdma.as_deref().is_some_and(same)
            || others.into_iter().filter_map(|metric| self.facts.text(metric)).any(same)
    }

    pub fn is_infiniband(&self) -> bool {
        self.in_band || self.facts.text(Metric::LinkLayer) == Some("infiniband")
    }
}
