//! What a host rule is given: one part of a host, the host's other parts, and the limits.

mod events;
mod gpu;
mod job;
mod nvlink_xid;
mod report;
mod tray;

use std::collections::BTreeMap;

pub(crate) use events::{Event, EventAge};
use evidence::job::Rank;
use evidence::{Place, short_name};
use fabric_doctor_parsers::Metric;
pub(crate) use gpu::Sample;
pub(crate) use nvlink_xid::{LinkXid, XidRole};
pub(crate) use report::{counters, gaps};
use runbooks::{Limit, LimitName, LinkKind, Role, Runbooks, limit_for};
pub(crate) use tray::trays;

use super::host_part::HostPart;
use crate::topology::{self, ComponentKind, Machine, Port, Topology};
use crate::view::end::End;
use crate::view::subject::{Fabric, MeasuredLink};

pub(crate) struct Host<'a> {
    pub machine: &'a Machine<'a>,
    pub fabric: &'a Fabric<'a>,
    /// Something is said, or shown by the job's logs, to be slow.
    pub has_symptom: bool,
    /// Its ranks in the job's logs.
    pub ranks: Vec<&'a Rank>,
    whole: HostMember<'a>,
    /// By the keys of the machine's components.
    members: BTreeMap<&'a str, HostMember<'a>>,
}

struct HostMember<'a> {
    end: End<'a>,
    name: HostPart,
    /// A NIC's own link, or the first that passes through a bridge.
    link: Option<&'a MeasuredLink<'a>>,
}

/// One part of one host.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub end: &'a End<'a>,
    pub name: &'a HostPart,
    pub link: Option<&'a MeasuredLink<'a>>,
    pub host: &'a Host<'a>,
}

/// The machines of the hosts that the verdict is about.
pub(crate) fn machines<'a>(
    topology: &'a Topology<'a>,
    baselines: &[String],
    runbooks: &'a Runbooks,
) -> Vec<Machine<'a>> {
    let hosts = topology.devices.iter().filter(|device| {
        device.role == Role::Host && device.guid.is_none() && !baselines.contains(&device.name)
    });
    hosts.filter(|it| Machine::was_read(it)).map(|it| Machine::of(it, runbooks)).collect()
}

