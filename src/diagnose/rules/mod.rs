//! The registry of rules. Wording and limits are in `runbooks/`.

use fabric_doctor_parsers::Metric;

use super::machine::Host;
use super::outcome::Outcome;
use super::subject::{Fabric, Subject};
use super::{Check, CongestionTree, Finding, HarmlessSign, signs, spread};

mod down_cause;
mod logged;
mod nccl_setup;
mod on_hosts;
mod on_links;
mod order;
mod pcie_link;
mod pressure;
mod unmapped;

use on_hosts::{HostRule, HostScope};
pub(super) use pcie_link::PcieLink;

/// What every rule's file starts from.
mod prelude {
    pub(super) use fabric_doctor_parsers::Metric;

    pub(super) use crate::diagnose::machine::Unit;
    pub(super) use crate::diagnose::outcome::Outcome;
    pub(super) use crate::diagnose::subject::Subject;
    pub(super) use crate::diagnose::{Confidence, Measure};
    pub(super) use crate::runbook::LimitName;
}

pub(super) struct Rule {
    /// The file's name, which with hyphens is the rule's id.
    module: &'static str,
    scope: Scope,
    check: fn(Subject<'_>) -> Option<Outcome>,
    /// The signs that any outcome of it has weighed: at its end, or for a link at both.
    weighs: &'static [Metric],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Runs on each end that was read.
    End,
    /// Runs once a link, from its near end.
    Link,
}

macro_rules! rules {
    ($($family:ident::$module:ident: $scope:ident $(weighs [$($sign:ident),*])?,)*) => {
        pub(super) const RULES: &[Rule] = &[$(Rule {
            module: stringify!($module),
            scope: Scope::$scope,
            check: $family::$module::check,
            weighs: &[$($(Metric::$sign),*)?],
        },)*];
    };
}

mod configuration;
mod congestion;
mod host;
mod signal;

// Among equally sure faults that do not explain each other, the earlier one leads the verdict.
rules! {
    signal::plane_failed: Link,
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
    congestion::pfc_deadlock: End,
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
    congestion::discards: End,
    congestion::traffic_unseen: End,
    congestion::ecn_marking: End,
    congestion::rate_cuts: End,
    host::receiver_not_ready: End weighs [RdmaOutOfBuffer],
    signal::unmapped_errors: End,
    congestion::unmapped_drops: End,
    congestion::plane_slow: Link,
    signal::fec_margin_thin: End,
    signal::ber_outlier: End,
    signal::ber_worsened: End,
    signal::old_flaps: Link,
    signal::old_errors: End,
    configuration::autoneg_mismatch: Link,
    configuration::firmware_differs: Link,
}

macro_rules! host_rules {
    ($($family:ident::$module:ident: $scope:ident $(weighs [$($sign:ident),*])?,)*) => {
        const HOST_RULES: &[HostRule] = &[$(HostRule {
            module: stringify!($module),
            scope: HostScope::$scope($family::$module::check),
            weighs: &[$($(Metric::$sign),*)?],
        },)*];
    };
}

// These are about a host's own parts and the job's logs, and stand after the rules for links.
host_rules! {
    host::gpu_lost: Any weighs [GpuUnreachable, GpuRecoveryAction],
    host::rail_missing: Host,
    host::gpu_xid: Gpu weighs [GpuXid, GpuErrorEvent, NvlinkErrorEvent],
    host::device_failed: Any weighs [DeviceHealthEvent],
    host::gpu_memory_errors: Gpu weighs [GpuEccUncorrected, GpuRowRemapFailed],
    host::gpu_throttled: Gpu weighs [GpuThermalSlowdown, GpuHwSlowdown, GpuPowerBrake, GpuSwThermalSlowdownUs, GpuHwThermalSlowdownUs, GpuPowerBrakeUs],
    host::nvlink_down: Gpu weighs [NvlinkUp],
    host::nvlink_errors: Gpu,
    host::nvlink_unregistered: Gpu weighs [GpuFabricState, GpuFabricStatus, GpuFabricBandwidth, GpuFabricHealth],
    host::nvswitch_sxid: Any weighs [GpuSxid, NvlinkErrorEvent],
    host::pcie_hop_slow: Any,
    host::gpu_pcie_slow: Gpu,
    host::pcie_path_errors: Any,
    host::gpu_clock_low: Gpu,
    configuration::nccl_on_sockets: Job,
    configuration::nccl_fewer_nics: Job,
    configuration::nccl_no_gpudirect: Job,
    host::gpu_unresponsive: Host,
    host::acs_redirect: Any,
    host::acs_data_direct: Gpu,
    host::memory_pressure: Host,
    host::io_pressure: Host,
    host::cpu_pressure: Host,
    host::gpu_far_from_nic: Gpu,
    host::gpu_underused: Any,
    signal::logged_flaps: Nic weighs [LinkEvent],
    host::nic_messages: Nic weighs [OpticEvent, DeviceErrorEvent, OpticErrorEvent],
    host::gpu_peer_access: Gpu weighs [GpuP2pStatus],
    host::job_errors: Job,
    host::load_failed: Job,
    host::bus_bandwidth: Job,
}

/// Every rule's id, in the registry's order.
pub(super) fn ids() -> impl Iterator<Item = String> {
    let listed = RULES.iter().map(Rule::id).chain(HOST_RULES.iter().map(HostRule::id));
    listed.chain([signs::UNEXPLAINED.to_owned()])
}

impl Rule {
    pub fn id(&self) -> String {
        self.module.replace('_', "-")
    }
}

/// What the rules made of the evidence.
#[derive(Default)]
pub(super) struct Applied {
    /// Worst first.
    pub findings: Vec<Finding>,
    /// Every figure that was measured.
    pub checks: Vec<Check>,
    pub harmless: Vec<HarmlessSign>,
}

/// Also finds where congestion spreads from.
pub(super) fn apply<'a>(
    fabric: &'a Fabric<'a>,
    hosts: &'a [Host<'a>],
) -> (Applied, Vec<CongestionTree>) {
    let mut applied = on_links::apply(fabric);
    on_hosts::apply(hosts, fabric, &mut applied);
    let findings = &mut applied.findings;
    order::mark_effects(findings, fabric);
    order::worst_first(findings, fabric);
    let trees = spread::trace(findings, fabric);
    order::worst_first(findings, fabric);
    (applied, trees)
}
