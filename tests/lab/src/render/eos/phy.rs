//! `phy detail` and the FEC histogram. A value is that of the last poll that saw any errors.

use serde_json::{Value, json};

use crate::model::{Count, Counts, Since, whole};
use crate::render::PortView;
use crate::render::switch::EPOCH_S;
use crate::scenario::Fec;

/// The lab's own figure; Arista gives none.
const POLL_S: f64 = 1.0;
/// How many polls saw the errors that were counted before the scenario began, at most.
const OLD_CHANGES: u64 = 13;

/// The receiver's totals at each poll so far.
fn polls(port: &PortView) -> Vec<Counts> {
    let at = |poll: u64| port.at(poll as f64 * POLL_S).totals(Since::Boot).rx;
    (0..=whole((port.call.now / POLL_S).floor())).map(at).collect()
}

fn attribute(polls: &[Counts], count: impl Fn(&Counts) -> u64) -> Value {
    let old = polls.first().map_or(0, &count);
    let (mut value, mut changes) = (old.min(3), old.min(OLD_CHANGES));
    let mut last = if old > 0 { EPOCH_S - 86_400.0 } else { 0.0 };
    for (poll, pair) in (1_u32..).zip(polls.windows(2)) {
        let rise = count(&pair[1]).saturating_sub(count(&pair[0]));
        if rise > 0 {
            (value, changes, last) = (rise, changes + 1, EPOCH_S + f64::from(poll) * POLL_S);
        }
    }
    json!({"value": value, "changes": changes, "lastChange": last})
}

fn encoding(port: &PortView) -> (&'static str, Option<&'static str>) {
    match port.physics.fec {
        Fec::None => ("disabled", None),
        Fec::Firecode => ("fireCode", None),
        Fec::Rs528 => ("reedSolomon", Some("528")),
        Fec::Rs544 => ("reedSolomon", Some("544")),
        Fec::Rs272 => ("reedSolomon", Some("272")),
    }
}

/// With no FEC there is no `fec` key.
pub(super) fn detail(port: &PortView) -> Value {
    let state = json!({"value": if port.is_up() { "up" } else { "down" }});
    let speed =
        if port.is_up() { format!("{}Gbps", port.physics.speed_gbps) } else { "unknown".into() };
    let mut phy = json!({
        "description": {"phyChipName": "BCM78900-TSCP", "location": "line"},
        "pcs": {"linkStatus": state}, "operSpeed": speed,
    });
    if port.physics.fec != Fec::None {
        let ((encoding, size), polls) = (encoding(port), polls(port));
        phy["fec"] = json!({
            "encoding": encoding, "codewordSize": size,
            "correctedCodewords": attribute(&polls, Counts::corrected_codewords),
            "uncorrectedCodewords": attribute(&polls, |rx| rx[Count::Uncorrectable]),
        });
        phy["preFecBer"] = json!({"value": port.polled_every(POLL_S).recent_ber()});
    }
    json!({"phyStatuses": [phy], "interfaceState": state})
}

/// Unverified: the keys are those of a client's code.
pub(super) fn histogram(port: &PortView) -> Value {
    let polls = polls(port);
    let bins =
        (0..port.physics.bins()).map(|bin| (bin.to_string(), attribute(&polls, |rx| rx.bins[bin])));
    json!({"phys": [{"correctedCodewords": bins.collect::<Value>()}]})
}

pub(super) fn mode(port: &PortView) -> Value {
    json!({"errCorrEncodingStatus": encoding(port).0})
}
