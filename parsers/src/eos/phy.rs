//! `show interfaces phy detail` and the FEC histogram.
//!
//! Each attribute has a `value` and a count of its `changes`. The value is no running total: real
//! ports show one that is smaller than its changes. So errors are read from the changes, and a
//! value is a count of codewords only while both are 0.

use super::port_settings::fec_mode;
use super::{count, each_port, lists_no_port, members};
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::spelling::{reported, speed_gbps};
use crate::switch::blocks::{self, headed};
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, number};

pub(super) const FORMAT: Format = switch_format!(
    "eos-phy",
    ["show interfaces phy detail"],
    |text| json::has_keys(text, &["interfacePhyStatuses"])
        || (text.contains("PHY state")
            && text.contains("Current State")
            && text.contains("Last Change")),
    read
);

/// Unverified: its keys come from a client's code, and no output has been seen.
pub(super) const HISTOGRAM: Format = switch_format!(
    "eos-fec-histogram",
    ["show interfaces error-correction histogram"],
    |text| json::has_keys(text, &["phys", "correctedCodewords"]) || lists_no_port(text),
    |text, sheet| each_port(HISTOGRAM.name, text, "/interfaces", sheet, |port, sheet| {
        // Low bins can be merged under a key such as `0-4`, which is no bin's.
        for (bin, attribute) in members(port, "/phys/0/correctedCodewords") {
            if let Some(bin) = number::index(bin).map(Index::Bin) {
                sheet.put_at(Metric::FecHistogramChanges, bin, count(attribute, "/changes"));
            }
        }
    })
);

/// An attribute's value and its count of changes.
type Attribute = (Option<u64>, Option<u64>);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        return each_port(FORMAT.name, text, "/interfacePhyStatuses", sheet, read_json);
    }
    let heading = regex!(r"(?m)^[ \t]*(Ethernet[0-9/]+)[ \t]*$");
    blocks::each_port(
        FORMAT.name,
        text,
        (heading, &["FEC uncorrected", "Pre-FEC"]),
        sheet,
        |block, sheet| {
            read_text(block, sheet);
            Ok(())
        },
    )
}

fn put_codewords(sheet: &mut Sheet, corrected: Attribute, uncorrected: Attribute) {
    let true_zero = |attribute| (attribute == (Some(0), Some(0))).then_some(0_u64);
    sheet.put(Metric::FecCorrected, true_zero(corrected));
    sheet.put(Metric::FecUncorrectable, true_zero(uncorrected));
    sheet.put(Metric::FecUncorrectableChanges, uncorrected.1);
}

fn read_json(port: &Json, sheet: &mut Sheet) {
    let state = ["/interfaceState/value", "/interfaceState/current"];
    let up =
        state.iter().find_map(|key| reported(&json::text(port, key)).map(|state| state == "up"));
    sheet.put(Metric::LinkUp, up);
    // A gearbox adds PHYs. Unverified: the last on the line side is the one that faces the cable.
    let phys = port.get("phyStatuses").map(json::items).unwrap_or_default();
    let facing = phys.iter().rfind(|phy| json::text(phy, "/description/location") == "line");
    let Some(phy) = facing.or(phys.first().filter(|_| phys.len() == 1)) else { return };
    let text = |pointer| json::text(phy, pointer);
    sheet.put(Metric::LinkSpeedGbps, speed_gbps(&text("/operSpeed")));
    sheet.put(Metric::LinkFec, fec_mode(&text("/fec/encoding"), &text("/fec/codewordSize")));
    // A live PHY that reports on its PCS leaves `fec` out only when FEC is off.
    let without_fec = up == Some(true) && phy.get("pcs").is_some() && phy.get("fec").is_none();
    sheet.put(Metric::LinkFec, without_fec.then_some("none"));
    let attribute = |name| {
        (count(phy, &format!("/fec/{name}/value")), count(phy, &format!("/fec/{name}/changes")))
    };
    put_codewords(sheet, attribute("correctedCodewords"), attribute("uncorrectedCodewords"));
    sheet.put(Metric::PhyRawBer, number::ber(&text("/preFecBer/value")));
}

