//! Joins the names of a host's NICs where the paste has no `ibdev2netdev` to do it.

use std::collections::{BTreeMap, BTreeSet};

use evidence::{NicNames, RemarkKind, UNNAMED, port_key};
use fabric_doctor_parsers::{Metric, Value};
use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use runbooks::Runbooks;

use super::likeness::Likeness;
use super::output::PastedOutput;
use super::port_name::{NameKind, address_in, kind_of};
use super::remarks::Remarks;
use super::unnamed::is_from_a_switch;

/// The names that are known, by kind, to mean one port. More than one of a kind is a bond.
type NicAliases = BTreeMap<NameKind, BTreeSet<String>>;

/// For each device and name, the one name under which its port's readings are paired.
pub(super) type Aliases = HashMap<(String, String), String>;

pub(super) fn join(
    outputs: &mut [PastedOutput],
    runbooks: &Runbooks,
    remarks: &mut Remarks<'_>,
) -> Aliases {
    let mut by_device: BTreeMap<String, Vec<&mut PastedOutput>> = BTreeMap::new();
    for output in outputs.iter_mut().filter(|output| output.report.is_ok()) {
        by_device.entry(output.device().to_owned()).or_default().push(output);
    }
    let mut aliases = Aliases::new();
    let by_device = Vec::from_iter(by_device);
    let of_hosts: Vec<_> = by_device
        .par_iter()
        .map(|(_, outputs)| {
            let is_a_switch = outputs.iter().any(|output| is_from_a_switch(output, runbooks));
            (!is_a_switch).then(|| KnownNames::of(outputs))
        })
        .collect();
    for ((device, mut outputs), known) in by_device.into_iter().zip(of_hosts) {
        let Some(known) = known else { continue };
        let nics = on_host(&device, known, &mut outputs, remarks);
        for nic in nics.iter().filter(|nic| is_one_port(nic)) {
            let names = || nic.values().flatten();
            let first = names().next().cloned().unwrap_or_default();
            aliases.extend(names().map(|name| ((device.clone(), port_key(name)), first.clone())));
        }
    }
    aliases
}

fn is_one_port(nic: &NicAliases) -> bool {
    nic.values().all(|names| names.len() == 1)
}

fn merged<'a>(nics: impl IntoIterator<Item = &'a NicAliases>) -> NicAliases {
    let mut all = NicAliases::new();
    for (kind, names) in nics.into_iter().flatten() {
        all.entry(*kind).or_default().extend(names.iter().cloned());
    }
    all
}

fn on_host(
    device: &str,
    mut known: KnownNames,
    outputs: &mut [&mut PastedOutput],
    remarks: &mut Remarks<'_>,
) -> Vec<NicAliases> {
    let stated = known.nics.clone();
    known.join_by_address();
    let mut nics: Vec<NicAliases> = known.nics.into_iter().filter(|nic| !nic.is_empty()).collect();
    let whole = merged(&nics);
    if nics.len() > 1 && is_one_port(&whole) && !is_contradicted(&whole, outputs) {
        let names: Vec<&str> = whole.values().flatten().map(String::as_str).collect();
        remarks
            .make(RemarkKind::NamesJoined, &[("device", &device), ("names", &names.join(" and "))]);
        nics = vec![whole];
    }
    if let [nic] = &nics[..]
        && is_one_port(nic)
    {
        adopt_unnamed(nic, outputs);
    }
    // A name from a command is not known to be an RDMA device's until a reading says so.
    let is_news = |nic: &&NicAliases| !stated.contains(nic) || nic.keys().eq([&NameKind::Rdma]);
    let news = nics.iter().filter(|nic| is_one_port(nic)).filter(is_news).map(|nic| {
        let name = |kind| nic.get(&kind).and_then(|names| names.first().cloned());
        NicNames {
            rdma: name(NameKind::Rdma),
            netdev: name(NameKind::Netdev),
            pci: name(NameKind::Pci),
            alias: name(NameKind::Mst),
        }
    });
    if let Some(origin) = outputs.first_mut().and_then(|output| output.capture.origin.as_mut()) {
        origin.same_port = news.collect();
    }
    nics
}

#[derive(Default)]
struct KnownNames {
    nics: Vec<NicAliases>,
    by_key: HashMap<String, usize>,
}

impl KnownNames {
    fn of(outputs: &[&mut PastedOutput]) -> Self {
        let mut known = Self::default();
        for output in outputs {
            known.learn(output);
        }
        known
    }

    fn learn(&mut self, output: &PastedOutput) {
        // These list every interface or PCI function, and so show no one of them to be the NIC.
        let format = output.format();
        let lists_all = ["ip-", "lldp", "nvidia", "nccl", "kernel", "pci", "perftest"]
            .iter()
            .any(|start| format.starts_with(start));
        let is_a_nic = |name: &str| {
            let names_a_nic = |reading: &fabric_doctor_parsers::Reading| {
                reading.port.as_deref() == Some(name) && reading.value.as_text() == Some("nic")
            };
            let has_headings =
                output.readings().iter().any(|reading| reading.metric == Metric::PcieKind);
            format != "lspci"
                || output.readings().iter().any(names_a_nic)
                || !(has_headings || looks_like_no_nic(output))
        };
        let mut previous = None;
        for reading in output.readings().iter().filter(|_| !lists_all) {
            let Some(name) = output.port_of(reading) else { continue };
            let other = match reading.metric {
                Metric::RdmaNetdev => Some(NameKind::Netdev),
                Metric::PortPciAddress => Some(NameKind::Pci),
                Metric::PortAlias => Some(NameKind::Mst),
                _ => None,
            };
            if previous.replace(name) == Some(name) && other.is_none() {
                continue;
            }
            let by_tool = if reading.metric == Metric::PortRdmaDevice {
                Some(NameKind::Rdma)
            } else {
                ["ethtool", "mlnx-qos", "dcb"]
                    .iter()
                    .any(|tool| format.starts_with(tool))
                    .then_some(NameKind::Netdev)
            };
            let kind = by_tool
                .or_else(|| kind_of(name))
                .filter(|_| !name.starts_with(UNNAMED) && is_a_nic(name));
            let Some(kind) =
                kind.or(self.by_key.contains_key(&port_key(name)).then_some(NameKind::Rdma))
            else {
                continue;
            };
            let own = self.index(kind, name);
            if let Some((kind, other)) = other.zip(reading.value.as_text()) {
                let other = self.index(kind, other);
                self.unite(own, other);
            }
        }
    }

