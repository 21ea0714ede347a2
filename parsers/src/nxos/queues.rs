//! `show queuing interface`: unicast counts for each QoS group, ingress drops, and PFC by class.

use std::collections::HashMap;

use super::reply;
use crate::error::damaged;
use crate::format::Format;
use crate::json::Json;
use crate::sheet::Sheet;
use crate::switch::blocks::{each_port, headed};
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, number};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-queues",
    ["show queuing !pfc-queue"],
    |text| reply::has_keys(text, &["ROW_queuing_interface", "dir"])
        || reply::has_keys(text, &["ROW_qosgrp_egress_stats"])
        || text.contains("gress Queuing for "),
    read
);

/// One priority's QoS group and pause frames.
struct Class {
    priority: u16,
    group: Option<u16>,
    received: Option<u64>,
    sent: Option<u64>,
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = reply::parse(FORMAT.name, text)? else {
        let heading = regex!(r"(?:Egress|Ingress) Queuing for ([!-~]+)");
        return each_port(
            FORMAT.name,
            text,
            (heading, &["QOS GROUP 0", "QOS GROUP 3"]),
            sheet,
            read_text,
        );
    };
    for port in reply::rows(&reply, &["module", "queuing_interface"]) {
        sheet.on(reply::text(port, "if_name_str"));
        read_row(port, sheet);
    }
    Ok(())
}

/// The names vary with the ASIC. `WD & Tail Drop`, the watchdog's own, is left.
fn metric_named(label: &str) -> Option<Metric> {
    match label {
        "Tx Pkts" => Some(Metric::QueuePackets),
        "WRED/AFD & Tail Drop Pkts" | "Tail Drop Pkts" | "Dropped Pkts" => Some(Metric::QueueDrops),
        "ECN Pkts" => Some(Metric::EcnMarked),
        "Q Depth Byts" => Some(Metric::QueueOccupancyBytes),
        _ => None,
    }
}

fn read_row(port: &Json, sheet: &mut Sheet) {
    for group in reply::rows(port, &["qosgrp_egress_stats"]) {
        // The control and SPAN groups have names.
        let Some(queue) = number::index(&reply::text(group, "eq-qosgrp")) else { continue };
        for entry in reply::rows(group, &["qosgrp_egress_stats_entry"]) {
            let label =
                ["eq-stat-type", "eq-stat-units"].map(|key| reply::text(entry, key)).join(" ");
            let unicast = ["eq-uc-stat-value", "eq-oobfc-uc-stat-value"].into_iter();
            let total = number::sum(unicast.filter_map(|key| reply::count(entry, key)).map(Some));
            if let Some(metric) = metric_named(&label) {
                sheet.put_at(metric, Index::Queue(queue), total);
            }
        }
    }
    let entries = reply::rows(port, &["ingress_stats_entry"]).into_iter();
    let drops = entries.filter(|entry| is_ingress_drop(&reply::text(entry, "ip-stat-type")));
    sheet.put(
        Metric::RxDiscards,
        number::sum(drops.map(|entry| reply::count(entry, "ip-stat-value"))),
    );
    let classes = reply::rows(port, &["pfc_stats"]).into_iter().filter_map(|row| {
        Some(Class {
            priority: number::index(&reply::text(row, "cos"))?,
            group: number::index(&reply::text(row, "pfc-qosgrp")),
            received: reply::count(row, "rx-pause-count"),
            sent: reply::count(row, "tx-pause-count"),
        })
    });
    put_classes(sheet, &classes.collect::<Vec<_>>());
}

fn is_ingress_drop(label: &str) -> bool {
    label.contains("Drop") && !label.contains("Byt")
}

fn put_classes(sheet: &mut Sheet, classes: &[Class]) {
    let mut sharing: HashMap<Option<u16>, usize> = HashMap::new();
    for class in classes {
        *sharing.entry(class.group).or_default() += 1;
    }
    for class in classes {
        sheet.put_at(Metric::PfcRxFrames, Index::Priority(class.priority), class.received);
        sheet.put_at(Metric::PfcTxFrames, Index::Priority(class.priority), class.sent);
        // The default group takes every priority that has no group of its own.
        let alone = sharing.get(&class.group) == Some(&1);
        if let Some(queue) = class.group.filter(|_| alone) {
            sheet.put_at(
                Metric::QueuePfcPriority,
                Index::Queue(queue),
                Some(u64::from(class.priority)),
            );
        }
    }
}

