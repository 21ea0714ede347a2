//! `show priority-flow-control counters`: each port's totals, and the watchdog's storms.

use super::{count, each_port, lists_no_port, members, port_table};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::table::Table;
use crate::switch::{Outcome, put_storms, switch_format};
use crate::{Metric, json, number};

/// Unverified against a capture, unlike the JSON.
const TABLE: Table = port_table(&["Port", "RxPfc", "TxPfc"], &["Port RxPfc TxPfc"]);

/// A format of its own, since `show interfaces` counts other frames under the same metrics.
pub(super) const COUNTERS: Format = switch_format!(
    "eos-pfc",
    ["show priority-flow-control counters !watchdog !detail"],
    |text| json::has_keys(text, &["interfaceCounters", "rxFrames"]) || TABLE.is_in(text),
    read_counters
);

/// A port is missing until its first storm. Unverified: the keys come from a client's code.
pub(super) const WATCHDOG: Format = switch_format!(
    "eos-pfc-watchdog",
    ["show priority-flow-control counters watchdog"],
    |text| json::has_keys(text, &["txQueues", "stuckCount"]) || lists_no_port(text),
    |text, sheet| each_port(WATCHDOG.name, text, "/interfaces", sheet, |port, sheet| {
        for (queue, storms) in members(port, "/txQueues") {
            if let Some(queue) = number::index(queue) {
                put_storms(
                    sheet,
                    queue,
                    count(storms, "/stuckCount"),
                    count(storms, "/recoveryCount"),
                );
            }
        }
    })
);

fn read_counters(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        return each_port(COUNTERS.name, text, "/interfaceCounters", sheet, |port, sheet| {
            sheet.put(Metric::PauseRxFrames, count(port, "/rxFrames"));
            sheet.put(Metric::PauseTxFrames, count(port, "/txFrames"));
        });
    }
    for row in TABLE.rows(COUNTERS.name, text)? {
        sheet.on(&row.key);
        sheet.put(Metric::PauseRxFrames, row.count("RxPfc"));
        sheet.put(Metric::PauseTxFrames, row.count("TxPfc"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn totals_have_no_priority() {
        read(
            "eos-pfc",
            r#"{"interfaceCounters": {"Ethernet3/1": {"rxFrames": 80, "txFrames": 5}}}"#,
        )
        .has(&["Ethernet3/1 pause.rx_frames = 80"])
        .lacks(&["Ethernet3/1 pfc"]);
        read("eos-pfc", "Port   RxPfc  TxPfc\nEt3/1     80      5\n")
            .has(&["Et3/1 pause.tx_frames = 5"]);
    }

    #[test]
    fn the_watchdog_lists_nothing_until_the_first_storm() {
        let command = "show priority-flow-control counters watchdog | json";
        assert!(
            read_from("eos-pfc-watchdog", command, "{\n    \"interfaces\": {}\n}\n").is_empty()
        );
        let text = r#"{"interfaces": {"Ethernet3/1": {"txQueues": {"3": {"stuckCount": 1, "recoveryCount": 0}}}}}"#;
        read("eos-pfc-watchdog", text).has(&[
            "Ethernet3/1 pfc.storms[queue 3] = 1",
            "Ethernet3/1 pfc.storm_active[queue 3] = true",
        ]);
    }
}
