//! `show interfaces transceiver`: plain, `detail` and `dom thresholds`. Channels count from 1.

use super::{each_port, lists_no_port, members};
use crate::error::damaged;
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::module::{cable_type, figures, lane_from_one, put_gauge, put_limit};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, ModuleLimit, optic};

pub(super) const FORMAT: Format =
    switch_format!("eos-optics", ["show interfaces transceiver"], recognises, read);

/// A key in JSON, the start of its heading in text, and its gauge.
const GAUGES: [(&str, &str, Metric); 5] = [
    ("temperature", "Temp", Metric::OpticTemperatureC),
    ("voltage", "Voltage", Metric::OpticVoltageV),
    ("txBias", "Current", Metric::OpticBiasMa),
    ("txPower", "Tx Power", Metric::OpticTxPowerDbm),
    ("rxPower", "Rx Power", Metric::OpticRxPowerDbm),
];

fn recognises(text: &str) -> bool {
    let keyed = |key| json::has_keys(text, &["interfaces", key]);
    // Cisco IOS prints the same tables, over ports with other names.
    let tables =
        (text.contains("(dBm)") || text.contains("(Celsius)")) && port_row().is_match(text);
    keyed("vendorSn") || keyed("displayName") || keyed("rxPower") || lists_no_port(text) || tables
}

fn port_row() -> &'static regex::Regex {
    regex!(r"(?m)^[ \t]*(Et[0-9][0-9/]*)([ \t].*)?$")
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        each_port(FORMAT.name, text, "/interfaces", sheet, read_json)
    } else {
        read_tables(text, sheet)
    }
}

fn read_json(port: &Json, sheet: &mut Sheet) {
    let media = json::text(port, "/mediaType");
    sheet.put(Metric::OpticPresent, media.contains("BASE").then_some(true));
    sheet.put(Metric::OpticCableType, cable_type(&media));
    sheet.put(Metric::OpticSerial, reported(&json::text(port, "/vendorSn")));
    let own_lane = lane_from_one(&json::text(port, "/channel")).unwrap_or(0);
    for (key, _, gauge) in GAUGES {
        put_gauge(sheet, gauge, own_lane, &json::text(port, &format!("/{key}")));
        for (channel, figure) in members(port, &format!("/parameters/{key}/channels")) {
            // `-` is the module as a whole.
            if let Some(lane) = lane_from_one(channel).or((channel == "-").then_some(0)) {
                put_gauge(sheet, gauge, lane, &json::text(figure, ""));
            }
        }
        for limits in [format!("/parameters/{key}/threshold"), format!("/details/{key}")] {
            for (name, figure) in members(port, &limits) {
                if let Some(limit) = optic::limit_named(name) {
                    put_limit(sheet, gauge, limit, &json::text(figure, ""));
                }
            }
        }
    }
}

