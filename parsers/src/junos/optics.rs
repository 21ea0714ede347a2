//! `show interfaces diagnostics optics`. Lanes count from 0.

use std::collections::HashMap;

use super::port_heading;
use super::reply::{self, Node};
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::flag;
use crate::switch::blocks::{each_port, headed};
use crate::switch::module::{put_gauge, put_limit};
use crate::switch::{Outcome, switch_format};
use crate::{Index, Metric, number, optic, text};

pub(super) const FORMAT: Format =
    switch_format!("junos-optics", ["show interfaces diagnostics optics"], recognises, read);

/// The most lanes that a module has.
const MAX_LANES: u16 = 8;

/// Each gauge's keys in XML, then its labels in text. A limit's key starts with one of them.
const GAUGES: [(Metric, &[&str], &[&str]); 5] = [
    (Metric::OpticTemperatureC, &["module-temperature"], &["Module temperature"]),
    (Metric::OpticVoltageV, &["module-voltage"], &["Module voltage"]),
    (Metric::OpticBiasMa, &["laser-bias-current"], &["Laser bias current"]),
    (Metric::OpticTxPowerDbm, &["laser-output-power", "laser-tx-power"], &["Laser output power"]),
    (
        Metric::OpticRxPowerDbm,
        &["laser-rx-optical-power", "rx-signal-avg-optical-power", "laser-rx-power"],
        &["Laser receiver power", "Receiver signal average optical power", "Laser rx power"],
    ),
];

fn recognises(text: &str) -> bool {
    let has = |mark| text.contains(mark);
    reply::has(text, "optics-diagnostics")
        || (has("Physical interface:")
            && (has("Module temperature") || has("Laser ") || has("Optical diagnostics")))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = Node::parse(FORMAT.name, text)? else {
        return each_port(
            FORMAT.name,
            text,
            (port_heading(), &["Module voltage  "]),
            sheet,
            read_text,
        );
    };
    reply.each_port(sheet, |port, sheet| {
        for module in port.children("optics-diagnostics") {
            for lane in module.children("optics-diagnostics-lane-values") {
                if let Some(index) = number::index(lane.text("lane-index")) {
                    read_element(lane, index, sheet);
                    let lost = flag(lane.text("rx-loss-of-signal-alarm"));
                    sheet.put_at(Metric::OpticRxLos, Index::Lane(index), lost);
                }
            }
            read_element(module, 0, sheet);
        }
    });
    Ok(())
}

fn read_element(element: &Node, lane: u16, sheet: &mut Sheet) {
    for child in element.all_children() {
        let Some((gauge, rest)) = gauge_named(child.name()) else { continue };
        // A power comes twice; the key without `-dbm` is in milliwatts.
        let in_dbm = rest.strip_suffix("-dbm");
        if in_dbm.is_some() || !matches!(gauge, Metric::OpticRxPowerDbm | Metric::OpticTxPowerDbm) {
            put(sheet, gauge, in_dbm.unwrap_or(rest), lane, child.text(""));
        }
    }
}

fn read_text(block: &str, sheet: &mut Sheet) -> Outcome {
    let heading = regex!(r"(?m)^[ \t]*Lane ([0-9]+)");
    for (lane, lines) in headed(block, heading) {
        let Some(lane) = number::index(lane) else { continue };
        for (label, figure) in text::fields(lines) {
            if let Some((gauge, rest)) = gauge_named(label) {
                put(sheet, gauge, rest, lane, figure);
            } else if label == "Rx loss of signal alarm" {
                sheet.put_at(Metric::OpticRxLos, Index::Lane(lane), flag(figure));
            }
        }
    }
    // What is under no lane's heading. If a filter took the headings, the order gives the lanes.
    let mut seen = HashMap::new();
    for (label, figure) in text::fields(heading.split(block).next().unwrap_or_default()) {
        let Some((gauge, rest)) = gauge_named(label) else { continue };
        let Some(lane) = seen.entry(label).or_insert(0..MAX_LANES).next() else {
            return Err(damaged(FORMAT.name, "it has several ports' lanes and no port's name"));
        };
        put(sheet, gauge, rest, lane, figure);
    }
    Ok(())
}

