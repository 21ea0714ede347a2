//! `ethtool -m`: a module's identity, gauges and limits.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, Reading, number, optic, spelling, text};

pub(in crate::linux) const FORMAT: Format = Format {
    name: "ethtool-module",
    asked_by: |command| {
        super::asked_with(command, &["-m", "--module-info", "--dump-module-eeprom"])
    },
    recognises: |text| {
        text::fields(text).any(|(key, value)| {
            key == "Identifier" && value.starts_with("0x") && !value.contains(':')
                || key.starts_with("Rcvr signal ")
                || key == "Receiver signal average optical power"
        })
    },
    parse: |text| Ok(parse(text)),
};

/// How a gauge's label starts, on SFP and QSFP modules and in their limits.
const GAUGES: [(&str, Metric); 9] = [
    ("Module temperature", Metric::OpticTemperatureC),
    ("Module voltage", Metric::OpticVoltageV),
    ("Laser bias current", Metric::OpticBiasMa),
    ("Laser tx bias current", Metric::OpticBiasMa),
    ("Laser output power", Metric::OpticTxPowerDbm),
    ("Transmit avg optical power", Metric::OpticTxPowerDbm),
    ("Laser rx power", Metric::OpticRxPowerDbm),
    ("Rcvr signal", Metric::OpticRxPowerDbm),
    ("Receiver signal", Metric::OpticRxPowerDbm),
];

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for (key, value) in text::fields(text) {
        let given = spelling::reported(value);
        match key {
            "Vendor name" => sheet.put(Metric::OpticVendor, given),
            "Vendor PN" => {
                sheet.put(Metric::OpticPartNumber, given);
                sheet.put(Metric::OpticPresent, given.map(|_| true));
            }
            "Vendor SN" => sheet.put(Metric::OpticSerial, given),
            "Active firmware version" => sheet.put(Metric::OpticFirmware, given),
            // Not `Connector`: some active optical cables call theirs a copper pigtail.
            "Transmitter technology" | "Transceiver type" | "Laser wavelength" => {
                sheet.put(Metric::OpticCableType, optic::cable_type(value));
            }
            _ => sheet.add(gauge(key, value)),
        }
    }
    optic::measured_only(sheet.finish())
}

/// An alarm flag has a gauge's label too, but its `On` or `Off` is no number.
fn gauge(label: &str, value: &str) -> Option<Reading> {
    let (_, metric) = GAUGES.into_iter().find(|(start, _)| label.starts_with(start))?;
    let is_power = matches!(metric, Metric::OpticRxPowerDbm | Metric::OpticTxPowerDbm);
    let value = if is_power { optic::dbm(value) } else { number::decimal(value) }?;
    if label.ends_with("threshold") {
        return Some(Reading::new(metric.limit(optic::limit_named(label)?)?, value));
    }
    if !is_power && metric != Metric::OpticBiasMa {
        return Some(Reading::new(metric, value));
    }
    let lane = match label.split_once("(Channel") {
        Some((_, channel)) => number::index(channel.trim_end_matches(')'))?.checked_sub(1)?,
        None => 0,
    };
    Some(Reading::new(metric, value).at(Index::Lane(lane)))
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn channels_count_from_one_and_flags_are_not_limits() {
        let text = "\tIdentifier : 0x11 (QSFP28)\n\tTransmitter technology : 0x40 (1310 nm DFB)\n\
            \tVendor SN : Q88\n\tModule voltage : 3.3100 V\n\
            \tRcvr signal avg optical power(Channel 1) : 0.5012 mW / -3.00 dBm\n\
            \tRcvr signal avg optical power(Channel 2) : 0.0000 mW / -inf dBm\n\
            \tLaser rx power low warning (Channel 2) : On\n\
            \tLaser rx power low warning threshold : 0.1259 mW / -9.00 dBm\n";
        read("ethtool-module", text).has(&[
            "optic.cable_type = optical",
            "optic.serial = Q88",
            "optic.voltage_v = 3.31",
            "optic.rx_power_dbm[lane 0] = -3",
            "optic.rx_power_dbm[lane 1] = -40",
            "optic.rx_power_dbm.low_warning = -9",
        ]);
    }

    #[test]
    fn an_sfp_has_one_lane_and_limits_of_zero_are_no_limits() {
        let text = "Identifier : 0x03 (SFP)\nLaser bias current : 7.250 mA\n\
            Laser bias current high alarm threshold : 0.000 mA\n\
            Laser bias current low alarm threshold : 0.000 mA\n";
        read("ethtool-module", text)
            .has(&["optic.bias_ma[lane 0] = 7.25"])
            .lacks(&["optic.bias_ma."]);
    }

    #[test]
    fn copper_is_not_a_dark_optic() {
        let text = "Identifier : 0x11 (QSFP28)\nTransmitter technology : 0xa0 (Copper cable unequalized)\n\
            Module temperature : 0.00 degrees C / 32.00 degrees F\nModule voltage : 0.0000 V\n\
            Rcvr signal avg optical power(Channel 1) : 0.0000 mW / -inf dBm\n";
        read("ethtool-module", text).has(&["optic.cable_type = copper"]).lacks(&[
            "optic.rx",
            "optic.temp",
            "optic.volt",
        ]);
    }
}
