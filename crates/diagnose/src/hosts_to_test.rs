//! What a round's first reading says of the NICs that test traffic could use.

use std::collections::BTreeMap;

use basics::Gbps;
use evidence::{Ledger, TestedNic, pci_address};
use fabric_doctor_parsers::Metric;
use runbooks::Runbooks;

use crate::topology::{ComponentKind, LinkRole, Machine, Topology};
use crate::view::end::CitedCaptures;
use crate::view::subject::{Fabric, MeasuredLink};

/// nvidia-smi's words for a path that stays below the CPU, the nearer first.
const NEAR: [&str; 2] = ["PIX", "PXB"];
/// The priority and DSCP that the vendors' RoCE profiles share.
const USUAL_ROCE: (u16, u16) = (3, 26);
const ECN_CAPABLE: u16 = 2;

pub struct HostToTest {
    pub name: String,
    pub is_baseline: bool,
    /// Each with its netdev.
    pub nics: Vec<(TestedNic, Option<String>)>,
    /// The netdev of the default route.
    pub management: Option<String>,
    /// That of its busiest GPU, in percent.
    pub gpu_use: Option<f64>,
}

pub fn hosts_to_test(ledger: &Ledger, runbooks: &Runbooks) -> Vec<HostToTest> {
    let (topology, trail) = (Topology::build(ledger, runbooks), CitedCaptures::default());
    let (evidence, question) = (ledger.evidence(), &ledger.evidence().question);
    let fabric = Fabric::new(&topology, evidence, runbooks, &trail);
    let host = |name: &String| {
        let device = topology.device(name)?;
        let machine = Machine::of(device, runbooks);
        let gpus = || {
            machine
                .components
                .values()
                .filter(|it| it.kind() == ComponentKind::Gpu)
                .map(|it| &it.port)
        };
        let mut uses: BTreeMap<String, usize> = BTreeMap::new();
        let mut nearest_gpu = |rdma: &str| {
            let near = gpus().filter_map(|gpu| {
                let mut distances = gpu.facts.text(Metric::GpuNicDistances)?.split(',');
                let distance = distances.find_map(|it| it.strip_prefix(rdma)?.strip_prefix('='))?;
                let address = pci_address(gpu.pci.as_deref()?)?;
                Some((
                    NEAR.iter().position(|it| *it == distance)?,
                    uses.get(&address).copied(),
                    address,
                ))
            });
            let (.., address) = near.min()?;
            *uses.entry(address.clone()).or_default() += 1;
            Some(address)
        };
        let links = fabric.links.iter().filter(|it| {
            it.near.place.device == *name
                && matches!(it.link.part, LinkRole::Subject | LinkRole::Baseline)
        });
        let nics = links.filter_map(|link| {
            let nic = tested(link)?;
            Some((
                TestedNic { gpu: nearest_gpu(&nic.rdma), ..nic },
                link.near.port.interface.clone(),
            ))
        });
        let management =
            device.ports.iter().find(|it| it.facts.flag(Metric::PortDefaultRoute) == Some(true));
        Some(HostToTest {
            name: name.clone(),
            is_baseline: question.baseline_hosts.contains(name),
            nics: nics.collect(),
            management: management.and_then(|port| port.interface.clone()),
            gpu_use: gpus()
                .filter_map(|gpu| gpu.facts.number(Metric::GpuUtilizationPct))
                .reduce(f64::max),
        })
    };
    question.hosts().chain(&question.baseline_hosts).filter_map(host).collect()
}

fn tested(link: &MeasuredLink<'_>) -> Option<TestedNic> {
    let near = Some(&link.near).filter(|it| !it.is_down())?;
    let (rdma, is_infiniband) = (near.port.rdma.clone()?, near.port.is_infiniband());
    let speeds = near.speed().into_iter().chain(link.link.expected.speed_gbps);
    let lossless = near.lossless_priorities().unwrap_or_default();
    let (priority, usual) = USUAL_ROCE;
    let dscp =
        if lossless.contains(&priority) { Some(usual) } else { lossless.first().map(|it| it * 8) };
    let class = near.whole(Metric::QosTrafficClass).or(dscp.map(|dscp| dscp * 4 + ECN_CAPABLE));
    Some(TestedNic {
        link: near.place.clone(),
        rail: rdma.clone(),
        rdma,
        leaf: link.link.far.as_ref().map(|far| far.place.device.clone()),
        is_infiniband,
        speed: Gbps(speeds.map(|it| it.0).reduce(f64::min).filter(|it| *it > 0.0)?),
        gpu: None,
        gid_index: None,
        traffic_class: class.filter(|_| !is_infiniband),
        cpus: None,
    })
}
