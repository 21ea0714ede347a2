//! Sets each host's rails beside those of the other hosts that are built like it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evidence::{Inventory, Survey, device_key};
use fabric_doctor_parsers::Metric;

use super::{Absence, ExpectedBy, MissingRail, RailHost, gpu_count};
use crate::topology::{Irrelevance, LinkRole, Port};

/// Only the commonest builds set a standard, so that the work grows with the fleet and not its square.
const MOST_STANDARDS: usize = 8;
/// Fewer hosts than this are a second opinion, not a fleet.
const A_FLEET: usize = 3;

pub struct RailLayout<'a> {
    host: &'a str,
    build: Build<'a>,
    /// The ports that are down and were left out.
    spare: Vec<RailNic<'a>>,
    /// The operator says that it is good.
    is_baseline: bool,
    /// The inventory has a cable for each of its rails.
    is_planned: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Build<'a> {
    rails: Vec<RailNic<'a>>,
    gpus: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RailNic<'a> {
    name: &'a str,
    pci: Option<&'a str>,
    model: Option<&'a str>,
}

impl<'h> RailHost<'h, '_> {
    pub(super) fn layout(&self) -> Option<RailLayout<'h>> {
        self.listing.as_ref().filter(|listing| listing.is_whole)?;
        let nic = |port: &'h Port<'_>| RailNic {
            name: port.name(),
            pci: port.pci.as_deref(),
            model: port.facts.text(Metric::DeviceModel),
        };
        let gpus = gpu_count(self.device.entries.iter().copied());
        Some(RailLayout {
            host: &self.device.name,
            build: Build { rails: self.rails().map(nic).collect(), gpus },
            spare: self.with_reason(Some(Irrelevance::Unused)).map(nic).collect(),
            is_baseline: self.census.part == LinkRole::Baseline,
            is_planned: false,
        })
    }
}

impl<'a> RailLayout<'a> {
    pub fn of_survey(survey: &'a Survey, inventory: &Inventory) -> Vec<Self> {
        let mut cables = BTreeMap::<String, usize>::new();
        for cable in &inventory.cable {
            *cables.entry(device_key(&cable.host)).or_default() += 1;
        }
        let layouts = survey.hosts().filter(|host| !host.ports.is_empty()).map(|host| {
            let rails = host.ports.iter().map(|port| RailNic {
                name: &port.port,
                pci: port.pci_address.as_deref(),
                model: port.model.as_deref(),
            });
            let spare = host.left_out.iter().filter(|port| port.reason == Irrelevance::Unused);
            let spare = spare.map(|port| RailNic {
                name: &port.port,
                pci: port.pci_address.as_deref(),
                model: None,
            });
            Self {
                host: &host.name,
                build: Build { rails: rails.collect(), gpus: host.gpus },
                spare: spare.collect(),
                is_baseline: false,
                is_planned: cables.get(&device_key(&host.name)) >= Some(&host.ports.len()),
            }
        });
        layouts.collect()
    }
}

