//! `show queuing pfc-queue detail`: the PFC watchdog's storms.
//!
//! The keys of its JSON come from Cisco's reference and a client's code; no reply has been seen.
//! There, the port's and the group's values carry the rest of their line of text.

use super::reply;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{capture, each_port, headed};
use crate::switch::{Outcome, put_storms, switch_format};
use crate::{Index, Metric, number};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-pfc-watchdog",
    ["show queuing pfc-queue"],
    |text| reply::has_keys(text, &["ROW_qosgrp_stats"]) || text.contains("Interface PFC watchdog"),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = reply::parse(FORMAT.name, text)? else {
        let heading = regex!(r"([!-~]+) Interface PFC watchdog");
        return each_port(FORMAT.name, text, (heading, &["QOS GROUP 3"]), sheet, |block, sheet| {
            for (group, lines) in headed(block, regex!(r"QOS GROUP (.*)")) {
                let count = |row| number::count(capture(lines, row));
                let (began, ended) =
                    (regex!(r"Shutdown *\| *([0-9]+)\|"), regex!(r"Restored *\| *([0-9]+)\|"));
                put_group(sheet, group, count(began), count(ended));
            }
            Ok(())
        });
    };
    for port in reply::rows(&reply, &["module", "queuing_interface"]) {
        sheet.on(capture(&reply::text(port, "if_name_str"), regex!(r"(Eth[!-~]*[0-9])")));
        for group in reply::rows(port, &["qosgrp_stats"]) {
            let entries = reply::rows(group, &["qosgrp_stats_entry"]);
            let count = |key| entries.iter().find_map(|entry| reply::count(entry, key));
            put_group(
                sheet,
                &reply::text(group, "eq-qosgrp"),
                count("q-shutdown"),
                count("q-restored"),
            );
        }
    }
    Ok(())
}

/// `group` reads like `3 [Shutdown] PFC [YES] PFC-COS [3]`. An `Active` queue is a healthy one.
fn put_group(sheet: &mut Sheet, group: &str, began: Option<u64>, ended: Option<u64>) {
    let Some(queue) = number::index(capture(group, regex!(r"([0-9]+)"))) else { return };
    let state = [("[Shutdown]", true), ("[Active]", false)]
        .into_iter()
        .find(|(word, _)| group.contains(word));
    sheet.put_at(Metric::PfcStormActive, Index::Queue(queue), state.map(|(_, storming)| storming));
    put_storms(sheet, queue, began, ended);
    let priority = number::count(capture(group, regex!(r"PFC-COS \[([0-7])\]")));
    sheet.put_at(Metric::QueuePfcPriority, Index::Queue(queue), priority);
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn names_are_found_among_the_words_around_them() {
        let json = r#"{"TABLE_module": {"ROW_module": {"TABLE_queuing_interface": {"ROW_queuing_interface":
{"if_name_str": "Ethernet1/9/1 Interface PFC watchdog: [Enabled]", "TABLE_qosgrp_stats": {"ROW_qosgrp_stats":
{"eq-qosgrp": "4 [Shutdown] PFC [YES] PFC-COS [3]", "TABLE_qosgrp_stats_entry": {"ROW_qosgrp_stats_entry":
[{"q-stat-type": "Shutdown", "q-shutdown": "6"}, {"q-restored": "5"}]}}}}}}}}"#;
        let text = "Ethernet1/9/1 Interface PFC watchdog: [Enabled]\n| QOS GROUP 4 [Shutdown] PFC [YES] PFC-COS [3]
|      Shutdown|     6|\n|      Restored|     5|\n";
        for output in [json, text] {
            read("nxos-pfc-watchdog", output).has(&[
                "Ethernet1/9/1 pfc.storms[queue 4] = 6",
                "Ethernet1/9/1 pfc.storm_active[queue 4] = true",
                "Ethernet1/9/1 queue.pfc_priority[queue 4] = 3",
            ]);
        }
    }
}
