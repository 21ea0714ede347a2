//! Class of service and the forwarding table, by the keys of Juniper's schema.

use super::{leaf, node, reply};
use crate::render::units::joined;
use crate::render::{Answer, Call, PortView};
use crate::scenario::Trust;

fn pfc_profile(port: &PortView) -> String {
    format!("pfc-{}", joined(&port.own_qos().pfc, "-"))
}

fn scheduler_map(marks: bool) -> String {
    leaf("scheduler-map-name", if marks { "marking" } else { "plain" })
}

pub(super) fn port(port: &PortView) -> Answer {
    let by = if port.own_qos().trust == Trust::Dscp { "dscp" } else { "ieee8021p" };
    let classifier = [
        leaf("cos-object-type", "Classifier"),
        leaf("cos-object-name", "fabric"),
        leaf("cos-object-subtype", by),
    ];
    let map = [
        leaf("interface-congestion-notification-map-name", pfc_profile(port)),
        scheduler_map(port.own_qos().ecn),
        node("cos-objects", classifier),
    ];
    reply("cos-interface-information", [node("interface-map", map)])
}

pub(super) fn pfc_profiles(call: &Call) -> Answer {
    let profile = |port: PortView| {
        let item = |priority: u8| {
            let state = if port.own_qos().pfc.contains(&priority) { "Enabled" } else { "Disabled" };
            let fields =
                [leaf("pfc-priority", format!("{priority:03b}")), leaf("pfc-enable-state", state)];
            node("congestion-notification-map-item", fields)
        };
        let name = leaf("congestion-notification-name", pfc_profile(&port));
        node("cos-congestion-notification", [name].into_iter().chain((0..8).map(item)))
    };
    let profiles: std::collections::BTreeSet<String> = call.ports().map(profile).collect();
    reply("cos-congestion-notification-information", profiles)
}

pub(super) fn scheduler_maps() -> Answer {
    let map = |(marks, state): (bool, &str)| {
        let queue =
            [leaf("fc-name", "NO-LOSS"), leaf("scheduler-explicit-congestion-notification", state)];
        node("scheduler-map", [scheduler_map(marks), node("scheduler", queue)])
    };
    reply("cos-scheduler-map-information", [(true, "enable"), (false, "disable")].map(map))
}

pub(super) fn routes(call: &Call) -> Answer {
    let route = |(number, ports): (usize, Vec<&str>)| {
        let hops = ports.into_iter().map(|port| node("nh", [leaf("via", format!("{port}.0"))]));
        node(
            "rt-entry",
            [leaf("rt-destination", format!("10.{number}.0.0/16"))].into_iter().chain(hops),
        )
    };
    reply("forwarding-table-information", call.routes().into_iter().enumerate().map(route))
}
