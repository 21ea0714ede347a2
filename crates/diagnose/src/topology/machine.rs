//! A host's own parts: its GPUs, the PCIe bridges above them and above its NICs, and its load.
//! None of them is a port, so none can become a link.

use std::collections::{BTreeMap, HashMap};

use evidence::{Entry, pci_address};
use fabric_doctor_parsers::{Family, Kind, Metric, Reading};
use runbooks::Runbooks;

use super::{Device, Port, Sample};

pub const KERNEL_LOG: &str = "kernel-log";
const NVIDIA_SMI: &str = "nvidia-smi";
/// How the formats begin that never tell of a link.
const OWN_FORMATS: [&str; 7] = [
    NVIDIA_SMI,
    "nvidia-imex",
    "pci-tree",
    "proc",
    "systemd-detect-virt",
    Family::Gpu.format(),
    Family::Host.format(),
];
/// Pasted, these tell of NICs and of other PCI functions alike.
const SHARED_FORMATS: [&str; 3] = ["lspci", KERNEL_LOG, "sysfs"];
/// Deeper than any real tree. Damaged output may make a function its own ancestor.
const DEEPEST_PATH: usize = 24;

#[derive(Debug)]
pub struct Machine<'a> {
    pub device: &'a Device<'a>,
    /// The readings about no one component.
    pub whole: Port<'a>,
    /// By PCI address, or by name where no address is known.
    pub components: BTreeMap<String, Component<'a>>,
}

#[derive(Debug, Default)]
pub struct Component<'a> {
    /// Holds its readings, in the form that a window is measured on.
    pub port: Port<'a>,
    /// Such as `gpu3`, by nvidia-smi's index.
    gpu_name: Option<String>,
    is_known_to_the_gpu_driver: bool,
    has_children: bool,
    is_a_nic: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ComponentKind {
    Host,
    Gpu,
    Nvswitch,
    Nic,
    Bridge,
    Device,
    Process,
    Path,
}

/// Whether a capture's readings are kept away from its device's ports.
pub(super) fn is_about_the_machine(entry: Entry<'_>) -> bool {
    entry.capture.is_about_the_host()
        || OWN_FORMATS.iter().any(|start| entry.format().starts_with(start))
}

impl<'a> Machine<'a> {
    /// Whether anything at all was read that could tell of a host's parts.
    pub fn was_read(device: &Device<'_>) -> bool {
        device.roll.is_some() || device.entries.iter().any(is_telling)
    }

    pub fn of(device: &'a Device<'a>, runbooks: &'a Runbooks) -> Self {
        let entries: Vec<Entry<'a>> = device.entries.iter().copied().filter(is_telling).collect();
        let mut keys = Keys::learn(&entries);
        let mut machine = Self { device, whole: Port::default(), components: BTreeMap::new() };
        for entry in entries {
            let source = runbooks.source(entry.format());
            for reading in entry.readings().iter().filter(|reading| is_kept(entry, reading)) {
                let sample = Sample { reading, entry, source };
                match name_in(entry, reading) {
                    Some(name) => machine.file(keys.of(name), name, sample),
                    None => machine.whole.facts.add(sample),
                }
            }
        }
        machine.mark_bridges_and_nics();
        machine
    }

    fn file(&mut self, key: &str, name: &str, sample: Sample<'a>) {
        if !self.components.contains_key(key) {
            let port = Port { pci: pci_address(key), ..Port::default() };
            self.components.insert(key.to_owned(), Component { port, ..Component::default() });
        }
        let Some(component) = self.components.get_mut(key) else { return };
        let Sample { reading, entry, .. } = sample;
        if is_of_gpus(entry) && component.gpu_name.is_none() {
            let alias = reading.value.as_text().filter(|_| reading.metric == Metric::PortAlias);
            component.gpu_name =
                alias.or(name.starts_with("gpu").then_some(name)).map(str::to_owned);
        }
        component.is_known_to_the_gpu_driver |=
            is_of_gpus(entry) || matches!(reading.metric, Metric::GpuXid | Metric::GpuErrorEvent);
        component.port.facts.add(sample);
    }

    fn mark_bridges_and_nics(&mut self) {
        let parents: Vec<&str> = self.components.values().filter_map(Component::parent).collect();
        for parent in parents {
            if let Some(bridge) = self.components.get_mut(parent) {
                bridge.has_children = true;
            }
        }
        let named =
            self.device.ports.iter().filter(|port| port.rdma.is_some() || port.interface.is_some());
        for address in named.filter_map(|port| port.pci.as_ref()) {
            if let Some(nic) = self.components.get_mut(address) {
                nic.is_a_nic = true;
            }
        }
    }

    pub fn of_kind(&self, kind: ComponentKind) -> impl Iterator<Item = &str> {
        let components = self.components.iter();
        components.filter(move |(_, it)| it.kind() == kind).map(|(key, _)| key.as_str())
    }

