//! PFC priorities, trust and ECN, as text.

use crate::render::units::joined;
use crate::render::{Answer, Call, PortView};
use crate::scenario::Trust;

pub(super) fn pfc(call: &Call) -> Answer {
    let row = |port: PortView| {
        let lossless = &port.own_qos().pfc;
        let on = if lossless.is_empty() { "No" } else { "Yes" };
        format!("{:14}{on:9}{:12}{on}", port.name(), joined(lossless, ""))
    };
    let heading = "Port          Enabled  Priorities  Active  Note".to_owned();
    Answer::lines([heading].into_iter().chain(call.ports().map(row)))
}

/// The letter of a queue that marks is unverified.
pub(super) fn port(port: &PortView) -> Answer {
    let qos = port.own_qos();
    let trust = if qos.trust == Trust::Dscp { "DSCP" } else { "COS" };
    let heading = format!(
        "{}:\n   Trust Mode: {trust}\n   Default COS: 0\n   Default DSCP: 0\n\n  Tx    Bandwidth   Priority   ECN/WRED",
        port.name()
    );
    let row = |queue: u8| {
        let letter = if qos.ecn && queue == port.roce_priority() { 'L' } else { 'D' };
        format!("   {queue}      - / -     SP / SP       {letter}")
    };
    Answer::lines([heading].into_iter().chain((0..8).rev().map(row)))
}

pub(super) fn ecn(port: &PortView) -> Answer {
    let heading = "Tx-Queue  Threshold  ECN Min     ECN Max".to_owned();
    let row = format!("{}         kbytes     256         512", port.roce_priority());
    Answer::lines([heading].into_iter().chain(port.own_qos().ecn.then_some(row)))
}
