//! An Arista EOS switch. Only `| json` is simulated, but for the version and the QoS settings.

mod interfaces;
mod optics;
mod phy;
mod qos;
mod queues;

use serde_json::{Value, json};

use super::switch::Refusal;
use super::{Answer, Call, Effect, PortView};

pub(super) const DESCRIPTION: &str = "Arista Networks EOS version 4.35.4M";
/// Stands for a figure that EOS prints bare, although JSON has no such token.
const MINUS_INFINITY: &str = "-Infinity";

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    matches!(argv, ["show", "interfaces", port, "|", "json"] if *port != "status")
}

/// An error comes on stdout, after an echo of the command.
fn error(words: &[&str], detail: &str) -> Answer {
    let stdout = format!("\n> {}\n% Invalid input{detail} at line 1\n", words.join(" "));
    Answer { status: 1, ..Answer::success(stdout) }
}

pub(super) fn cli(call: &Call, words: &[&str]) -> Answer {
    let reply = match (words, call.refusal(words)) {
        (_, Some(Refusal::Permission)) => return error(words, " (privileged mode required)"),
        (_, Some(Refusal::Syntax)) => None,
        (["show", "version"], _) => {
            let text = "Arista DCS-7060X6-64PE-F\n\nSoftware image version: 4.35.4M\n";
            return Answer::success(text.to_owned());
        }
        (["show", command @ .., "|", "json"], _) => show(call, command),
        (["show", "priority-flow-control", "status"], _) => return qos::pfc(call),
        (["show", "qos", "interfaces", name, rest @ ..], _) => match (call.port(name), rest) {
            (Some(port), []) => return qos::port(&port),
            (Some(port), ["ecn"]) => return qos::ecn(&port),
            _ => None,
        },
        (["clear", "counters", rest @ ..], _) => return call.clear(rest),
        (["clear" | "configure" | "enable" | "reload", ..], _) => {
            return Answer::default().with_effect(Effect::Setting);
        }
        _ => None,
    };
    reply.map_or_else(
        || error(words, ""),
        |reply| {
            let text = format!("{reply:#}\n");
            Answer::success(text.replace(&format!("\"{MINUS_INFINITY}\""), MINUS_INFINITY))
        },
    )
}

fn show(call: &Call, command: &[&str]) -> Option<Value> {
    let all = |member: fn(&PortView) -> Option<Value>| -> Value {
        call.ports().filter_map(|port| Some((port.name(), member(&port)?))).collect()
    };
    Some(match command {
        ["interfaces"] => json!({"interfaces": all(|port| Some(interfaces::detail(port)))}),
        ["interfaces", "status"] => {
            json!({"interfaceStatuses": all(|port| Some(interfaces::status(port)))})
        }
        ["lldp", "neighbors", "detail"] => {
            json!({"lldpNeighbors": all(|port| Some(interfaces::lldp(port)))})
        }
        ["port-channel", "dense"] => interfaces::lags(call),
        ["ip", "route", "vrf", "all"] => {
            let route = |(number, ports): (usize, Vec<&str>)| {
                let vias: Value = ports.iter().map(|port| json!({"interface": port})).collect();
                (format!("10.{number}.0.0/16"), json!({"vias": vias}))
            };
            let routes: Value = call.routes().into_iter().enumerate().map(route).collect();
            json!({"vrfs": {"default": {"routes": routes}}})
        }
        ["inventory"] => optics::inventory(call),
        ["priority-flow-control", "counters"] => {
            json!({"interfaceCounters": all(|port| Some(queues::pfc(port)))})
        }
        ["priority-flow-control", "counters", "watchdog"] => {
            json!({"interfaces": all(queues::watchdog)})
        }
        ["interfaces", "counters", "queue", "detail"] => {
            json!({"egressQueueCounters": {"interfaces": all(|port| Some(queues::drops(port)))}})
        }
        ["qos", "interfaces", "ecn", "counters", "queue"] => {
            json!({"intfQueueCounters": all(|port| Some(queues::marks(port)))})
        }
        ["interfaces", name, rest @ ..] => {
            let port = call.port(name)?;
            let (key, member) = match rest {
                [] => ("interfaces", interfaces::detail(&port)),
                ["phy", "detail"] => ("interfacePhyStatuses", phy::detail(&port)),
                ["phy", "diag", "error-correction", "histogram"] => {
                    ("interfaces", phy::histogram(&port))
                }
                ["error-correction"] => ("interfaceErrCorrStatuses", phy::mode(&port)),
                ["transceiver", "dom", "thresholds"] => ("interfaces", optics::dom(&port)),
                _ => return None,
            };
            json!({key: {*name: member}})
        }
        _ => return None,
    })
}
