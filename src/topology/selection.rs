//! Chooses the ports that the investigation is about, and says why the others are left out.

use fabric_doctor_parsers::{Kind, Metric};

use super::{
    ComponentKind, Irrelevance, KERNEL_LOG, LeftOut, Link, Machine, Part, Port, PortId, Topology,
};
use crate::evidence::Evidence;
use crate::names::are_named_alike;
use crate::runbook::{Role, Runbooks};

/// More than LLDP, ARP and link training ever move: the port has carried real traffic.
const TRAFFIC_BYTES: u64 = 100_000_000;
/// A different adapter this many times slower than the rails serves management or storage.
const SIDE_NETWORK_RATIO: f64 = 4.0;
const OFFICE_GBPS: f64 = 10.0;

pub(super) fn choose_links(topology: &mut Topology<'_>, evidence: &Evidence, runbooks: &Runbooks) {
    let question = &evidence.question;
    for device in 0..topology.devices.len() {
        let (name, role) = (&topology.devices[device].name, topology.devices[device].role);
        let is_in_question = evidence.subject_hosts().any(|host| host == name);
        let part = if question.pasted || (role == Role::Host && is_in_question) {
            Part::Subject
        } else if role == Role::Host && evidence.baseline_hosts().any(|host| host == name) {
            Part::Baseline
        } else {
            continue;
        };
        choose_on(topology, device, part, evidence, runbooks);
    }
    let found = |name: &&String| {
        topology.links.iter().any(|link| {
            link.part == Part::Subject
                && question.distinct_peer() != Some(&topology.device_of(link.near).name)
                && topology.port(link.near).answers_to(name)
        })
    };
    topology.not_found = question.devices.iter().filter(|name| !found(name)).cloned().collect();
}

fn choose_on(
    topology: &mut Topology<'_>,
    device: usize,
    part: Part,
    evidence: &Evidence,
    runbooks: &Runbooks,
) {
    let question = &evidence.question;
    let host = topology.devices[device].name.clone();
    let names_apply = part == Part::Subject
        && question.distinct_peer() != Some(&host)
        && !question.more_hosts.contains(&host);
    let is_named =
        |port: &Port<'_>| names_apply && question.devices.iter().any(|name| port.answers_to(name));
    // An adapter with several ports is listed itself too.
    let is_whole_adapter = |port: &Port<'_>| {
        port.rdma.iter().any(|name| topology.devices[device].port(&format!("{name}/1")).is_some())
    };
    let machine = question.pasted.then(|| Machine::of(&topology.devices[device], runbooks));
    let is_candidate = |port: &Port<'_>| {
        if let Some(machine) = &machine {
            is_a_link(port, machine)
        } else {
            (port.rdma.is_some() || is_named(port)) && !is_whole_adapter(port)
        }
    };
    let candidates: Vec<PortId> =
        topology.ports_of(device).filter(|&id| is_candidate(topology.port(id))).collect();

    let (mut links, mut left_out) = (Vec::new(), Vec::new());
    let nics: Vec<&Port<'_>> = candidates.iter().map(|&id| topology.port(id)).collect();
    for (&id, &port) in candidates.iter().zip(&nics) {
        let mut cables = evidence.inventory.cable.iter();
        let planned = cables.find(|cable| {
            crate::names::same_device(&cable.host, &host) && port.answers_to(&cable.nic)
        });
        let wanted = is_named(port) || planned.is_some();
        if let Some(reason) = irrelevance(port, &nics, question.pasted).filter(|_| !wanted) {
            left_out.push(LeftOut { place: topology.place(id), reason });
            continue;
        }
        let site_wide = &evidence.inventory.expect;
        let is_control = names_apply && !question.devices.is_empty() && !is_named(port);
        links.push(Link {
            near: id,
            far: None,
            part: if is_control { Part::Control } else { part },
            expected: planned.map_or_else(|| site_wide.clone(), |cable| cable.expect.or(site_wide)),
            planned: planned.cloned(),
        });
    }
    topology.links.extend(links);
    topology.left_out.extend(left_out);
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
            && port.facts.sightings(*metric).iter().all(|seen| seen.entry.format() == KERNEL_LOG);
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

fn irrelevance(port: &Port<'_>, nics: &[&Port<'_>], pasted: bool) -> Option<Irrelevance> {
    let is_on_a_side_network =
        if pasted { is_beside_the_fabric(port, nics) } else { serves_a_side_network(port, nics) };
    // A guest or a container may have nothing but virtual functions.
    if is_virtual(port) && nics.iter().any(|nic| !is_virtual(nic)) {
        Some(Irrelevance::VirtualFunction)
    } else if is_on_a_side_network {
        Some(Irrelevance::Management)
    } else if is_unused(port, nics) {
        Some(Irrelevance::Unused)
    } else {
        None
    }
}

