//! `transceiver dom thresholds` and `show inventory`. Channels count from 1.

use serde_json::{Value, json};

use super::MINUS_INFINITY;
use crate::model::DARK_DBM;
use crate::render::units::Channel;
use crate::render::{Call, PortView};
use crate::scenario::{Limits, Module};

/// What a dark lane reads.
const FLOOR_DBM: f64 = -30.0;

/// Copper has no `parameters`.
pub(super) fn dom(port: &PortView) -> Value {
    let mut dom = json!({
        "displayName": port.name(), "mediaType": port.media_type(), "vendorSn": port.module_serial(),
    });
    if port.physics.is_copper() {
        return dom;
    }
    let (module, channels) = (port.own_module(), port.channels());
    let by_lane = |figure: fn(&Channel) -> f64| -> Value {
        (1_u8..).zip(&channels).map(|(number, lane)| (number.to_string(), figure(lane))).collect()
    };
    let lit = channels.iter().filter(|lane| lane.light.rx_dbm > DARK_DBM);
    let total_mw: f64 = lit.map(|lane| 10_f64.powf(lane.light.rx_dbm / 10.0)).sum();
    let total = if total_mw > 0.0 { json!(10.0 * total_mw.log10()) } else { json!(MINUS_INFINITY) };
    dom["parameters"] = json!({
        "aggrRxPwr": {"channels": {"-": total}, "unit": "dBm"},
        "rxPower": gauge(&by_lane(|lane| lane.light.rx_dbm.max(FLOOR_DBM)), module.rx_limits, "dBm"),
        "txPower": gauge(&by_lane(|lane| lane.light.tx_dbm.max(FLOOR_DBM)), module.tx_limits, "dBm"),
        "txBias": gauge(&by_lane(|lane| lane.bias_ma), module.bias_limits, "mA"),
        "temperature": gauge(&json!({"-": module.temperature_c}), module.temperature_limits, "C"),
        "voltage": gauge(&json!({"-": Module::VOLTS}), Module::VOLT_LIMITS, "V"),
    });
    dom
}

fn gauge(
    channels: &Value,
    [low_alarm, low_warn, high_warn, high_alarm]: Limits,
    unit: &str,
) -> Value {
    let threshold = json!({
        "highAlarm": high_alarm, "highWarn": high_warn, "lowAlarm": low_alarm, "lowWarn": low_warn,
    });
    json!({"channels": channels, "threshold": threshold, "unit": unit})
}

pub(super) fn inventory(call: &Call) -> Value {
    let slot = |port: PortView| {
        let cage = port.name().strip_prefix("Ethernet")?.split('/').next()?.to_owned();
        let module = json!({
            "mfgName": port.own_module().vendor, "modelName": port.module_part(),
            "serialNum": port.module_serial(),
        });
        Some((cage, module))
    };
    json!({"xcvrSlots": call.ports().filter_map(slot).collect::<Value>()})
}
