//! `nv show interface PORT counters`.

use serde_json::{Value, json};

use super::each_of_eight;
use crate::model::{Count, End, Since, Totals, whole};
use crate::render::units::joined;
use crate::render::{Answer, Call, PortView};

pub(super) fn all(port: &PortView) -> Value {
    let totals = port.totals(Since::Clear);
    let Totals { rx, tx, .. } = &totals;
    let received = |count: u64| json!({"receive": count, "transmit": "n/a"});
    let errors = rx[Count::CrcErrors].wrapping_add(rx[Count::Oversize]);
    // Frames for no one, such as stray multicast, are dropped on a sound port too.
    let stray = whole(totals.age_s / 5000.0);
    let in_drops = rx[Count::BufferDrops].wrapping_add(rx[Count::Filtered]).wrapping_add(stray);
    json!({
        "eth": {
            "drops": {
                "ACL Drops": received(0),
                "Buffer Drops": received(rx[Count::BufferDrops]),
                "Non-Queue Drops": sent(0),
                "Queue Drops": sent(tx[Count::QueueDrops]),
                "Total Drops": {"receive": rx[Count::BufferDrops], "transmit": tx[Count::QueueDrops]},
            },
            "errors": {
                "Alignment Errors": received(0),
                "FCS Errors": received(rx[Count::CrcErrors]),
                "Jabber Errors": received(0),
                "Length Errors": received(0),
                "Oversize Errors": received(rx[Count::Oversize]),
                "Symbol Errors": received(0),
                "Total Errors": {"receive": errors, "transmit": 0},
                "Undersize Errors": received(0),
            },
        },
        "in-broadcast-pkts": 0, "in-bytes": rx[Count::Bytes], "in-drops": in_drops, "in-errors": errors,
        "in-multicast-pkts": 0, "in-pkts": rx[Count::Packets], "in-unicast-pkts": rx[Count::Packets],
        "out-broadcast-pkts": 0, "out-bytes": tx[Count::Bytes], "out-drops": tx[Count::QueueDrops],
        "out-errors": 0, "out-multicast-pkts": 0, "out-pkts": tx[Count::Packets],
        "out-unicast-pkts": tx[Count::Packets],
        "qos": qos(port, &totals),
    })
}

/// `nv show interface --view counters`.
pub(super) fn table(call: &Call) -> Answer {
    let row = |port: PortView| {
        let counts = all(&port);
        let [rx, tx] = ["in", "out"].map(|way| {
            joined(["pkts", "errors", "drops"].map(|key| &counts[format!("{way}-{key}")]), "  ")
        });
        format!("{}  {}  {rx}  0  {tx}  0  BMRU", port.name(), port.ip_mtu())
    };
    let heading =
        "Interface  MTU  RX_OK  RX_ERR  RX_DRP  RX_OVR  TX_OK  TX_ERR  TX_DRP  TX_OVR  Flg";
    Answer::lines([heading.to_owned()].into_iter().chain(call.ports().map(row)))
}

fn sent(count: u64) -> Value {
    json!({"receive": "n/a", "transmit": count})
}

/// The RoCE profile queues priorities 3 and 6 apart, and all others in class 0.
pub(super) fn roce_class(port: &PortView) -> u8 {
    Some(port.physics.priority(End::Switch))
        .filter(|priority| matches!(priority, 3 | 6))
        .unwrap_or(0)
}

/// Microseconds for which the switch obeyed the NIC's pauses.
pub(super) fn obeyed_us(port: &PortView, totals: &Totals) -> u64 {
    if port.physics.pauses_work(End::Nic) { totals.tx[Count::PausedUs] } else { 0 }
}

fn qos(port: &PortView, totals: &Totals) -> Value {
    let Totals { rx, tx, .. } = totals;
    let (class, priority) = (roce_class(port), port.physics.priority(End::Switch));
    let group = u8::from(port.physics.nic.port.qos.pfc.contains(&priority));
    let only = |here: bool, count: u64| if here { count } else { 0 };
    let from_nic = port.physics.priority(End::Nic);
    json!({
        "egress-queue-stats": each_of_eight(|n| json!({
            "ecn-marked-frames": only(n == class, tx[Count::EcnMarks]),
            "tx-bytes": tx.of_class(n == class, n == 0)[0],
            "tx-frames": tx.of_class(n == class, n == 0)[1],
            "tx-uc-buffer-discards": only(n == class, tx[Count::QueueDrops]),
            "wred-discards": 0,
        })),
        "ingress-buffer-stats": each_of_eight(|n| json!({
            "rx-buffer-discards": 0,
            "rx-frames": rx.of_class(n == group, n == 0)[1],
            "rx-shared-buffer-discards": only(n == group, rx[Count::BufferDrops]),
        })),
        "pfc-stats": each_of_eight(|n| json!({
            "rx-pause-duration": only(n == from_nic, obeyed_us(port, totals)),
            "rx-pause-frames": only(n == from_nic, tx[Count::Pauses]),
            "tx-pause-duration": only(n == priority, rx[Count::PausedUs]),
            "tx-pause-frames": only(n == priority, rx[Count::Pauses]),
        })),
        "port-stats": {
            "ECN Marked Packets": sent(tx[Count::EcnMarks]),
            "MC Buffer Discards": sent(0),
            "Pause Frames": {"receive": 0, "transmit": 0},
            "Tx Wait": sent(0),
        },
    })
}
