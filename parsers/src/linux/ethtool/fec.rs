//! `ethtool [-I] --show-fec`: the FEC in use and its codeword counts.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number, spelling, text};

pub(in crate::linux) const FORMAT: Format = Format {
    name: "ethtool-fec",
    asked_by: |command| super::asked_with(command, &["--show-fec"]),
    recognises: |text| text::contains_any(text, &["FEC parameters for ", "Active FEC encoding"]),
    parse: |text| Ok(parse(text)),
};

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for line in text.lines() {
        if let Some(name) = super::interface_in(line, "FEC parameters for ") {
            sheet.on(name);
        }
        match text::field(line) {
            Some(("Active FEC encoding" | "Active FEC encodings", mode)) => {
                sheet.put(Metric::LinkFec, spelling::fec(mode));
            }
            Some(("corrected_blocks", n)) => sheet.put(Metric::FecCorrected, number::count(n)),
            Some(("uncorrectable_blocks", n)) => {
                sheet.put(Metric::FecUncorrectable, number::count(n));
            }
            Some(("corrected_bits", n)) => sheet.put(Metric::PhyCorrectedBits, number::count(n)),
            _ => {}
        }
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_active_encoding_counts_and_not_the_configured_one() {
        let text = "FEC parameters for rail0:\nConfigured FEC encodings: Auto RS\n\
            Active FEC encoding: BaseR\nStatistics:\n  corrected_blocks: 70\n    Lane 0: 60\n\
            uncorrectable_blocks: 2\n";
        read("ethtool-fec", text).has(&[
            "rail0 link.fec = firecode",
            "rail0 fec.corrected = 70",
            "rail0 fec.uncorrectable = 2",
        ]);
    }
}
