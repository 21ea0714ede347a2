//! Chooses the ports that the investigation is about, and says why the others are left out.

use evidence::{Evidence, same_device};
use fabric_doctor_parsers::{Kind, Metric};
use runbooks::{Role, RuleId, Runbooks};

use super::rails::{self, Listing};
use super::side_networks::{counts_errors, is_beside_the_fabric, serves_a_side_network};
use super::sorted_ports::{SortedPort, SortedPorts};
use super::{
    ComponentKind, Device, Function, FunctionKind, Irrelevance, KERNEL_LOG, LeftOut, Link,
    LinkRole, MOST_PORTS, Machine, Port, PortId, Topology,
};

/// More than LLDP, ARP and link training ever move: the port has carried real traffic.
const TRAFFIC_BYTES: u64 = 100_000_000;

pub(super) fn choose_links(topology: &mut Topology<'_>, evidence: &Evidence, runbooks: &Runbooks) {
    let question = &evidence.question;
    let census = |device: usize| {
        let (name, role) = (&topology.devices[device].name, topology.devices[device].role);
        let is_in_question = || {
            topology.devices[device].coverage.is_excerpt() && evidence.question.past.is_none()
                || evidence.subject_hosts().any(|host| host == name)
        };
        let part = if evidence.coverage.is_excerpt() || (role == Role::Host && is_in_question()) {
            LinkRole::Subject
        } else if role == Role::Host && evidence.baseline_hosts().any(|host| host == name) {
            LinkRole::Baseline
        } else {
            return None;
        };
        Some(SortedPorts::take(topology, device, part, evidence, runbooks))
    };
    let mut censuses: Vec<_> = (0..topology.devices.len()).filter_map(census).collect();
    rails::call_the_roll(topology, &mut censuses, evidence, runbooks);
    let is_unexplained = |name: &&String| {
        censuses.iter().filter(|census| census.names_apply).all(|census| {
            census.not_found.contains(name) && !topology.devices[census.device].lacks_a_rail()
        })
    };
    topology.not_found = question.devices.iter().filter(is_unexplained).cloned().collect();
    for census in &censuses {
        census.enter(topology, evidence);
    }
}

impl<'e> SortedPorts<'e> {
    fn take(
        topology: &Topology<'_>,
        position: usize,
        part: LinkRole,
        evidence: &'e Evidence,
        runbooks: &Runbooks,
    ) -> Self {
        let (question, device) = (&evidence.question, &topology.devices[position]);
        let names_apply = part == LinkRole::Subject
            && question.distinct_peer() != Some(&device.name)
            && !question.more_hosts.contains(&device.name);
        let names = if names_apply { &question.devices[..] } else { &[] };
        let is_named = |port: &Port<'_>| names.iter().any(|name| port.answers_to(name));
        let machine = device.coverage.is_excerpt().then(|| Machine::of(device, runbooks));
        let is_candidate = |port: &Port<'_>| {
            let is_a_nic = || {
                port.rdma.is_some()
                    || is_named(port)
                    || port.pci.is_some() && port.interface.is_some()
            };
            !device.is_whole_adapter(port)
                && machine.as_ref().map_or_else(is_a_nic, |machine| is_a_link(port, machine))
        };
        let ids: Vec<PortId> =
            topology.ports_of(position).filter(|&id| is_candidate(topology.port(id))).collect();
        let ports: Vec<&Port<'_>> = ids.iter().map(|&id| topology.port(id)).collect();
        let cables = evidence.inventory.cable.iter();
        let cables: Vec<_> =
            cables.filter(|cable| same_device(&cable.host, &device.name)).collect();
        let sorter = Sorter::new(device, &ports);
        let seat = |(&id, &port): (&PortId, &&Port<'_>)| {
            let parent = device.parent_of(port, &ports);
            let reason = sorter.irrelevance(port, parent.is_some());
            let planned = cables.iter().copied().find(|cable| port.answers_to(&cable.nic));
            let planned = planned.filter(|_| reason != Some(Irrelevance::NoRdma) || is_named(port));
            // The inventory's word makes a rail of a port that looks spare.
            let reason = reason.filter(|it| *it != Irrelevance::Unused || planned.is_none());
            SortedPort { id, reason, planned, is_named: is_named(port), parent }
        };
        let mut seats: Vec<SortedPort<'e>> = ids.iter().zip(&ports).map(seat).collect();
        // Whoever names a virtual function means its link.
        for child in 0..seats.len() {
            let Some((parent, _)) = seats[child].parent else { continue };
            let is_named = std::mem::take(&mut seats[child].is_named);
            let planned = seats[child].planned.take();
            seats[parent].is_named |= is_named;
            seats[parent].planned = seats[parent].planned.or(planned);
        }
        let is_absent = |name: &&String| !ports.iter().any(|port| port.answers_to(name));
        let not_found = names.iter().filter(is_absent).cloned().collect();
        Self { device: position, part, seats, not_found, names_apply }
    }

    fn enter(&self, topology: &mut Topology<'_>, evidence: &Evidence) {
        let (question, site_wide) = (&evidence.question, &evidence.inventory.expect);
        // A rail that is back is in question too, and so are all where the one named is gone.
        let is_back = question.retest_of.iter().flatten().any(|rule| *rule == RuleId::RailMissing);
        let is_gone = topology.devices[self.device].lacks_a_rail()
            && !self.seats.iter().any(|seat| seat.is_named);
        let has_controls = self.names_apply && !question.devices.is_empty() && !is_back && !is_gone;
        for seat in &self.seats {
            let parent = seat.parent.map(|(parent, kind)| (&self.seats[parent], kind));
            let Some(reason) = seat.reason.filter(|_| !seat.is_wanted()) else {
                let expected =
                    seat.planned.map_or_else(|| site_wide.clone(), |it| it.expect.or(site_wide));
                let part =
                    if has_controls && !seat.is_named { LinkRole::Control } else { self.part };
                let planned = seat.planned.cloned();
                topology.links.push(Link { near: seat.id, far: None, part, expected, planned });
                if let Some(port) = topology.switchdev_adapter_of(seat.id) {
                    topology.count_with(seat.id, Function { port, kind: FunctionKind::Adapter });
                }
                continue;
            };
            let facts = &topology.port(seat.id).facts;
            let is_active =
                facts.was_ever(Metric::LinkUp, true) || facts.flag(Metric::LinkUp).is_none();
            let link =
                parent.filter(|(link, _)| is_active && (link.reason.is_none() || link.is_wanted()));
            topology.left_out.push(LeftOut {
                place: topology.place(seat.id),
                reason,
                pci_address: topology.port(seat.id).pci.clone(),
                counted_with: link.map(|(link, _)| topology.port(link.id).name().to_owned()),
            });
            if let Some((link, kind)) = link {
                topology.count_with(link.id, Function { port: seat.id, kind });
            }
        }
    }
}

