//! `show interface transceiver details`. Lanes count from 1, and each repeats the module's gauges.

use serde_json::{Value, json};

use super::{merged, table};
use crate::render::PortView;
use crate::scenario::Module;

const LIMITS: [&str; 4] = ["alrm_lo", "warn_lo", "warn_hi", "alrm_hi"];

pub(super) fn details(port: &PortView) -> Value {
    let module = port.own_module();
    let identity = json!({
        "interface": port.name(), "sfp": "present", "type": format!("OSFP-{}", port.media_type()),
        "name": module.vendor, "partnum": port.module_part(), "serialnum": port.module_serial(),
    });
    if port.physics.is_copper() {
        return identity;
    }
    let lanes = (1_u8..).zip(port.channels()).map(|(number, lane)| {
        let gauges = [
            ("temperature", "temp", module.temperature_c, module.temperature_limits),
            ("voltage", "volt", Module::VOLTS, Module::VOLT_LIMITS),
            ("current", "current", lane.bias_ma, module.bias_limits),
            ("tx_pwr", "tx_pwr", lane.light.tx_dbm, module.tx_limits),
            ("rx_pwr", "rx_pwr", lane.light.rx_dbm, module.rx_limits),
        ];
        let mut row = json!({"lane_number": number.to_string()});
        for (key, prefix, figure, limits) in gauges {
            row[key] = format!("{figure:.2}").into();
            row[format!("{prefix}_flag")] = Value::Null;
            for (kind, limit) in LIMITS.into_iter().zip(limits) {
                row[format!("{prefix}_{kind}")] = format!("{limit:.2}").into();
            }
        }
        row
    });
    merged([identity, table("lane", lanes)])
}
