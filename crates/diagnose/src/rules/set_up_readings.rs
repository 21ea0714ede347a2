//! What the hosts show now of an error that a job met as it set up RDMA.

use std::collections::BTreeMap;

use basics::first_of;
use evidence::job::JobCause;
use evidence::same_device;

use super::prelude::*;

/// A sentence, where the reading that goes with the error was taken.
pub(super) fn remark(cause: &JobCause, fabric: &Fabric<'_>) -> Option<String> {
    match cause.detail.as_str() {
        "peer-memory" => peer_memory(cause, fabric),
        "gid-index" | "queue-pair" => gids(fabric),
        _ => None,
    }
}

fn peer_memory(cause: &JobCause, fabric: &Fabric<'_>) -> Option<String> {
    let is_meant =
        |host: &str| cause.hosts.is_empty() || cause.hosts.iter().any(|it| same_device(it, host));
    let mut hosts: BTreeMap<bool, Vec<String>> = BTreeMap::new();
    for host in fabric.topology.devices.iter().filter(|it| is_meant(&it.name)) {
        for entry in &host.entries {
            let found = entry.readings().iter().find(|it| it.metric == Metric::HostPeerMemory);
            if let Some(is_loaded) = found.and_then(|it| it.value.as_flag()) {
                fabric.trail.note([entry.capture.id]);
                hosts.entry(is_loaded).or_default().push(host.name.clone());
            }
        }
    }
    let (is_loaded, hosts) = hosts.pop_first()?;
    let key = if is_loaded { "verdict.peer-memory-loaded" } else { "verdict.peer-memory-missing" };
    Some(fabric.runbooks.say(key, &[("hosts", &first_of(&basics::distinct(hosts), 4))]))
}

/// The NICs by the indexes that they use, the odd ones first.
fn gids(fabric: &Fabric<'_>) -> Option<String> {
    let mut nics: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for nic in fabric.links.iter().map(|link| &link.near) {
        if let Some(indexes) = nic.text(Metric::RdmaGidsV2) {
            nics.entry(indexes).or_default().push(nic.place.to_string());
        }
    }
    let mut nics: Vec<_> = nics.into_iter().collect();
    nics.sort_by_key(|(_, nics)| nics.len());
    let line =
        |(indexes, nics): &(&str, Vec<String>)| format!("{indexes} on {}", first_of(nics, 2));
    let list = nics.iter().take(3).map(line).collect::<Vec<_>>().join("; ");
    (!list.is_empty()).then(|| fabric.runbooks.say("verdict.gids", &[("list", &list)]))
}
