//! The registry of rules. Wording and limits are in `runbooks/`.

use std::sync::LazyLock;

use evidence::{Evidence, Place, Survey};
use fabric_doctor_parsers::Metric;
use runbooks::{RuleId, Runbooks};

use crate::view::machine::Unit;
use crate::view::outcome::Outcome;
use crate::view::subject::{Fabric, Subject};

pub(super) mod advice;
mod apply;
mod circumstances;
mod costs;
mod down_cause;
mod fan_in;
pub(super) mod fleet;
mod held;
mod imex;
mod job;
mod logged;
mod nccl_setup;
mod nvos;
mod order;
mod pressure;
pub(super) mod rack;
mod scan;
mod set_up_readings;
mod signs;
mod spread;
mod traffic;
mod unmapped;

mod configuration;
mod congestion;
mod host;
mod signal;

pub use apply::Check;
pub(super) use apply::{Applied, apply, apply_to_the_fleet};
pub use signs::HarmlessSign;
pub use spread::{Branch, BranchRole, CongestionTree};

/// What every rule's file starts from.
mod prelude {
    pub(super) use basics::{Ber, Delta, Fec, Gbps, Seconds, Share, Total};
    pub(super) use fabric_doctor_parsers::Metric;
    pub(super) use runbooks::{LimitName, Reason};

    pub(super) use crate::topology::ComponentKind;
    pub(super) use crate::view::end::End;
    pub(super) use crate::view::machine::{Event, EventAge, Unit};
    pub(super) use crate::view::outcome::Outcome;
    pub(super) use crate::view::pcie_link::PcieLink;
    pub(super) use crate::view::statistics::{majority, middle};
    pub(super) use crate::view::subject::{Fabric, Subject};
    pub(super) use crate::view::traffic::{Direction, busiest, on_part};
    pub(super) use crate::window::Rise;
    pub(super) use crate::{Bound, Confidence, Cost, Measure};
}

struct Rule {
    id: RuleId,
    scope: Scope,
    /// The signs that any outcome of it has weighed: at its end, or for a link at both.
    weighs: &'static [Metric],
}

