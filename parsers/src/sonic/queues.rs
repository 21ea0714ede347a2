//! Queues and buffers: `queuestat`, `wredstat`, `watermarkstat` and `pg-drop`.

use super::{each_row, port_table, take_baselines};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::table::{Row, Table};
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, json, number};

/// A column's heading, its key in JSON, and its metric.
type Column = (&'static str, &'static str, Metric);

const COUNTER_TABLE: Table = port_table(
    &["TxQ", "Counter/pkts", "Drop/pkts"],
    &["Port  TxQ  Counter/pkts  Counter/bytes  Drop/pkts  Drop/bytes"],
);
const COUNTER_COLUMNS: [Column; 2] = [
    ("Counter/pkts", "totalpacket", Metric::QueuePackets),
    ("Drop/pkts", "droppacket", Metric::QueueDrops),
];

const WRED_TABLE: Table = port_table(
    &["TxQ", "EcnMarked/pkts"],
    &["Port  TxQ  WredDrp/pkts  WredDrp/bytes  EcnMarked/pkts  EcnMarked/bytes"],
);
const WRED_COLUMNS: [Column; 2] = [
    ("WredDrp/pkts", "wreddroppacket", Metric::QueueWredDrops),
    ("EcnMarked/pkts", "ecnmarkedpacket", Metric::EcnMarked),
];

const WATERMARK_TABLE: Table = port_table(
    &["Port", "UC0"],
    &[
        "Port  UC0  UC1  UC2  UC3  UC4  UC5  UC6  UC7",
        "Port  UC0  UC1  UC2  UC3  UC4  UC5  UC6  UC7  UC8  UC9",
    ],
);
const DROP_TABLE: Table =
    port_table(&["Port", "PG0"], &["Port  PG0  PG1  PG2  PG3  PG4  PG5  PG6  PG7"]);

pub(super) const COUNTERS: Format = switch_format!(
    "sonic-queue-counters",
    ["queuestat", "show queue counters"],
    // EOS prints the same headings, over ports named like `Et1/1`.
    |text| (COUNTER_TABLE.is_in(text) && !regex!(r"(?m)^[ \t]*Et[0-9]").is_match(text))
        || json::has_keys(text, &["totalpacket", "droppacket"]),
    |text, sheet| read_queues(COUNTERS.name, &COUNTER_TABLE, &COUNTER_COLUMNS, text, sheet)
);

pub(super) const WRED: Format = switch_format!(
    "sonic-queue-wredcounters",
    ["wredstat", "show queue wredcounters"],
    |text| WRED_TABLE.is_in(text) || json::has_keys(text, &["ecnmarkedpacket"]),
    |text, sheet| read_queues(WRED.name, &WRED_TABLE, &WRED_COLUMNS, text, sheet)
);

pub(super) const WATERMARKS: Format = switch_format!(
    "sonic-queue-watermark",
    [
        "watermarkstat q_shared_uni",
        "show queue watermark unicast",
        "show queue persistent-watermark unicast"
    ],
    |text| WATERMARK_TABLE.is_in(text) || json::has_keys(text, WATERMARK_TABLE.marks),
    read_watermarks
);

pub(super) const INGRESS_DROPS: Format = switch_format!(
    "sonic-pg-drop",
    ["pg-drop !counterpoll", "show priority-group drop"],
    // The priority groups' watermarks have the same headings under another title.
    |text| text.contains("Ingress PG dropped packets"),
    read_ingress_drops
);

/// Unicast queues only: older builds number the multicast ones from 0 again.
fn unicast(queue: &str) -> Option<Index> {
    number::index(queue.strip_prefix("UC")?).map(Index::Queue)
}

fn read_queues(
    format: &'static str,
    table: &Table,
    columns: &[Column],
    text: &str,
    sheet: &mut Sheet,
) -> Outcome {
    if !json::is_json(text) {
        return each_row(format, table, text, sheet, |row, sheet| {
            let Some(queue) = unicast(row.cell("TxQ")) else { return };
            for (heading, _, metric) in columns {
                sheet.put_at(*metric, queue, row.count(heading));
            }
        });
    }
    let ports = json::parse(format, &take_baselines(text, sheet))?;
    for (port, queues) in json::members(&ports) {
        sheet.on(port);
        sheet.put(Metric::CountersBaseline, reported(&json::text(queues, "/cached_time")));
        for (name, counters) in json::members(queues) {
            let Some(queue) = unicast(name) else { continue };
            let row = Row::from_json(name, counters);
            for (_, key, metric) in columns {
                sheet.put_at(*metric, queue, row.count(key));
            }
        }
    }
    Ok(())
}

