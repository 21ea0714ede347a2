//! A Cisco Nexus 9000. Only `| json` is simulated, but for the version and the PFC table.
//! No command prints FEC counters.

mod interfaces;
mod optics;
mod queues;

use serde_json::{Value, json};

use super::switch::Refusal;
use super::{Answer, Call, Effect, PortView};

pub(super) const DESCRIPTION: &str = "Cisco Nexus Operating System (NX-OS) Software";
/// The login banner, which comes on stderr with every command.
const BANNER: &str = "User Access Verification\n";

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    matches!(argv, ["show", "interface", _, "counters", "errors", ..])
}

pub(super) fn cli(call: &Call, words: &[&str]) -> Answer {
    let failure = |status, text: String| Answer { status, ..Answer::success(text) };
    let text = match (words, call.refusal(words)) {
        (_, Some(Refusal::Permission)) => {
            return failure(30, "% Permission denied for the role\n".to_owned());
        }
        (_, Some(Refusal::Syntax)) => None,
        (["show", "version"], _) => Some(format!(
            "{DESCRIPTION}\n\nSoftware\n  NXOS: version 10.6(1)\n\n\
             Hardware\n  cisco Nexus9000 C9364E-SG2 Chassis\n"
        )),
        (["show", "interface", "priority-flow-control"], _) => Some(queues::pfc_table(call)),
        (["show", command @ .., "|", "json"], _) => {
            show(call, command).map(|reply| format!("{reply}\n"))
        }
        (["clear", "counters", rest @ ..], _) => return call.clear(rest),
        (["show", "forwarding", "ipv4", "route"], _) => {
            let mut lines = vec![
                "Prefix            | Next-hop          | Interface         | Labels".to_owned(),
            ];
            for (number, ports) in call.routes().into_iter().enumerate() {
                let prefixes = [format!("*10.{number}.0.0/16")]
                    .into_iter()
                    .chain(std::iter::repeat(String::new()));
                lines.extend(
                    prefixes
                        .zip(ports)
                        .map(|(prefix, port)| format!("{prefix:20}{:20}{port}", "192.0.2.1")),
                );
            }
            return Answer::lines(lines);
        }
        (["clear" | "configure" | "reload", ..], _) => {
            return Answer::default().with_effect(Effect::Setting);
        }
        _ => None,
    };
    let syntax_error = || {
        failure(
            16,
            format!("Syntax error while parsing '{}'\n\n\nCmd exec error.\n", words.join(" ")),
        )
    };
    Answer { stderr: BANNER.to_owned(), ..text.map_or_else(syntax_error, Answer::success) }
}

fn show(call: &Call, command: &[&str]) -> Option<Value> {
    let all = |row: fn(&PortView) -> Option<Value>| call.ports().filter_map(move |port| row(&port));
    let port = |name: &str| call.ports().find(|port| port.name() == name || short(port) == name);
    let in_module = |name, rows: Vec<Value>| {
        table("module", [merged([json!({"module_number": "1"}), table(name, rows)])])
    };
    Some(match command {
        ["interface"] => table("interface", all(|port| Some(interfaces::detail(port)))),
        ["interface", "counters", "errors"] => {
            table("interface", call.ports().flat_map(|port| interfaces::errors(&port)))
        }
        ["interface", "status"] => table("interface", all(|port| Some(interfaces::status(port)))),
        ["lldp", "neighbors", "detail"] => table("nbor_detail", all(interfaces::neighbour)),
        ["port-channel", "summary"] => table("channel", all(interfaces::lag)),
        ["interface", "priority-flow-control", "detail"] => {
            in_module("pfc_interface", all(|port| Some(queues::pfc(port))).collect())
        }
        ["queuing", "pfc-queue", "detail"] => {
            in_module("queuing_interface", all(|port| Some(queues::watchdog(port))).collect())
        }
        ["queuing", "interface", name] => {
            in_module("queuing_interface", queues::queuing(&port(name)?))
        }
        ["interface", name] => table("interface", [interfaces::detail(&port(name)?)]),
        ["interface", name, "counters", "errors"] => {
            table("interface", interfaces::errors(&port(name)?))
        }
        ["interface", name, "transceiver", "details"] => {
            table("interface", [optics::details(&port(name)?)])
        }
        _ => return None,
    })
}

fn short(port: &PortView) -> String {
    port.name().replace("Ethernet", "Eth")
}

/// One row is an object, several are an array, and none leave the table out.
fn table(name: &str, rows: impl IntoIterator<Item = Value>) -> Value {
    let mut rows: Vec<Value> = rows.into_iter().collect();
    let rows = match rows.len() {
        0 => return json!({}),
        1 => rows.remove(0),
        _ => rows.into(),
    };
    json!({format!("TABLE_{name}"): {format!("ROW_{name}"): rows}})
}

fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let members = |object: Value| match object {
        Value::Object(members) => members,
        _ => serde_json::Map::new(),
    };
    objects.into_iter().flat_map(members).collect()
}