/// What a rule runs on.
#[derive(Clone, Copy)]
enum Scope {
    /// Each end of a link that was read.
    End(fn(Subject<'_>) -> Option<Outcome>),
    /// Each link, from its near end.
    Link(fn(Subject<'_>) -> Option<Outcome>),
    Host(fn(Unit<'_>) -> Option<Outcome>),
    Gpu(fn(Unit<'_>) -> Option<Outcome>),
    Nic(fn(Unit<'_>) -> Option<Outcome>),
    /// A host as a whole, and each of its parts.
    Part(fn(Unit<'_>) -> Option<Outcome>),
    /// The job's logs and ranks, once. The rule names the host.
    Job(fn(&Fabric<'_>) -> Option<OnAHost>),
    /// The trays of NVLink racks, once. The rule names the host, if there is one.
    Rack(fn(&[evidence::Tray], &Fabric<'_>) -> Option<OnAHost>),
    /// A sweep's survey, once. The rule names the links.
    Fleet(fn(&Survey, &Evidence, &Runbooks) -> Vec<(Place, Outcome)>),
}

type OnAHost = (String, Outcome);

/// A rule's id is its file's name. A rule that also reads a sweep's survey is listed again.
macro_rules! rules {
    ($($family:ident::$name:ident: $scope:ident $(weighs [$($sign:ident),*])?,)*) => {
        static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| vec![$(Rule {
            id: RuleId::named(&stringify!($name).replace('_', "-")),
            scope: Scope::$scope(rules!(@check $family $name)),
            weighs: &[$($(Metric::$sign),*)?],
        },)*]);
    };
    (@check fleet $name:ident) => { fleet::$name };
    (@check traffic $name:ident) => { traffic::$name };
    (@check rack $name:ident) => { rack::$name };
    (@check imex $name:ident) => { imex::$name };
    (@check nvos $name:ident) => { nvos::$name };
    (@check scan $name:ident) => { scan::$name };
    (@check $family:ident $name:ident) => { $family::$name::check };
}

// Among equally sure faults that do not explain each other, the earlier one leads the verdict.
rules! {
    signal::plane_failed: Link,
    nvos::link_contained: End,
    signal::link_down: Link weighs [LinkUp],
    configuration::module_refused: End,
    configuration::port_disabled: End,
    configuration::negotiation_failed: Link,
    configuration::no_subnet_manager: Link weighs [IbState],
    signal::errors_after_fec: End,
    signal::link_flapping: Link weighs [LinkDownCount, LinkTransitions],
    signal::dead_lane: End,
    signal::firmware_bad_signal: End weighs [PhyStatusOpcode],
    signal::raw_ber_high: End,
    signal::crc_errors: End weighs [RxCrcErrors, RxStompedCrc, IbRemoteErrors, RxErrors],
    signal::link_recoveries: End weighs [LinkRecoveryCount, IbIntegrityErrors],
    signal::frame_errors: End weighs [RxErrors, TxErrors, RdmaIcrcErrors, IbBufferOverruns],
    signal::light_out_of_range: End,
    signal::module_out_of_range: End,
    scan::scan_signal: End weighs [ScanSignalError],
    scan::scan_set_up: End weighs [ScanSetUpError],
    configuration::speed_low: Link,
    configuration::speed_mismatch: Link,
    configuration::fec_mismatch: Link,
    host::pcie_too_slow: End,
    host::pcie_stalls: End weighs [PcieStallEvents, PcieReadStallEvents],
    configuration::mtu_mismatch: Link,
    configuration::oversize_frames: End weighs [RxOversize],
    configuration::rdma_mtu_mismatch: Link,
    configuration::vlan_mismatch: Link weighs [IbConstraintErrors],
    configuration::pfc_mismatch: Link,
    configuration::trust_mismatch: Link,
    configuration::roce_on_lossy_priority: Link,
    configuration::ecn_off: End weighs [RdmaCnpIgnored],
    configuration::miscabled: Link,
    configuration::marks_without_cnps: End,
    configuration::pfc_before_ecn: End,
    configuration::adaptive_routing_partial: End,
    configuration::slow_uplink: Link,
    congestion::pfc_deadlock: End,
    congestion::other_traffic: End,
    congestion::hash_collision: End,
    congestion::incast: End,
    congestion::pfc_storm: End weighs [PfcStorms, PfcStormActive],
    congestion::paused_by_fabric: End,
    congestion::buffer_drops: End,
    congestion::credit_stalls: End weighs [IbXmitWait],
    host::nic_not_draining: End,
    host::pcie_errors: End weighs [PcieCorrectableErrors, PcieUncorrectableErrors, PcieRxErrors, PcieTxErrors],
    congestion::retransmits: End weighs [RdmaSeqErrors, RdmaOutOfSequence, RdmaAdaptiveRetrans, RdmaSlowRestarts],
    congestion::ack_timeouts: End weighs [RdmaAckTimeouts],
    host::device_resends: End,
    congestion::provider_loss: End weighs [RdmaResentPackets, RdmaResendTimeouts, RdmaImpairedPeers, RdmaUnresponsivePeers],
    congestion::discards: End,
    congestion::traffic_unseen: End,
    congestion::ecn_marking: End,
    congestion::rate_cuts: End,
    congestion::rail_held: End,
    congestion::slow_bursts: End,
    host::receiver_not_ready: End weighs [RdmaOutOfBuffer],
    signal::unmapped_errors: End,
    congestion::unmapped_drops: End,
    congestion::plane_slow: Link,
    signal::fec_margin_thin: End,
    signal::dim_lane: End,
    signal::ber_outlier: End,
    signal::ber_worsened: End,
    signal::logged_port: Link,
    signal::flaps_since: Link,
    signal::old_flaps: Link,
    signal::old_errors: End,
    configuration::autoneg_mismatch: Link,
    configuration::firmware_differs: Link,
    rack::switch_tray: Rack,
    rack::nvlink_bad_signal: Gpu weighs [NvlinkXid],
    rack::nvlink_taken_down: Gpu,
    rack::nvlink_failed: Gpu,
    host::gpu_lost: Part weighs [GpuUnreachable, GpuRecoveryAction],
    host::rail_missing: Host,
    host::gpu_missing: Host,
    host::gpu_xid: Gpu weighs [GpuXid, GpuErrorEvent, NvlinkErrorEvent],
    host::host_silent: Host,
    host::device_failed: Part weighs [DeviceHealthEvent],
    host::gpu_memory_errors: Gpu weighs [GpuEccUncorrected, GpuRowRemapFailed],
    host::gpu_throttled: Gpu weighs [GpuThermalSlowdown, GpuHwSlowdown, GpuPowerBrake, GpuSwThermalSlowdownUs, GpuHwThermalSlowdownUs, GpuPowerBrakeUs],
    host::nvlink_down: Gpu weighs [NvlinkUp],
    host::nvlink_errors: Gpu,
    host::nvlink_unregistered: Gpu weighs [GpuFabricState, GpuFabricStatus, GpuFabricBandwidth, GpuFabricHealth],
    rack::nvlink_victim: Gpu,
    rack::clique_differs: Rack,
    imex::imex_mismatch: Host,
    imex::imex_peers: Host,
    nvos::nvlink_controller: Job,
    nvos::nvlink_partition: Job,
    nvos::switch_health: Job,
    host::nvswitch_sxid: Part weighs [GpuSxid, NvlinkErrorEvent],
    host::pcie_hop_slow: Part,
    host::gpu_pcie_slow: Gpu,
    host::pcie_path_errors: Part,
    host::gpu_clock_low: Gpu,
    job::rdma_set_up: Job,
    job::rank_gpu_failed: Job,
    job::rank_died: Job,
    job::ranks_disagree: Job,
    job::rank_stuck: Job,
    job::rank_late: Job,
    job::job_stopped: Job,
    configuration::nccl_on_sockets: Job,
    configuration::nccl_fewer_nics: Job,
    configuration::nccl_no_gpudirect: Job,
    host::gpu_unresponsive: Host,
    host::acs_redirect: Part,
    host::acs_data_direct: Gpu,
    host::memory_pressure: Host,
    host::io_pressure: Host,
    host::cpu_pressure: Host,
    host::gpu_far_from_nic: Gpu,
    host::gpu_underused: Part,
    host::held_back: End,
    signal::logged_flaps: Nic weighs [LinkEvent],
    host::nic_messages: Nic weighs [OpticEvent, DeviceErrorEvent, OpticErrorEvent],
    host::gpu_peer_access: Gpu weighs [GpuP2pStatus],
    host::job_errors: Job,
    host::load_failed: Job,
    host::bus_bandwidth: Job,
    traffic::black_hole: Link,
    traffic::slow_nic: Link,
    traffic::slow_gpu_path: Link,
    traffic::lossy_link: Link,
    traffic::slow_link: Link,
    traffic::slow_path: Job,
    traffic::test_unsettled: Link,
    fleet::rail_missing: Fleet,
    fleet::gpu_missing: Fleet,
    fleet::speed_low: Fleet,
    fleet::mtu_mismatch: Fleet,
    fleet::fec_mismatch: Fleet,
    fleet::roce_on_lossy_priority: Fleet,
    fleet::firmware_differs: Fleet,
    fleet::ber_outlier: Fleet,
}

/// Every rule's id, in the registry's order.
pub fn ids() -> impl Iterator<Item = RuleId> {
    let own = RULES.iter().filter(|rule| !matches!(rule.scope, Scope::Fleet(_)));
    own.map(|rule| rule.id).chain([RuleId::UnexplainedSign])
}
