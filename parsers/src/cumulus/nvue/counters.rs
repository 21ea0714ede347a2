//! `nv show interface P counters`, whole or one of its parts.

use std::collections::HashMap;

use super::tree::{Leaf, Tree};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, number, unmapped};

const NAME: &str = "nvue-counters";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        matches!(
            super::shown(command)[..],
            ["interface", _, "counters", ..]
                | ["interface", _, "qos", "counters", ..]
                | ["interface", _, "link", "stats"]
        )
    },
    recognises,
    parse: |text| super::read(NAME, text, read),
};

fn recognises(text: &str) -> bool {
    const KEYS: [&str; 4] =
        ["in-pkts", "tx-uc-buffer-discards", "rx-shared-buffer-discards", "rx-pause-duration"];
    let has_table = text.contains("Non-Queue Drops")
        || ["FCS Errors", "Undersize Errors", "n/a"].iter().all(|mark| text.contains(mark));
    (super::has_key(text, &KEYS) || has_table)
        && !super::interface::recognises(text)
        && !crate::nvos::is_of_a_port(text)
}

/// JSON's keys come first, then the rows that text prints in their place.
const TOTALS: [(Metric, &[&str]); 23] = [
    (Metric::RxBytes, &["in-bytes"]),
    (Metric::TxBytes, &["out-bytes"]),
    (Metric::RxPackets, &["in-pkts"]),
    (Metric::TxPackets, &["out-pkts"]),
    (Metric::RxErrors, &["in-errors"]),
    (Metric::TxErrors, &["out-errors"]),
    (Metric::RxDiscards, &["in-drops"]),
    (Metric::TxDiscards, &["out-drops"]),
    (Metric::LinkDownCount, &["carrier-down-count"]),
    (Metric::LinkTransitions, &["carrier-transitions"]),
    (Metric::RxBytes, &["total-octets", "receive"]),
    (Metric::TxBytes, &["total-octets", "transmit"]),
    (Metric::RxPackets, &["total-packets", "receive"]),
    (Metric::TxPackets, &["total-packets", "transmit"]),
    (Metric::RxErrors, &["total-errors", "receive"]),
    (Metric::TxErrors, &["total-errors", "transmit"]),
    (Metric::RxDiscards, &["total-drops", "receive"]),
    (Metric::TxDiscards, &["total-drops", "transmit"]),
    (Metric::RxCrcErrors, &["fcs-errors", "receive"]),
    (Metric::RxOversize, &["oversize-errors", "receive"]),
    (Metric::EcnMarked, &["ecn-marked-packets", "transmit"]),
    (Metric::PauseRxFrames, &["pause-frames", "receive"]),
    (Metric::PauseTxFrames, &["pause-frames", "transmit"]),
];

const BY_PRIORITY: [(Metric, &str); 4] = [
    (Metric::PfcRxFrames, "rx-pause-frames"),
    (Metric::PfcTxFrames, "tx-pause-frames"),
    // NVUE states no unit for these two: microseconds is unverified.
    (Metric::PfcRxPauseUs, "rx-pause-duration"),
    (Metric::PfcTxPauseUs, "tx-pause-duration"),
];

const BY_QUEUE: [(Metric, &str); 4] = [
    (Metric::QueuePackets, "tx-frames"),
    (Metric::QueueDrops, "tx-uc-buffer-discards"),
    (Metric::QueueWredDrops, "wred-discards"),
    (Metric::EcnMarked, "ecn-marked-frames"),
];

/// Text scales and rounds its byte counts, and some discard counts too.
pub(super) fn reading(metric: Metric, value: &str) -> Option<Reading> {
    number::bytes(value).map(|(count, counting)| Reading::new(metric, count).counted(counting))
}

pub(super) fn read_totals(tree: &Tree, sheet: &mut Sheet) {
    sheet.add(TOTALS.into_iter().filter_map(|(metric, keys)| reading(metric, tree.get(keys))));
}

fn read(tree: &Tree, sheet: &mut Sheet) {
    read_totals(tree, sheet);
    // The numbered rows of queues and priorities are read below.
    let rest = tree.leaves.iter().filter(|leaf| {
        !TOTALS.iter().any(|(_, keys)| leaf.ends_with(keys))
            && leaf.path.iter().all(|key| number::index(key).is_none())
    });
    let name = |leaf: &Leaf| leaf.path[leaf.path.len().saturating_sub(2)..].join(" ");
    sheet.add(unmapped::reading(rest.filter_map(|it| Some((name(it), number::count(&it.value)?)))));
    for (columns, index) in
        [(BY_PRIORITY, Index::Priority as fn(u16) -> Index), (BY_QUEUE, Index::Queue)]
    {
        for (metric, key) in columns {
            sheet.add(
                tree.column(key)
                    .filter_map(|(n, value)| Some(reading(metric, value)?.at(index(n)))),
            );
        }
    }
    // The rows are priority groups. The output does not say which priorities each one holds.
    let mut shared: HashMap<u16, &str> = tree.column("rx-shared-buffer-discards").collect();
    for (group, own) in tree.column("rx-buffer-discards") {
        let parts = [Some(own), shared.remove(&group)].map(|part| number::bytes(part?));
        let total =
            parts.into_iter().flatten().reduce(|a, b| (a.0.saturating_add(b.0), a.1.max(b.1)));
        sheet.add(total.map(|(count, counting)| {
            Reading::new(Metric::RxDiscards, count).at(Index::Priority(group)).counted(counting)
        }));
    }
}

#[cfg(test)]
mod tests {
    use crate::Counting;
    use crate::testing::read;

    #[test]
    fn json_gives_totals_priorities_and_queues() {
        let json = r#"{"in-bytes": 9007199254740993, "in-pkts": 12, "in-drops": 4,
          "eth": {"drops": {"Total Drops": {"receive": 0}}, "errors": {"FCS Errors": {"receive": 2, "transmit": "n/a"}}},
          "qos": {"pfc-stats": {"3": {"tx-pause-frames": 8, "tx-pause-duration": "70", "rx-pause-frames": "n/a"}},
            "egress-queue-stats": {"3": {"tx-uc-buffer-discards": 5, "wred-discards": 6, "ecn-marked-frames": 7}},
            "ingress-buffer-stats": {"1": {"rx-buffer-discards": 1, "rx-shared-buffer-discards": 2}},
            "port-stats": {"ECN Marked Packets": {"receive": "n/a", "transmit": 9}}}}"#;
        read("nvue-counters", json)
            .has(&[
                "rx.bytes = 9007199254740993",
                "rx.discards = 4",
                "rx.crc_errors = 2",
                "ecn.marked = 9",
            ])
            .has(&["pfc.tx_pause_us[priority 3] = 70", "rx.discards[priority 1] = 3"])
            .has(&[
                "queue.drops[queue 3] = 5",
                "queue.wred_drops[queue 3] = 6",
                "ecn.marked[queue 3] = 7",
            ])
            .lacks(&["pfc.rx_frames"]);
    }

    #[test]
    fn scaled_figures_in_text_are_rounded() {
        let text = "Error Counters
==============
    Counter     Receive  Transmit
    ----------  -------  --------
    FCS Errors  31       n/a

Egress Queue Statistics
=======================
    traffic-class  tx-frames  tx-bytes  tx-uc-buffer-discards
    -------------  ---------  --------  ---------------------
    3              800        1.20 MB   1.50 KB
";
        let sample = read("nvue-counters", text);
        sample.has(&["rx.crc_errors = 31", "queue.packets[queue 3] = 800"]);
        assert_eq!(sample.counting("queue.drops[queue 3]"), Counting::Rounded);
    }
}
