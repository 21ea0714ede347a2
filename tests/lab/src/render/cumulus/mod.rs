//! A Cumulus Linux 5 switch and its `nv` command. Only `-o json` is simulated, and one table.

mod counters;
mod interface;
mod phy;
mod qos;
mod transceiver;

use serde_json::{Value, json};

use super::files::Tree;
use super::{Answer, Call, Effect, PortView, Tool};
use crate::model::{Kind, whole};
use crate::scenario::{EventKind, Switch, Version};

pub(super) const TOOLS: &[(&str, Tool)] =
    &[("nv", nv), ("ip", super::switch::ip), ("l1-show", transceiver::l1_show)];

/// The release that renamed the PHY commands, and `on|off` to `enabled|disabled`.
const RENAMED: Version = Version(5, 15);
/// The CLI's own wording for a path that does not exist is unverified.
const NOT_FOUND: &str = "Error: The requested item does not exist.";

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    matches!(argv, ["nv", "show", "interface", _, "counters", ..])
}

pub(super) fn description(switch: &Switch) -> String {
    format!("Cumulus Linux version {}.0 running on Nvidia SN5600", switch.release)
}

pub(super) fn files(switch: &Switch, tree: &mut Tree) {
    let release = format!("{}.0", switch.release);
    let text = format!(
        "NAME=\"Cumulus Linux\"\nVERSION_ID={release}\nVERSION=\"Cumulus Linux {release}\"\n\
         PRETTY_NAME=\"Cumulus Linux\"\nID=cumulus-linux\nID_LIKE=debian"
    );
    tree.file("/etc", "os-release", text);
}

fn nv(call: &Call, args: &[&str]) -> Answer {
    let Kind::Switch(switch) = &call.device.kind else { return Answer::default() };
    let effect = match args {
        ["show", path @ .., "-o" | "--output", "json"] => {
            return match show(call, switch, path) {
                Some(mut tree) => {
                    tree.sort_all_objects();
                    Answer::success(format!("{tree:#}\n"))
                }
                None => Answer::failure(1, NOT_FOUND),
            };
        }
        ["show", "interface", "--view", "counters"] => return counters::table(call),
        ["show", ..] => return Answer::failure(1, "Error: the lab prints only -o json"),
        ["action", "clear", "interface", rest @ ..] => {
            let port = rest.first().and_then(|name| by_name(call, name));
            Effect::Event(EventKind::Clear, port.map(|port| port.link.id))
        }
        ["action" | "set" | "unset" | "config", _, ..] => Effect::Setting,
        _ => return Answer::failure(2, "Error: Invalid Command"),
    };
    Answer { effect: Some(effect), ..Answer::default() }
}

fn by_name<'a>(call: &Call<'a>, name: &str) -> Option<PortView<'a>> {
    call.ports().find(|port| port.link.port == name)
}

fn show(call: &Call, switch: &Switch, path: &[&str]) -> Option<Value> {
    match path {
        ["system"] => Some(system(call, switch)),
        ["interface"] => Some(interface::listing(call, switch)),
        ["interface", name, rest @ ..] => show_port(&by_name(call, name)?, switch, rest),
        ["qos", "roce"] => {
            Some(qos::profile(&call.ports().next()?.link.before_and_after().1.nic.port.qos, switch))
        }
        ["router", "adaptive-routing"] => Some(feature(switch, switch.adaptive_routing)),
        ["platform", "transceiver", cage] if switch.release >= Version(5, 11) => {
            transceiver::cage(call, switch, cage)
        }
        _ => None,
    }
}

fn show_port(port: &PortView, switch: &Switch, path: &[&str]) -> Option<Value> {
    let renamed = switch.release >= RENAMED;
    Some(match path {
        [] => interface::port(port, switch),
        ["link"] => interface::link(port, switch),
        ["counters"] => counters::all(port),
        ["counters", "qos"] => counters::all(port)["qos"].take(),
        ["link", "phy", "health"] if renamed => phy::health(port),
        ["link", "phy-detail"] if !renamed && switch.release >= Version(5, 10) => phy::health(port),
        ["link", "phy", "detail"] if renamed => phy::diagnostics(port),
        ["link", "phy-diag"] if !renamed => phy::diagnostics(port),
        ["router", "adaptive-routing"] => {
            feature(switch, switch.adaptive_routing && port.physics.nic.port.adaptive_routing)
        }
        ["qos", "pfc-watchdog"] => qos::watchdog(port),
        ["qos", "roce", "status"] => qos::status(&port.physics.nic.port.qos),
        ["qos", "roce", "counters"] => qos::roce_counters(port),
        _ => return None,
    })
}

fn on_off(switch: &Switch, on: bool) -> &'static str {
    match (switch.release >= RENAMED, on) {
        (true, true) => "enabled",
        (true, false) => "disabled",
        (false, true) => "on",
        (false, false) => "off",
    }
}

fn feature(switch: &Switch, on: bool) -> Value {
    json!({if switch.release >= RENAMED { "state" } else { "enable" }: on_off(switch, on)})
}

fn system(call: &Call, switch: &Switch) -> Value {
    json!({
        "hostname": switch.name, "fqdn": switch.name, "health": {"issues": {}, "status": "OK"},
        "platform": "x86_64-nvidia_sn5600-r0", "product-name": "Cumulus Linux",
        "uptime": whole(call.uptime_s()),
        "version": {
            "base-os": "Debian GNU/Linux 12.11", "kernel": "6.1.0-cl-1-amd64",
            "product-release": format!("{}.0", switch.release),
        },
    })
}

/// An object with a member for each priority or traffic class.
fn each_of_eight(member: impl Fn(u8) -> Value) -> Value {
    (0..8).map(|number| (number.to_string(), member(number))).collect()
}
