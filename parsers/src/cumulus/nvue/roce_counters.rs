//! `nv show interface P qos roce counters`. It does not say which queue RoCE uses: no index.

use super::counters::reading;
use super::tree::Tree;
use crate::Metric;
use crate::format::Format;
use crate::sheet::Sheet;

const NAME: &str = "nvue-roce-counters";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        matches!(super::shown(command)[..], ["interface", _, "qos", "roce", "counters"])
    },
    recognises: |text| {
        super::has_key(text, &["tx-roce-stats", "tx-ecn-stats"])
            && !super::interface::recognises(text)
    },
    parse: |text| super::read(NAME, text, read),
};

fn read(tree: &Tree, sheet: &mut Sheet) {
    sheet.add(reading(Metric::EcnMarked, tree.get(&["ecn-marked-packets"])));
    // The CNP class has the same keys.
    for (metric, key) in [
        (Metric::QueueOccupancyBytes, "tc-usage"),
        (Metric::QueueWatermarkBytes, "tc-max-usage"),
        (Metric::QueueDrops, "unicast-no-buffer-discard"),
    ] {
        sheet.add(reading(metric, tree.get(&["tx-roce-stats", key])));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_roce_class_is_read_and_not_the_cnp_class() {
        let text = "                        operational
----------------------  -----------
tx-stats
  tx-cnp-stats
    tc-usage            96 Bytes
  tx-ecn-stats
    ecn-marked-packets  410
  tx-roce-stats
    tc-usage            2.00 MB
";
        read("nvue-roce-counters", text)
            .has(&["ecn.marked = 410", "queue.occupancy_bytes = 2097152"]);
        let json = r#"{"tx-stats": {"tx-cnp-stats": {"tc-max-usage": 1}, "tx-roce-stats": {"tc-max-usage": 640}}}"#;
        read("nvue-roce-counters", json).has(&["queue.watermark_bytes = 640"]);
    }
}