impl SortedPort<'_> {
    fn is_wanted(&self) -> bool {
        self.is_named || self.planned.is_some()
    }
}

impl Device<'_> {
    fn lacks_a_rail(&self) -> bool {
        self.roll.as_ref().is_some_and(|roll| !roll.missing.is_empty())
    }
}

/// Pasted output may be about any port, so what was read of it decides.
fn is_a_link(port: &Port<'_>, machine: &Machine<'_>) -> bool {
    let component = port.pci.as_ref().and_then(|address| machine.components.get(address));
    let is_other_hardware = component
        .is_some_and(|it| !matches!(it.kind(), ComponentKind::Nic | ComponentKind::Device))
        || port.facts.text(Metric::PcieKind) == Some("other");
    let names_only = ["port.", "peer.", "device.", "lag.", "rdma.netdev"];
    let tells_of_a_link = |metric: &Metric| {
        // The kernel logs bus errors for any function, and does not say what it is.
        let is_a_logged_error = metric.name().starts_with("pcie.")
            && metric.name().contains("error")
            && port.facts.samples(*metric).iter().all(|seen| seen.entry.format() == KERNEL_LOG);
        let is_a_name = metric.kind() == Kind::State
            && names_only.iter().any(|prefix| metric.name().starts_with(prefix));
        !(is_a_logged_error
            || is_a_name
            || matches!(metric, Metric::GpuXid | Metric::NvlinkErrorEvent))
    };
    !is_other_hardware && !is_software(port) && port.facts.metrics().any(|it| tells_of_a_link(&it))
}

/// The loopback, what containers, guests and tunnels bring with them, and a switch's logical and
/// management interfaces.
fn is_software(port: &Port<'_>) -> bool {
    const STARTS: &str = "docker veth virbr br- cni flannel cali tun tap kube- dummy \
                          vlan loopback vxlan management mgmt port-channel portchannel";
    let name = port.interface.as_deref().filter(|_| port.rdma.is_none() && port.pci.is_none());
    name.map(str::to_ascii_lowercase)
        .is_some_and(|name| name == "lo" || STARTS.split(' ').any(|start| name.starts_with(start)))
}

/// What is known of all a device's NICs, by which each is sorted.
struct Sorter<'s> {
    device: &'s Device<'s>,
    /// Those that could be rails.
    nics: Vec<&'s Port<'s>>,
    is_excerpt: bool,
    all_are_listed: bool,
    /// In a container, the addresses of the physical functions of which it was given a virtual one.
    lent_by: Vec<&'s str>,
}

