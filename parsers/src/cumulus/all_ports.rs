//! `nv show interface --view counters`: the kernel's packets, errors and drops of every port.

use crate::Metric;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::table::{Spacing, Table};
use crate::switch::{self, Outcome, put_counts};

pub(super) const FORMAT: Format = Format {
    name: "nvue-all-counters",
    asked_by: |command| command.contains("nv show interface --view counters"),
    recognises: |text| TABLE.is_in(text),
    parse: |text| switch::read(text, read),
};

const TABLE: Table = Table {
    marks: &["Interface", "MTU", "RX_OK", "TX_DRP"],
    row: || regex!(r"^swp[0-9]+(s[0-9])?[ \t]"),
    spacing: Spacing::Words,
    assumed: &[],
};

const COLUMNS: [(&str, Metric); 6] = [
    ("RX_OK", Metric::RxPackets),
    ("RX_ERR", Metric::RxErrors),
    ("RX_DRP", Metric::RxDiscards),
    ("TX_OK", Metric::TxPackets),
    ("TX_ERR", Metric::TxErrors),
    ("TX_DRP", Metric::TxDiscards),
];

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    for row in TABLE.rows(FORMAT.name, text)? {
        sheet.on(&row.key);
        put_counts(sheet, &COLUMNS, |column| row.count(column));
    }
    Ok(())
}
