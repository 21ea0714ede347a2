//! `show interfaces queue`, and its `buffer-occupancy` form. Queues from 8 up are multicast.

use super::port_heading;
use super::reply::{self, Node};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{each_port, headed, value};
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, number};

pub(super) const COUNTERS: Format = switch_format!(
    "junos-queues",
    ["show interfaces queue !buffer-occupancy"],
    |text| is_by_queue(text) && !text.contains(PEAK_TITLE),
    read_counters
);

/// Text only: the keys of its XML form are not known.
pub(super) const PEAKS: Format = switch_format!(
    "junos-buffer-occupancy",
    ["show interfaces queue buffer-occupancy"],
    |text| is_by_queue(text) && text.contains(PEAK_TITLE),
    |text, sheet| each_queue(PEAKS.name, text, sheet, |block, queue, sheet| {
        sheet.put_at(Metric::QueueWatermarkBytes, queue, number::count(value(block, "Peak")));
    })
);

const PEAK_TITLE: &str = "Queue-depth bytes";

/// A key in XML, its label in text, and its metric. The total of drops wins over the tail drops.
const KEYS: [(&str, &str, Metric); 5] = [
    ("queue-counters-trans-packets", "Packets", Metric::QueuePackets),
    ("queue-counters-total-drop-packets", "Total-dropped packets", Metric::QueueDrops),
    ("queue-counters-tail-drop-packets", "Tail-dropped packets", Metric::QueueDrops),
    ("queue-counters-red-packets", "RED-dropped packets", Metric::QueueWredDrops),
    ("queue-counters-ecn-ce-packets", "ECN-CE packets", Metric::EcnMarked),
];

/// Whether this is a report on queues, rather than the extensive one that lists them too.
pub(super) fn is_by_queue(text: &str) -> bool {
    let has = |element| reply::has(text, element);
    (text.contains(", Forwarding classes:")
        && text.contains("Queue: ")
        && !text.contains("Link-level type"))
        || (has("queue-counters") && !has("mtu") && !has("traffic-statistics"))
}

fn read_counters(text: &str, sheet: &mut Sheet) -> Outcome {
    if let Some(reply) = Node::parse(COUNTERS.name, text)? {
        reply.each_port(sheet, read_tree);
        return Ok(());
    }
    each_queue(COUNTERS.name, text, sheet, |block, queue, sheet| {
        // `Packets` comes first under `Queued`.
        let sent = block.split_once("Transmitted:").map_or("", |(_, sent)| sent);
        for (_, label, metric) in KEYS {
            let lines = if metric == Metric::QueuePackets { sent } else { block };
            sheet.put_at(metric, queue, number::count(value(lines, label)));
        }
    })
}

pub(super) fn read_tree(port: &Node, sheet: &mut Sheet) {
    for queue in port.children("queue-counters").flat_map(|queues| queues.children("queue")) {
        if let Some(index) = number::index(queue.text("queue-number")).map(Index::Queue) {
            for (key, _, metric) in KEYS {
                sheet.put_at(metric, index, queue.count(key));
            }
        }
    }
}

fn each_queue(
    format: &'static str,
    text: &str,
    sheet: &mut Sheet,
    read: fn(&str, Index, &mut Sheet),
) -> Outcome {
    each_port(format, text, (port_heading(), &["Queue: 0,"]), sheet, |block, sheet| {
        let egress = block.split_once("Egress queues:").map_or(block, |(_, egress)| egress);
        for (queue, lines) in headed(egress, regex!(r"Queue: ([0-9]+),")) {
            if let Some(queue) = number::index(queue) {
                read(lines, Index::Queue(queue), sheet);
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    const PORT: &str = "Physical interface: et-0/0/5, Enabled, Physical link is Up
Egress queues: 12 supported, 5 in use\nQueue: 4, Forwarding classes: no-loss\n";

    #[test]
    fn transmitted_packets_are_taken_and_not_queued_ones() {
        let text = format!(
            "{PORT}  Queued:\n    Packets  :  900  0 pps\n  Transmitted:\n    Packets  :  880  0 pps
    Tail-dropped packets : Not Available\n    Total-dropped packets:  20  0 pps\n    ECN-CE packets  :  75  0 pps\n"
        );
        read("junos-queues", &text).has(&[
            "et-0/0/5 queue.packets[queue 4] = 880",
            "et-0/0/5 queue.drops[queue 4] = 20",
            "et-0/0/5 ecn.marked[queue 4] = 75",
        ]);
    }

    #[test]
    fn xml_gives_ecn_marks_by_queue() {
        let xml = "<interface-information><physical-interface><name>et-0/0/5</name>
<oper-status>up</oper-status><queue-counters><queue><queue-number>4</queue-number>
<queue-counters-ecn-ce-packets>75</queue-counters-ecn-ce-packets></queue></queue-counters>
</physical-interface></interface-information>";
        read("junos-queues", xml).has(&["et-0/0/5 ecn.marked[queue 4] = 75"]);
    }

    #[test]
    fn a_peak_is_a_watermark_and_not_the_present_depth() {
        read("junos-buffer-occupancy", &format!("{PORT}  Queue-depth bytes  :\n  Peak  : 81920\n"))
            .has(&["et-0/0/5 queue.watermark_bytes[queue 4] = 81920"])
            .lacks(&["et-0/0/5 queue.occupancy_bytes"]);
    }
}