impl<'a> Host<'a> {
    pub fn all(machines: &'a [Machine<'a>], fabric: &'a Fabric<'a>) -> Vec<Self> {
        let mut links: BTreeMap<&str, Vec<&MeasuredLink<'_>>> = BTreeMap::new();
        for link in &fabric.links {
            links.entry(&link.near.place.device).or_default().push(link);
        }
        let mut ranks: BTreeMap<&str, Vec<&Rank>> = BTreeMap::new();
        for rank in fabric.logs().into_iter().flat_map(|logs| &logs.ranks) {
            ranks.entry(short_name(&rank.host)).or_default().push(rank);
        }
        let has_symptom = fabric.has_symptom();
        let host = |machine: &'a Machine<'a>| {
            let links = links.remove(machine.device.name.as_str()).unwrap_or_default();
            let ranks = ranks.remove(short_name(&machine.device.name)).unwrap_or_default();
            Self { ranks, ..Self::new(machine, links, fabric, has_symptom) }
        };
        machines.iter().map(host).collect()
    }

    fn new(
        machine: &'a Machine<'a>,
        mut links: Vec<&'a MeasuredLink<'a>>,
        fabric: &'a Fabric<'a>,
        has_symptom: bool,
    ) -> Self {
        let question = &fabric.evidence.question;
        let member = |port: &'a Port<'a>, name: HostPart, link| {
            // A GPU keeps its address from one round to the next, even when it loses its number.
            let address = name.pci_address.as_ref().filter(|_| name.kind == ComponentKind::Gpu);
            let port_name = address.unwrap_or(&name.name).clone();
            let place = Place { device: machine.device.name.clone(), port: port_name };
            let end = End::of_part(place, port, machine.device, question, fabric.trail);
            HostMember { end, name, link }
        };
        links.sort_by_key(|link| link.link.part != topology::LinkRole::Subject);
        let mut in_use: BTreeMap<&str, Option<&MeasuredLink<'_>>> = BTreeMap::new();
        for (link, nic) in links.iter().filter_map(|&it| Some((it, it.near.port.pci.as_deref()?))) {
            for address in machine.above(nic).into_iter().chain([nic]) {
                in_use.entry(address).or_insert(Some(link));
            }
        }
        for kind in [ComponentKind::Gpu, ComponentKind::Nvswitch] {
            for own in machine.of_kind(kind) {
                for address in machine.above(own).into_iter().chain([own]) {
                    in_use.entry(address).or_default();
                }
            }
        }
        // Whoever pastes a function's output means it. A live host has hundreds that do not matter,
        // unless one has failed or counts errors: a NIC that left the bus is part of no link.
        let members = machine.components.iter().filter_map(|(key, component)| {
            let facts = &component.port.facts;
            let has_moved = |metric| {
                let counts = facts.samples(metric);
                counts.iter().any(|count| count.reading.value != counts[0].reading.value)
            };
            let matters = machine.device.coverage.is_excerpt()
                || !facts.samples(Metric::DeviceHealthEvent).is_empty()
                || has_moved(Metric::PcieCorrectableErrors)
                || has_moved(Metric::PcieUncorrectableErrors);
            let link = in_use.get(key.as_str()).copied().or(matters.then_some(None))?;
            let own_link = link.filter(|link| link.near.port.pci.as_ref() == Some(key));
            let name = HostPart {
                kind: if own_link.is_some() { ComponentKind::Nic } else { component.kind() },
                name: own_link
                    .map(|link| link.near.place.port.as_str())
                    .or(component.gpu_name())
                    .unwrap_or(key)
                    .to_owned(),
                pci_address: component.port.pci.clone(),
                nvlink: None,
            };
            Some((key.as_str(), member(&component.port, name, link)))
        });
        let members = members.collect();
        let whole = member(&machine.whole, HostPart::whole(), None);
        Self { machine, fabric, has_symptom, ranks: Vec::new(), whole, members }
    }

    pub fn name(&self) -> &'a str {
        &self.machine.device.name
    }

    fn unit(&'a self, member: &'a HostMember<'a>) -> Unit<'a> {
        Unit { end: &member.end, name: &member.name, link: member.link, host: self }
    }

    pub fn whole(&'a self) -> Unit<'a> {
        self.unit(&self.whole)
    }

    /// The host as a whole, then each of its components.
    pub fn units(&'a self) -> impl Iterator<Item = Unit<'a>> {
        std::iter::once(&self.whole).chain(self.members.values()).map(|member| self.unit(member))
    }

    pub fn of_kind(&'a self, kind: ComponentKind) -> impl Iterator<Item = Unit<'a>> {
        self.units().filter(move |unit| unit.name.kind == kind)
    }

    pub fn at(&'a self, address: &str) -> Option<Unit<'a>> {
        self.members.get(address).map(|member| self.unit(member))
    }
}

impl<'a> Unit<'a> {
    pub fn limit(self, name: LimitName) -> Option<&'a Limit> {
        self.host.fabric.limit(name)
    }

    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.end, other.end)
    }

    /// The bridges above it, the nearest first.
    pub fn above(self) -> Vec<Self> {
        let own = self.name.pci_address.as_deref();
        let bridges = own.map(|own| self.host.machine.above(own)).unwrap_or_default();
        bridges.into_iter().map_while(|address| self.host.at(address)).collect()
    }
}

impl<'a> Fabric<'a> {
    /// A limit that depends on no link.
    pub fn limit(&self, name: LimitName) -> Option<&'a Limit> {
        limit_for(&self.evidence.limits, name, LinkKind::default)
    }
}
