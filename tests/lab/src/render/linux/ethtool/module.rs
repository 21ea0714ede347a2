//! `ethtool -m`, in the SFF-8636 layout for every module with several lanes.

use super::UNSUPPORTED;
use crate::render::units::{Channel, power};
use crate::render::{Answer, PortView};
use crate::scenario::{Limits, Module};

type Unit = fn(f64) -> String;

const MILLIAMPS: Unit = |ma| format!("{ma:.3} mA");
const DEGREES: Unit = |c| format!("{c:.2} degrees C / {:.2} degrees F", c * 1.8 + 32.0);
const VOLTS: Unit = |volts| format!("{volts:.4} V");

pub(super) fn print(port: &PortView) -> Answer {
    if port.is_virtual() {
        return Answer::failure(1, UNSUPPORTED);
    } else if !port.call.root {
        return Answer::failure(1, "netlink error: Operation not permitted");
    } else if !port.has_module() {
        return Answer::failure(1, "netlink error: Input/output error");
    }
    let (module, copper) = (&port.physics.nic.module, port.physics.is_copper());
    let (code, form) = port.form_factor();
    let (connector, technology) = if copper {
        ("0x23 (No separable connector)", "0xa0 (Copper cable unequalized)")
    } else {
        ("0x0c (MPO Parallel Optic)", "0x40 (1310 nm DFB)")
    };
    let mut lines = vec![
        row("Identifier", &format!("{code:#04x} ({form})")),
        row("Connector", connector),
        row("Transmitter technology", technology),
        row("Vendor name", &module.vendor),
        row("Vendor PN", &port.module_part()),
        row("Vendor rev", "A1"),
        row("Vendor SN", &port.module_serial()),
    ];
    if !copper {
        lines.push(row("Module temperature", &DEGREES(module.temperature_c)));
        lines.push(row("Module voltage", &VOLTS(Module::VOLTS)));
        lines.extend(lanes(port));
        lines.extend(limits("Laser bias current", module.bias_limits, MILLIAMPS));
        lines.extend(limits("Laser output power", module.tx_limits, power));
        lines.extend(limits("Module temperature", module.temperature_limits, DEGREES));
        lines.extend(limits("Module voltage", Module::VOLT_LIMITS, VOLTS));
        lines.extend(limits("Laser rx power", module.rx_limits, power));
    }
    Answer::lines(lines)
}

fn row(key: &str, value: &str) -> String {
    format!("\t{key:<41} : {value}")
}

fn lanes(port: &PortView) -> Vec<String> {
    let count = port.physics.cable_lanes;
    let measure = |single: &str, several: &str, value: fn(Channel) -> String| -> Vec<String> {
        let key = |lane: usize| {
            if count == 1 { single.to_owned() } else { format!("{several}(Channel {})", lane + 1) }
        };
        (0..count).map(|lane| row(&key(lane), &value(port.channel(lane)))).collect()
    };
    [
        measure("Laser bias current", "Laser tx bias current ", |lane| MILLIAMPS(lane.bias_ma)),
        measure("Laser output power", "Transmit avg optical power ", |lane| {
            power(lane.light.tx_dbm)
        }),
        measure("Receiver signal average optical power", "Rcvr signal avg optical power", |lane| {
            power(lane.light.rx_dbm)
        }),
    ]
    .concat()
}

fn limits(
    name: &str,
    [low_alarm, low_warning, high_warning, high_alarm]: Limits,
    unit: Unit,
) -> [String; 4] {
    [
        ("high alarm", high_alarm),
        ("low alarm", low_alarm),
        ("high warning", high_warning),
        ("low warning", low_warning),
    ]
    .map(|(kind, limit)| row(&format!("{name} {kind} threshold"), &unit(limit)))
}
