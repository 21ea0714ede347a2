//! Works out which names mean the same port, and files every reading under its port.

use std::collections::{BTreeMap, HashMap};

use evidence::{Coverage, Entry, Ledger, is_a_switch_port, pci_address, port_key};
use fabric_doctor_parsers::{Family, Kind, Metric, Reading};
use runbooks::{Role, Runbooks};

use super::in_band::TRACE_FORMAT;
use super::{Device, Facts, Port, Recognition, Sample, recognise};

pub(super) fn devices<'a>(ledger: &'a Ledger, runbooks: &'a Runbooks) -> Vec<Device<'a>> {
    let mut entries_by_device: BTreeMap<&str, Vec<Entry<'a>>> = BTreeMap::new();
    for entry in ledger.entries() {
        let device =
            entry.capture.about.as_ref().map_or(&entry.capture.device, |about| &about.device);
        entries_by_device.entry(device).or_default().push(entry);
    }
    entries_by_device.into_iter().map(|(name, own)| device(name, own, ledger, runbooks)).collect()
}

fn device<'a>(
    name: &str,
    entries: Vec<Entry<'a>>,
    ledger: &'a Ledger,
    runbooks: &'a Runbooks,
) -> Device<'a> {
    // An exporter, like a paste, gives what someone chose to keep.
    let family = |entry: &Entry<'_>| Family::of_format(entry.format());
    let is_pasted = entries.iter().all(|it| it.capture.origin.is_some() || family(it).is_some());
    let coverage = if is_pasted { &Coverage::Excerpt } else { &ledger.evidence().coverage };
    let is_named_host = ledger.evidence().named_hosts().any(|host| host == name);
    let expected = if is_named_host { Role::Host } else { Role::Switch };
    let platform = match recognise(name, expected, ledger, runbooks) {
        Recognition::Known(platform) => Some(platform),
        _ => entries.iter().find_map(|entry| runbooks.platform_printing(entry.format())),
    };
    // Cumulus prints some of a host's formats, and then only its ports' names tell.
    let mut asked = entries.iter().filter_map(|entry| entry.capture.about.as_ref());
    let is_a_host = (ledger.evidence().coverage.is_excerpt()
        || is_pasted && !asked.any(|about| is_a_switch_port(&about.port)))
        && !entries.iter().any(|entry| family(entry) == Some(Family::Switch));
    let role = platform.map_or(if is_a_host { Role::Host } else { expected }, |it| it.role);

    // A traced path tells of other nodes' ports.
    let is_own = |entry: &Entry<'_>| {
        (coverage.is_excerpt() || entry.format() != TRACE_FORMAT)
            && !super::machine::is_about_the_machine(*entry)
    };
    let own_entries: Vec<Entry<'a>> = entries.iter().copied().filter(is_own).collect();
    let mut names = PortsByName::default();
    names.learn(&own_entries);
    let mut facts = Facts::default();
    for entry in own_entries {
        let source = runbooks.source(entry.format());
        let of_one_port = |a: &Reading, b: &Reading| {
            a.port == b.port && ![a.metric, b.metric].contains(&Metric::DeviceOsVersion)
        };
        for run in entry.readings().chunk_by(of_one_port) {
            let mut kept = run.iter().filter(|it| !source.ignore.contains(&it.metric)).peekable();
            let Some(first) = kept.peek() else { continue };
            let facts =
                port_of(entry, first).map_or(&mut facts, |name| &mut names.port(name).facts);
            kept.for_each(|reading| facts.add(Sample { reading, entry, source }));
        }
    }
    let mut ports = names.into_ports();
    share_bonded_rdma_names(&mut ports);
    for port in &mut ports {
        let is_ethernet = port.facts.text(Metric::LinkLayer) == Some("ethernet");
        let is_a_false_zero = super::zeros::false_zeros(&port.facts);
        port.facts.retain(|sample| {
            !(is_ethernet && sample.source.infiniband_only.contains(&sample.reading.metric)
                || is_a_false_zero(sample))
        });
    }
    Device {
        coverage,
        name: name.to_owned(),
        guid: None,
        role,
        platform,
        facts,
        ports,
        entries,
        roll: None,
    }
}

/// The name of the port that a reading is about. The output's own word wins over the command's.
fn port_of<'a>(entry: Entry<'a>, reading: &'a Reading) -> Option<&'a str> {
    let about = entry.capture.about.as_ref().map(|about| about.port.as_str());
    // perfquery names a port by its LID, and sysfs leaves out the number of an adapter's first.
    let says_less = |own: &&str| {
        let was_collected = entry.capture.started_at.is_some();
        was_collected
            && about.is_some_and(|about| {
                entry.format() == "perfquery" || about.strip_suffix("/1") == Some(own)
            })
    };
    reading
        .port
        .as_deref()
        .filter(|own| !says_less(own))
        .or(about)
        .filter(|_| reading.metric != Metric::DeviceOsVersion)
}

/// Ports under construction. A port has at most one name of each kind, which keeps apart the
/// netdevs that share a PCI function.
#[derive(Default)]
struct PortsByName<'a> {
    ports: Vec<Port<'a>>,
    by_key: HashMap<String, usize>,
}

