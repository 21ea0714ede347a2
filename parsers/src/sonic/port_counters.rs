//! `portstat`: packets, errors and drops, and with `-f` the FEC codewords.

use super::{each_row, port_table, take_baselines};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::expect_one_port;
use crate::switch::table::{Row, Table};
use crate::switch::{Outcome, put_counts, switch_format};
use crate::{Metric, json, number};

const TRAFFIC_TABLE: Table = port_table(
    &["STATE", "RX_ERR", "RX_DRP"],
    &["IFACE  STATE  RX_OK  RX_BPS  RX_UTIL  RX_ERR  RX_DRP  RX_OVR  \
       TX_OK  TX_BPS  TX_UTIL  TX_ERR  TX_DRP  TX_OVR"],
);

const FEC_TABLE: Table = port_table(
    &["FEC_CORR", "FEC_UNCORR"],
    &[
        "IFACE  STATE  FEC_CORR  FEC_UNCORR  FEC_SYMBOL_ERR",
        "IFACE  STATE  FEC_CORR  FEC_UNCORR  FEC_SYMBOL_ERR  FEC_PRE_BER  FEC_POST_BER",
        "IFACE  STATE  FEC_CORR  FEC_UNCORR  FEC_SYMBOL_ERR  FEC_PRE_BER  FEC_POST_BER  \
         FEC_PRE_BER_MAX  FLR(O)  FLR(P)  FEC_MAX_T",
    ],
);

/// The detailed form names no port. Its `Overruns Received` is wired to another counter.
const DETAILED: [(&str, Metric); 2] =
    [(RECEIVED, Metric::RxPackets), ("Total Packets Transmitted Successfully.", Metric::TxPackets)];
const RECEIVED: &str = "Total Packets Received Without Errors.";

pub(super) const TRAFFIC: Format = switch_format!(
    "sonic-interfaces-counters",
    ["portstat !-f !-fh", "show interfaces counters !fec-stats !fec-histogram"],
    |text| TRAFFIC_TABLE.is_in(text)
        || json::has_keys(text, TRAFFIC_TABLE.marks)
        || (text.contains(RECEIVED) && text.contains("Packets Received 9217-16383 Octets")),
    read_traffic
);

pub(super) const FEC: Format = switch_format!(
    "sonic-fec-stats",
    ["portstat -f", "show interfaces counters fec-stats"],
    |text| FEC_TABLE.is_in(text) || json::has_keys(text, FEC_TABLE.marks),
    |text, sheet| each_row(FEC.name, &FEC_TABLE, text, sheet, read_fec)
);

fn read_traffic(text: &str, sheet: &mut Sheet) -> Outcome {
    // `RX_BPS` is a smoothed rate, so there is no count of bytes.
    const COLUMNS: [(&str, Metric); 7] = [
        ("RX_OK", Metric::RxPackets),
        ("RX_ERR", Metric::RxErrors),
        ("RX_DRP", Metric::RxDiscards),
        ("RX_OVR", Metric::RxOversize),
        ("TX_OK", Metric::TxPackets),
        ("TX_ERR", Metric::TxErrors),
        ("TX_DRP", Metric::TxDiscards),
    ];
    let text = take_baselines(text, sheet);
    expect_one_port(TRAFFIC.name, &text, &[RECEIVED])?;
    put_counts(sheet, &DETAILED, |label| {
        number::count(text.split_once(label)?.1.lines().next()?.trim_start_matches('.'))
    });
    each_row(TRAFFIC.name, &TRAFFIC_TABLE, &text, sheet, |row, sheet| {
        put_state(row, sheet);
        put_counts(sheet, &COLUMNS, |heading| row.count(heading));
    })
}

/// `FEC_SYMBOL_ERR` and `FEC_POST_BER` are left: neither counts errors that survived correction.
fn read_fec(row: &Row, sheet: &mut Sheet) {
    put_state(row, sheet);
    sheet.put(Metric::FecCorrected, row.count("FEC_CORR"));
    sheet.put(Metric::FecUncorrectable, row.count("FEC_UNCORR"));
    sheet.put(Metric::PhyRawBer, number::ber(row.cell("FEC_PRE_BER")));
}

fn put_state(row: &Row, sheet: &mut Sheet) {
    let state = Some(row.cell("STATE")).filter(|state| ["U", "D", "X"].contains(state));
    sheet.put(Metric::LinkUp, state.map(|state| state == "U"));
    sheet.put(Metric::LinkAdminUp, state.map(|state| state != "X"));
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    const JSON: &str = r#"Last cached time was 2026-03-02T10:00:00.5
{"Ethernet8": {"STATE": "X", "RX_OK": "9,007,199,254,740,993", "RX_BPS": "1.50 GB/s",
  "RX_ERR": "N/A", "RX_DRP": "1,204", "RX_OVR": "3"}}"#;

    #[test]
    fn json_has_commas_in_its_counts_and_a_baseline_before_it() {
        read("sonic-interfaces-counters", JSON)
            .has(&["counters.baseline = 2026-03-02T10:00:00.5", "Ethernet8 rx.oversize = 3"])
            .has(&["Ethernet8 rx.packets = 9007199254740993", "Ethernet8 rx.discards = 1204"])
            .has(&["Ethernet8 link.up = false", "Ethernet8 link.admin_up = false"])
            .lacks(&["Ethernet8 rx.errors", "Ethernet8 rx.bytes"]);
    }

    #[test]
    fn cut_json_is_damage() {
        let cut = parse(JSON.trim_end_matches('}'), None);
        assert!(matches!(
            cut,
            Err(ParseError::Damaged { format: "sonic-interfaces-counters", .. })
        ));
    }

    #[test]
    fn only_codewords_and_the_ber_before_fec_are_taken() {
        let text = "\
IFACE  STATE  FEC_CORR  FEC_UNCORR  FEC_SYMBOL_ERR  FEC_PRE_BER  FEC_POST_BER  FLR(P) (Accuracy)
Ethernet8  U  88,120  2  17  3.10e-07  1.00e-19  2.00e-09 (80%)\n";
        read("sonic-fec-stats", text)
            .has(&["Ethernet8 fec.corrected = 88120", "Ethernet8 phy.raw_ber = 3.1e-7"])
            .lacks(&["Ethernet8 phy.symbol", "Ethernet8 phy.effective"]);
    }

    #[test]
    fn the_detailed_form_gives_packets_alone() {
        let text = "Packets Received 9217-16383 Octets...... 0
Total Packets Received Without Errors... 1,500\nOverruns Received....... 1,400\n";
        read("sonic-interfaces-counters", text).has(&["rx.packets = 1500"]).lacks(&["rx.oversize"]);
    }
}
