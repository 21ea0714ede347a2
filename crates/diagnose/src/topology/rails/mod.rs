//! Finds the rails that a host should have and does not show. docs/rails.md gives the reasoning.

mod gpus;
mod layout;
mod listing;

use std::collections::BTreeSet;

use evidence::{Cable, CaptureId, Evidence, are_named_alike, pci_address, same_device};
use fabric_doctor_parsers::Metric;
pub use layout::{RailLayout, shortfalls};
pub(super) use listing::Listing;
pub use listing::gpu_count;
use runbooks::{Role, RuleId, Runbooks};

use super::sorted_ports::{SortedPort, SortedPorts};
use super::{Device, Irrelevance, LinkRole, Machine, Port, Topology};

/// One host's rails, counted.
#[derive(Debug, Default)]
pub struct RailCount {
    pub up: usize,
    /// From the best witness. Those that are surely rails and only lack a cable are links instead.
    pub missing: Vec<MissingRail>,
    /// The listings that it rests on.
    pub captures: Vec<CaptureId>,
}

#[derive(Debug, Clone)]
pub struct MissingRail {
    /// None where only its GPU shows that there was one.
    pub name: Option<String>,
    pub pci: Option<String>,
    pub absence: Absence,
    pub witness: ExpectedBy,
    /// False where a sound host may be built so.
    pub is_sure: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Absence {
    Gone,
    /// Its netdev is there.
    NoRdma,
    /// It is there, and looks like a spare port.
    Down,
}

/// What says that the rail should be there.
#[derive(Debug, Clone)]
pub enum ExpectedBy {
    Inventory,
    /// The diagnosis that is being retested.
    Diagnosis,
    Hosts {
        example: String,
        count: usize,
    },
    Gpu {
        name: String,
        pci: Option<String>,
        served: usize,
        all: usize,
    },
    /// `--device`, with a hole in the numbers of the NICs.
    Named,
}

/// A host with its ports sorted, as the witnesses see it.
struct RailHost<'h, 'a> {
    device: &'h Device<'a>,
    census: &'h SortedPorts<'h>,
    listing: Option<Listing>,
}

/// Sets each host's roll, and takes back in the ports that only looked spare.
pub(super) fn call_the_roll(
    topology: &mut Topology<'_>,
    censuses: &mut [SortedPorts<'_>],
    evidence: &Evidence,
    runbooks: &Runbooks,
) {
    let hosts = censuses.iter().enumerate().filter_map(|(position, census)| {
        let device = &topology.devices[census.device];
        let listing = Listing::of(device);
        (device.role == Role::Host).then_some((position, RailHost { device, census, listing }))
    });
    let hosts: Vec<_> = hosts.collect();
    let layouts = match evidence.survey() {
        Some(survey) => {
            let named = hosts
                .iter()
                .filter(|(_, it)| evidence.question.baseline_hosts.contains(&it.device.name));
            let mut layouts = RailLayout::of_survey(survey, &evidence.inventory);
            layouts.extend(named.filter_map(|(_, host)| host.layout()));
            layouts
        }
        None => hosts.iter().filter_map(|(_, host)| host.layout()).collect(),
    };
    let mut short = shortfalls(&layouts);
    let subjects = hosts.iter().filter(|(_, host)| host.census.part != LinkRole::Baseline);
    let rolls: Vec<_> = subjects
        .filter_map(|(position, host)| {
            let others = short.remove(host.device.name.as_str()).unwrap_or_default();
            Some((*position, host.roll(others, evidence, runbooks)?))
        })
        .collect();
    for (position, (roll, unplugged)) in rolls {
        let census = &mut censuses[position];
        let device = &mut topology.devices[census.device];
        for seat in &mut census.seats {
            if unplugged.iter().any(|name| name == device.ports[seat.id.port].name()) {
                seat.reason = None;
            }
        }
        device.roll = Some(roll);
    }
}

impl<'h, 'a> RailHost<'h, 'a> {
    fn port(&self, seat: &SortedPort<'_>) -> &'h Port<'a> {
        &self.device.ports[seat.id.port]
    }

    fn with_reason(&self, reason: Option<Irrelevance>) -> impl Iterator<Item = &'h Port<'a>> {
        let seats = self.census.seats.iter().filter(move |seat| seat.reason == reason);
        seats.map(|seat| self.port(seat)).filter(|port| port.rdma.is_some())
    }

    fn rails(&self) -> impl Iterator<Item = &'h Port<'a>> {
        self.with_reason(None)
    }

    /// The netdevs on the bus that are named as the rails' are, and have no RDMA device.
    fn without_rdma(&self) -> impl Iterator<Item = &'h Port<'a>> {
        self.device.ports.iter().filter(|port| {
            let mut rails = self.rails().filter_map(|rail| rail.interface.as_deref());
            port.rdma.is_none()
                && port.pci.is_some()
                && port.facts.flag(Metric::PortDefaultRoute) != Some(true)
                && rails.any(|rail| are_named_alike(rail, port.name()))
        })
    }

    /// The roll, and the names of the unplugged rails. None where nothing can be said.
    fn roll(
        &self,
        others: Vec<MissingRail>,
        evidence: &Evidence,
        runbooks: &Runbooks,
    ) -> Option<(RailCount, Vec<String>)> {
        let question = &evidence.question;
        let machine = gpus::was_placed(self.device).then(|| Machine::of(self.device, runbooks));
        let places = machine.as_ref().map(|machine| gpus::Places::of(self, machine));
        let mut witnesses = vec![self.against_the_inventory(evidence)];
        if question.retest_of.is_some() {
            witnesses.push(self.against_the_diagnosis(question.devices.len()));
        }
        if !self.is_planned() {
            witnesses.push(others.into_iter().map(|it| self.completed(it)).collect());
            witnesses.extend(places.as_ref().map(|places| self.named(places.missing(self))));
            witnesses.push(self.named_in_a_hole());
        }
        let is_a_link = |rail: &MissingRail| rail.absence == Absence::Down && rail.is_sure;
        let unplugged = witnesses.iter().flatten().filter(|rail| is_a_link(rail));
        let unplugged: Vec<String> = unplugged.filter_map(|rail| rail.name.clone()).collect();
        for missing in &mut witnesses {
            missing.retain(|rail| !rail.name.as_ref().is_some_and(|it| unplugged.contains(it)));
        }
        witnesses.retain(|missing| !missing.is_empty());
        witnesses.sort_by_key(|missing| !missing.iter().any(|rail| rail.is_sure));
        let mut missing = witnesses.into_iter().next().unwrap_or_default();
        missing.sort_by_key(|rail| !rail.is_sure);

        let up = self.rails().filter(|rail| rail.facts.flag(Metric::LinkUp) != Some(false));
        let up = match &self.listing {
            Some(_) => up.count(),
            None => places.as_ref()?.nics_in_the_matrix()?,
        };
        let is_retested =
            question.retest_of.iter().flatten().any(|rule| *rule == RuleId::RailMissing);
        let listed = self.listing.iter().map(|listing| listing.capture);
        let captures = listed.chain(places.iter().flat_map(gpus::Places::captures)).collect();
        // A paste of one NIC is not about its host.
        let has_news = !self.device.coverage.is_excerpt()
            || is_retested
            || !missing.is_empty()
            || !unplugged.is_empty();
        has_news.then_some((RailCount { up, missing, captures }, unplugged))
    }

    /// An inventory that has every rail is the site's own word on how the host is built. One that
    /// seems to have a management NIC too may mean the rail whose name that has inherited.
    fn is_planned(&self) -> bool {
        let mut seats = self.census.seats.iter();
        self.rails().next().is_some()
            && seats.all(|seat| seat.reason.is_none() == seat.planned.is_some())
    }

    fn against_the_inventory(&self, evidence: &Evidence) -> Vec<MissingRail> {
        let Some(listing) = &self.listing else { return Vec::new() };
        let cables = evidence.inventory.cable.iter();
        let planned = cables.filter(|cable| same_device(&cable.host, &self.device.name));
        let holder = |name: &str| self.device.ports.iter().find(|port| port.answers_to(name));
        // A pasted listing gives only some of a NIC's names.
        let would_show = |name: &str| {
            let mut names = self.rails().flat_map(|rail| [&rail.rdma, &rail.interface, &rail.pci]);
            let is_alike = |known: &String| {
                are_named_alike(known, name) || pci_address(known).and(pci_address(name)).is_some()
            };
            !self.device.coverage.is_excerpt()
                || names.any(|known| known.as_ref().is_some_and(is_alike))
        };
        let is_taken_up = |cable: &Cable| {
            let mut taken = self.census.seats.iter().filter_map(|seat| seat.planned);
            taken.any(|it| (&it.switch, &it.switch_port) == (&cable.switch, &cable.switch_port))
        };
        let missing = planned.filter_map(|cable| {
            let (absence, pci) = match holder(&cable.nic) {
                None if would_show(&cable.nic) => (Absence::Gone, pci_address(&cable.nic)),
                // A virtual function has inherited the name, and its parent has a cable of its own.
                Some(port) if self.device.is_virtual(port) && !is_taken_up(cable) => {
                    (Absence::Gone, None)
                }
                Some(port) if self.without_rdma().any(|it| std::ptr::eq(it, port)) => {
                    (Absence::NoRdma, port.pci.clone())
                }
                _ => return None,
            };
            let (name, witness) = (Some(cable.nic.clone()), ExpectedBy::Inventory);
            Some(MissingRail { name, pci, absence, witness, is_sure: listing.is_whole })
        });
        missing.collect()
    }

    /// A retest asks for every NIC of its diagnosis. One that is only named anew leaves as many.
    fn against_the_diagnosis(&self, asked: usize) -> Vec<MissingRail> {
        let is_short = self.listing.is_some() && self.rails().count() < asked;
        let gone = self.census.not_found.iter().filter(|_| is_short);
        gone.map(|name| MissingRail::gone(name, ExpectedBy::Diagnosis, true)).collect()
    }

    fn named_in_a_hole(&self) -> Vec<MissingRail> {
        let holes = self.holes();
        let gone = self.census.not_found.iter().filter(|name| holes.contains(name));
        gone.map(|name| MissingRail::gone(name, ExpectedBy::Named, false)).collect()
    }

    /// A NIC that leaves a running host leaves its number unused.
    fn holes(&self) -> Vec<String> {
        let split = |name: &'h str| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            Some((stem, name[stem.len()..].parse::<u8>().ok()?))
        };
        let names = self.device.ports.iter().filter_map(|port| split(port.rdma.as_deref()?));
        let Some((stem, _)) = self.rails().find_map(|rail| split(rail.rdma.as_deref()?)) else {
            return Vec::new();
        };
        let taken: BTreeSet<u8> = names.filter(|it| it.0 == stem).map(|it| it.1).collect();
        let free = (0..taken.last().copied().unwrap_or(0)).filter(|it| !taken.contains(it));
        free.map(|number| format!("{stem}{number}")).collect()
    }

    /// Gives nameless rails the names that are free, where there are just as many.
    fn named(&self, mut missing: Vec<MissingRail>) -> Vec<MissingRail> {
        let nameless: Vec<_> = missing.iter_mut().filter(|rail| rail.name.is_none()).collect();
        let is_like_a_rail =
            |name: &&String| self.rails().any(|rail| are_named_alike(rail.name(), name));
        let asked = self.census.not_found.iter().filter(is_like_a_rail).cloned().collect();
        let free = [self.holes(), asked].into_iter().find(|names| names.len() == nameless.len());
        for (rail, name) in nameless.into_iter().zip(free.unwrap_or_default()) {
            rail.name = Some(name);
        }
        missing
    }

    /// Adds what only the host's own listing shows of a rail that other hosts have.
    fn completed(&self, rail: MissingRail) -> MissingRail {
        let has_a_netdev = self.without_rdma().any(|port| port.pci == rail.pci);
        if rail.absence == Absence::Gone && has_a_netdev {
            MissingRail { absence: Absence::NoRdma, ..rail }
        } else {
            rail
        }
    }
}

impl MissingRail {
    fn gone(name: &str, witness: ExpectedBy, is_sure: bool) -> Self {
        let (pci, name) = (pci_address(name), Some(name.to_owned()));
        Self { name, pci, absence: Absence::Gone, witness, is_sure }
    }
}
