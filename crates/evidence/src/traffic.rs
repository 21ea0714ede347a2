//! Test traffic: what was asked, the NICs that took part, and what each flow reached.

use basics::{Delta, Gbps};

use crate::{Gap, Place};

/// What is left as `None` is found on each host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TrafficSettings {
    pub seconds: u16,
    pub gid_index: Option<u16>,
    pub traffic_class: Option<u16>,
    pub numa_node: Option<u16>,
    pub host_memory: bool,
}

impl Default for TrafficSettings {
    fn default() -> Self {
        Self {
            seconds: 5,
            gid_index: None,
            traffic_class: None,
            numa_node: None,
            host_memory: false,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TrafficTest {
    pub settings: TrafficSettings,
    pub nics: Vec<TestedNic>,
    pub flows: Vec<TestFlow>,
    pub left_out: Vec<Gap>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TestedNic {
    pub link: Place,
    pub rdma: String,
    pub rail: String,
    pub leaf: Option<String>,
    pub is_infiniband: bool,
    pub speed: Gbps,
    pub gpu: Option<String>,
    pub gid_index: Option<u16>,
    pub traffic_class: Option<u16>,
    pub cpus: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TestFlow {
    pub round: u16,
    pub kind: FlowKind,
    pub from: usize,
    pub to: usize,
    pub rate: Option<Gbps>,
    pub resent: Option<Delta>,
    pub missed: Option<Delta>,
    pub said: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlowKind {
    Wire,
    SmallPackets,
    HostLoopback,
    GpuLoopback,
}

impl TestFlow {
    pub fn planned(round: u16, kind: FlowKind, from: usize, to: usize) -> Self {
        Self { round, kind, from, to, rate: None, resent: None, missed: None, said: String::new() }
    }
}

impl TestedNic {
    /// False where that is not known.
    pub fn shares_a_leaf_with(&self, other: &Self) -> bool {
        self.leaf.is_some() && self.leaf == other.leaf
    }
}
