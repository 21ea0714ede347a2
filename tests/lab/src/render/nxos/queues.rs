//! PFC, each QoS group's queue, and the watchdog.

use serde_json::{Value, json};

use super::{merged, table};
use crate::model::{Count, Since, Totals};
use crate::render::switch::only;
use crate::render::units::joined;
use crate::render::{Call, PortView};

fn modes(port: &PortView) -> (&'static str, &'static str) {
    if port.own_qos().pfc.is_empty() { ("Auto", "Off") } else { ("On", "On") }
}

/// The bitmap is hexadecimal, and is left out while PFC is off.
pub(super) fn pfc_table(call: &Call) -> String {
    let row = |port: PortView| {
        let lossless = port.own_qos().pfc.iter();
        let bits = lossless.fold(0_u8, |bits, priority| bits | 1 << (priority % 8));
        let bitmap = if bits == 0 { String::new() } else { format!("({bits:x})") };
        let ((admin, running), totals) = (modes(&port), port.totals(Since::Clear));
        let (received, sent) = (totals.tx[Count::Pauses], totals.rx[Count::Pauses]);
        format!("{:18} {admin:4} {running:3} {bitmap:9} {received:<10} {sent}\n", port.name())
    };
    let (rule, rows) = ("=".repeat(60), joined(call.ports().map(row), ""));
    format!("{rule}\n{:18} Mode Oper(VL bmap)  RxPPP      TxPPP\n{rule}\n\n{rows}", "Port")
}

pub(super) fn pfc(port: &PortView) -> Value {
    let ((admin, running), totals) = (modes(port), port.totals(Since::Clear));
    let mut row = json!({
        "if_name_str": port.name(), "admin": admin, "oper": running,
        "rx-stats": totals.tx[Count::Pauses], "tx-stats": totals.rx[Count::Pauses],
    });
    for priority in 0..8 {
        let (received, sent) = port.pfc_frames(Since::Clear, priority);
        row[format!("rx_ppp_cos_{priority}")] = received.to_string().into();
        row[format!("tx_ppp_cos_{priority}")] = sent.to_string().into();
    }
    row
}

pub(super) fn queuing(port: &PortView) -> Vec<Value> {
    let Totals { rx, tx, .. } = &port.totals(Since::Clear);
    let entries = [
        ("Tx", "Pkts", tx[Count::Packets]),
        ("Tx", "Byts", tx[Count::Bytes]),
        ("WRED/AFD & Tail Drop", "Pkts", tx[Count::QueueDrops]),
        ("ECN", "Pkts", tx[Count::EcnMarks]),
        ("Q Depth", "Byts", port.queued_bytes()),
    ];
    let group = |name: String| {
        let is_roce = name == port.roce_priority().to_string();
        let entries = entries.map(|(kind, unit, count)| {
            json!({
                "eq-stat-type": kind, "eq-stat-units": unit, "eq-mc-stat-value": "0",
                "eq-uc-stat-value": only(is_roce, count).to_string(),
            })
        });
        merged([json!({"eq-qosgrp": name}), table("qosgrp_egress_stats_entry", entries)])
    };
    let groups = (0..8).map(|number| number.to_string()).chain(["CONTROL".to_owned()]).map(group);
    let drops = json!({
        "ip-stat-type": "Ingress MMU Drop Pkts", "ip-stat-value": rx[Count::BufferDrops].to_string(),
    });
    let row = |dir, stats| merged([json!({"dir": dir, "if_name_str": port.name()}), stats]);
    vec![
        row("Egress", table("qosgrp_egress_stats", groups)),
        row("Ingress", table("ingress_stats_entry", [drops])),
    ]
}

/// Unverified. The names of the port and of the group come with the rest of their line of text.
pub(super) fn watchdog(port: &PortView) -> Value {
    let ((begun, over), number) = (port.storms(Since::Clear), port.roce_priority());
    let state = if begun > over { "Shutdown" } else { "Active" };
    let entry = json!({"q-shutdown": begun.to_string(), "q-restored": over.to_string()});
    let group = merged([
        json!({"eq-qosgrp": format!("{number} [{state}] PFC [YES] PFC-COS [{number}]")}),
        table("qosgrp_stats_entry", [entry]),
    ]);
    let name = format!("{} Interface PFC watchdog: [Enabled]", port.name());
    merged([json!({"if_name_str": name}), table("qosgrp_stats", [group])])
}
