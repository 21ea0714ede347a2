//! `nv show platform transceiver CAGE` and `l1-show PORT`. Breakout ports share the cage's channels in order.

use serde_json::{Value, json};

use crate::render::units::{Channel, joined, power};
use crate::render::{Answer, Call, PortView};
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

pub(super) fn l1_show(call: &Call, args: &[&str]) -> Answer {
    let Some(port) = args.first().and_then(|name| super::by_name(call, name)).filter(|_| call.root)
    else {
        return Answer::failure(1, "l1-show needs root, and a port");
    };
    let cage = port.link.port.rsplit_once('s').map(|it| it.0).filter(|it| !it.is_empty());
    let cage = cage.unwrap_or(&port.link.port);
    let lanes = call.ports().filter(|it| part_of(cage, it).is_some()).flat_map(|it| it.channels());
    let lanes: Vec<Channel> = lanes.collect();
    let light = |dbm: fn(&Channel) -> f64| {
        let milliwatts =
            lanes.iter().map(|lane| format!("{:.4}", libm::pow(10.0, dbm(lane) / 10.0)));
        if port.physics.is_copper() {
            "None".to_owned()
        } else {
            format!("[{}]", joined(milliwatts, ", "))
        }
    };
    let (state, speed) = (if port.is_up() { "Up" } else { "Down" }, port.physics.speed_gbps);
    Answer::lines([
        format!("Port:  {}", port.link.port),
        "  Module Info".to_owned(),
        format!("      Vendor Name: {:22} PN: {}", port.own_module().vendor, port.module_part()),
        "  Configured State".to_owned(),
        format!("      Admin: Admin Up     Speed: {speed}G     MTU: {}", port.ip_mtu()),
        "  Operational State".to_owned(),
        format!("      Link Status: Kernel: {state:14} Hardware: {state}"),
        format!("      TX Power (mW): {}", light(|lane| lane.light.tx_dbm)),
        format!("      RX Power (mW): {}", light(|lane| lane.light.rx_dbm)),
    ])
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