fn is_virtual(port: &Port<'_>) -> bool {
    port.facts.flag(Metric::PortVirtual) == Some(true)
}

/// A pasted interface with no RDMA name, beside a fabric NIC: one that only a listing of them all
/// brought along, or one that is built for an office's speeds.
fn is_beside_the_fabric(port: &Port<'_>, nics: &[&Port<'_>]) -> bool {
    let is_only_listed = |nic: &Port<'_>| {
        let mut sightings = nic.facts.metrics().flat_map(|metric| nic.facts.sightings(metric));
        sightings.all(|seen| {
            let mut others = seen.entry.readings().iter().map(|reading| &reading.port);
            seen.entry.format() == "ip-link" && others.any(|other| *other != seen.reading.port)
        })
    };
    let is_slow = |nic: &Port<'_>| {
        nic.facts.number(Metric::LinkMaxSpeedGbps).is_some_and(|most| most <= OFFICE_GBPS)
    };
    let is_aside = |nic: &Port<'_>| nic.rdma.is_none() && (is_slow(nic) || is_only_listed(nic));
    // An RDMA name that is tied to no interface may be that of any in the listing.
    let is_the_fabrics =
        |nic: &&Port<'_>| !is_aside(nic) && (nic.interface.is_some() || is_slow(port));
    let is_named_like_a_rail = || {
        let mut rails =
            nics.iter().filter(|nic| !is_aside(nic)).filter_map(|nic| nic.interface.as_deref());
        rails.any(|rail| are_named_alike(rail, port.name()))
    };
    is_aside(port) && nics.iter().any(is_the_fabrics) && (is_slow(port) || !is_named_like_a_rail())
}

/// Speed alone never decides: a rail that came up slow is the very thing to find.
fn serves_a_side_network(port: &Port<'_>, nics: &[&Port<'_>]) -> bool {
    let top_speed = |nic: &Port<'_>| {
        let speeds = [Metric::LinkSpeedGbps, Metric::LinkMaxSpeedGbps]
            .map(|metric| nic.facts.number(metric));
        speeds.into_iter().flatten().reduce(f64::max)
    };
    let has_default_route = |nic: &Port<'_>| nic.facts.flag(Metric::PortDefaultRoute) == Some(true);
    let rails = nics.iter().filter(|nic| {
        !is_virtual(nic) && !has_default_route(nic) && nic.facts.was_ever(Metric::LinkUp)
    });
    let Some(own_speed) = top_speed(port) else { return false };
    rails.filter(|rail| same_model(rail, port) != Some(true)).any(|rail| {
        let is_other_hardware = same_model(rail, port).is_some()
            || port.facts.number(Metric::LinkMaxSpeedGbps).is_some();
        top_speed(rail).is_some_and(|speed| {
            (has_default_route(port)
                && (speed > own_speed || rail.is_infiniband() && !port.is_infiniband()))
                || (is_other_hardware && speed >= own_speed * SIDE_NETWORK_RATIO)
        })
    })
}

/// A port that is down is in use when something shows that it should be up.
fn is_unused(port: &Port<'_>, nics: &[&Port<'_>]) -> bool {
    let facts = &port.facts;
    if facts.flag(Metric::LinkUp) != Some(false) || facts.was_ever(Metric::LinkUp) {
        return false;
    }
    if matches!(facts.text(Metric::IbState), Some("init" | "armed"))
        || facts.flag(Metric::LinkTrained) == Some(true)
    {
        return false;
    }
    let carried_traffic = [Metric::RxBytes, Metric::TxBytes].into_iter().any(|metric| {
        facts
            .sightings(metric)
            .iter()
            .any(|seen| seen.reading.value.as_count() > Some(TRAFFIC_BYTES))
    });
    if carried_traffic || facts.text(Metric::LagParent).is_some() {
        return false;
    }
    if facts.flag(Metric::LinkAdminUp) == Some(false) {
        return true;
    }
    let up = || nics.iter().filter(|nic| nic.facts.was_ever(Metric::LinkUp) && !is_virtual(nic));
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

fn same_model(a: &Port<'_>, b: &Port<'_>) -> Option<bool> {
    Some(a.facts.text(Metric::DeviceModel)? == b.facts.text(Metric::DeviceModel)?)
}

/// The PCI address without its function, which the ports of one adapter share.
pub fn adapter_of<'p>(port: &'p Port<'_>) -> Option<&'p str> {
    Some(port.pci.as_deref()?.rsplit_once('.')?.0)
}
