//! A PCI function's link and its Advanced Error Reporting totals.

use super::files::Entry;
use crate::sheet::Sheet;
use crate::{Metric, number, spelling};

pub(super) fn read(entries: &[Entry], sheet: &mut Sheet) {
    // A function with no link of its own, such as a virtual one, reads a width of 0 or 255.
    let figure =
        |file| number::decimal(Entry::find(entries, &[file])).filter(|n| *n > 0.0 && *n < 255.0);
    sheet.put(Metric::PcieSpeedGts, figure("current_link_speed"));
    sheet.put(Metric::PcieMaxSpeedGts, figure("max_link_speed"));
    sheet.put(Metric::PcieWidth, figure("current_link_width"));
    sheet.put(Metric::PcieMaxWidth, figure("max_link_width"));
    sheet
        .put(Metric::PcieLabel, Some(Entry::find(entries, &["label"])).filter(|it| !it.is_empty()));

    // The rows above a total vary in name with the kernel, and need not add up to it.
    let total = |rows: &[&str]| {
        let counts = entries
            .iter()
            .filter_map(|entry| rows.iter().find_map(|row| entry.value.strip_prefix(row)));
        number::sum(counts.map(number::count))
    };
    sheet.put(Metric::PcieCorrectableErrors, total(&["TOTAL_ERR_COR"]));
    sheet.put(Metric::PcieUncorrectableErrors, total(&["TOTAL_ERR_NONFATAL", "TOTAL_ERR_FATAL"]));
}

/// `/sys/bus/pci/slots/NAME/address` holds a device's address, with no function.
pub(super) fn read_slots(entries: &[Entry], sheet: &mut Sheet) {
    for entry in entries {
        if let [.., "slots", name, "address"] = entry.path[..]
            && let Some(address) = spelling::pci_address(&format!("{}.0", entry.value))
        {
            sheet.on(&address);
            sheet.put(Metric::PcieSlot, Some(name));
        }
    }
}
