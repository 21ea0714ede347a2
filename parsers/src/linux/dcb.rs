//! `dcb pfc show`: PFC priorities, for drivers without a tool of their own.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, number, spelling};

pub(super) const FORMAT: Format = Format {
    name: "dcb-pfc",
    asked_by: |command| super::asks_for(command, "dcb", "pfc"),
    recognises: |text| text.contains("prio-pfc 0:"),
    parse: |text| Ok(parse(text)),
};

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for (row, cells) in text.lines().filter_map(|line| line.trim().split_once(' ')) {
        for (priority, value) in cells.split_whitespace().filter_map(|cell| cell.split_once(':')) {
            let Some(priority) = number::index(priority).map(Index::Priority) else { continue };
            match row {
                "prio-pfc" => sheet.put_at(Metric::PfcEnabled, priority, spelling::flag(value)),
                "requests" => sheet.put_at(Metric::PfcTxFrames, priority, number::count(value)),
                "indications" => sheet.put_at(Metric::PfcRxFrames, priority, number::count(value)),
                _ => {}
            }
        }
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn priorities_and_their_frames_are_read() {
        let text = "pfc-cap 8 macsec-bypass off delay 0\nprio-pfc 0:off 1:on\nrequests 0:0 1:12\nindications 0:0 1:5\n";
        read("dcb-pfc", text).has(&[
            "pfc.enabled[priority 0] = false",
            "pfc.enabled[priority 1] = true",
            "pfc.tx_frames[priority 1] = 12",
            "pfc.rx_frames[priority 1] = 5",
        ]);
    }
}