fn read_watermarks(text: &str, sheet: &mut Sheet) -> Outcome {
    let rows = if json::is_json(text) {
        let ports = json::parse(WATERMARKS.name, text)?;
        json::items(&ports)
            .iter()
            .map(|row| Row::from_json(&json::text(row, "/Port"), row))
            .collect()
    } else {
        WATERMARK_TABLE.rows(WATERMARKS.name, text)?
    };
    for row in rows {
        sheet.on(&row.key);
        for (queue, bytes) in row.numbered("UC") {
            sheet.put_at(Metric::QueueWatermarkBytes, Index::Queue(queue), bytes);
        }
    }
    Ok(())
}

/// A priority group goes by its priority's number for the lossless 3 and 4. The script subtracts
/// a baseline without saying so, and a negative result is no count.
fn read_ingress_drops(text: &str, sheet: &mut Sheet) -> Outcome {
    each_row(INGRESS_DROPS.name, &DROP_TABLE, text, sheet, |row, sheet| {
        for (group, drops) in row.numbered("PG") {
            sheet.put_at(Metric::RxDiscards, Index::Priority(group), drops);
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    #[test]
    fn multicast_queues_are_left_and_each_port_has_its_baseline() {
        let text = "Ethernet8 Last cached time for asic1 was 2026-03-02T10:00:00
Port  TxQ  Counter/pkts  Counter/bytes  Drop/pkts  Drop/bytes
Ethernet8  MC3  1  64  9  576\nEthernet8  UC3  7,000  448,000  12  768\n";
        read("sonic-queue-counters", text).has(&[
            "Ethernet8 counters.baseline = 2026-03-02T10:00:00",
            "Ethernet8 queue.packets[queue 3] = 7000",
            "Ethernet8 queue.drops[queue 3] = 12",
        ]);
    }

    #[test]
    fn wred_drops_are_counted_apart_and_polling_that_is_off_gives_nothing() {
        let text = r#"{"Ethernet8": {"time": "2026-03-02T10:00:00",
            "UC3": {"wreddroppacket": "4", "ecnmarkedpacket": "1,900"},
            "UC4": {"wreddroppacket": "N/A", "ecnmarkedpacket": "N/A"}}}"#;
        read("sonic-queue-wredcounters", text)
            .has(&[
                "Ethernet8 ecn.marked[queue 3] = 1900",
                "Ethernet8 queue.wred_drops[queue 3] = 4",
            ])
            .lacks(&[
                "Ethernet8 queue.drops",
                "Ethernet8 ecn.marked[queue 4]",
                "Ethernet8 counters",
            ]);
    }

    #[test]
    fn watermarks_are_a_list_in_json_and_repeat_for_each_asic_in_text() {
        let wanted = ["Ethernet8 queue.watermark_bytes[queue 1] = 9216"];
        read("sonic-queue-watermark", r#"[{"Port": "Ethernet8", "UC0": "0", "UC1": "9216"}]"#)
            .has(&wanted);
        let text = "Port  UC0  UC1\n---  ---  ---\nEthernet0  0  0
Egress shared pool occupancy per unicast queue: (Namespace asic1)
Port  UC0  UC1\n---  ---  ---\nEthernet8  0  9216\n";
        read("sonic-queue-watermark", text).has(&wanted);
    }

    #[test]
    fn a_negative_drop_count_is_no_reading_and_a_watermark_is_no_drop() {
        let table = "Port  PG0  PG3  PG4\nEthernet8  0  41  -7\n";
        read("sonic-pg-drop", &format!("Ingress PG dropped packets:\n{table}"))
            .has(&["Ethernet8 rx.discards[priority 3] = 41"])
            .lacks(&["Ethernet8 rx.discards[priority 4]"]);
        let headroom = format!("Ingress headroom per PG:\n{table}");
        assert_eq!(parse(&headroom, None), Err(ParseError::Unrecognised));
    }
}
