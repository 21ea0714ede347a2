//! The FEC histogram, of one port (`show ... fec-histogram`) or of all (`portstat -fh`).

use super::{each_row, port_table};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::table::{Spacing, Table};
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, json, number};

const ALL_PORTS: Table = port_table(
    &["BIN0", "BIN1"],
    &["IFACE  BIN0  BIN1  BIN2  BIN3  BIN4  BIN5  BIN6  BIN7  BIN8  BIN9  BIN10  BIN11  BIN12  \
       BIN13  BIN14  BIN15"],
);

const ONE_PORT: Table = Table {
    marks: &["Symbol Errors Per Codeword", "Codewords"],
    row: || regex!(r"^BIN[0-9]"),
    spacing: Spacing::Gaps,
    assumed: &["Bin  Codewords"],
};

pub(super) const FORMAT: Format = switch_format!(
    "sonic-fec-histogram",
    ["portstat -fh", "show interfaces counters fec-histogram"],
    |text| text.contains("BIN0")
        && (ALL_PORTS.is_in(text) || ONE_PORT.is_in(text) || json::has_keys(text, ALL_PORTS.marks)),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let rows = ONE_PORT.rows(FORMAT.name, text)?;
    let bins = rows.iter().filter_map(|row| {
        let bin = number::index(row.key.strip_prefix("BIN")?.trim_end_matches(':'))?;
        Some((bin, row.count("Codewords")))
    });
    put_bins(sheet, bins);
    each_row(FORMAT.name, &ALL_PORTS, text, sheet, |row, sheet| {
        put_bins(sheet, row.numbered("BIN"));
    })
}

/// Clean codewords arrive all the time, so none in bin 0 means that the ASIC keeps no histogram.
pub(super) fn put_bins(sheet: &mut Sheet, bins: impl Iterator<Item = (u16, Option<u64>)>) {
    let bins: Vec<_> = bins.collect();
    if !bins.contains(&(0, Some(0))) {
        for (bin, codewords) in bins {
            sheet.put_at(Metric::FecHistogram, Index::Bin(bin), codewords);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn an_asic_without_a_histogram_gives_no_zeros() {
        let one = "Symbol Errors Per Codeword  Codewords\n------  ---\nBIN0:  0\nBIN1:  0\n";
        assert!(read("sonic-fec-histogram", one).is_empty());
        read("sonic-fec-histogram", &one.replace(" 0\n", " 70\n"))
            .has(&["fec.histogram[bin 1] = 70"]);
        read("sonic-fec-histogram", "IFACE  BIN0  BIN1\nEthernet0  0  0\nEthernet8  5,000  N/A\n")
            .has(&["Ethernet8 fec.histogram[bin 0] = 5000"])
            .lacks(&["Ethernet0", "Ethernet8 fec.histogram[bin 1]"]);
    }
}