fn read_text(block: &str, sheet: &mut Sheet) -> Outcome {
    for (group, lines) in headed(block, regex!(r"\| +((?:[A-Z]+ )?QOS GROUP[ 0-9]*)")) {
        if let Some(queue) = group.strip_prefix("QOS GROUP").and_then(number::index) {
            read_group(lines, Index::Queue(queue), sheet)?;
        }
    }
    // The slice's drops, which follow, are many ports'.
    let own = block.split_once("Port Ingress Statistics").map_or("", |(_, own)| own);
    let lines = own.lines().take_while(|line| !line.contains("Statistics"));
    let drops = lines.filter(|line| is_ingress_drop(line));
    sheet.put(
        Metric::RxDiscards,
        number::sum(drops.map(|line| number::count(line.split_whitespace().last()?))),
    );
    let row =
        regex!(r"(?m)^[ \t]*([0-7]) +([-0-9]) +(?:Ina|A)ctive +([0-9]+) +(?:Ina|A)ctive +([0-9]+)");
    let classes = row.captures_iter(block).filter_map(|found| {
        let (_, [priority, group, sent, received]) = found.extract();
        let (received, sent) = (number::count(received), number::count(sent));
        Some(Class {
            priority: number::index(priority)?,
            group: number::index(group),
            received,
            sent,
        })
    });
    put_classes(sheet, &classes.collect::<Vec<_>>());
    Ok(())
}

fn read_group(lines: &str, queue: Index, sheet: &mut Sheet) -> Outcome {
    let mut is_unicast = vec![true];
    for line in lines.lines().map(str::trim) {
        let mut cells = line.split('|').skip(1).map(str::trim);
        let metric = cells.next().and_then(metric_named);
        if line.contains("Unicast") {
            is_unicast = cells.map(|heading| heading.contains("Unicast")).collect();
        } else if let Some(metric) = metric {
            if !line.ends_with('|') {
                return Err(damaged(FORMAT.name, format!("the table is cut at `{line}`")));
            }
            let unicast = cells.zip(&is_unicast).filter(|(_, unicast)| **unicast);
            sheet.put_at(
                metric,
                queue,
                number::sum(unicast.filter_map(|(cell, _)| number::count(cell)).map(Some)),
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    const JSON: &str = r#"{"TABLE_module": {"ROW_module": {"TABLE_queuing_interface": {"ROW_queuing_interface": [
{"dir": "Egress", "if_name_str": "Ethernet1/9", "TABLE_qosgrp_egress_stats": {"ROW_qosgrp_egress_stats": [
  {"eq-qosgrp": "4", "TABLE_qosgrp_egress_stats_entry": {"ROW_qosgrp_egress_stats_entry": [
    {"eq-stat-type": "WD & Tail Drop", "eq-stat-units": "Pkts", "eq-uc-stat-value": "1"},
    {"eq-stat-type": "Tail Drop", "eq-stat-units": "Byts", "eq-uc-stat-value": "9000"},
    {"eq-stat-type": "Tail Drop", "eq-stat-units": "Pkts", "eq-uc-stat-value": "9", "eq-mc-stat-value": "5"}]}},
  {"eq-qosgrp": "CONTROL", "TABLE_qosgrp_egress_stats_entry": {"ROW_qosgrp_egress_stats_entry":
    {"eq-stat-type": "ECN", "eq-stat-units": "Pkts", "eq-uc-stat-value": "2"}}}]}},
{"dir": "Ingress", "if_name_str": "Ethernet1/9",
  "TABLE_ingress_stats_entry": {"ROW_ingress_stats_entry": {"ip-stat-type": "Ingress Overflow Drop Pkts", "ip-stat-value": 30}},
  "TABLE_pfc_stats": {"ROW_pfc_stats": [{"cos": 0, "pfc-qosgrp": 0}, {"cos": 1, "pfc-qosgrp": 0},
    {"cos": 3, "pfc-qosgrp": 4, "tx-pause-count": "61", "rx-pause-count": "7"}]}}]}}}}"#;

    const TEXT: &str = "\
Egress Queuing for Ethernet1/9 [System]
|              QOS GROUP 4                    |
|                           |  Unicast |Multicast |
|       WD & Tail Drop Pkts |         1|         0|
| WRED/AFD & Tail Drop Pkts |         9|         5|
|          CONTROL QOS GROUP                  |
|                  ECN Pkts |         2|         0|
Ingress Queuing for Ethernet1/9
Per Port Ingress Statistics
     Hi Priority Drop Pkts      0
Ingress Overflow Drop Pkts     30
Per Slice Ingress Statistics
Ingress Overflow Drop Pkts    800
PFC_COS QOS_Group   TxPause   TxCount   RxPause   RxCount
      0         0  Inactive         0  Inactive         0
      1         0  Inactive         0  Inactive         0
      3         4    Active        61  Inactive         7
";

    #[test]
    fn text_and_json_give_unicast_drops_and_the_priority_of_a_queue() {
        for output in [JSON, TEXT] {
            read("nxos-queues", output)
                .has(&["Ethernet1/9 queue.drops[queue 4] = 9", "Ethernet1/9 rx.discards = 30"])
                .has(&[
                    "Ethernet1/9 queue.pfc_priority[queue 4] = 3",
                    "Ethernet1/9 pfc.tx_frames[priority 3] = 61",
                ])
                .lacks(&["Ethernet1/9 ecn.marked", "Ethernet1/9 queue.pfc_priority[queue 0]"]);
        }
    }
}
