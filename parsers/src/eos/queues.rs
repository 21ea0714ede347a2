//! Drops (`show interfaces counters queue`) and ECN marks (`show qos interfaces ecn counters`).

use super::{count, each_port, members, port_table};
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::switch::table::Table;
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, number};

/// Unverified against a capture, unlike the JSON.
const TABLE: Table = port_table(
    &["TxQ", "Counter/pkts", "Drop/pkts"],
    &["Port TxQ Counter/pkts Counter/bytes Drop/pkts Drop/bytes"],
);

pub(super) const DROPS: Format = switch_format!(
    "eos-queues",
    ["show interfaces counters queue"],
    |text| json::has_keys(text, &["egressQueueCounters"])
        || json::has_keys(text, &["ingressVoqCounters"])
        || (TABLE.is_in(text)
            && text.lines().any(|line| (TABLE.row)().is_match(line.trim_start()))),
    read_drops
);

pub(super) const ECN: Format = switch_format!(
    "eos-ecn",
    ["show qos interfaces ecn counters"],
    |text| json::has_keys(text, &["intfQueueCounters"]),
    |text, sheet| each_port(ECN.name, text, "/intfQueueCounters", sheet, read_marks)
);

/// The counts are strings. `-` is a queue that does not count, whether or not it marks, so only a
/// mark shows the setting.
fn read_marks(port: &Json, sheet: &mut Sheet) {
    for (queue, marks) in members(port, "/queueCounters") {
        let Some(queue) = number::index(queue).map(Index::Queue) else { continue };
        let marked = count(marks, "");
        sheet.put_at(Metric::EcnMarked, queue, marked);
        sheet.put_at(Metric::EcnEnabled, queue, marked.filter(|marks| *marks > 0).map(|_| true));
    }
}

fn read_drops(text: &str, sheet: &mut Sheet) -> Outcome {
    if !json::is_json(text) {
        for row in TABLE.rows(DROPS.name, text)? {
            let Some(queue) = row.cell("TxQ").strip_prefix("UC").and_then(number::index) else {
                continue;
            };
            sheet.on(&row.key);
            sheet.put_at(Metric::QueuePackets, Index::Queue(queue), row.count("Counter/pkts"));
            sheet.put_at(Metric::QueueDrops, Index::Queue(queue), row.count("Drop/pkts"));
        }
        return Ok(());
    }
    each_port(DROPS.name, text, "/egressQueueCounters/interfaces", sheet, |port, sheet| {
        for (key, metric) in
            [("/enqueuedPackets", Metric::QueuePackets), ("/droppedPackets", Metric::QueueDrops)]
        {
            put_classes(sheet, metric, members(port, "/ucastQueues/trafficClasses"), |class| {
                number::sum(
                    members(class, "/dropPrecedences").map(|(_, counts)| count(counts, key)),
                )
            });
        }
    })?;
    // With virtual output queues, a packet for this port is mostly dropped at its ingress.
    each_port(DROPS.name, text, "/interfaces", sheet, |port, sheet| {
        put_classes(sheet, Metric::QueueDrops, members(port, "/trafficClasses"), |class| {
            let places = ["ingressVoqCounters", "egressQueueCounters"].into_iter();
            let drops = places
                .filter_map(|place| count(class, &format!("/{place}/countersSum/droppedPackets")));
            number::sum(drops.map(Some))
        });
    })
}

/// Classes that share a key, such as `TC0-5`, are no one queue's: their sum has no index.
fn put_classes<'a>(
    sheet: &mut Sheet,
    metric: Metric,
    classes: impl Iterator<Item = (&'a str, &'a Json)>,
    total: impl Fn(&Json) -> Option<u64>,
) {
    let mut shared = Vec::new();
    for (name, class) in classes {
        match name.strip_prefix("TC").and_then(number::index) {
            Some(queue) => sheet.put_at(metric, Index::Queue(queue), total(class)),
            None => shared.push(total(class)),
        }
    }
    sheet.put(metric, number::sum(shared));
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_queue_that_does_not_count_says_nothing_of_ecn() {
        read(
            "eos-ecn",
            r#"{"intfQueueCounters": {"Ethernet3/1": {"queueCounters": {"0": "-", "3": "905"}}}}"#,
        )
        .has(&["Ethernet3/1 ecn.marked[queue 3] = 905", "Ethernet3/1 ecn.enabled[queue 3] = true"])
        .lacks(&["Ethernet3/1 ecn.marked[queue 0]", "Ethernet3/1 ecn.enabled[queue 0]"]);
    }

    #[test]
    fn precedences_are_summed_and_a_range_of_classes_names_no_queue() {
        let text = r#"{"egressQueueCounters": {"interfaces": {"Ethernet3/1": {"ucastQueues": {"trafficClasses": {
            "TC0-2": {"dropPrecedences": {"DP0-2": {"droppedPackets": 6}}},
            "TC3": {"dropPrecedences": {"DP0": {"droppedPackets": 10}, "DP1": {"droppedPackets": 1}}}}}}}}}"#;
        read("eos-queues", text)
            .has(&["Ethernet3/1 queue.drops[queue 3] = 11", "Ethernet3/1 queue.drops = 6"])
            .lacks(&["Ethernet3/1 queue.drops[queue 0]", "Ethernet3/1 queue.packets"]);
    }

    #[test]
    fn virtual_output_queues_drop_at_the_ingress() {
        let text = r#"{"interfaces": {"Ethernet3/1": {"trafficClasses":
            {"TC3": {"ingressVoqCounters": {"countersSum": {"droppedPackets": 44}}}}}}}"#;
        read("eos-queues", text).has(&["Ethernet3/1 queue.drops[queue 3] = 44"]);
    }

    #[test]
    fn the_table_is_not_taken_for_sonics() {
        read("eos-queues", "Port  TxQ  Counter/pkts  Drop/pkts\nEt3/1  UC3  700  9\n")
            .has(&["Et3/1 queue.drops[queue 3] = 9"]);
    }
}
