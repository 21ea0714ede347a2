//! `show version`.

use super::document;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::{capture, value};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, json};

pub(super) const FORMAT: Format = switch_format!(
    "eos-version",
    ["show version"],
    |text| json::has_keys(text, &["modelName", "version"])
        || (text.contains("Software image version:")
            && (text.contains("Arista") || text.contains("EOS"))),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        let version = document(FORMAT.name, text)?;
        sheet.put(Metric::DeviceModel, reported(&json::text(&version, "/modelName")));
        sheet.put(Metric::DeviceOsVersion, reported(&json::text(&version, "/version")));
    } else {
        let model =
            capture(text, regex!(r"(?m)^[ \t]*(?:Arista )?((?:[A-Z]{3}-|[cv]EOS)[!-~]*)[ \t]*$"));
        sheet.put(Metric::DeviceModel, reported(model));
        sheet.put(Metric::DeviceOsVersion, reported(value(text, "Software image version")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_model_is_the_first_line() {
        read("eos-version", "Arista DCS-7060X6-64PE-F\nSoftware image version: 4.34.1F\n")
            .has(&["device.model = DCS-7060X6-64PE-F", "device.os_version = 4.34.1F"]);
    }
}
