//! PFC: frames and pause time (`pfcstat`), the lossless priorities, and the watchdog.

use std::collections::HashMap;

use super::{each_row, port_table, take_baselines};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::table::{Spacing, Table};
use crate::switch::{Outcome, put_lossless, put_storms, switch_format};
use crate::{Index, Metric, number};

const PAUSE_TIME: &str = "Total RX Pause Time US";
const LOSSLESS: &str = "Lossless priorities";
const STORMS: &str = "STORM DETECTED/RESTORED";

const FRAMES: Table =
    port_table(&["PFC0", "PFC7"], &["Port  PFC0  PFC1  PFC2  PFC3  PFC4  PFC5  PFC6  PFC7"]);
const HISTORY: Table = port_table(
    &[PAUSE_TIME],
    &["Port  Priority  Transitions  Total RX Pause Time US  Recent  Timestamp"],
);
const PRIORITY_TABLE: Table = Table {
    spacing: Spacing::Sparse,
    ..port_table(&[LOSSLESS], &["Interface  Lossless priorities"])
};
const WATCHDOG_TABLE: Table =
    port_table(&[STORMS], &["QUEUE  STATUS  STORM DETECTED/RESTORED  TX  RX  TX LAST  RX LAST"]);

pub(super) const COUNTERS: Format = switch_format!(
    "sonic-pfc-counters",
    ["pfcstat", "show pfc counters"],
    |text| HISTORY.is_in(text)
        || (FRAMES.is_in(text) && (text.contains("Port Rx") || text.contains("Port Tx"))),
    read_counters
);

pub(super) const PRIORITIES: Format = switch_format!(
    "sonic-pfc-priority",
    ["show pfc priority"],
    |text| PRIORITY_TABLE.is_in(text),
    |text, sheet| each_row(PRIORITIES.name, &PRIORITY_TABLE, text, sheet, |row, sheet| {
        put_priority_list(sheet, row.cell(LOSSLESS));
    })
);

pub(super) const WATCHDOG: Format = switch_format!(
    "sonic-pfcwd-stats",
    ["pfcwd stats"],
    |text| WATCHDOG_TABLE.is_in(text),
    read_watchdog
);

/// From a list such as `3,4`. `N/A` is printed for a port that has no such setting at all.
pub(super) fn put_priority_list(sheet: &mut Sheet, list: &str) {
    if list != "N/A" {
        put_lossless(sheet, |priority| list.split(',').any(|n| number::index(n) == Some(priority)));
    }
}

fn read_counters(text: &str, sheet: &mut Sheet) -> Outcome {
    let text = take_baselines(text, sheet);
    each_row(COUNTERS.name, &HISTORY, &text, sheet, |row, sheet| {
        if let Some(priority) = row.cell("Priority").strip_prefix("PFC").and_then(number::index) {
            sheet.put_at(Metric::PfcRxPauseUs, Index::Priority(priority), row.count(PAUSE_TIME));
        }
    })?;
    let rows = FRAMES.rows(COUNTERS.name, &text)?;
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, row) in rows.iter().enumerate() {
        places.entry(&row.key).or_default().push(at);
    }
    for (at, row) in rows.iter().enumerate() {
        // With the headers filtered out, only the order of a port's two rows tells them apart.
        let metric =
            match (row.key_heading.as_str(), places.get(row.key.as_str()).map(Vec::as_slice)) {
                ("Port Rx", _) => Metric::PfcRxFrames,
                ("", Some([first, _])) if *first == at => Metric::PfcRxFrames,
                ("Port Tx", _) | ("", Some([_, _])) => Metric::PfcTxFrames,
                _ => continue,
            };
        sheet.on(&row.key);
        for (priority, frames) in row.numbered("PFC") {
            sheet.put_at(metric, Index::Priority(priority), frames);
        }
    }
    Ok(())
}

/// A queue that never had a storm is not listed.
fn read_watchdog(text: &str, sheet: &mut Sheet) -> Outcome {
    for row in WATCHDOG_TABLE.rows(WATCHDOG.name, text)? {
        let Some((port, queue)) = row.key.rsplit_once(':') else { continue };
        let Some(queue) = number::index(queue) else { continue };
        sheet.on(port);
        let status = Some(row.cell("STATUS")).filter(|is| ["stormed", "operational"].contains(is));
        sheet.put_at(Metric::PfcStormActive, Index::Queue(queue), status.map(|is| is == "stormed"));
        let (detected, restored) = row.cell(STORMS).split_once('/').unwrap_or_default();
        put_storms(sheet, queue, number::count(detected), number::count(restored));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    const RX: &str = "Ethernet8  0  0  0  2,400  0  0  0  0\n";
    const TX: &str = "Ethernet8  0  0  0  55  0  0  0  0\n";
    const BOTH: [&str; 2] =
        ["Ethernet8 pfc.rx_frames[priority 3] = 2400", "Ethernet8 pfc.tx_frames[priority 3] = 55"];

    #[test]
    fn the_two_tables_are_told_apart_by_their_first_heading() {
        let columns = "PFC0  PFC1  PFC2  PFC3  PFC4  PFC5  PFC6  PFC7";
        let cached = "Last cached time was 2026-03-02 10:00:00";
        let text =
            format!("{cached}\nPort Tx  {columns}\n{TX}\n{cached}\nPort Rx  {columns}\n{RX}");
        read("sonic-pfc-counters", &text)
            .has(&BOTH)
            .has(&["counters.baseline = 2026-03-02 10:00:00"]);
    }

    #[test]
    fn filtered_rows_need_both_directions() {
        let command = "show pfc counters | grep Ethernet8";
        read_from("sonic-pfc-counters", command, &format!("{RX}{TX}")).has(&BOTH);
        assert_eq!(parse(TX, Some(command)), Err(ParseError::Unrecognised));
    }

    #[test]
    fn history_gives_time_and_no_frames() {
        let text = "Port  Priority  RX Pause Transitions  Total RX Pause Time US
Ethernet8  PFC3  9  1,500,000\n";
        read("sonic-pfc-counters", text)
            .has(&["Ethernet8 pfc.rx_pause_us[priority 3] = 1500000"])
            .lacks(&["Ethernet8 pfc.rx_frames"]);
    }

    #[test]
    fn priorities_that_are_not_listed_are_lossy() {
        let text =
            "Interface    Lossless priorities\n-----------  ---\nEthernet0    2,6\nEthernet8\n";
        read("sonic-pfc-priority", text).has(&[
            "Ethernet0 pfc.enabled[priority 6] = true",
            "Ethernet0 pfc.enabled[priority 3] = false",
            "Ethernet8 pfc.enabled[priority 6] = false",
        ]);
    }

    #[test]
    fn the_watchdog_tells_a_storm_now_from_one_that_is_over() {
        let header = "QUEUE  STATUS  STORM DETECTED/RESTORED\n-----  ------  ----\n";
        assert!(read("sonic-pfcwd-stats", header).is_empty());
        let text = format!("{header}Ethernet8:3  stormed  5/4\nEthernet16:4  operational  2/1\n");
        read("sonic-pfcwd-stats", &text).has(&[
            "Ethernet8 pfc.storms[queue 3] = 5",
            "Ethernet8 pfc.storm_active[queue 3] = true",
            "Ethernet16 pfc.storm_active[queue 4] = false",
        ]);
    }
}
