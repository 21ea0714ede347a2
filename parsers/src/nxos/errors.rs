//! `show interface counters errors`. Its `FCS-Err` leaves out the stomped frames.

use std::collections::BTreeMap;

use super::{port_row, reply};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::table::{Row, Spacing, Table};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, unmapped};

/// Five tables in a row, each with every port. Without their headers they cannot be told apart.
const TABLES: Table =
    Table { marks: &["Port"], row: port_row, spacing: Spacing::Words, assumed: &[] };

pub(super) const FORMAT: Format =
    switch_format!("nxos-errors", ["show interface counters errors"], recognises, read);

/// A key in JSON, its heading in text, and its metric.
const COUNTERS: [(&str, &str, Metric); 8] = [
    ("eth_fcs_err", "FCS-Err", Metric::RxCrcErrors),
    ("eth_stomped_crc", "Stomped-CRC", Metric::RxStompedCrc),
    ("eth_rcv_err", "Rcv-Err", Metric::RxErrors),
    ("eth_xmit_err", "Xmit-Err", Metric::TxErrors),
    ("eth_indisc", "InDiscards", Metric::RxDiscards),
    ("eth_outdisc", "OutDiscards", Metric::TxDiscards),
    ("eth_giants", "Giants", Metric::RxOversize),
    ("eth_symbol_err", "Symbol-Err", Metric::PhySymbolErrors),
];

/// Cisco IOS has the same headings, over ports with other names.
fn recognises(text: &str) -> bool {
    reply::has_keys(text, &["ROW_interface", "eth_fcs_err"])
        || ((text.contains("FCS-Err") || text.contains("Stomped-CRC"))
            && TABLES.is_in(text)
            && regex!(r"(?m)^[ \t]*(Eth[0-9]|mgmt0)").is_match(text))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let mut rest = Unmapped::new();
    if let Some(reply) = reply::parse(FORMAT.name, text)? {
        for row in reply::rows(&reply, &["interface"]) {
            sheet.on(reply::text(row, "interface"));
            for (key, _, metric) in COUNTERS {
                sheet.put(metric, reply::count(row, key));
            }
            note_unmapped(&mut rest, &Row::from_json(&reply::text(row, "interface"), row));
        }
        put_unmapped(sheet, rest);
        return Ok(());
    }
    let rows = TABLES.rows(FORMAT.name, text)?;
    let rows = if TABLES.is_in(text) {
        rows
    } else {
        FIRST_TABLE.rows(FORMAT.name, &one_ports_first_rows(text))?
    };
    for row in rows {
        sheet.on(&row.key);
        for (_, heading, metric) in COUNTERS {
            sheet.put(metric, row.count(heading));
        }
        note_unmapped(&mut rest, &row);
    }
    put_unmapped(sheet, rest);
    Ok(())
}

/// By port, since each port has a row in every table.
type Unmapped = BTreeMap<String, Vec<(String, u64)>>;

/// The MAC's symbol errors count here too: their 0 clears no link, but their rise is a sign.
fn note_unmapped(rest: &mut Unmapped, row: &Row) {
    let is_mapped = |name: &str| {
        let mut mapped = COUNTERS.iter().filter(|(.., metric)| *metric != Metric::PhySymbolErrors);
        mapped.any(|(key, heading, _)| [key, heading].contains(&&name))
    };
    let counts = row.counts().filter(|(name, _)| !is_mapped(name));
    rest.entry(row.key.clone()).or_default().extend(counts.map(|(name, n)| (name.to_owned(), n)));
}

fn put_unmapped(sheet: &mut Sheet, rest: Unmapped) {
    sheet.add(rest.into_iter().filter_map(|(port, all)| Some(unmapped::reading(all)?.on(port))));
}

const FIRST_TABLE: Table =
    Table { assumed: &["Port Align-Err FCS-Err Xmit-Err Rcv-Err UnderSize OutDiscards"], ..TABLES };

/// Three tables have six columns. A filter on a port's name keeps its row in all three, and only
/// then is its first row known to be from the first table.
fn one_ports_first_rows(text: &str) -> String {
    let mut by_port: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for line in text.lines().filter(|line| line.split_whitespace().count() == 7) {
        by_port.entry(line.split_whitespace().next().unwrap_or_default()).or_default().push(line);
    }
    let complete = by_port.values().filter(|rows| rows.len() == 3);
    complete.filter_map(|rows| rows.first()).flat_map(|row| [*row, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    const TEXT: &str = "\
-----------------------------------------------------------------
Port     Align-Err  FCS-Err  Xmit-Err  Rcv-Err  UnderSize OutDiscards
-----------------------------------------------------------------
mgmt0            0        0        --       --         --          --
Eth1/9           0        2         0       70          0          15

-----------------------------------------------------------------
Port     Single-Col  Multi-Col  Late-Col  Exces-Col  Carri-Sen  Runts
-----------------------------------------------------------------
Eth1/9            0          0         0          0          0      0

Port     Giants SQETest-Err Deferred-Tx IntMacTx-Er IntMacRx-Er Symbol-Err
Eth1/9        4          --           0           0           0          0

Port     Stomped-CRC
--------------------
Eth1/9            68
";

    #[test]
    fn a_ports_rows_are_merged() {
        read("nxos-errors", TEXT)
            .has(&[
                "Eth1/9 rx.crc_errors = 2",
                "Eth1/9 rx.stomped_crc = 68",
                "Eth1/9 rx.oversize = 4",
            ])
            .lacks(&["mgmt0 rx.errors"]);
        let json = r#"{"TABLE_interface": {"ROW_interface": [{"interface": "Ethernet1/9", "eth_fcs_err": "2"},
            {"interface": "Ethernet1/9", "eth_stomped_crc": 68}]}}"#;
        read("nxos-errors", json)
            .has(&["Ethernet1/9 rx.crc_errors = 2", "Ethernet1/9 rx.stomped_crc = 68"]);
    }

    #[test]
    fn rows_without_headers_are_read_only_if_none_is_missing() {
        let command = "show interface counters errors | include Eth1/9";
        let rows: Vec<&str> = TEXT.lines().filter(|line| line.contains("Eth1/9")).collect();
        read_from("nxos-errors", command, &rows.join("\n")).has(&["Eth1/9 tx.discards = 15"]);
        assert_eq!(parse(rows[2], Some(command)), Err(ParseError::Unrecognised));
    }

    #[test]
    fn the_same_table_from_ios_is_not_claimed() {
        let ios = TEXT.replace("Eth1/9", "Gi1/0/9").replace("mgmt0", "Po1");
        assert_eq!(parse(&ios, None), Err(ParseError::Unrecognised));
    }
}
