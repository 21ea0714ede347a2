//! The PHY commands. Their keys are those of the documented text; the JSON types are unverified.

use serde_json::{Value, json};

use crate::model::{Count, Since, whole};
use crate::render::PortView;
use crate::render::units::ber;

/// Eight lanes and sixteen bins, whatever the width and the FEC.
pub(super) fn health(port: &PortView) -> Value {
    let totals = port.totals(Since::Clear);
    let (rx, effective) = (&totals.rx, totals.rx[Count::EffectiveErrors]);
    let bits = rx[Count::LineBits] as f64;
    let mut health = json!({
        "time-since-last-clear-min": whole(totals.age_s / 60.0), "phy-received-bits": rx[Count::LineBits],
        "symbol-errors": effective, "effective-errors": effective, "raw-ber": ber(rx.raw_errors(), bits),
        "symbol-ber": ber(effective, bits), "effective-ber": ber(effective, bits),
    });
    for (lane, &errors) in rx.lanes.iter().enumerate() {
        let lane_ber = if errors == 0 {
            "0".to_owned()
        } else {
            ber(errors, bits / port.physics.width as f64)
        };
        health[format!("phy-raw-errors-lane{lane}")] = errors.into();
        health[format!("raw-ber-lane{lane}")] = lane_ber.into();
    }
    for (bin, &count) in rx.bins.iter().enumerate() {
        health[format!("rs-num-corr-err-bin{bin}")] =
            if bin < port.physics.bins() { count } else { 0 }.into();
    }
    health
}

/// A valid command with a like name, and no BER in it.
pub(super) fn diagnostics(port: &PortView) -> Value {
    json!({"pd-fsm-state": "0x7", "eth-an-fsm-state": if port.is_up() { "0x6" } else { "0x0" }})
}