impl<'a> PortsByName<'a> {
    fn learn(&mut self, entries: &[Entry<'a>]) {
        let is_a_name = |metric: Metric| metric.kind() == Kind::State;
        let states: Vec<(Entry<'a>, &'a Reading)> = entries
            .iter()
            .flat_map(|&entry| entry.readings().iter().map(move |reading| (entry, reading)))
            .filter(|(_, reading)| is_a_name(reading.metric))
            .collect();
        let about = |metric: Metric| {
            states
                .iter()
                .copied()
                .filter(move |(_, reading)| reading.metric == metric)
                .filter_map(|(entry, reading)| Some((port_of(entry, reading)?, &reading.value)))
        };
        let pairs =
            |metric| about(metric).filter_map(|(name, value)| Some((name, value.as_text()?)));
        let devices: Vec<&str> = about(Metric::PortRdmaDevice).map(|(name, _)| name).collect();
        let numbered = about(Metric::LinkLayer).filter(|(name, _)| {
            name.split_once('/').is_some_and(|(device, _)| devices.contains(&device))
        });
        let numbered: Vec<&str> = numbered.map(|(name, _)| name).collect();
        let named = about(Metric::PortRdmaDevice).chain(about(Metric::RdmaNetdev));
        for name in named.map(|(name, _)| name).chain(numbered.iter().copied()) {
            let port = self.port(name);
            port.interface = None;
            port.rdma = Some(name.to_owned());
        }
        // A netdev that an RDMA device names goes first, ahead of its representors and children.
        let addresses: HashMap<&str, &str> = pairs(Metric::PortPciAddress).collect();
        let bonds: Vec<&str> = pairs(Metric::LagParent).map(|(_, bond)| bond).collect();
        let (on_pci, stacked): (Vec<_>, Vec<_>) = pairs(Metric::RdmaNetdev)
            .filter(|(_, netdev)| !bonds.contains(netdev))
            .partition(|(_, netdev)| addresses.contains_key(netdev));
        let mut by_address: Vec<_> = pairs(Metric::PortPciAddress).collect();
        let first_port = |device: &str| {
            numbered.iter().copied().find(|port| port.strip_suffix("/1") == Some(device))
        };
        let first_ports = by_address.iter().filter_map(|&(it, at)| Some((first_port(it)?, at)));
        by_address.extend(first_ports.collect::<Vec<_>>());
        // What is read by address goes to the port on the wire: not to a device that only manages
        // its planes, to an adapter as a whole, or to a representor.
        by_address.sort_by_cached_key(|&(name, _)| {
            let is_a_whole_port = devices.contains(&name) && first_port(name).is_none();
            (!is_a_whole_port || name.starts_with("smi"), !name.ends_with("/1"), name.len(), name)
        });
        for (name, other) in on_pci.into_iter().chain(by_address).chain(stacked) {
            self.join(name, other);
        }
        for (name, alias) in pairs(Metric::PortAlias) {
            let port = self.index(name);
            if let std::collections::hash_map::Entry::Vacant(free) =
                self.by_key.entry(port_key(alias))
            {
                self.ports[port].keys.push(free.key().clone());
                free.insert(port);
            }
        }
    }

    fn index(&mut self, name: &'a str) -> usize {
        let key = port_key(name);
        let index = *self.by_key.entry(key.clone()).or_insert(self.ports.len());
        if index == self.ports.len() {
            let pci = pci_address(name);
            let interface = pci.is_none().then(|| name.to_owned());
            self.ports.push(Port { interface, pci, keys: vec![key], ..Port::default() });
        } else if let Some(short) = &mut self.ports[index].interface {
            // Commands take the long form of a name, whichever came first.
            if short.len() < name.len() && port_key(short) == key {
                name.clone_into(short);
            }
        }
        index
    }

    fn port(&mut self, name: &'a str) -> &mut Port<'a> {
        let index = self.index(name);
        &mut self.ports[index]
    }

    fn join(&mut self, name: &'a str, other: &'a str) {
        let (kept, gone) = (self.index(name), self.index(other));
        let Ok([port, merged]) = self.ports.get_disjoint_mut([kept, gone]) else { return };
        let both = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some();
        if both(&port.rdma, &merged.rdma)
            || both(&port.interface, &merged.interface)
            || both(&port.pci, &merged.pci)
        {
            // Two ports of one PCI function: the address stays with the first.
            if port.pci.is_none() && port.rdma.is_some() {
                port.pci.clone_from(&merged.pci);
            }
            return;
        }
        let merged = std::mem::take(merged);
        port.rdma = port.rdma.take().or(merged.rdma);
        port.interface = port.interface.take().or(merged.interface);
        port.pci = port.pci.take().or(merged.pci);
        for key in &merged.keys {
            self.by_key.insert(key.clone(), kept);
        }
        port.keys.extend(merged.keys);
    }

    fn into_ports(self) -> Vec<Port<'a>> {
        let mut ports: Vec<_> =
            self.ports.into_iter().filter(|port| !port.keys.is_empty()).collect();
        ports.sort_by_cached_key(|port| in_natural_order(port.name()));
        ports
    }
}

/// Every member of a bond carries the traffic of the bond's one RDMA device.
fn share_bonded_rdma_names(ports: &mut [Port<'_>]) {
    let bond_of = |port: &Port<'_>| port.facts.text(Metric::LagParent).map(str::to_owned);
    let rdma_of_bond: HashMap<String, String> =
        ports.iter().filter_map(|port| Some((bond_of(port)?, port.rdma.clone()?))).collect();
    for port in ports.iter_mut().filter(|port| port.rdma.is_none() && port.pci.is_some()) {
        port.rdma = bond_of(port).and_then(|bond| rdma_of_bond.get(&bond).cloned());
    }
}

/// Sorts `mlx5_2` before `mlx5_10`.
fn in_natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run.iter().all(u8::is_ascii_digit) { run.len() } else { 0 }, run.to_vec()))
        .collect()
}