impl<'s> Sorter<'s> {
    fn new(device: &'s Device<'s>, ports: &[&'s Port<'s>]) -> Self {
        let is_excerpt = device.coverage.is_excerpt();
        let could_be_a_rail = |port: &&Port<'_>| {
            (is_excerpt || port.rdma.is_some()) && !device.only_manages_planes(port)
        };
        let nics: Vec<_> = ports.iter().copied().filter(could_be_a_rail).collect();
        let (virtuals, physical): (Vec<&Port<'_>>, Vec<_>) =
            nics.iter().partition(|nic| device.is_virtual(nic));
        let is_contained = !is_excerpt && physical.iter().all(|nic| nic.interface.is_none());
        let owned = virtuals.iter().filter(|nic| is_contained && nic.interface.is_some());
        let lent_by =
            owned.filter_map(|nic| nic.facts.text(Metric::PortPhysicalFunction)).collect();
        let all_are_listed = Listing::of(device).is_some_and(|listing| listing.is_whole);
        Self { device, nics, is_excerpt, all_are_listed, lent_by }
    }

    fn irrelevance(&self, port: &Port<'_>, has_a_parent: bool) -> Option<Irrelevance> {
        let (device, nics) = (self.device, &self.nics[..]);
        let is_on_a_side_network = || {
            if nics.len() > MOST_PORTS {
                return false;
            }
            // Whoever pastes an RDMA NIC's rising errors means it, however slow it is.
            let is_meant = self.is_excerpt && port.rdma.is_some() && counts_errors(port);
            device.role == Role::Host && !is_meant && serves_a_side_network(port, nics)
                || self.is_excerpt && is_beside_the_fabric(port, nics, self.all_are_listed)
        };
        let is_anothers = !self.lent_by.is_empty()
            && !device.is_virtual(port)
            && !device.address_of(port).is_some_and(|address| self.lent_by.contains(&address));
        // A virtual function whose parent is not here is all that can be read of its link.
        Some(match () {
            () if has_a_parent => Irrelevance::VirtualFunction,
            () if device.only_manages_planes(port) => Irrelevance::SubnetManagement,
            () if !self.is_excerpt && port.rdma.is_none() => Irrelevance::NoRdma,
            () if is_anothers => Irrelevance::OutsideTheContainer,
            () if is_on_a_side_network() => Irrelevance::Management,
            () if is_unused(port, nics) => Irrelevance::Unused,
            () => return None,
        })
    }
}

pub(super) fn is_virtual(port: &Port<'_>) -> bool {
    port.facts.flag(Metric::PortVirtual) == Some(true)
}

/// A port that is down is in use when something shows that it should be up.
fn is_unused(port: &Port<'_>, nics: &[&Port<'_>]) -> bool {
    let facts = &port.facts;
    if facts.flag(Metric::LinkUp) != Some(false) || facts.was_ever(Metric::LinkUp, true) {
        return false;
    }
    if matches!(facts.text(Metric::IbState), Some("init" | "armed"))
        || facts.flag(Metric::LinkTrained) == Some(true)
    {
        return false;
    }
    let carried_traffic = [Metric::RxBytes, Metric::TxBytes].into_iter().any(|metric| {
        facts.samples(metric).iter().any(|seen| seen.reading.value.as_count() > Some(TRAFFIC_BYTES))
    });
    // An NVLink switch closes a port of its own accord, once that has counted errors.
    let errors = facts.samples(Metric::PhySymbolErrors).iter();
    let was_closed = errors
        .filter(|it| it.entry.format() == "nvos-link")
        .any(|it| it.reading.value.as_count() > Some(0));
    if carried_traffic || was_closed || facts.text(Metric::LagParent).is_some() {
        return false;
    }
    if facts.flag(Metric::LinkAdminUp) == Some(false) {
        return true;
    }
    let up =
        || nics.iter().filter(|nic| nic.facts.was_ever(Metric::LinkUp, true) && !is_virtual(nic));
    // An empty cage is reported as such. Short of that, an enabled twin of a live rail is a rail.
    let shows_a_cable = [Metric::OpticPartNumber, Metric::LinkDownReason]
        .into_iter()
        .any(|metric| facts.text(metric).is_some());
    let is_enabled_twin = facts.flag(Metric::LinkAdminUp) == Some(true)
        && up().any(|nic| same_model(nic, port) == Some(true));
    let has_module = facts.flag(Metric::OpticPresent).unwrap_or(shows_a_cable || is_enabled_twin);
    let adapter_is_in_use =
        up().any(|nic| adapter_of(nic).is_some() && adapter_of(nic) == adapter_of(port));
    !has_module || adapter_is_in_use
}

pub(super) fn same_model(a: &Port<'_>, b: &Port<'_>) -> Option<bool> {
    Some(a.facts.text(Metric::DeviceModel)? == b.facts.text(Metric::DeviceModel)?)
}

/// The PCI address without its function, which the ports of one adapter share.
pub fn adapter_of<'p>(port: &'p Port<'_>) -> Option<&'p str> {
    Some(port.pci.as_deref()?.rsplit_once('.')?.0)
}
