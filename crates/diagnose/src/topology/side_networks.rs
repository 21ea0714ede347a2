//! Tells the NICs that serve management or storage from the rails beside them.

use std::collections::BTreeMap;

use evidence::{are_named_alike, is_a_switch_port, is_unnamed};
use fabric_doctor_parsers::{Area, Kind, Metric, Reading};

use super::Port;
use super::selection::{is_virtual, same_model};

/// A different adapter this many times slower than the rails serves management or storage.
const SIDE_NETWORK_RATIO: f64 = 4.0;
const OFFICE_GBPS: f64 = 10.0;
/// Drivers of adapters that cannot do RDMA.
const PLAIN_DRIVERS: [&str; 8] =
    ["igb", "igc", "e1000e", "ixgbe", "tg3", "r8169", "virtio_net", "cdc_ether"];

/// A pasted interface or PCI function with no RDMA name, beside a fabric NIC. `all_are_listed` says
/// that the paste names every RDMA device.
pub(super) fn is_beside_the_fabric(
    port: &Port<'_>,
    nics: &[&Port<'_>],
    all_are_listed: bool,
) -> bool {
    let of_every_rail = |is_known: fn(&Port<'_>) -> bool| {
        all_are_listed && nics.iter().all(|nic| nic.rdma.is_none() || is_known(nic))
    };
    if is_only_a_pcie_link(port) {
        return of_every_rail(|rail| rail.pci.is_some());
    }
    // A bond's RDMA device names one member at most.
    let has_a_bond = nics.iter().any(|nic| nic.rdma.as_ref().is_some_and(|it| it.contains("bond")));
    let rails_are_known = of_every_rail(|rail| rail.interface.is_some() || rail.is_infiniband());
    let is_no_rail = |nic: &Port<'_>| {
        (rails_are_known || has_default_route(nic)) && !has_a_bond && is_an_ethernet_netdev(nic)
    };
    let is_aside = |nic: &Port<'_>| {
        nic.rdma.is_none() && (is_for_an_office(nic) || is_only_listed(nic) || is_no_rail(nic))
    };
    let rails = || nics.iter().filter(|nic| !is_aside(nic));
    let names = || rails().filter_map(|rail| rail.interface.as_deref());
    match () {
        () if !is_aside(port) || rails().next().is_none() => false,
        () if is_for_an_office(port) => true,
        // An RDMA name that is tied to no interface may be that of any in the listing.
        () if names().next().is_none() => rails_are_known && is_no_rail(port),
        () => !names().any(|rail| are_named_alike(rail, port.name())),
    }
}

/// Only a listing of all interfaces brought it along.
fn is_only_listed(nic: &Port<'_>) -> bool {
    let mut samples = nic.facts.metrics().flat_map(|metric| nic.facts.samples(metric));
    samples.all(|seen| {
        let mut others = seen.entry.readings().iter().map(|reading| &reading.port);
        seen.entry.format() == "ip-link" && others.any(|other| *other != seen.reading.port)
    })
}

/// Not a port that the paste left unnamed, a switch's, or one that was read across the fabric.
fn is_an_ethernet_netdev(nic: &Port<'_>) -> bool {
    let mut samples = nic.facts.metrics().flat_map(|metric| nic.facts.samples(metric));
    let is_its_name =
        |name: &String| !(name.starts_with("ib") || is_unnamed(name) || is_a_switch_port(name));
    nic.interface.as_ref().is_some_and(is_its_name)
        && samples.any(|seen| seen.entry.format().starts_with("ethtool"))
}

fn is_for_an_office(nic: &Port<'_>) -> bool {
    nic.facts.number(Metric::LinkMaxSpeedGbps).is_some_and(|most| most <= OFFICE_GBPS)
        || nic.facts.text(Metric::DeviceDriver).is_some_and(|it| PLAIN_DRIVERS.contains(&it))
}

/// Nothing says what kind of function it is.
fn is_only_a_pcie_link(port: &Port<'_>) -> bool {
    (port.rdma.is_none() && port.interface.is_none() && port.pci.is_some())
        && port.facts.metrics().all(|it| it.name().starts_with("pcie.") && it != Metric::PcieKind)
}

fn has_default_route(nic: &Port<'_>) -> bool {
    nic.facts.flag(Metric::PortDefaultRoute) == Some(true)
}

/// A counter of the signal's errors differs between two readings, on a NIC that does not carry the default route.
pub(super) fn counts_errors(port: &Port<'_>) -> bool {
    let signs = port.facts.metrics().filter(|it| {
        it.kind() == Kind::Counter && it.sign().is_some_and(|sign| sign.area == Area::Signal)
    });
    let mut first = BTreeMap::new();
    !has_default_route(port)
        && signs.flat_map(|metric| port.facts.samples(metric)).any(|seen| {
            let Reading { metric, index, value, .. } = seen.reading;
            *first.entry((metric, index, seen.entry.format())).or_insert(value) != value
        })
}

/// Speed alone never decides: a rail that came up slow is the very thing to find.
pub(super) fn serves_a_side_network(port: &Port<'_>, nics: &[&Port<'_>]) -> bool {
    let top_speed = |nic: &Port<'_>| {
        let speeds = [Metric::LinkSpeedGbps, Metric::LinkMaxSpeedGbps]
            .map(|metric| nic.facts.number(metric));
        speeds.into_iter().flatten().reduce(f64::max)
    };
    let rails = nics.iter().filter(|nic| {
        !is_virtual(nic) && !has_default_route(nic) && nic.facts.was_ever(Metric::LinkUp, true)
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
