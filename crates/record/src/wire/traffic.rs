//! Test traffic, and the fitness of nodes.

use super::prelude::*;

wire! {
    /// What is null was found on each host.
    #[derive(Default)]
    struct TrafficSettings = evidence::TrafficSettings {
        /// How long each flow runs.
        seconds: u16,
        gid_index: Option<u16>,
        traffic_class: Option<u16>,
        numa_node: Option<u16>,
        /// No GPU's memory is used.
        host_memory: bool,
    }

    struct TrafficTest = evidence::TrafficTest {
        settings: TrafficSettings,
        nics: Vec<TestedNic>,
        flows: Vec<TestFlow>,
        /// The hosts that were refused, or could not run the test.
        left_out: Vec<Gap>,
    }

    struct TestedNic = evidence::TestedNic {
        link: Place,
        rdma: String,
        /// The NICs of one rail make a ring.
        rail: String,
        leaf: Option<String>,
        is_infiniband: bool,
        /// The line rate: the link's, or the inventory's where that is lower.
        #[serde(rename = "speed_gbps")]
        speed: f64,
        /// The PCI address of the GPU whose memory it used.
        gpu: Option<String>,
        gid_index: Option<u16>,
        traffic_class: Option<u16>,
        /// The CPUs that its processes were bound to.
        cpus: Option<String>,
    }

    /// One run of ib_write_bw.
    struct TestFlow = evidence::TestFlow {
        round: u16,
        kind: FlowKind,
        /// The sender's position in `nics`.
        from: usize,
        to: usize,
        /// Null where the run gave no result.
        #[serde(rename = "gbps")]
        rate: Option<f64>,
        /// How often the sender was told of a lost packet.
        resent: Option<u64>,
        /// The packets that reached the receiver out of sequence.
        missed: Option<u64>,
        /// perftest's row of results, or its error.
        said: String,
    }

    enum FlowKind = evidence::FlowKind {
        Wire,
        /// With an RDMA MTU of 1024.
        SmallPackets,
        HostLoopback,
        GpuLoopback,
    }

    struct Node = diagnose::Node {
        host: String,
        fitness: Fitness,
        why: String,
        /// What would decide, where it cannot be told.
        next: Option<String>,
    }

    enum Fitness = diagnose::Fitness { Unfit, CannotTell, Fit }
}
