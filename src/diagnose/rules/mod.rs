//! The registry of rules, and the loop that applies them. Wording and limits are in `runbooks/`.

use std::sync::Arc;

use super::machine::Host;
use super::outcome::Outcome;
use super::subject::{Fabric, MeasuredLink, Subject};
use super::{Check, CongestionTree, Finding, spread};
use crate::parallel;
use crate::topology::Part;

mod down_cause;
mod logged;
mod nccl_setup;
mod on_hosts;
mod order;
mod pcie_link;
mod pressure;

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Runs on each end that was read.
    End,
    /// Runs once a link, from its near end.
    Link,
}

macro_rules! rules {
    ($($family:ident::$module:ident: $scope:ident,)*) => {
        pub(super) const RULES: &[Rule] = &[$(
            Rule { module: stringify!($module), scope: Scope::$scope, check: $family::$module::check },
        )*];
    };
}

mod configuration;
mod congestion;
mod host;
mod signal;

// Among equally sure faults that do not explain each other, the earlier one leads the verdict.
rules! {
    signal::plane_failed: Link,
    signal::link_down: Link,
    configuration::module_refused: End,
    configuration::port_disabled: End,
    configuration::negotiation_failed: Link,
    configuration::no_subnet_manager: Link,
    signal::errors_after_fec: End,
    signal::link_flapping: Link,
    signal::dead_lane: End,
    signal::firmware_bad_signal: End,
    signal::raw_ber_high: End,
    signal::crc_errors: End,
    signal::link_recoveries: End,
    signal::light_out_of_range: End,
    signal::module_out_of_range: End,
    configuration::speed_low: Link,
    configuration::speed_mismatch: Link,
    configuration::fec_mismatch: Link,
    host::pcie_too_slow: End,
    host::pcie_stalls: End,
    configuration::mtu_mismatch: Link,
    configuration::rdma_mtu_mismatch: Link,
    configuration::vlan_mismatch: Link,
    configuration::pfc_mismatch: Link,
    configuration::trust_mismatch: Link,
    configuration::roce_on_lossy_priority: Link,
    configuration::ecn_off: End,
    configuration::miscabled: Link,
    configuration::marks_without_cnps: End,
    configuration::pfc_before_ecn: End,
    configuration::adaptive_routing_partial: End,
    congestion::pfc_deadlock: End,
    congestion::hash_collision: End,
    congestion::incast: End,
    congestion::pfc_storm: End,
    congestion::paused_by_fabric: End,
    congestion::buffer_drops: End,
    congestion::credit_stalls: End,
    host::nic_not_draining: End,
    host::pcie_errors: End,
    congestion::retransmits: End,
    congestion::traffic_unseen: End,
    congestion::ecn_marking: End,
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
    ($($family:ident::$module:ident: $scope:ident,)*) => {
        const HOST_RULES: &[HostRule] = &[$(
            HostRule { module: stringify!($module), scope: HostScope::$scope($family::$module::check) },
        )*];
    };
}

// These are about a host's own parts and the job's logs, and stand after the rules for links.
host_rules! {
    host::gpu_lost: Any,
    host::rail_missing: Host,
    host::gpu_xid: Gpu,
    host::gpu_memory_errors: Gpu,
    host::gpu_throttled: Gpu,
    host::nvlink_down: Gpu,
    host::nvlink_errors: Gpu,
    host::nvlink_unregistered: Gpu,
    host::nvswitch_sxid: Any,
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
    signal::logged_flaps: Nic,
    host::nic_messages: Nic,
    host::bus_bandwidth: Job,
}

/// Every rule's id, in the registry's order.
pub(super) fn ids() -> impl Iterator<Item = String> {
    RULES.iter().map(Rule::id).chain(HOST_RULES.iter().map(HostRule::id))
}

impl Rule {
    pub fn id(&self) -> String {
        self.module.replace('_', "-")
    }
}

/// The findings, worst first, every figure that was measured, and where congestion spreads from.
pub(super) fn apply<'a>(
    fabric: &'a Fabric<'a>,
    hosts: &'a [Host<'a>],
) -> (Vec<Finding>, Vec<Check>, Vec<CongestionTree>) {
    let pages: Vec<_> = RULES
        .iter()
        .filter_map(|rule| {
            Some((rule, Arc::<str>::from(rule.id()), fabric.runbooks.rules.get(&rule.id())?))
        })
        .collect();
    let of_link = |link: &'a MeasuredLink<'a>| {
        let (mut findings, mut checks) = (Vec::new(), Vec::with_capacity(pages.len()));
        let sides = link.sides(fabric).filter(|_| link.link.part != Part::Baseline);
        let sides: Vec<_> = sides.map(|side| (side, Arc::new(side.end.place.clone()))).collect();
        for (rule, id, page) in &pages {
            let in_scope =
                sides.iter().filter(|(side, _)| rule.scope == Scope::End || side.is_near());
            for (subject, place) in in_scope {
                fabric.trail.clear();
                let Some(outcome) = (rule.check)(*subject) else { continue };
                let measure = if outcome.case.is_some() {
                    let measure = outcome.measure.clone();
                    findings.extend(Finding::word(id, page, outcome, *subject));
                    measure
                } else {
                    outcome.measure
                };
                checks.push(Check { rule: Arc::clone(id), place: Arc::clone(place), measure });
            }
        }
        checks.shrink_to_fit();
        (findings, checks)
    };
    let (findings, checks): (Vec<_>, Vec<_>) =
        parallel::map(&fabric.links, of_link).into_iter().unzip();
    let (mut findings, mut checks) = (parallel::joined(findings), parallel::joined(checks));
    on_hosts::apply(hosts, fabric, &mut findings, &mut checks);
    order::mark_effects(&mut findings, fabric);
    order::worst_first(&mut findings, fabric);
    let trees = spread::trace(&mut findings, fabric);
    order::worst_first(&mut findings, fabric);
    (findings, checks, trees)
}
