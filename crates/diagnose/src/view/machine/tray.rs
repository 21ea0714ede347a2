//! A host as a compute tray: its place in an NVLink rack, and which of its links fail.

use std::collections::BTreeSet;

use evidence::Tray;
use fabric_doctor_parsers::Metric;

use super::{Host, Unit, XidRole};
use crate::topology::ComponentKind;
use crate::view::subject::Fabric;

/// The superchips that racks are built of.
const RACK_MODELS: [&str; 2] = ["GB200", "GB300"];

/// Those of this round's hosts, and those of a sweep whose raw output was not kept.
pub(crate) fn trays<'a>(hosts: &'a [Host<'a>], fabric: &Fabric<'_>) -> Vec<Tray> {
    let mut trays: Vec<Tray> = hosts.iter().filter_map(Host::tray).collect();
    let surveyed = fabric
        .evidence
        .survey()
        .into_iter()
        .flat_map(|it| &it.devices)
        .filter_map(|it| it.tray.clone());
    let read: BTreeSet<String> = trays.iter().map(|tray| tray.host.clone()).collect();
    trays.extend(surveyed.filter(|tray| !read.contains(&tray.host)));
    trays
}

impl<'a> Host<'a> {
    /// None for a host with its own switches. One of which only the log was read may be a tray.
    pub fn tray(&'a self) -> Option<Tray> {
        let gpus = || self.of_kind(ComponentKind::Gpu);
        let text = |metric| gpus().find_map(|gpu| gpu.end.text(metric));
        let count = |metric| gpus().find_map(|gpu| gpu.end.port.facts.value(metric)?.as_count());
        let is_of_a_rack = text(Metric::GpuClusterUuid).is_some()
            || text(Metric::DeviceModel)
                .is_some_and(|model| RACK_MODELS.iter().any(|it| model.contains(it)));
        let is_unknown =
            count(Metric::GpuCliqueId).is_none() && text(Metric::DeviceModel).is_none();
        let failing: BTreeSet<u16> =
            gpus().flat_map(|gpu| gpu.failing_links(is_of_a_rack)).collect();
        (is_of_a_rack || is_unknown && !failing.is_empty()).then(|| Tray {
            host: self.name().to_owned(),
            cluster_uuid: text(Metric::GpuClusterUuid).map(str::to_owned),
            clique: count(Metric::GpuCliqueId),
            chassis: text(Metric::GpuChassisSerial).map(str::to_owned),
            tray_index: count(Metric::GpuTrayIndex),
            slot: count(Metric::GpuSlotNumber),
            failing_links: failing.into_iter().collect(),
        })
    }
}

impl Unit<'_> {
    /// Some models are sold with links switched off, so an inactive one counts only in a rack.
    fn failing_links(self, is_of_a_rack: bool) -> Vec<u16> {
        let xids = self.link_xids().into_iter().flatten();
        let logged =
            xids.filter(|it| it.role >= XidRole::OwnFailure && !it.event.when.is_history());
        let states = self.end.values(Metric::NvlinkUp);
        // No one switch tray has all of a GPU's links.
        let has_a_link = states.values().any(|up| up.as_flag() == Some(true));
        let down = states.into_iter().filter(|(_, up)| has_a_link && up.as_flag() == Some(false));
        let down = down.map(|(link, _)| link);
        let losses = [Metric::NvlinkSymbolErrors, Metric::NvlinkRecoveryFailed]
            .into_iter()
            .flat_map(|it| self.end.rises(it));
        let losing = losses.filter(|(_, rise)| rise.happened()).map(|(link, _)| link);
        logged.filter_map(|it| it.link).chain(down.chain(losing).filter(|_| is_of_a_rack)).collect()
    }
}