/// The gauge that a key or label starts with, and the rest of it.
fn gauge_named(key: &str) -> Option<(Metric, &str)> {
    GAUGES.iter().find_map(|(gauge, keys, labels)| {
        let rest = keys.iter().chain(*labels).find_map(|name| key.strip_prefix(name))?;
        Some((*gauge, rest))
    })
}

/// A name that goes on without `threshold` is an alarm's flag, and is left.
fn put(sheet: &mut Sheet, gauge: Metric, rest: &str, lane: u16, figure: &str) {
    if rest.is_empty() {
        put_gauge(sheet, gauge, lane, figure);
    } else if let Some(limit) = optic::limit_named(rest).filter(|_| rest.ends_with("threshold")) {
        put_limit(sheet, gauge, limit, figure);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn xml_gives_dbm_exact_degrees_and_limits_but_no_flags() {
        let xml = r#"<interface-information><physical-interface><name>et-0/0/1</name><optics-diagnostics>
<module-temperature junos:celsius="41.4">41 degrees C / 107 degrees F</module-temperature>
<module-voltage-low-alarm>off</module-voltage-low-alarm>
<laser-rx-power-low-warn-threshold>0.2</laser-rx-power-low-warn-threshold>
<laser-rx-power-low-warn-threshold-dbm>-6.99</laser-rx-power-low-warn-threshold-dbm>
<optics-diagnostics-lane-values><lane-index>2</lane-index><laser-rx-optical-power>0.000</laser-rx-optical-power>
<laser-rx-optical-power-dbm>- Inf</laser-rx-optical-power-dbm><rx-loss-of-signal-alarm>On</rx-loss-of-signal-alarm>
</optics-diagnostics-lane-values></optics-diagnostics></physical-interface>
<physical-interface><name>xe-0/0/2</name><optics-diagnostics>
<rx-signal-avg-optical-power-dbm>-3.5</rx-signal-avg-optical-power-dbm></optics-diagnostics></physical-interface>
<physical-interface><name>et-0/0/3</name><optics-diagnostics>
<optic-diagnostics-not-available>N/A</optic-diagnostics-not-available></optics-diagnostics></physical-interface>
</interface-information>"#;
        read("junos-optics", xml)
            .has(&[
                "et-0/0/1 optic.temperature_c = 41.4",
                "et-0/0/1 optic.rx_power_dbm[lane 2] = -40",
            ])
            .has(&[
                "et-0/0/1 optic.rx_power_dbm.low_warning = -6.99",
                "et-0/0/1 optic.rx_los[lane 2] = true",
            ])
            .has(&["xe-0/0/2 optic.rx_power_dbm[lane 0] = -3.5"])
            .lacks(&["et-0/0/1 optic.voltage_v", "et-0/0/3"]);
    }

    #[test]
    fn text_gives_lanes_by_heading_or_by_order() {
        let lane = |dbm| format!("    Laser receiver power   :  0.500 mW / {dbm} dBm\n");
        let text = format!(
            "Physical interface: et-0/0/1\n    Laser rx power low alarm threshold :  0.1 mW / -10.00 dBm
  Lane 0\n{}  Lane 1\n{}",
            lane("-3.01"),
            lane("-7.5")
        );
        read("junos-optics", &text).has(&[
            "et-0/0/1 optic.rx_power_dbm[lane 1] = -7.5",
            "et-0/0/1 optic.rx_power_dbm.low_alarm = -10",
        ]);
        let command = "show interfaces diagnostics optics et-0/0/1 | match receiver";
        read_from("junos-optics", command, &(lane("-3.01") + &lane("-7.5")))
            .has(&["optic.rx_power_dbm[lane 1] = -7.5"]);
    }
}
