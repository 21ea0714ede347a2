//! `mlnx_qos` and `dcb pfc`.

use super::by_netdev;
use crate::render::units::joined;
use crate::render::{Answer, Call, Effect};
use crate::scenario::{Driver, Qos, Trust};

const NOT_PERMITTED: &str = "Netlink error: Operation not permitted";

pub(super) fn mlnx_qos(call: &Call, args: &[&str]) -> Answer {
    let ["-i" | "--interface", netdev, settings @ ..] = args else {
        return Answer::failure(2, "Usage: mlnx_qos -i <interface> [options]");
    };
    let Some(port) = by_netdev(call, netdev).filter(|port| port.physics.nic.driver == Driver::Mlx5)
    else {
        return Answer::failure(1, "ETS features are not supported on your system");
    };
    let setters = [
        "-f",
        "-p",
        "-s",
        "-t",
        "-r",
        "-d",
        "--pfc",
        "--trust",
        "--prio_tc",
        "--tsa",
        "--dscp2prio",
    ];
    match settings.first().and_then(|flag| flag.split('=').next()) {
        None => Answer::lines(report(&port.physics.nic.qos)),
        Some(flag) if setters.contains(&flag) => call.change(Effect::Setting, NOT_PERMITTED),
        Some(flag) => Answer::failure(2, &format!("mlnx_qos: error: no such option: {flag}")),
    }
}

fn report(qos: &Qos) -> Vec<String> {
    let trust = if qos.trust == Trust::Dscp { "dscp" } else { "pcp" };
    let mut lines = vec![format!("DCBX mode: OS controlled\nPriority trust state: {trust}")];
    if qos.trust == Trust::Dscp {
        lines.push("dscp2prio mapping:".into());
        lines.extend((0..8).map(|priority| {
            let codes = (0..8).rev().map(|low| format!("{:02},", priority * 8 + low));
            format!("\tprio:{priority} dscp:{}", joined(codes, ""))
        }));
    }
    let enabled = joined((0..8).map(|priority| u8::from(qos.pfc.contains(&priority))), "   ");
    lines.push(format!(
        "Receive buffer size (bytes): 20016,156096,0,0,0,0,0,0,\nCable len: 7\nPFC configuration:\n\
         \tpriority    0   1   2   3   4   5   6   7\n\tenabled     {enabled}   \n\tbuffer      {enabled}   "
    ));
    let classes = [1, 0, 2, 3, 4, 5, 6, 7].into_iter().enumerate();
    lines.extend(classes.map(|(tc, priority)| {
        format!("tc: {tc} ratelimit: unlimited, tsa: vendor\n\t priority:  {priority}")
    }));
    lines
}

pub(super) fn dcb(call: &Call, args: &[&str]) -> Answer {
    match args {
        ["pfc", "show", "dev", netdev] => match by_netdev(call, netdev) {
            Some(port) => {
                let state = |priority| {
                    if port.physics.nic.qos.pfc.contains(&priority) { "on" } else { "off" }
                };
                let states =
                    joined((0..8).map(|priority| format!("{priority}:{} ", state(priority))), "");
                Answer::success(format!(
                    "pfc-cap 8 macsec-bypass off delay 7 \nprio-pfc {states}\n"
                ))
            }
            None => Answer::failure(1, "Attribute read: No such device"),
        },
        [_, "set", ..] => call.change(Effect::Setting, "Attribute write: Operation not permitted"),
        _ => Answer::failure(1, &format!("What is \"{}\"?", args.last().unwrap_or(&""))),
    }
}
