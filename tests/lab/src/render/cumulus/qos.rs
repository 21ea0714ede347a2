//! The RoCE profile, its counters and the PFC watchdog. Only the profile's JSON is verified; the
//! others follow the keys of their text form.

use serde_json::{Value, json};

use super::counters::{obeyed_us, roce_class};
use super::{each_of_eight, feature};
use crate::model::{Count, End, Since, Totals};
use crate::render::PortView;
use crate::render::units::joined;
use crate::scenario::{Qos, Switch, Trust};

pub(super) fn status(qos: &Qos) -> Value {
    let lossless = !qos.pfc.is_empty();
    let pausing = if lossless { "enabled" } else { "disabled" };
    let congestion = if qos.ecn {
        json!({
            "congestion-mode": "ECN", "enabled-tc": "0,3", "max-threshold": 1_500_000,
            "min-threshold": 159_744, "mode": "absolute", "probability": 100,
        })
    } else {
        json!({"congestion-mode": "-", "enabled-tc": "-"})
    };
    json!({
        "congestion-control": congestion,
        "lldp-app-tlv": {"priority": 3, "protocol-id": 4791, "selector": "UDP"},
        "mode": if lossless { "lossless" } else { "lossy" },
        "pfc": {
            "pfc-priority": if lossless { joined(&qos.pfc, ",") } else { "-".to_owned() },
            "rx-enabled": pausing, "tx-enabled": pausing,
        },
        "trust": {"trust-mode": if qos.trust == Trust::Dscp { "pcp,dscp" } else { "pcp" }},
    })
}

pub(super) fn profile(qos: &Qos, switch: &Switch) -> Value {
    let mut profile = status(qos);
    for (key, value) in feature(switch, true).as_object().into_iter().flatten() {
        profile[key] = value.clone();
    }
    profile["prio-map"] = each_of_eight(
        |n| json!({"dscp": joined(n * 8..n * 8 + 8, ","), "pcp": n.to_string(), "switch-prio": n}),
    );
    profile["tc-map"] = each_of_eight(
        |n| json!({"switch-prio": n, "traffic-class": if matches!(n, 3 | 6) { n } else { 0 }}),
    );
    profile
}

pub(super) fn watchdog(port: &PortView) -> Value {
    let (storms, class) = (port.totals(Since::Clear).tx[Count::Storms], roce_class(port));
    let stuck = port.is_up() && port.physics.nic.to_host.storm;
    let status = each_of_eight(|n| {
        json!({
            "status": if n == class && stuck { "DEADLOCK" } else { "OK" },
            "deadlock-count": if n == class { storms } else { 0 },
        })
    });
    json!({"state": "enabled", "status": status})
}

pub(super) fn roce_counters(port: &PortView) -> Value {
    let totals = port.totals(Since::Clear);
    let Totals { rx, tx, .. } = &totals;
    let [ingress, egress] = [End::Switch, End::Nic].map(|end| port.bytes_queued_for(end));
    let peak = |receiver| port.peak_queued_for(receiver);
    json!({
        "rx-stats": {
            "rx-pfc-stats": {"pause-duration": obeyed_us(port, &totals), "pause-packets": tx[Count::Pauses]},
            "rx-roce-stats": {
                "buffer-max-usage": peak(End::Switch), "buffer-usage": ingress, "pg-max-usage": peak(End::Switch),
                "pg-usage": ingress, "no-buffer-discard": rx[Count::BufferDrops],
                "roce-bytes": rx[Count::Bytes], "roce-packets": rx[Count::Packets],
            },
        },
        "tx-stats": {
            "tx-ecn-stats": {"ecn-marked-packets": tx[Count::EcnMarks]},
            "tx-pfc-stats": {"pause-duration": rx[Count::PausedUs], "pause-packets": rx[Count::Pauses]},
            "tx-roce-stats": {
                "buffer-max-usage": peak(End::Nic), "buffer-usage": egress, "tc-max-usage": peak(End::Nic),
                "tc-usage": egress, "unicast-no-buffer-discard": tx[Count::QueueDrops],
                "roce-bytes": tx[Count::Bytes], "roce-packets": tx[Count::Packets],
            },
        },
    })
}
