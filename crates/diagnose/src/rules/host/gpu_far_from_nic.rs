//! A GPU's traffic crosses between CPU sockets on its way to a NIC.

use evidence::pci_address;

use crate::rules::prelude::*;

/// nvidia-smi's word for a path between sockets.
const ACROSS_SOCKETS: &str = "SYS";

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let host = gpu.host;
    let rails =
        host.of_kind(ComponentKind::Nic).filter_map(|nic| nic.link?.near.port.rdma.as_deref());
    let rails: Vec<&str> = rails.collect();
    let all = gpu.end.text(Metric::GpuNicDistances)?.split(',').filter_map(|it| it.split_once('='));
    let distances: Vec<(&str, &str)> =
        all.filter(|(nic, _)| rails.is_empty() || rails.contains(nic)).collect();
    let near = distances.iter().find(|(_, distance)| *distance != ACROSS_SOCKETS);
    let outcome =
        |is_near, shown| Outcome::clear(Measure::holds("gpu.nic_is_near", is_near, shown));
    let Some((near, _)) = near else {
        return distances
            .first()
            .map(|_| outcome(false, "no NIC on its socket").note(Reason::AsBuilt));
    };
    // NCCL's own word on the NIC that it chose outranks any guess from the topology.
    let rank = host.ranks.iter().find(|rank| {
        let address = rank.gpu.as_ref().and_then(|gpu| pci_address(&gpu.pci_address));
        address.is_some() && address == gpu.name.pci_address
    });
    let is_far = |nic: &String| distances.contains(&(nic.as_str(), ACROSS_SOCKETS));
    Some(match rank.filter(|rank| !rank.nics.is_empty() && rank.nics.iter().all(is_far)) {
        Some(rank) => outcome(false, "across sockets")
            .with("rank", rank.number)
            .with("nic", rank.nics.join(", "))
            .with("near", near)
            .fault(Reason::Chosen)
            .at_most(Confidence::Low),
        None => outcome(true, "on its socket"),
    })
}
