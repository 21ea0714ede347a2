//! `show version`.

use super::reply;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::capture;
use crate::switch::{Outcome, switch_format};
use crate::{Metric, json};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-version",
    ["show version"],
    // A neighbour's LLDP description has the banner too, but no line for the release.
    |text| (text.contains("(NX-OS) Software") && !release(text).is_empty())
        || RELEASE_KEYS.iter().any(|key| json::has_keys(text, &[key])),
    read
);

const RELEASE_KEYS: [&str; 2] = ["nxos_ver_str", "kickstart_ver_str"];

fn release(text: &str) -> &str {
    capture(text, regex!(r"(?m)^[ \t]*(?:NXOS|system): +version ([!-~]+)"))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let (release, chassis) = match reply::parse(FORMAT.name, text)? {
        Some(version) => {
            let release = RELEASE_KEYS
                .iter()
                .map(|key| reply::text(&version, key))
                .find(|release| !release.is_empty());
            (release.unwrap_or_default(), reply::text(&version, "chassis_id"))
        }
        None => (
            release(text).to_owned(),
            capture(text, regex!(r"cisco (Nexus.* [Cc]hassis)")).to_owned(),
        ),
    };
    sheet.put(Metric::DeviceOsVersion, release.split_whitespace().next());
    sheet.put(
        Metric::DeviceModel,
        reported(chassis.trim_end_matches("Chassis").trim_end_matches("chassis")),
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn text_and_json_agree() {
        let text = "Cisco Nexus Operating System (NX-OS) Software\n  NXOS: version 10.4(3) [Maintenance Release]
  cisco Nexus9000 C9364D-GX2A Chassis\n";
        let json =
            r#"{"kickstart_ver_str": "10.4(3)", "chassis_id": "Nexus9000 C9364D-GX2A Chassis"}"#;
        for output in [text, json] {
            read("nxos-version", output)
                .has(&["device.os_version = 10.4(3)", "device.model = Nexus9000 C9364D-GX2A"]);
        }
    }
}
