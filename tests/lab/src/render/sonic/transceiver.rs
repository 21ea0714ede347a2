//! `show interfaces transceiver eeprom --dom`. Lanes that the module lacks read as dark ones.

use super::Named;
use crate::model::DARK_DBM;
use crate::render::units::joined;
use crate::scenario::{Limits, Module, SONIC_LANES_A_CAGE};

pub(super) fn eeprom((name, port): &Named) -> String {
    let (module, copper) = (port.own_module(), port.physics.is_copper());
    let technology = if copper { "Copper cable unequalized" } else { "1310 nm EML" };
    let identity = [
        "Identifier: OSFP 8X Pluggable Transceiver".to_owned(),
        format!("Media Interface Technology: {technology}"),
        format!("Media Lane Count: {}", port.physics.cable_lanes),
        format!("Vendor Name: {:16}", module.vendor),
        format!("Vendor PN: {:16}", port.module_part()),
        format!("Vendor SN: {:16}", port.module_serial()),
    ];
    let head = format!("{name}: SFP EEPROM detected\n{}", indented(8, identity));
    if copper {
        return head;
    }
    let dbm = |dbm: f64| if dbm <= DARK_DBM { "-inf".to_owned() } else { format!("{dbm:.3}") };
    let lanes = || (0..SONIC_LANES_A_CAGE).map(|lane| (lane + 1, port.channel(lane)));
    let received = lanes().map(|(n, lane)| format!("RX{n}Power: {}dBm", dbm(lane.light.rx_dbm)));
    let sent = lanes().flat_map(|(n, lane)| {
        [
            format!("TX{n}Bias: {:.1}mA", lane.bias_ma),
            format!("TX{n}Power: {}dBm", dbm(lane.light.tx_dbm)),
        ]
    });
    let lane_limits = [
        limits("RxPower", module.rx_limits, "dBm"),
        limits("TxBias", module.bias_limits, "mA"),
        limits("TxPower", module.tx_limits, "dBm"),
    ];
    let module_limits = [
        limits("Temp", module.temperature_limits, "C"),
        limits("Vcc", Module::VOLT_LIMITS, "Volts"),
    ];
    let gauges = vec![
        format!("Temperature: {:.1}C", module.temperature_c),
        format!("Vcc: {}Volts", Module::VOLTS),
    ];
    let sections = [
        ("ChannelMonitorValues", received.chain(sent).collect()),
        ("ChannelThresholdValues", lane_limits.concat()),
        ("ModuleMonitorValues", gauges),
        ("ModuleThresholdValues", module_limits.concat()),
    ];
    let sections =
        sections.map(|(title, lines)| format!("        {title}:\n{}", indented(16, lines)));
    head + &sections.concat()
}

fn limits(gauge: &str, limits: Limits, unit: &str) -> [String; 4] {
    [("HighAlarm", 3), ("HighWarning", 2), ("LowAlarm", 0), ("LowWarning", 1)]
        .map(|(kind, place)| format!("{gauge}{kind:11}: {:?}{unit}", limits[place]))
}

fn indented(spaces: usize, lines: impl IntoIterator<Item = String>) -> String {
    joined(lines.into_iter().map(|line| format!("{:spaces$}{line}\n", "")), "")
}
