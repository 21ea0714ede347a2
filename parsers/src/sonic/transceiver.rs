//! `show interfaces transceiver eeprom --dom`.

use std::collections::HashSet;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::{each_port, value};
use crate::switch::module::{lane_from_one, put_gauge, put_limit};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number, optic, text};

pub(super) const FORMAT: Format = switch_format!(
    "sonic-transceiver-eeprom",
    [
        "show interfaces transceiver eeprom",
        "show interfaces transceiver info",
        "sfputil eeprom",
        "sfpshow eeprom"
    ],
    |text| text.contains(": SFP EEPROM "),
    read
);

const NAMES: [(&str, Metric); 4] = [
    ("Vendor Name", Metric::OpticVendor),
    ("Vendor PN", Metric::OpticPartNumber),
    ("Vendor SN", Metric::OpticSerial),
    ("Active Firmware", Metric::OpticFirmware),
];

const LIMITS: [(&str, Metric); 5] = [
    ("RxPower", Metric::OpticRxPowerDbm),
    ("TxPower", Metric::OpticTxPowerDbm),
    ("TxBias", Metric::OpticBiasMa),
    ("Temp", Metric::OpticTemperatureC),
    ("Vcc", Metric::OpticVoltageV),
];

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let heading = regex!(r"(?m)^[ \t]*([!-~]+): SFP EEPROM ");
    let once = ["RX1Power", "Vendor PN", "Temperature:"];
    each_port(FORMAT.name, text, (heading, &once), sheet, |block, sheet| {
        let present = [("EEPROM detected", true), ("EEPROM Not detected", false)];
        sheet.put(
            Metric::OpticPresent,
            present.iter().find(|(mark, _)| block.contains(mark)).map(|is| is.1),
        );
        for (key, metric) in NAMES {
            sheet.put(metric, reported(value(block, key)));
        }
        let kind = ["Media Interface Technology", "Specification compliance", "Connector"]
            .iter()
            .find_map(|key| optic::cable_type(value(block, key)));
        sheet.put(Metric::OpticCableType, kind);
        read_gauges(block, sheet);
        Ok(())
    })
}

fn read_gauges(block: &str, sheet: &mut Sheet) {
    put_gauge(sheet, Metric::OpticTemperatureC, 0, value(block, "Temperature"));
    put_gauge(sheet, Metric::OpticVoltageV, 0, value(block, "Vcc"));
    let is_in_use = lanes_in_use(block);
    for (key, figure) in text::fields(block) {
        if let Some((gauge, lane)) = lane_gauge(key) {
            if is_in_use(lane) {
                put_gauge(sheet, gauge, lane, figure);
            }
        } else if let Some(limit) = optic::limit_named(key)
            && let Some((_, gauge)) = LIMITS.iter().find(|(prefix, _)| key.starts_with(prefix))
        {
            put_limit(sheet, *gauge, limit, figure);
        }
    }
}

fn lane_gauge(key: &str) -> Option<(Metric, u16)> {
    let gauges = [
        ("RX", "Power", Metric::OpticRxPowerDbm),
        ("TX", "Power", Metric::OpticTxPowerDbm),
        ("TX", "Bias", Metric::OpticBiasMa),
    ];
    gauges.into_iter().find_map(|(way, kind, gauge)| {
        Some((gauge, lane_from_one(key.strip_prefix(way)?.strip_suffix(kind)?)?))
    })
}

/// A lane that the module does not have reads as a dark one. The count of media lanes is that of
/// one application only, so a lane past it is real if its laser draws current.
fn lanes_in_use(block: &str) -> impl Fn(u16) -> bool {
    let lanes = number::index(value(block, "Media Lane Count")).filter(|lanes| *lanes > 0);
    let drawing: HashSet<u16> = text::fields(block)
        .filter_map(|(key, figure)| match lane_gauge(key)? {
            (Metric::OpticBiasMa, lane) => (number::decimal(figure)? > 0.0).then_some(lane),
            _ => None,
        })
        .collect();
    move |lane| lanes.is_none_or(|lanes| lane < lanes) || drawing.contains(&lane)
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    const CAGES: &str = "\
Ethernet8: SFP EEPROM detected
        Media Interface Technology: 1310 nm EML
        Media Lane Count: 2
        Vendor Name: Example Optics   
        Vendor SN: EX0042
        ChannelMonitorValues:
                RX1Power: -1.25dBm
                RX2Power: -infdBm
                RX3Power: -infdBm
                RX4Power: -infdBm
                TX2Bias: 0.0mA
                TX3Bias: 61.5mA
                TX4Bias: 0.0mA
        ChannelThresholdValues:
                RxPowerLowAlarm   : -9.5dBm
        ModuleMonitorValues:
                Requested Tx Power: -8.0dBm
                Vcc: 3.3Volts
        ModuleThresholdValues:
Ethernet16: SFP EEPROM Not detected
Ethernet24: SFP EEPROM is not applicable for RJ45 port
Ethernet32: SFP EEPROM detected
        Specification compliance: passive_copper_media_interface
                RX1Power: -infdBm
";

    #[test]
    fn a_dark_lane_is_kept_and_an_unused_one_is_not() {
        read("sonic-transceiver-eeprom", CAGES)
            .has(&["Ethernet8 optic.rx_power_dbm[lane 0] = -1.25"])
            .has(&["Ethernet8 optic.rx_power_dbm[lane 1] = -40"])
            .has(&["Ethernet8 optic.rx_power_dbm[lane 2] = -40"])
            .has(&[
                "Ethernet8 optic.rx_power_dbm.low_alarm = -9.5",
                "Ethernet8 optic.voltage_v = 3.3",
            ])
            .lacks(&["Ethernet8 optic.rx_power_dbm[lane 3]", "Ethernet8 optic.tx_power_dbm"]);
    }

    #[test]
    fn empty_cages_and_copper_have_no_light() {
        read("sonic-transceiver-eeprom", CAGES)
            .has(&["Ethernet8 optic.vendor = Example Optics", "Ethernet16 optic.present = false"])
            .has(&["Ethernet32 optic.cable_type = copper"])
            .lacks(&["Ethernet24", "Ethernet32 optic.rx_power_dbm"]);
    }
}
