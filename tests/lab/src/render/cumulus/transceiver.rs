//! `nv show platform transceiver CAGE`. Breakout ports share the cage's channels in order.

use serde_json::{Value, json};

use crate::render::units::{Channel, power};
use crate::render::{Call, PortView};
use crate::scenario::{Limits, Module, Switch};

/// Which part of `cage` a port is: `swp7` is part 0 of `swp7`, and `swp7s1` part 1.
fn part_of(cage: &str, port: &PortView) -> Option<usize> {
    match port.link.port.strip_prefix(cage)? {
        "" => Some(0),
        rest => rest.strip_prefix('s')?.parse().ok(),
    }
}

pub(super) fn cage(call: &Call, switch: &Switch, cage: &str) -> Option<Value> {
    if !cage.strip_prefix("swp")?.chars().all(|c| c.is_ascii_digit()) {
        return None;
    }
    let parts: Vec<(usize, PortView)> =
        call.ports().filter_map(|port| Some((part_of(cage, &port)?, port))).collect();
    let (_, first) = parts.first()?;
    let module = &first.physics.nic.port.module;
    let mut tree = json!({
        "cable-type": "Passive copper cable", "diagnostics-status": "N/A", "error-status": "N/A",
        "identifier": "0x19 (OSFP 8X Pluggable Transceiver)", "status": "Inserted",
        "vendor-name": module.vendor, "vendor-pn": first.module_part(), "vendor-rev": "A1",
        "vendor-sn": first.module_serial(),
    });
    if first.physics.is_copper() {
        return Some(tree);
    }
    tree["cable-type"] = "Optical module".into();
    tree["diagnostics-status"] = "Diagnostic Data Available".into();
    let degrees = |c: f64| format!("{c:.2} C");
    let volts = |volts: f64| format!("{volts:.4} V");
    tree["temperature"] = measure(
        "temperature",
        degrees(module.temperature_c),
        module.temperature_limits.map(degrees),
    );
    tree["voltage"] = measure("voltage", volts(Module::VOLTS), Module::VOLT_LIMITS.map(volts));
    let lanes = first.physics.cable_lanes;
    for index in 0..switch.cage_lanes.max(lanes) {
        let user = parts.iter().find(|(part, _)| *part == index / lanes);
        let lane = user.map_or(Channel::DARK, |(_, port)| port.channel(index % lanes));
        tree["channel"][format!("channel-{}", index + 1)] = channel(lane, module);
    }
    Some(tree)
}

fn channel(lane: Channel, module: &Module) -> Value {
    let light = |dbm, limits: Limits| {
        measure("power", power(dbm), limits.map(|limit| format!("{limit:.2} dBm")))
    };
    let milliamps = |ma: f64| format!("{ma:.3} mA");
    json!({
        "rx-cdr-lol": "False", "rx-los": if lane.light.rx_dbm < -20.0 { "True" } else { "False" },
        "rx-power": light(lane.light.rx_dbm, module.rx_limits),
        "tx-bias-current": measure("current", milliamps(lane.bias_ma), module.bias_limits.map(milliamps)),
        "tx-cdr-lol": "False", "tx-fault": "False", "tx-los": "False",
        "tx-power": light(lane.light.tx_dbm, module.tx_limits),
    })
}

/// `alarm` stays `Off` even with no light, as it does on real switches.
fn measure(
    key: &str,
    value: String,
    [low_alarm, low_warning, high_warning, high_alarm]: [String; 4],
) -> Value {
    let mut measure = json!({
        "alarm": "Off", "high-alarm-threshold": high_alarm, "high-warning-threshold": high_warning,
        "low-alarm-threshold": low_alarm, "low-warning-threshold": low_warning,
    });
    measure[key] = value.into();
    measure
}
