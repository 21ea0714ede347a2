//! A Junos Evolved switch. Only XML is simulated, but for the version and the buffer peaks.

mod interfaces;
mod optics;
mod settings;

use std::fmt::Display;

use super::files::Tree;
use super::switch::Refusal;
use super::{Answer, Call, Effect, PortView, Tool};
use crate::model::Kind;

/// What root's shell has beside the usual tools.
pub(super) const TOOLS: &[(&str, Tool)] = &[("cli", |call, args| match args {
    ["-c", line] => cli(call, &line.split_whitespace().collect::<Vec<_>>()),
    _ => Answer::failure(1, "the lab has no interactive CLI"),
})];

pub(super) const DESCRIPTION: &str = "Juniper Networks, Inc. qfx5240-64od Ethernet Switch";
const RELEASE: &str = "24.4R1.8-EVO";

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    argv.iter().any(|word| word.contains("extensive"))
}

/// Evolved runs on Linux, so root's shell could pass for a host's.
pub(super) fn files(tree: &mut Tree) {
    tree.file("/etc", "os-release", "ID=linux\nNAME=\"Linux\"");
}

/// Every error comes on stdout, as text, with exit status 0.
fn error(message: &str) -> Answer {
    Answer::success(format!("\nerror: {message}\n"))
}

pub(super) fn cli(call: &Call, words: &[&str]) -> Answer {
    let words = words.strip_suffix(&["|", "no-more"]).unwrap_or(words);
    let xml = words.strip_suffix(&["|", "display", "xml"]);
    let command = xml.unwrap_or(words);
    let last = command.last().unwrap_or(&"");
    let syntax_error = || error(&format!("syntax error, expecting <command>: {last}"));
    match call.refusal(command) {
        Some(Refusal::Syntax) => return syntax_error(),
        Some(Refusal::Permission) => return error(&format!("permission denied: {last}")),
        None => {}
    }
    let of_port = |name: &str, print: &dyn Fn(&PortView) -> Answer| match call.port(name) {
        Some(port) => print(&port),
        None => error(&format!("device {name} not found")),
    };
    let interface = |name: &str, elements| of_port(name, &|port| listing([*port], elements));
    match (command, xml.is_some()) {
        (["show", "version"], false) => version(call),
        (["show", "interfaces", "queue", "buffer-occupancy", name], false) => {
            of_port(name, &|port| {
                Answer::success(interfaces::peaks(port)).with_effect(Effect::Setting)
            })
        }
        (["show", "interfaces", "extensive"], true) => listing(call.ports(), interfaces::extensive),
        (["show", "interfaces", "queue"], true) => listing(call.ports(), interfaces::queues),
        (["show", "class-of-service", "interface", name], true) => of_port(name, &settings::port),
        (["show", "class-of-service", "congestion-notification"], true) => {
            settings::pfc_profiles(call)
        }
        (["show", "class-of-service", "scheduler-map"], true) => settings::scheduler_maps(),
        (["show", "route", "forwarding-table"], true) => settings::routes(call),
        (["show", "interfaces", name], true) => interface(name, interfaces::brief),
        (["show", "interfaces", name, "extensive"], true) => interface(name, interfaces::extensive),
        (["show", "interfaces", "queue", name], true) => interface(name, interfaces::queues),
        (["show", "interfaces", "diagnostics", "optics", name], true) => {
            interface(name, optics::diagnostics)
        }
        (["show", "chassis", "pic", "fpc-slot", "0", "pic-slot", "0"], true) => optics::pic(call),
        (["show", "lldp", "neighbors"], true) => {
            reply("lldp-neighbors-information", call.ports().filter_map(|port| neighbour(&port)))
        }
        (["show", "configuration", .., "|", "display", "set", "|", "match", _, _], false) => {
            let set = if let Kind::Switch(switch) = &call.device.kind {
                &switch.configuration[..]
            } else {
                &[]
            };
            Answer::lines([format!("set version {RELEASE}")].into_iter().chain(set.iter().cloned()))
        }
        (["show", "lacp", "interfaces"], true) => lacp(call),
        (["show", ..], _) => syntax_error(),
        (["clear", "interfaces", "statistics", rest @ ..], _) => call.clear(rest),
        (["clear" | "configure" | "request" | "restart", ..], _) => {
            Answer::default().with_effect(Effect::Setting)
        }
        _ => error(&format!("unknown command: {}", command.first().unwrap_or(&""))),
    }
}

fn listing<'a>(
    ports: impl IntoIterator<Item = PortView<'a>>,
    elements: fn(&PortView) -> Vec<String>,
) -> Answer {
    let named = |port: PortView| [vec![leaf("name", port.name())], elements(&port)].concat();
    reply(
        "interface-information",
        ports.into_iter().map(|port| node("physical-interface", named(port))),
    )
}

fn neighbour(port: &PortView) -> Option<String> {
    let far = port.neighbour()?;
    let fields = [
        leaf("lldp-local-port-id", port.name()),
        leaf("lldp-remote-chassis-id", &far.chassis),
        leaf("lldp-remote-port-id", far.port),
        leaf("lldp-remote-system-name", far.system),
    ];
    Some(node("lldp-neighbor-information", fields))
}

/// Unverified, as is the warning of a switch with no LAG.
fn lacp(call: &Call) -> Answer {
    let member = |port: PortView| {
        let header =
            node("lag-lacp-header", [leaf("aggregate-name", format!("ae{}", port.lag()?))]);
        let state = node("lag-lacp-state", [leaf("name", port.name())]);
        Some(node("lacp-interface-information", [header, state]))
    };
    let members: Vec<String> = call.ports().filter_map(member).collect();
    if members.is_empty() {
        return Answer::success("warning: lacp subsystem not running\n".to_owned());
    }
    reply("lacp-interface-information-list", members)
}

fn reply(root: &str, children: impl IntoIterator<Item = String>) -> Answer {
    Answer::success(format!(
        "<rpc-reply xmlns:junos=\"http://xml.juniper.net/junos/{RELEASE}/junos\">\n{}{}</rpc-reply>\n",
        node(root, children),
        node("cli", [leaf("banner", "{master:0}")])
    ))
}

fn node(name: &str, children: impl IntoIterator<Item = String>) -> String {
    format!("<{name}>\n{}</{name}>\n", children.into_iter().collect::<String>())
}

fn leaf(name: &str, text: impl Display) -> String {
    format!("<{name}>{}</{name}>\n", text.to_string().replace('&', "&amp;").replace('<', "&lt;"))
}

/// An element that holds only counts.
fn counts<const N: usize>(name: &str, counts: [(&str, u64); N]) -> String {
    node(name, counts.map(|(key, count)| leaf(key, count)))
}

/// Before 14, only the packages name the release.
fn version(call: &Call) -> Answer {
    let release = match &call.device.kind {
        Kind::Switch(switch) if (9..14).contains(&switch.release.0) => {
            format!("JUNOS Base OS boot [{}X51-D10.6]", switch.release)
        }
        _ => format!("Junos: {RELEASE}"),
    };
    Answer::success(format!("Hostname: {}\nModel: qfx5240-64od\n{release}\n", call.device.name()))
}
