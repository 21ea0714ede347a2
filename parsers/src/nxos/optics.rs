//! `show interface transceiver details`. Lanes count from 1, anew for each breakout port.

use super::{port_heading, reply};
use crate::error::damaged;
use crate::format::Format;
use crate::json::Json;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::{each_port, headed_or_whole};
use crate::switch::module::{cable_type, figures, lane_from_one, put_gauge, put_limit};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, ModuleLimit};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-optics",
    ["show interface transceiver"],
    |text| reply::has_keys(text, &["ROW_interface", "sfp"])
        || (text.contains("transceiver is ") && port_heading().is_match(text)),
    read
);

/// A key in JSON, the start of its limits' keys, its label in text, and its gauge.
const GAUGES: [(&str, &str, &str, Metric); 5] = [
    ("temperature", "temp", "Temperature", Metric::OpticTemperatureC),
    ("voltage", "volt", "Voltage", Metric::OpticVoltageV),
    ("current", "current", "Current", Metric::OpticBiasMa),
    ("tx_pwr", "tx_pwr", "Tx Power", Metric::OpticTxPowerDbm),
    ("rx_pwr", "rx_pwr", "Rx Power", Metric::OpticRxPowerDbm),
];

/// In the order of the text's columns, which is not Arista's.
const LIMITS: [(&str, ModuleLimit); 4] = [
    ("alrm_hi", ModuleLimit::HighAlarm),
    ("alrm_lo", ModuleLimit::LowAlarm),
    ("warn_hi", ModuleLimit::HighWarning),
    ("warn_lo", ModuleLimit::LowWarning),
];

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = reply::parse(FORMAT.name, text)? else {
        return each_port(
            FORMAT.name,
            text,
            (port_heading(), &["transceiver is"]),
            sheet,
            read_text,
        );
    };
    for row in reply::rows(&reply, &["interface"]) {
        sheet.on(reply::text(row, "interface"));
        put_identity(sheet, |key, _| reply::text(row, key));
        for lane in reply::rows(row, &["lane"]).into_iter().chain([row]) {
            read_lane(lane, sheet);
        }
    }
    Ok(())
}

/// `find` is given a field's key in JSON and its label in text.
fn put_identity(sheet: &mut Sheet, find: impl Fn(&str, &str) -> String) {
    let presence = find("sfp", "transceiver is ");
    let known = ["present", "not present"].contains(&presence.as_str());
    sheet.put(Metric::OpticPresent, known.then_some(presence == "present"));
    // `len_cu` says nothing of the kind: optical modules fill it too.
    sheet.put(Metric::OpticCableType, cable_type(&find("type", "type is ")));
    sheet.put(Metric::OpticVendor, reported(&find("name", "name is ")));
    sheet.put(Metric::OpticPartNumber, reported(&find("partnum", "part number is ")));
    sheet.put(Metric::OpticSerial, reported(&find("serialnum", "serial number is ")));
    sheet.put(Metric::OpticFirmware, reported(&find("", "firmware version is ")));
}

fn read_lane(row: &Json, sheet: &mut Sheet) {
    let lane = lane_from_one(&reply::text(row, "lane_number")).unwrap_or(0);
    for (key, limits, _, gauge) in GAUGES {
        put_gauge(sheet, gauge, lane, &reply::text(row, key));
        for (suffix, limit) in LIMITS {
            put_limit(sheet, gauge, limit, &reply::text(row, &format!("{limits}_{suffix}")));
        }
    }
}

fn read_text(block: &str, sheet: &mut Sheet) -> Outcome {
    put_identity(sheet, |_, label| rows(block, label).next().unwrap_or_default().trim().to_owned());
    for (number, lines) in headed_or_whole(block, regex!(r"Lane Number: ?([0-9]+)")) {
        let first = lane_from_one(number).unwrap_or(0);
        for (_, _, label, gauge) in GAUGES {
            // `Current` also heads the table. If a filter took the headings, the order gives the lanes.
            let rows = rows(lines, label).map(figures).filter(|figures| !figures.is_empty());
            for (lane, figures) in (0..8).map(|later| first.saturating_add(later)).zip(rows) {
                let [figure, limits @ ..] = <[&str; 5]>::try_from(figures).map_err(|_| {
                    damaged(FORMAT.name, format!("a row of `{label}` is cut short"))
                })?;
                put_gauge(sheet, gauge, lane, figure);
                for ((_, limit), figure) in LIMITS.into_iter().zip(limits) {
                    put_limit(sheet, gauge, limit, figure);
                }
            }
        }
    }
    Ok(())
}

/// The rest of each line that starts with `label`.
fn rows<'a>(block: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    block.lines().filter_map(move |line| line.trim_start().strip_prefix(label))
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    const TEXT: &str = "\
Ethernet1/8
    transceiver is not present
Ethernet1/9
    transceiver is present
    type is QSFP-DD-400G-FR4
    part number is EX-400-FR4
    cisco part number is 10-0000-01
Lane Number:2 Network Lane
                Current              Alarms                  Warnings
    Tx Power          N/A         6.50 dBm   -7.30 dBm    3.50 dBm     -3.30 dBm
    Rx Power     -12.40 dBm --    6.50 dBm  -11.30 dBm    3.50 dBm     -7.30 dBm
";

    #[test]
    fn a_flag_is_no_sign_and_a_missing_value_does_not_shift_the_limits() {
        read("nxos-optics", TEXT)
            .has(&[
                "Ethernet1/9 optic.rx_power_dbm[lane 1] = -12.4",
                "Ethernet1/9 optic.rx_power_dbm.high_alarm = 6.5",
            ])
            .has(&[
                "Ethernet1/9 optic.tx_power_dbm.low_alarm = -7.3",
                "Ethernet1/9 optic.tx_power_dbm.low_warning = -3.3",
            ])
            .has(&[
                "Ethernet1/9 optic.part_number = EX-400-FR4",
                "Ethernet1/8 optic.present = false",
            ])
            .lacks(&["Ethernet1/9 optic.tx_power_dbm["]);
        let cut = TEXT.split_once("-11.30").unwrap().0;
        assert!(matches!(parse(cut, None), Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn json_counts_lanes_from_one_and_tells_copper_by_its_type() {
        let text = r#"{"TABLE_interface": {"ROW_interface": [
{"interface": "Ethernet1/1", "sfp": "present", "type": "QSFP-100G-CR4"},
{"interface": "Ethernet1/9/3", "sfp": "present", "type": "QSFP-100G-SR4", "len_cu": "50", "TABLE_lane":
  {"ROW_lane": {"lane_number": "1", "rx_pwr": "-40.00", "rx_pwr_flag": "--", "tx_pwr": null, "rx_pwr_warn_lo": -9.5}}}]}}"#;
        read("nxos-optics", text)
            .has(&[
                "Ethernet1/1 optic.cable_type = copper",
                "Ethernet1/9/3 optic.cable_type = optical",
            ])
            .has(&[
                "Ethernet1/9/3 optic.rx_power_dbm[lane 0] = -40",
                "Ethernet1/9/3 optic.rx_power_dbm.low_warning = -9.5",
            ])
            .lacks(&["Ethernet1/9/3 optic.tx_power_dbm"]);
    }
}
