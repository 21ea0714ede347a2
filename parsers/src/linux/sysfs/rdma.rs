//! The files below `/sys/class/infiniband/DEVICE`.

use std::collections::{BTreeMap, BTreeSet};

use super::files::Entry;
use crate::linux::rdma_counters::{driver_counter, infiniband_counter, switchdev, traffic_counter};
use crate::linux::rdma_state::PortState;
use crate::rdma_port::RdmaNames;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number, spelling, unmapped};

pub(super) fn read_device(device: &str, entries: Vec<Entry>, sheet: &mut Sheet) {
    let get = |file| Entry::find(&entries, &[file]);
    sheet.put(Metric::DeviceFirmware, spelling::reported(get("fw_ver")));
    sheet.put(Metric::DeviceModel, spelling::reported(get("board_id")));
    sheet.put(Metric::PortVirtual, spelling::virtual_function(get("hca_type")));
    sheet.put(Metric::PortGuid, spelling::guid(get("node_guid")));

    let (mut ports, mut own) = (BTreeMap::<u16, Vec<Entry>>::new(), Vec::new());
    for entry in entries {
        if let ["ports" | "tc", port, ..] = entry.path[..]
            && let Some(port) = number::index(port)
        {
            ports.entry(port).or_default().push(entry);
        } else if let ["hw_counters", _] = entry.path[..] {
            own.push(entry);
        }
    }
    // In switchdev mode the physical function counts here. A lone port has its device's name.
    if ports.len() != 1 {
        read_port(&own, sheet);
    }
    let names = RdmaNames::of(ports.keys().map(|port| (device, *port)));
    for (port, entries) in &ports {
        names.enter(sheet, device, *port);
        read_port(entries, sheet);
    }
}

pub(super) fn read_port(entries: &[Entry], sheet: &mut Sheet) {
    let get = |file| Entry::find(entries, &[file]);
    let layer = spelling::layer(get("link_layer"));
    let state = PortState { layer, logical: get("state"), physical: get("phys_state") };
    state.write(sheet);
    // A down port still shows a rate, and Ethernet borrows InfiniBand's widths to name its own.
    if state.up() != Some(false) {
        sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(get("rate")));
        let width = get("rate").split_once('(').and_then(|(_, width)| number::decimal(width));
        sheet.put(Metric::LinkWidth, width.filter(|_| !state.is_ethernet()));
    }
    sheet.put(Metric::IbLid, number::hex(get("lid")).filter(|_| !state.is_ethernet()));
    sheet.put(Metric::RdmaNetdev, spelling::reported(Entry::find(entries, &["ndevs", "0"])));
    let of_v2 = entries.iter().filter_map(|entry| match entry.path[..] {
        [.., "gid_attrs", "types", index] if entry.value == "RoCE v2" => number::index(index),
        _ => None,
    });
    let of_v2: Vec<_> = of_v2.collect::<BTreeSet<_>>().iter().map(u16::to_string).collect();
    sheet.put(Metric::RdmaGidsV2, (!of_v2.is_empty()).then(|| of_v2.join(",")));
    let forced = entries.iter().find_map(|entry| entry.value.strip_prefix("Global tclass="));
    sheet.put(
        Metric::QosTrafficClass,
        forced.and_then(number::decimal).filter(|class| *class >= 0.0),
    );

    let counts = || {
        entries.iter().filter_map(|entry| Some((*entry.path.last()?, number::count(entry.value)?)))
    };
    let counters = |read: fn(&str, u64) -> Option<Reading>| {
        counts().filter_map(move |(name, count)| read(name, count))
    };
    sheet.add(counters(traffic_counter));
    sheet.add(counters(driver_counter));
    sheet.add(switchdev(counts()));
    // The files exist on Ethernet too, but a zero there does not show that the link is clean.
    if !state.is_ethernet() {
        sheet.add(counters(infiniband_counter));
    }
    let is_mapped = |name: &str| {
        driver_counter(name, 0).is_some()
            || layer == Some("infiniband") && infiniband_counter(name, 0).is_some()
    };
    sheet.add(unmapped::reading(counts().filter(|(name, _)| !is_mapped(name))));
}