fn read_text(block: &str, sheet: &mut Sheet) {
    let phys = headed(block, regex!(r"(?m)^[ \t]*[A-Z][!-~]*[0-9][!-~]* (line|system)[ \t]*$"));
    let phy = phys.iter().rfind(|(side, _)| *side == "line").map_or(block, |(_, phy)| phy);
    let state = after(block, "Interface state").split_whitespace().next();
    sheet.put(Metric::LinkUp, state.and_then(reported).map(|state| state == "up"));
    sheet.put(Metric::LinkSpeedGbps, speed_gbps(after(phy, "Oper speed")));
    let size = after(phy, "Reed-Solomon codeword size");
    sheet.put(Metric::LinkFec, fec_mode(after(phy, "Forward Error Correction"), size));
    let attribute = |label| {
        let mut figures = after(phy, label).split_whitespace().map(number::count);
        (figures.next().flatten(), figures.next().flatten())
    };
    put_codewords(
        sheet,
        attribute("FEC corrected codewords"),
        attribute("FEC uncorrected codewords"),
    );
    // Unverified: this line has been seen only as a key in JSON.
    sheet.put(Metric::PhyRawBer, number::ber(after(phy, "Pre-FEC bit error rate")));
}

/// The rest of the first line that starts with `label`, or `""`.
fn after<'a>(block: &'a str, label: &str) -> &'a str {
    block.lines().find_map(|line| line.trim_start().strip_prefix(label)).unwrap_or_default().trim()
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    const JSON: &str = r#"{"interfacePhyStatuses": {
"Ethernet1/1": {"interfaceState": {"current": "up"}, "phyStatuses": [
  {"description": {"location": "line"}, "preFecBer": {"value": 0.01}},
  {"description": {"location": "line"}, "operSpeed": "400Gbps", "preFecBer": {"value": 2e-8},
   "fec": {"encoding": "reedSolomon", "codewordSize": "544",
     "correctedCodewords": {"value": 4, "changes": 90}, "uncorrectedCodewords": {"value": 2, "changes": 7}}},
  {"description": {"location": "system"}, "preFecBer": {"value": 0.02}}]},
"Ethernet2/1": {"interfaceState": {"value": "up"}, "phyStatuses": [{"description": {"location": "line"},
  "fec": {"uncorrectedCodewords": {"value": 0, "changes": 0}}}]},
"Ethernet3/1": {"interfaceState": {"value": "up"}, "phyStatuses": [{"pcs": {}, "operSpeed": "unknown"}]}}}"#;

    #[test]
    fn a_value_is_a_total_only_when_it_never_changed() {
        read("eos-phy", JSON)
            .has(&["Ethernet1/1 fec.uncorrectable_changes = 7"])
            .has(&[
                "Ethernet2/1 fec.uncorrectable = 0",
                "Ethernet2/1 fec.uncorrectable_changes = 0",
            ])
            .lacks(&["Ethernet1/1 fec.uncorrectable =", "Ethernet1/1 fec.corrected"]);
    }

    #[test]
    fn the_phy_that_faces_the_cable_is_read() {
        read("eos-phy", JSON)
            .has(&[
                "Ethernet1/1 phy.raw_ber = 2e-8",
                "Ethernet1/1 link.fec = rs544",
                "Ethernet1/1 link.up = true",
            ])
            .has(&["Ethernet3/1 link.fec = none"])
            .lacks(&["Ethernet3/1 link.speed_gbps", "Ethernet3/1 fec"]);
    }

    #[test]
    fn text_has_the_changes_in_its_second_column() {
        let text = "Ethernet5/1\n    Current State  Changes  Last Change\n  PHY state  linkUp  2  0:09:00 ago
  Interface state  up  2  0:09:00 ago\n  Forward Error Correction  Reed-Solomon
  Reed-Solomon codeword size  544\n  FEC uncorrected codewords  0  6  0:00:04 ago\n";
        read("eos-phy", text)
            .has(&["Ethernet5/1 fec.uncorrectable_changes = 6", "Ethernet5/1 link.fec = rs544"])
            .lacks(&["Ethernet5/1 fec.uncorrectable ="]);
    }

    #[test]
    fn the_histogram_gives_changes_and_skips_merged_bins() {
        let text = r#"{"interfaces": {"Ethernet1/1": {"phys": [{"correctedCodewords":
            {"0-4": {"value": 9, "changes": 80}, "11": {"value": 1, "changes": 3}}}]}}}"#;
        read("eos-fec-histogram", text)
            .has(&["Ethernet1/1 fec.histogram_changes[bin 11] = 3"])
            .lacks(&["Ethernet1/1 fec.histogram_changes[bin 0]", "Ethernet1/1 fec.histogram["]);
        let command = "show interfaces Ethernet1/1 phy diag error-correction histogram | json";
        assert!(read_from("eos-fec-histogram", command, r#"{"interfaces": {}}"#).is_empty());
    }
}
