//! `nv show interface P link phy health`, which was `phy-detail` before 5.15.

use super::tree::Tree;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, number, text};

const NAME: &str = "nvue-phy";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        matches!(
            super::shown(command)[..],
            ["interface", _, "link", "phy-detail"] | ["interface", _, "link", "phy", "health"]
        )
    },
    recognises: |text| {
        text::contains_any(
            text,
            &["phy-received-bits", "phy-raw-errors-lane", "rs-num-corr-err-bin", "raw-ber-lane"],
        ) && !super::interface::recognises(text)
    },
    parse: |text| super::read(NAME, text, read),
};

/// The values of keys that end in a number, such as `raw-ber-lane3`.
fn numbered<'a>(tree: &'a Tree, stem: &'a str) -> impl Iterator<Item = (u16, &'a str)> {
    let leaves = tree.leaves.iter();
    leaves.filter_map(move |leaf| {
        Some((number::index(leaf.key().strip_prefix(stem)?)?, leaf.value.as_str()))
    })
}

fn read(tree: &Tree, sheet: &mut Sheet) {
    let get = |key| tree.get(&[key]);
    let minutes = number::decimal(get("time-since-last-clear-min"));
    let seconds = minutes.map(|minutes| minutes * 60.0);
    sheet.put(Metric::CountersAgeS, seconds.filter(|seconds| seconds.is_finite()));
    sheet.put(Metric::PhyReceivedBits, number::count(get("phy-received-bits")));
    sheet.put(Metric::PhySymbolErrors, number::count(get("symbol-errors")));
    sheet.put(Metric::PhyEffectiveErrors, number::count(get("effective-errors")));
    sheet.put(Metric::PhyRawBer, number::ber(get("raw-ber")));
    sheet.put(Metric::PhyEffectiveBer, number::ber(get("effective-ber")));
    sheet.put(Metric::PhySymbolBer, number::ber(get("symbol-ber")));
    for (lane, errors) in numbered(tree, "phy-raw-errors-lane") {
        sheet.put_at(Metric::PhyRawErrors, Index::Lane(lane), number::count(errors));
    }
    for (lane, ber) in numbered(tree, "raw-ber-lane") {
        sheet.put_at(Metric::PhyRawBer, Index::Lane(lane), number::ber(ber));
    }
    let bins: Vec<_> =
        numbered(tree, "rs-num-corr-err-bin").map(|(bin, n)| (bin, number::count(n))).collect();
    for (bin, count) in &bins {
        sheet.put_at(Metric::FecHistogram, Index::Bin(*bin), *count);
    }
    // There is no count of corrected codewords, but the whole histogram holds each of them.
    let count_in = |wanted| bins.iter().find(|(bin, _)| *bin == wanted)?.1;
    sheet.put(Metric::FecCorrected, number::sum((1..=15).map(count_in)));
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn json_takes_numbers_or_strings_and_sums_the_histogram() {
        let bins: Vec<String> =
            (0..16).map(|bin| format!(r#""rs-num-corr-err-bin{bin}": 2"#)).collect();
        let json = format!(
            r#"{{"time-since-last-clear-min": 3, "phy-received-bits": "9000", "raw-ber": 2e-8,
              "raw-ber-lane1": "4E-8", "effective-ber": "15E-255", "phy-raw-errors-lane1": 17, {}}}"#,
            bins.join(",")
        );
        read("nvue-phy", &json)
            .has(&["counters.age_s = 180", "phy.received_bits = 9000", "phy.effective_ber = 0"])
            .has(&[
                "phy.raw_ber = 2e-8",
                "phy.raw_ber[lane 1] = 4e-8",
                "phy.raw_errors[lane 1] = 17",
            ])
            .has(&["fec.histogram[bin 15] = 2", "fec.corrected = 30"]);
    }

    #[test]
    fn part_of_a_histogram_gives_no_total() {
        let command = "nv show interface swp1 link phy health | grep -E 'effective|bin1 '";
        read_from("nvue-phy", command, "effective-errors      5\nrs-num-corr-err-bin1  40\n")
            .has(&["phy.effective_errors = 5", "fec.histogram[bin 1] = 40"])
            .lacks(&["fec.corrected"]);
    }

    #[test]
    fn an_age_too_large_for_seconds_is_none() {
        read("nvue-phy", "phy-received-bits  9\ntime-since-last-clear-min  1e308\n")
            .has(&["phy.received_bits = 9"])
            .lacks(&["counters.age_s"]);
    }
}