    /// The bridges above a function, the nearest first.
    pub fn above(&self, address: &str) -> Vec<&'a str> {
        let parent = |address: &str| self.components.get(address)?.parent();
        std::iter::successors(parent(address), |bridge| parent(bridge)).take(DEEPEST_PATH).collect()
    }

    /// Only a card's own slot: that of a bridge above it may hold a whole riser or baseboard.
    pub fn slot_of(&self, address: &str) -> Option<String> {
        let text = |address: &str, metric| self.components.get(address)?.port.facts.text(metric);
        let first_function = format!("{}.0", address.rsplit_once('.')?.0);
        let slot = text(address, Metric::PcieSlot).or(text(&first_function, Metric::PcieSlot));
        let label =
            || text(address, Metric::PcieLabel).map(|label| format!("\"{label}\" on the board"));
        slot.map(|slot| format!("PCIe slot {slot}")).or_else(label)
    }

    /// The ports at which traffic between two functions enters and leaves PCIe switches. There are
    /// none where the two meet only at the CPU, since it goes there whatever ACS says.
    pub fn switch_ports_between(&self, one: &str, other: &str) -> Vec<&'a str> {
        let [one, other] = [one, other].map(|address| self.above(address));
        if !one.iter().any(|bridge| other.contains(bridge)) {
            return Vec::new();
        }
        let below_the_meeting = |own: &[&'a str], theirs: &[&'a str]| {
            let bridges = own.iter().copied().take_while(|bridge| !theirs.contains(bridge));
            // Downstream and upstream ports alternate, and only the former have ACS.
            bridges.step_by(2).collect::<Vec<_>>()
        };
        [below_the_meeting(&one, &other), below_the_meeting(&other, &one)].concat()
    }

    /// None where it is not known, as in a container, which hides what it runs on.
    pub fn is_bare_metal(&self) -> Option<bool> {
        const CONTAINERS: [&str; 8] =
            ["docker", "podman", "lxc", "systemd-nspawn", "openvz", "rkt", "pouch", "container"];
        let word = self.whole.facts.text(Metric::HostVirtualisation)?;
        (!CONTAINERS.iter().any(|name| word.starts_with(name))).then_some(word == "none")
    }
}

impl<'a> Component<'a> {
    pub fn kind(&self) -> ComponentKind {
        let facts = &self.port.facts;
        match facts.text(Metric::PcieKind) {
            Some("gpu") => ComponentKind::Gpu,
            _ if self.is_known_to_the_gpu_driver => ComponentKind::Gpu,
            Some("nvswitch") => ComponentKind::Nvswitch,
            _ if !facts.samples(Metric::GpuSxid).is_empty() => ComponentKind::Nvswitch,
            Some("root-port" | "upstream-port" | "downstream-port" | "bridge") => {
                ComponentKind::Bridge
            }
            _ if self.has_children => ComponentKind::Bridge,
            Some("nic") => ComponentKind::Nic,
            _ if self.is_a_nic || !facts.samples(Metric::DeviceErrorEvent).is_empty() => {
                ComponentKind::Nic
            }
            _ => ComponentKind::Device,
        }
    }

    pub fn gpu_name(&self) -> Option<&str> {
        self.gpu_name.as_deref()
    }

    fn parent(&self) -> Option<&'a str> {
        self.port.facts.text(Metric::PcieParent)
    }
}

fn is_of_gpus(entry: Entry<'_>) -> bool {
    entry.format().starts_with(NVIDIA_SMI) || entry.format() == Family::Gpu.format()
}

fn is_telling(entry: &Entry<'_>) -> bool {
    let is_shared = || entry.capture.origin.is_some() && SHARED_FORMATS.contains(&entry.format());
    is_about_the_machine(*entry)
        || is_shared()
        || entry.problem().is_some_and(|it| it.lost_gpu().is_some())
}

fn is_kept(entry: Entry<'_>, reading: &Reading) -> bool {
    match entry.format() {
        // A log's totals fall as its buffer turns over, and its link speeds are those of the boot.
        KERNEL_LOG => reading.metric.kind() == Kind::Event || reading.metric == Metric::LogLines,
        "sysfs" => reading.metric.name().starts_with("pcie."),
        _ => !reading.metric.name().starts_with("cgroup."),
    }
}

/// The name of the component that a reading is about.
fn name_in<'a>(entry: Entry<'a>, reading: &'a Reading) -> Option<&'a str> {
    if reading.metric.name().starts_with("host.") || reading.metric == Metric::LogLines {
        return None;
    }
    let asked = entry.capture.about.as_ref().map(|about| about.port.as_str());
    // grep may have dropped the line that says which GPU it is.
    let some_gpu = is_of_gpus(entry).then_some("gpu");
    reading.port.as_deref().or(some_gpu).or(asked.filter(|port| !port.is_empty()))
}

/// One GPU is `gpu3`, `00000000:9B:00.0` and `0000:9b:00` to different tools.
struct Keys<'a>(HashMap<&'a str, String>);

impl<'a> Keys<'a> {
    fn learn(entries: &[Entry<'a>]) -> Self {
        let names = |reading: &'a Reading| {
            let (port, text) = (reading.port.as_deref()?, reading.value.as_text()?);
            match reading.metric {
                Metric::PortPciAddress => Some((port, pci_address(text)?)),
                Metric::PortAlias => Some((text, pci_address(port)?)),
                _ => None,
            }
        };
        Self(entries.iter().flat_map(|entry| entry.readings()).filter_map(names).collect())
    }

    fn of(&mut self, name: &'a str) -> &str {
        self.0.entry(name).or_insert_with(|| pci_address(name).unwrap_or_else(|| name.to_owned()))
    }
}
