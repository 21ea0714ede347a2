//! `nv show platform transceiver`: one cage, which does not name itself, or all of them.

use super::tree::{Leaf, Tree};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, number, optic, spelling};

const NAME: &str = "nvue-transceiver";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| matches!(super::shown(command)[..], ["platform", "transceiver", ..]),
    recognises: |text| {
        super::has_key(text, &["vendor-pn", "diagnostics-status", "tx-bias-current"])
            || text.lines().any(|line| {
                line.trim_start().starts_with("Transceiver ") && line.contains("Vendor PN")
            })
    },
    parse: |text| super::read(NAME, text, read),
};

fn read(tree: &Tree, sheet: &mut Sheet) {
    let mut cages = tree.branches();
    cages.retain(|(name, _)| name.starts_with("swp"));
    if cages.is_empty() {
        sheet.add(module(tree));
    }
    for (name, cage) in cages {
        sheet.on(name);
        sheet.add(module(&cage));
    }
}

fn module(cage: &Tree) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let given = |key| spelling::reported(cage.get(&[key]));
    // The words for an empty cage are unverified.
    let status = cage.at(&["status"]).to_ascii_lowercase();
    sheet.put(Metric::OpticPresent, matches!(&*status, "unplugged" | "removed").then_some(false));
    sheet.put(Metric::OpticPresent, given("vendor-pn").map(|_| true));
    sheet.put(Metric::OpticVendor, given("vendor-name"));
    sheet.put(Metric::OpticPartNumber, given("vendor-pn"));
    sheet.put(Metric::OpticSerial, given("vendor-sn"));
    // Not `pmd-type`, which names a copper mode on optical modules too.
    sheet.put(Metric::OpticCableType, optic::cable_type(cage.get(&["cable-type"])));
    sheet.add(cage.leaves.iter().filter_map(gauge));
    optic::measured_only(sheet.finish())
}

fn lane(leaf: &Leaf) -> Option<Index> {
    let channel = leaf.path.iter().rev().find_map(|key| key.strip_prefix("channel-"))?;
    Some(Index::Lane(number::index(channel)?.checked_sub(1)?))
}

fn gauge(leaf: &Leaf) -> Option<Reading> {
    if leaf.key() == "rx-los" {
        return Some(
            Reading::new(Metric::OpticRxLos, spelling::flag(&leaf.value)?).at(lane(leaf)?),
        );
    }
    let [.., group, key] = &leaf.path[..] else { return None };
    let (metric, value) = match group.as_str() {
        "temperature" => (Metric::OpticTemperatureC, number::decimal(&leaf.value)?),
        "voltage" => (Metric::OpticVoltageV, number::decimal(&leaf.value)?),
        "rx-power" => (Metric::OpticRxPowerDbm, optic::dbm(&leaf.value)?),
        "tx-power" => (Metric::OpticTxPowerDbm, optic::dbm(&leaf.value)?),
        "tx-bias-current" => (Metric::OpticBiasMa, number::decimal(&leaf.value)?),
        _ => return None,
    };
    match key.as_str() {
        "temperature" | "voltage" => Some(Reading::new(metric, value)),
        "power" | "current" => Some(Reading::new(metric, value).at(lane(leaf)?)),
        label => Some(Reading::new(metric.limit(optic::limit_named(label)?)?, value)),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn all_cages_are_named_and_limits_have_no_lane() {
        let json = r#"{"swp1": {"cable-type": "Passive copper cable", "vendor-pn": "DAC-1"},
          "swp2": {"cable-type": "Optical module", "pmd-type": "ETH_400GBASE_CR4", "vendor-pn": "OM-4",
            "temperature": {"setpoint": 70, "temperature": "41.50 C"},
            "channel": {"channel-2": {"rx-los": "True",
              "rx-power": {"alarm": "Off", "low-alarm-threshold": "-8.00 dBm", "power": "0.0000 mW / -inf dBm"}}}}}"#;
        read("nvue-transceiver", json)
            .has(&["swp1 optic.cable_type = copper", "swp2 optic.cable_type = optical"])
            .has(&["swp2 optic.temperature_c = 41.5", "swp2 optic.rx_los[lane 1] = true"])
            .has(&[
                "swp2 optic.rx_power_dbm[lane 1] = -40",
                "swp2 optic.rx_power_dbm.low_alarm = -8",
            ]);
    }

    #[test]
    fn one_cages_text_is_read_with_or_without_its_indentation() {
        let text = "vendor-pn  : OM-4
channel:
  channel-1:
    rx-power:
        power            : 1.0000 mW / 0.00 dBm
        high-alarm-thresh: 5.00 dBm
    tx-bias-current:
        current          : 7.500 mA
  channel-2:
    rx-power:
        power            : 0.5012 mW / -3.00 dBm
";
        let stripped: Vec<&str> = text.lines().map(str::trim).collect();
        for text in [text, &stripped.join("\n")] {
            read("nvue-transceiver", text)
                .has(&["optic.part_number = OM-4", "optic.rx_power_dbm.high_alarm = 5"])
                .has(&["optic.bias_ma[lane 0] = 7.5", "optic.rx_power_dbm[lane 1] = -3"]);
        }
    }
}