/// By host.
pub fn shortfalls<'a>(layouts: &[RailLayout<'a>]) -> BTreeMap<&'a str, Vec<MissingRail>> {
    let mut by_build: BTreeMap<&Build<'a>, Vec<&RailLayout<'a>>> = BTreeMap::new();
    for layout in layouts {
        by_build.entry(&layout.build).or_default().push(layout);
    }
    let has_a_baseline = |hosts: &[&RailLayout<'_>]| hosts.iter().any(|host| host.is_baseline);
    let mut standards: Vec<&[&RailLayout<'a>]> = by_build.values().map(Vec::as_slice).collect();
    standards.sort_by_key(|hosts| Reverse((has_a_baseline(hosts), hosts.len())));
    standards.truncate(MOST_STANDARDS);
    let mut found = BTreeMap::new();
    for alike in by_build.values() {
        // A good host that is built the same settles it.
        let is_as_built = |standard: &&[&RailLayout<'_>]| {
            has_a_baseline(standard) && standard[0].build.rails == alike[0].build.rails
        };
        if standards.iter().any(is_as_built) {
            continue;
        }
        for host in alike.iter().filter(|host| !host.is_baseline && !host.is_planned) {
            let against = standards.iter().map(|standard| host.against(standard, alike.len()));
            let nearest = against.filter(|missing| !missing.is_empty()).min_by_key(Vec::len);
            found.extend(nearest.map(|missing| (host.host, missing)));
        }
    }
    found
}

impl RailLayout<'_> {
    /// `alike` hosts, this one among them, have this build.
    fn against(&self, standard: &[&Self], alike: usize) -> Vec<MissingRail> {
        let example = standard.iter().find(|host| host.is_baseline).unwrap_or(&standard[0]);
        let (own, usual) = (&self.build, &example.build);
        let lacking = own.lacks_of(usual);
        let spare_for = |nic: &RailNic<'_>| {
            let is_it = |spare: &&RailNic<'_>| match spare.pci.zip(nic.pci) {
                Some((own, theirs)) => own == theirs,
                None => spare.name == nic.name,
            };
            self.spare.iter().find(is_it)
        };
        let is_down = lacking.iter().all(|nic| spare_for(nic).is_some());
        let has_other_gpus = match own.gpus.zip(usual.gpus) {
            Some((own, usual)) => own != usual,
            None => own.gpus == Some(own.rails.len()),
        };
        let is_a_fleet = standard.len() >= A_FLEET;
        let is_trusted = is_a_fleet || example.is_baseline;
        let (lacked, all) = (lacking.len(), usual.rails.len());
        let is_sure = match () {
            // More than a quarter of the hosts, or several with other GPUs too, are a second design.
            () if alike > 1 && (alike * 3 > standard.len() || has_other_gpus && !is_down) => None,
            () if lacked * 2 < all => Some(is_trusted || lacked * 4 <= all),
            // Hosts are built with half the NICs, too.
            () if alike > 1 => None,
            () if is_down => Some(lacked == 1 && is_trusted),
            () if has_other_gpus => None,
            () if lacked == 1 => Some(is_a_fleet),
            () => is_a_fleet.then_some(false),
        };
        let missing = |nic: &RailNic<'_>| {
            let spare = spare_for(nic);
            // After a restart the next NIC inherits the name.
            let is_taken = own.rails.iter().any(|rail| rail.name == nic.name);
            let name = nic.pci.filter(|_| is_taken).unwrap_or(nic.name);
            Some(MissingRail {
                name: Some(spare.map_or(name, |spare| spare.name).to_owned()),
                pci: nic.pci.map(str::to_owned),
                absence: if spare.is_some() { Absence::Down } else { Absence::Gone },
                witness: ExpectedBy::Hosts {
                    example: example.host.to_owned(),
                    count: standard.len(),
                },
                is_sure: is_sure?,
            })
        };
        lacking.iter().filter_map(missing).collect()
    }
}

impl Build<'_> {
    /// The rails of `usual` that this lacks. None of them, unless it has all its own in common.
    fn lacks_of<'u>(&self, usual: &Build<'u>) -> Vec<RailNic<'u>> {
        // A NIC that is gone at boot shifts the later names, and on some boards the bus numbers.
        let by_address: for<'n> fn(&RailNic<'n>) -> Option<&'n str> = |nic| nic.pci;
        let lacking = [by_address, |nic| Some(nic.name)].into_iter().find_map(|key| {
            let own: BTreeSet<&str> = self.rails.iter().map(key).collect::<Option<_>>()?;
            let lacking =
                usual.rails.iter().filter(|it| !key(it).is_some_and(|it| own.contains(it)));
            let lacking: Vec<RailNic<'u>> = lacking.copied().collect();
            (lacking.len() + self.rails.len() == usual.rails.len()).then_some(lacking)
        });
        let adapter = |nic: &RailNic<'_>| Some(nic.pci?.rsplit_once('.')?.0.to_owned());
        let adapters: Vec<String> = self.rails.iter().filter_map(adapter).collect();
        let uses_second_ports = BTreeSet::from_iter(&adapters).len() < adapters.len();
        let is_like_the_rest = |nic: &RailNic<'_>| {
            let is_a_second_port = adapter(nic).is_some_and(|it| adapters.contains(&it));
            self.rails.iter().any(|rail| rail.model.zip(nic.model).is_none_or(|(a, b)| a == b))
                && (uses_second_ports || !is_a_second_port)
        };
        lacking.into_iter().flatten().filter(is_like_the_rest).collect()
    }
}