    fn index(&mut self, kind: NameKind, name: &str) -> usize {
        let key = port_key(name);
        let spelled = if kind == NameKind::Pci { key.clone() } else { name.to_owned() };
        *self.by_key.entry(key).or_insert_with(|| {
            self.nics.push(NicAliases::from([(kind, BTreeSet::from([spelled]))]));
            self.nics.len() - 1
        })
    }

    fn unite(&mut self, kept: usize, gone: usize) {
        if let Ok([nic, other]) = self.nics.get_disjoint_mut([kept, gone]) {
            *nic = merged([&*nic, &std::mem::take(other)]);
            self.by_key.extend(nic.values().flatten().map(|name| (port_key(name), kept)));
        }
    }

    /// `enp59s0f1np1`, `rocep59s0f1` and `0000:3b:00.1` all spell the same address.
    fn join_by_address(&mut self) {
        let names = self.nics.iter().flat_map(|nic| nic.values().flatten());
        let spelled: Vec<_> =
            names.filter_map(|name| Some((port_key(name), address_in(name)?))).collect();
        for (key, address) in spelled {
            let Some(&own) = self.by_key.get(&key) else { continue };
            let other = self.index(NameKind::Pci, &address);
            if is_one_port(&merged([own, other].iter().filter_map(|&nic| self.nics.get(nic)))) {
                self.unite(own, other);
            }
        }
    }
}

/// `lspci | grep Lnk` drops the line that says what the device is. An idle GPU keeps its 16 lanes
/// at the lowest speed, and a disk has four at most.
fn looks_like_no_nic(output: &PastedOutput) -> bool {
    let command = output.typed.to_ascii_lowercase();
    let names = |marks: &[&str]| marks.iter().any(|mark| command.contains(mark));
    let figure =
        |metric| output.readings().iter().find(|it| it.metric == metric)?.value.as_number();
    let is_idling =
        figure(Metric::PcieSpeedGts) == Some(2.5) && figure(Metric::PcieWidth) == Some(16.0);
    let is_narrow = figure(Metric::PcieMaxWidth).is_some_and(|lanes| lanes <= 4.0);
    output.format() == "lspci"
        && !names(&["15b3", "mellanox", "connectx"])
        && (names(&["10de"]) || is_idling || is_narrow)
}

fn is_contradicted(nic: &NicAliases, outputs: &[&mut PastedOutput]) -> bool {
    let keys: Vec<String> = nic.values().flatten().map(|name| port_key(name)).collect();
    let disagree = |metric| {
        let mut seen: Vec<(String, &Value)> = Vec::new();
        for output in outputs {
            let readings = output.readings().iter().filter(|reading| reading.metric == metric);
            seen.extend(
                readings.filter_map(|reading| {
                    Some((port_key(output.port_of(reading)?), &reading.value))
                }),
            );
        }
        seen.retain(|(key, _)| keys.contains(key));
        seen.first()
            .is_some_and(|first| seen.iter().any(|other| other.0 != first.0 && other.1 != first.1))
    };
    let function = |kind| {
        let name = nic.get(&kind)?.first()?;
        Some(name.rsplit_once('.').map_or("0", |(_, function)| function))
    };
    let other_function =
        function(NameKind::Mst).zip(function(NameKind::Pci)).is_some_and(|(a, b)| a != b);
    other_function
        || [
            Metric::LinkSpeedGbps,
            Metric::LinkLayer,
            Metric::LinkUp,
            Metric::OpticSerial,
            Metric::DeviceFirmware,
        ]
        .into_iter()
        .any(disagree)
}

/// Output that names no port is the one NIC's, unless it stands beside that NIC's own.
fn adopt_unnamed(nic: &NicAliases, outputs: &mut [&mut PastedOutput]) {
    let is_unnamed = |output: &PastedOutput| {
        output.label.port.as_deref() == Some(UNNAMED) && !looks_like_no_nic(output)
    };
    let clashes = outputs.iter().filter(|output| is_unnamed(output)).any(|unnamed| {
        let alike =
            outputs.iter().filter(|named| !is_unnamed(named) && named.format() == unnamed.format());
        alike.into_iter().any(|named| {
            named.sitting == unnamed.sitting || Likeness::of(named, unnamed).is_another_port()
        })
    });
    let name = nic.values().flatten().next().filter(|_| !clashes);
    for output in outputs.iter_mut().filter(|output| is_unnamed(output) && name.is_some()) {
        output.label.port = name.cloned();
    }
}
