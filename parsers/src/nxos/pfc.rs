//! `show interface priority-flow-control`: totals, and with `detail` each priority's frames.

use super::{port_heading, port_row, reply};
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::flag;
use crate::switch::blocks::{capture, each_port, value};
use crate::switch::{Outcome, put_lossless, switch_format};
use crate::{Index, Metric, number};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-pfc",
    ["show interface priority-flow-control"],
    |text| reply::has_keys(text, &["ROW_pfc_interface"])
        || text.contains("Oper(VL bmap)")
        || text.contains("Total Rx PFC Frames:"),
    read
);

const WAYS: [(&str, Metric, Metric); 2] = [
    ("Rx", Metric::PauseRxFrames, Metric::PfcRxFrames),
    ("Tx", Metric::PauseTxFrames, Metric::PfcTxFrames),
];

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = reply::parse(FORMAT.name, text)? else {
        let detailed = text.contains("PFC Frames:") || text.contains("Priority0");
        return if detailed { read_detail(text, sheet) } else { read_table(text, sheet) };
    };
    for row in reply::rows(&reply, &["module", "pfc_interface"]) {
        sheet.on(reply::text(row, "if_name_str"));
        // The bitmap's key is not known, so JSON tells only where PFC is off.
        put_priorities(sheet, &reply::text(row, "oper"), "");
        for (way, total, by_priority) in WAYS {
            let way = way.to_lowercase();
            sheet.put(total, reply::count(row, &format!("{way}-stats")));
            for priority in 0..8 {
                let frames = reply::count(row, &format!("{way}_ppp_cos_{priority}"));
                sheet.put_at(by_priority, Index::Priority(priority), frames);
            }
        }
    }
    Ok(())
}

/// The bitmap is hexadecimal: `(20)` is priority 5. The mode that is set does not matter.
fn put_priorities(sheet: &mut Sheet, running: &str, bitmap: &str) {
    let bitmap = number::hex(bitmap.trim_matches(['(', ')']));
    if let Some(bitmap) = flag(running).and_then(|on| if on { bitmap } else { Some(0) }) {
        put_lossless(sheet, |priority| bitmap >> priority & 1 == 1);
    }
}

/// The bitmap's column is empty while PFC is off.
fn read_table(text: &str, sheet: &mut Sheet) -> Outcome {
    let row =
        regex!(r"^([!-~]+) +[A-Za-z]+ +(On|Off) *((?:\([0-9a-fA-F]+\))?) +([0-9]+) +([0-9]+)$");
    for line in text.lines().map(str::trim).filter(|line| port_row().is_match(line)) {
        let found = row
            .captures(line)
            .ok_or_else(|| damaged(FORMAT.name, format!("the table is cut at `{line}`")))?;
        let (_, [port, running, bitmap, received, sent]) = found.extract();
        sheet.on(port);
        put_priorities(sheet, running, bitmap);
        sheet.put(Metric::PauseRxFrames, number::count(received));
        sheet.put(Metric::PauseTxFrames, number::count(sent));
    }
    Ok(())
}

fn read_detail(text: &str, sheet: &mut Sheet) -> Outcome {
    each_port(
        FORMAT.name,
        text,
        (port_heading(), &["Total Rx", "Total Tx"]),
        sheet,
        |block, sheet| {
            put_priorities(
                sheet,
                value(block, "Oper Mode"),
                capture(block, regex!(r"VL bitmap: *(\(.*\))")),
            );
            for (way, total, by_priority) in WAYS {
                sheet.put(total, number::count(value(block, &format!("Total {way} PFC Frames"))));
                let rows = block.lines().filter_map(|line| line.split_once('|'));
                for (_, cells) in rows.filter(|(label, _)| label.trim() == way) {
                    let frames: Vec<u64> = cells.split('|').filter_map(number::count).collect();
                    if frames.len() != 8 {
                        return Err(damaged(FORMAT.name, "a row of priorities is cut short"));
                    }
                    for (priority, frames) in (0..).zip(frames) {
                        sheet.put_at(by_priority, Index::Priority(priority), Some(frames));
                    }
                }
            }
            Ok(())
        },
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    #[test]
    fn the_bitmap_is_hexadecimal_and_auto_with_off_is_off() {
        let text = "Port          Mode Oper(VL bmap)  RxPPP  TxPPP
Ethernet1/1   Auto Off            0      0\nEthernet1/9   On   On  (20)       700    12\n";
        read("nxos-pfc", text)
            .has(&[
                "Ethernet1/9 pfc.enabled[priority 5] = true",
                "Ethernet1/9 pfc.enabled[priority 4] = false",
            ])
            .has(&[
                "Ethernet1/1 pfc.enabled[priority 3] = false",
                "Ethernet1/9 pause.rx_frames = 700",
            ]);
        let cut = text.trim_end_matches("    12\n");
        assert!(matches!(parse(cut, None), Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn detail_gives_each_priority() {
        let text = "Ethernet1/9\n  Oper Mode: On\n  VL bitmap: (8)\n  Total Rx PFC Frames: 700
      |  Priority0  |  Priority1  |\n  Rx  |0  |0  |0  |700  |0  |0  |0  |0\n";
        let json = r#"{"TABLE_module": {"ROW_module": [{"TABLE_pfc_interface": {"ROW_pfc_interface":
            {"if_name_str": "Ethernet1/9", "oper": "On", "rx-stats": 700, "rx_ppp_cos_3": "700"}}}]}}"#;
        let wanted =
            ["Ethernet1/9 pfc.rx_frames[priority 3] = 700", "Ethernet1/9 pause.rx_frames = 700"];
        read("nxos-pfc", text).has(&wanted).has(&["Ethernet1/9 pfc.enabled[priority 3] = true"]);
        read("nxos-pfc", json).has(&wanted).lacks(&["Ethernet1/9 pfc.enabled"]);
        read("nxos-pfc", &json.replace("On", "Off"))
            .has(&["Ethernet1/9 pfc.enabled[priority 3] = false"]);
    }
}
