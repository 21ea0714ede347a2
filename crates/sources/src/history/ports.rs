//! Joins a host's interfaces to its RDMA devices, and finds out each port's link layer.

use std::collections::{BTreeMap, BTreeSet};

use evidence::{Gap, GapKind, Monitoring};
use fabric_doctor_parsers::{Family, Metric, Value};
use runbooks::Runbooks;

use super::track::{Candidates, Key, Track, one_each};

/// An interface that is joined to no RDMA device may still be a rail, if it is this fast.
const SLOWEST_RAIL_GBPS: f64 = 40.0;

fn text(track: &Track) -> Option<String> {
    Some(track.value(track.last())?.as_text()?.to_owned())
}

fn port(track: &Track) -> &str {
    track.key.port.as_deref().unwrap_or_default()
}

/// The host's tracks under the names of their RDMA devices, with the gaps that this leaves.
pub(super) fn settle(
    host: &str,
    found: Candidates,
    site: &Monitoring,
    runbooks: &Runbooks,
) -> (Vec<Track>, Vec<Gap>) {
    let mut all = found.into_tracks();
    let tracks = || all.iter().map(|(_, track)| track);
    let of_rdma = tracks().filter(|it| matches!(it.key.family, Family::Rdma | Family::Phy));
    let devices: BTreeSet<String> = of_rdma.map(|it| port(it).to_owned()).collect();
    let said = |metric| {
        tracks()
            .filter(move |it| it.is(metric))
            .filter_map(|it| Some((text(it)?, port(it).to_owned())))
    };
    let (by_address, netdevs): (BTreeMap<_, _>, BTreeMap<_, _>) =
        said(Metric::PortPciAddress).partition(|(_, port)| devices.contains(port));
    let mut device_of: BTreeMap<String, String> = netdevs
        .into_iter()
        .filter_map(|(address, netdev)| Some((netdev, by_address.get(&address)?.clone())))
        .collect();
    device_of.extend(
        site.netdevs
            .iter()
            .filter(|it| devices.contains(it.0))
            .map(|(device, netdev)| (netdev.clone(), device.clone())),
    );
    device_of.extend(said(Metric::RdmaNetdev));
    let is_a_rail = |it: &&Track| {
        !port(it).starts_with("ib")
            && (it.is(Metric::LinkSpeedGbps) && it.largest() >= SLOWEST_RAIL_GBPS
                || it.is(Metric::PfcRxPauseUs) && it.largest() > 0.0)
    };
    let is_a_netdev = |it: &Track| {
        matches!(it.key.family, Family::Ethernet | Family::Carrier | Family::Module)
            && !devices.contains(port(it))
    };
    let mut unjoined: BTreeSet<String> = tracks()
        .filter(|it| is_a_netdev(it))
        .filter(is_a_rail)
        .map(|it| port(it).to_owned())
        .collect();
    let counted =
        tracks().filter(|it| is_a_netdev(it) && it.key.family != Family::Carrier && !it.is_sparse);
    let speeds: BTreeSet<&str> =
        tracks().filter(|it| it.is(Metric::LinkSpeedGbps)).map(port).collect();
    unjoined.extend(counted.map(port).filter(|it| !speeds.contains(it)).map(str::to_owned));
    unjoined.retain(|netdev| !device_of.contains_key(netdev));

    all.retain_mut(|(_, track)| match device_of.get(port(track)).filter(|_| is_a_netdev(track)) {
        Some(device) => {
            track.key.port = Some(device.clone());
            true
        }
        None => !is_a_netdev(track) || unjoined.contains(port(track)),
    });
    let mut tracks = one_each(all);
    tracks.retain(|it| !it.is(Metric::RdmaNetdev));
    // The exporter names a virtual function's parent by its RDMA device, and sysfs by its address.
    for word in tracks
        .iter_mut()
        .filter(|it| it.is(Metric::PortPhysicalFunction))
        .flat_map(|it| &mut it.words)
    {
        let parent = by_address
            .iter()
            .find(|(_, device)| word.as_ref().and_then(Value::as_text) == Some(device));
        *word = parent.map(|(address, _)| address.as_str().into());
    }
    let mut gaps = Vec::new();
    let mut note = |key, port: &str| {
        Gap::worded(GapKind::NotOffered, host, key, &[], runbooks).on(port).join(&mut gaps)
    };
    unjoined.iter().filter(|_| !devices.is_empty()).for_each(|netdev| note("unjoined", netdev));
    for device in &devices {
        let layer = layer_of(device, &tracks).or(site.link_layer.clone());
        if layer.as_deref() != Some("infiniband") {
            drop_false_zeros(device, &mut tracks, runbooks);
        }
        if layer.is_none() {
            note("no-layer", device);
        }
        let Some(family) = tracks.iter().find(|it| port(it) == device).map(|it| it.key.family)
        else {
            continue;
        };
        let netdev = device_of.iter().find(|it| it.1 == device).map(|it| it.0.as_str().into());
        tracks.retain(|it| !(it.is(Metric::LinkLayer) && port(it) == device));
        for (metric, value) in [
            (Metric::PortRdmaDevice, Some(true.into())),
            (Metric::RdmaNetdev, netdev),
            (Metric::LinkLayer, layer.map(Value::from)),
        ] {
            let key = Key { family, port: Some(device.clone()), metric, index: None };
            tracks.extend(value.map(|value| Track::sparse(key, [(0, value)])));
        }
    }
    (tracks, gaps)
}

fn layer_of(device: &str, tracks: &[Track]) -> Option<String> {
    let own = || tracks.iter().filter(|it| port(it) == device);
    let has_counted = |metrics: &[Metric]| {
        own().any(|it| {
            it.key.family == Family::Rdma && metrics.contains(&it.key.metric) && it.largest() > 0.0
        })
    };
    let stated = own().find(|it| it.is(Metric::LinkLayer)).and_then(text);
    let is_ethernet = own().any(|it| it.key.family == Family::Ethernet && !it.is_sparse)
        || has_counted(&[Metric::RdmaCnpSent, Metric::RdmaCnpHandled]);
    let waits_for_its_manager = own()
        .any(|it| it.is(Metric::IbState) && matches!(text(it).as_deref(), Some("init" | "armed")));
    let is_infiniband =
        waits_for_its_manager || has_counted(&[Metric::IbXmitWait, Metric::PhySymbolErrors]);
    stated
        .or(is_ethernet.then(|| "ethernet".to_owned()))
        .or(is_infiniband.then(|| "infiniband".to_owned()))
}

/// sysfs has InfiniBand's counters on RoCE too, where they stay at 0 whatever happens.
fn drop_false_zeros(device: &str, tracks: &mut Vec<Track>, runbooks: &Runbooks) {
    let meaningless = &runbooks.source("sysfs").infiniband_only;
    tracks.retain(|it| {
        let is_of_infiniband = it.key.family == Family::Rdma
            && (meaningless.contains(&it.key.metric) || it.is(Metric::LinkDownCount));
        !(is_of_infiniband && port(it) == device && (it.is(Metric::IbState) || it.largest() == 0.0))
    });
}
