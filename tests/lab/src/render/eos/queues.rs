//! PFC totals, the watchdog, and each queue's drops and ECN marks.

use serde_json::{Value, json};

use crate::model::{Count, Kind, Since};
use crate::render::PortView;
use crate::render::switch::only;

pub(super) fn pfc(port: &PortView) -> Value {
    let totals = port.totals(Since::Clear);
    json!({"rxFrames": totals.tx[Count::Pauses], "txFrames": totals.rx[Count::Pauses]})
}

/// A port is missing until its first storm.
pub(super) fn watchdog(port: &PortView) -> Option<Value> {
    let (begun, over) = port.storms(Since::Clear);
    let queue = port.roce_priority().to_string();
    (begun > 0).then(|| json!({"txQueues": {queue: {"stuckCount": begun, "recoveryCount": over}}}))
}

pub(super) fn drops(port: &PortView) -> Value {
    let tx = port.totals(Since::Clear).tx;
    let classes = |unicast: bool| {
        let class = |class: u8| {
            let [sent, dropped] = [Count::Packets, Count::QueueDrops]
                .map(|count| only(unicast && class == port.roce_priority(), tx[count]));
            let counts = json!({"enqueuedPackets": sent, "droppedPackets": dropped});
            (format!("TC{class}"), json!({"dropPrecedences": {"DP0": counts}}))
        };
        json!({"trafficClasses": (0..8).map(class).collect::<Value>()})
    };
    json!({"ucastQueues": classes(true), "mcastQueues": classes(false)})
}

/// The counts are strings, and `-` is a queue that does not count its marks.
pub(super) fn marks(port: &PortView) -> Value {
    let marks = port.totals(Since::Clear).tx[Count::EcnMarks];
    let queue = |queue: u8| {
        let counts = !matches!(&port.call.device.kind, Kind::Switch(it) if !it.counts_ecn);
        let marking = counts && port.own_qos().ecn && queue == port.roce_priority();
        (queue.to_string(), if marking { marks.to_string() } else { "-".to_owned() })
    };
    json!({"queueCounters": (0..8).map(queue).collect::<Value>()})
}