/// `detail` has a table for each gauge, with its limits; the plain form has one with all gauges.
/// Both spread their headings over three lines, and give each port one lane.
fn read_tables(text: &str, sheet: &mut Sheet) -> Outcome {
    let mut gauges: Vec<Metric> = Vec::new();
    let mut limits: Vec<ModuleLimit> = Vec::new();
    for line in text.lines() {
        if let Some(row) = port_row().captures(line) {
            let part = |group| row.get(group).map_or("", |part| part.as_str());
            let figures = figures(part(2));
            if figures.len() < gauges.len() + limits.len() {
                return Err(damaged(FORMAT.name, format!("the table is cut at `{}`", line.trim())));
            }
            sheet.on(part(1));
            for (gauge, figure) in gauges.iter().zip(&figures) {
                put_gauge(sheet, *gauge, 0, figure);
                for (limit, figure) in limits.iter().zip(figures.iter().skip(1)) {
                    put_limit(sheet, *gauge, *limit, figure);
                }
            }
        } else if line.contains("High Alarm") {
            let names = regex!(r"(High|Low) (Alarm|Warn)").find_iter(line);
            limits = names.filter_map(|name| optic::limit_named(name.as_str())).collect();
            gauges.clear();
        } else {
            let mut named: Vec<(usize, Metric)> = GAUGES
                .iter()
                .filter_map(|(_, heading, gauge)| Some((line.find(heading)?, *gauge)))
                .collect();
            named.sort_unstable();
            if !named.is_empty() {
                gauges = named.into_iter().map(|(_, gauge)| gauge).collect();
                limits.retain(|_| line.contains("Threshold"));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    #[test]
    fn a_bare_infinity_on_the_dark_link_does_not_lose_the_reply() {
        let text = r#"{"interfaces": {"Ethernet9/1": {"displayName": "Ethernet9/1", "mediaType": "400GBASE-DR4",
"vendorSn": "a \" -Infinity", "parameters": {"aggrRxPwr": {"channels": {"-": -Infinity}},
  "rxPower": {"channels": {"1": -30.0, "4": -Infinity}, "threshold": {"lowWarn": -6.5}},
  "txPower": {"channels": {"1": NaN}}, "voltage": {"channels": {"-": 3.25}}}},
"Ethernet10/1": {"displayName": "Ethernet10/1"}}}"#;
        read("eos-optics", text)
            .has(&[
                "Ethernet9/1 optic.rx_power_dbm[lane 0] = -30",
                "Ethernet9/1 optic.rx_power_dbm[lane 3] = -40",
            ])
            .has(&[
                "Ethernet9/1 optic.rx_power_dbm.low_warning = -6.5",
                "Ethernet9/1 optic.voltage_v = 3.25",
            ])
            .has(&[
                "Ethernet9/1 optic.serial = a \" -Infinity",
                "Ethernet9/1 optic.cable_type = optical",
            ])
            .lacks(&["Ethernet9/1 optic.tx_power_dbm", "Ethernet10/1"]);
    }

    #[test]
    fn detail_gives_each_name_one_lane_of_the_module() {
        let text = r#"{"interfaces": {"Ethernet9/3": {"channel": "3", "rxPower": -1.5,
            "details": {"rxPower": {"lowAlarmOverridden": false, "lowAlarm": -9.0}}}}}"#;
        read("eos-optics", text).has(&[
            "Ethernet9/3 optic.rx_power_dbm[lane 2] = -1.5",
            "Ethernet9/3 optic.rx_power_dbm.low_alarm = -9",
        ]);
    }

    #[test]
    fn text_orders_its_limits_by_its_headings() {
        let text = "        High Alarm  High Warn  Low Alarm  Low Warn
      Rx Power   Threshold  Threshold  Threshold  Threshold\nPort  (dBm)  (dBm)  (dBm)  (dBm)  (dBm)
Et9/1  -8.20 -   5.00  4.00  -10.00  -7.00\n";
        read("eos-optics", text).has(&[
            "Et9/1 optic.rx_power_dbm[lane 0] = -8.2",
            "Et9/1 optic.rx_power_dbm.low_alarm = -10",
        ]);
        let cut = text.split_once("  -10.00").unwrap().0;
        assert!(matches!(parse(cut, None), Err(ParseError::Damaged { .. })));
        assert_eq!(parse(&text.replace("Et9", "Te1"), None), Err(ParseError::Unrecognised));
    }

    #[test]
    fn the_plain_table_has_every_gauge() {
        let text = "      Temp  Voltage  Current  Tx Power  Rx Power
Port  (Celsius)  (Volts)  (mA)  (dBm)  (dBm)  Last Update\nEt9/1  44.5  3.3  70.1  N/A  -2.25  0:00:02 ago\n";
        read("eos-optics", text)
            .has(&["Et9/1 optic.rx_power_dbm[lane 0] = -2.25"])
            .lacks(&["Et9/1 optic.tx"]);
    }
}
