//! `show inventory`: the maker and part number of each cage's module.

use super::{document, members};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::{Outcome, switch_format};
use crate::{Metric, json};

pub(super) const FORMAT: Format = switch_format!(
    "eos-inventory",
    ["show inventory"],
    |text| json::has_keys(text, &["xcvrSlots"])
        || (text.contains("System has ") && text.contains(SLOTS)),
    read
);

const SLOTS: &str = " transceiver slots";

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        for (cage, module) in members(&document(FORMAT.name, text)?, "/xcvrSlots") {
            let [maker, part, serial] =
                ["/mfgName", "/modelName", "/serialNum"].map(|key| json::text(module, key));
            put_module(sheet, [cage, &maker, &part, &serial]);
        }
        return Ok(());
    }
    let table = text.split_once(SLOTS).and_then(|(_, rest)| rest.split("System has ").next());
    // The maker's name may hold blanks, and a blank revision is left out.
    let row = regex!(r"^([0-9][0-9/]*) +(.+?) +([!-~]+) +([!-~]{5,})(?: +[!-~]{1,4})?$");
    for line in table.unwrap_or_default().lines().map(str::trim) {
        if let Some(cage) = line.strip_suffix(EMPTY) {
            put_module(sheet, [cage.trim(), EMPTY, "", ""]);
        } else if let Some(found) = row.captures(line) {
            put_module(sheet, found.extract().1);
        }
    }
    Ok(())
}

const EMPTY: &str = "Not Present";

/// Cage 9 is `Ethernet9`, as EOS names it elsewhere. Its ports are `Ethernet9/1` and up.
fn put_module(sheet: &mut Sheet, [cage, maker, part, serial]: [&str; 4]) {
    sheet.on(format!("Ethernet{cage}"));
    sheet.put(Metric::OpticPresent, reported(maker).map(|maker| maker != EMPTY));
    sheet.put(Metric::OpticVendor, reported(maker).filter(|maker| *maker != EMPTY));
    sheet.put(Metric::OpticPartNumber, reported(part));
    sheet.put(Metric::OpticSerial, reported(serial));
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn modules_are_listed_by_cage() {
        let json = r#"{"xcvrSlots": {"9": {"mfgName": "Example Optics", "modelName": "EX-800-DR8", "serialNum": "EX0042"},
            "10": {"mfgName": "Not Present", "modelName": "", "serialNum": ""}}}"#;
        let text =
            "System has 64 transceiver slots\n  Port Manufacturer     Model       Serial Number Rev
  9    Example Optics   EX-800-DR8  EX0042        01\n  10   Not Present\n";
        for output in [json, text] {
            read("eos-inventory", output)
                .has(&[
                    "Ethernet9 optic.vendor = Example Optics",
                    "Ethernet9 optic.part_number = EX-800-DR8",
                ])
                .has(&["Ethernet9 optic.serial = EX0042", "Ethernet10 optic.present = false"])
                .lacks(&["Ethernet10 optic.vendor"]);
        }
    }
}
