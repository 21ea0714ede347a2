//! `show interfaces diagnostics optics` and `show chassis pic`. Lanes count from 0.

use super::{leaf, node, reply};
use crate::model::DARK_DBM;
use crate::render::{Answer, Call, PortView};
use crate::scenario::{Limits, Module};

const LIMITS: [&str; 4] = ["low-alarm", "low-warn", "high-warn", "high-alarm"];

pub(super) fn diagnostics(port: &PortView) -> Vec<String> {
    if port.physics.is_copper() {
        return vec![node("optics-diagnostics", [leaf("optic-diagnostics-not-available", "N/A")])];
    }
    let module = port.own_module();
    let plain = |key: &str, figure: f64| leaf(key, format!("{figure:.3}"));
    let mut elements = vec![
        degrees("module-temperature", module.temperature_c),
        plain("module-voltage", Module::VOLTS),
    ];
    let mut add = |gauge: &str, limits: Limits, print: &dyn Fn(&str, f64) -> String| {
        for (kind, limit) in LIMITS.into_iter().zip(limits) {
            elements.push(print(&format!("{gauge}-{kind}-threshold"), limit));
        }
    };
    add("module-temperature", module.temperature_limits, &degrees);
    add("module-voltage", Module::VOLT_LIMITS, &plain);
    add("laser-bias-current", module.bias_limits, &plain);
    add("laser-tx-power", module.tx_limits, &power);
    add("laser-rx-power", module.rx_limits, &power);
    elements.extend(port.channels().into_iter().enumerate().map(|(index, lane)| {
        let values = [
            leaf("lane-index", index),
            plain("laser-bias-current", lane.bias_ma),
            power("laser-output-power", lane.light.tx_dbm),
            power("laser-rx-optical-power", lane.light.rx_dbm),
            leaf("laser-rx-power-low-alarm", on_off(lane.light.rx_dbm < module.rx_limits[0])),
            leaf("rx-loss-of-signal-alarm", on_off(lane.light.rx_dbm <= DARK_DBM)),
        ];
        node("optics-diagnostics-lane-values", values)
    }));
    vec![node("optics-diagnostics", elements)]
}

fn on_off(on: bool) -> &'static str {
    if on { "On" } else { "Off" }
}

fn degrees(key: &str, celsius: f64) -> String {
    let text = format!("{celsius:.0} degrees C / {:.0} degrees F", celsius * 1.8 + 32.0);
    format!("<{key} junos:celsius=\"{celsius:.1}\">{text}</{key}>\n")
}

/// In milliwatts, then in dBm.
fn power(key: &str, dbm: f64) -> String {
    let in_dbm = if dbm <= DARK_DBM { "- Inf".to_owned() } else { format!("{dbm:.2}") };
    leaf(key, format!("{:.3}", 10_f64.powf(dbm / 10.0))) + &leaf(&format!("{key}-dbm"), in_dbm)
}

/// Unverified. It is keyed by cage.
pub(super) fn pic(call: &Call) -> Answer {
    let module = |port: PortView| {
        let cage = port.name().rsplit('/').next()?.split(':').next()?;
        let fields = [
            leaf("port-number", cage),
            leaf("cable-type", port.media_type().replace('-', " ")),
            leaf("sfp-vendor-name", &port.own_module().vendor),
            leaf("sfp-vendor-pno", port.module_part()),
        ];
        Some(node("port", fields))
    };
    let ports = node("port-information", call.ports().filter_map(module));
    let detail = node("pic-detail", [leaf("slot", 0), leaf("pic-slot", 0), ports]);
    reply("fpc-information", [node("fpc", [detail])])
}
