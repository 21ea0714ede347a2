//! lldpd's two clients, in the `keyvalue` and plain formats.

use crate::model::{End, Kind};
use crate::render::units::{joined, mac};
use crate::render::{Answer, Call, PortView};

const AGE: &str = "3 days, 04:11:52";

pub(super) fn lldpcli(call: &Call, args: &[&str]) -> Answer {
    match args {
        [format @ .., "show", "neighbors"] => lldpctl(call, format),
        _ => {
            Answer::failure(1, "2026-03-03T09:12:00 [WARN/lldpctl] unknown command from argument 1")
        }
    }
}

/// lldpd's socket belongs to root and its own group.
pub(super) fn lldpctl(call: &Call, args: &[&str]) -> Answer {
    let neighbours = call
        .ports()
        .filter(PortView::has_netdev)
        .filter(|port| port.is_up() && !port.is_virtual() && port.physics.nic.port.lldp);
    let rule = "-".repeat(79);
    let answer = match args {
        ["-f", "keyvalue"] => Answer::lines(neighbours.map(|port| key_values(&port))),
        [] | ["-f", "plain"] => {
            let entries = neighbours.map(|port| plain(&port) + &rule);
            Answer::lines([format!("{rule}\nLLDP neighbors:\n{rule}")].into_iter().chain(entries))
        }
        _ => return Answer::failure(1, "Usage:   lldpctl [OPTIONS ...] [INTERFACES ...]"),
    };
    let refusal = "2026-03-03T09:12:00 [WARN/control] unable to connect to socket /run/lldpd.socket: Permission denied";
    if call.root { answer } else { Answer::failure(1, refusal) }
}

struct Neighbour<'a> {
    rid: usize,
    chassis: String,
    name: &'a str,
    description: String,
    port: &'a str,
}

fn neighbour<'a>(port: &PortView<'a>) -> Neighbour<'a> {
    let (link, far) = (port.link, &port.physics.nic.port);
    let description = match link.device(End::Switch).map(|id| &port.call.fabric.devices[id].kind) {
        Some(Kind::Switch(switch)) => crate::render::description(switch),
        _ => "Ethernet switch".to_owned(),
    };
    Neighbour {
        rid: link.switch.unwrap_or(port.call.fabric.devices.len()),
        chassis: mac(link.switch.unwrap_or(255), 0),
        name: far.lldp_system.as_ref().unwrap_or(&link.switch_name),
        description,
        port: far.lldp_port.as_ref().unwrap_or(&link.port),
    }
}

fn key_values(local: &PortView) -> String {
    let Neighbour { rid, chassis, name, description, port } = neighbour(local);
    let rows = [
        ("via", "LLDP"),
        ("rid", &rid.to_string()),
        ("age", AGE),
        ("chassis.mac", &chassis),
        ("chassis.name", name),
        ("chassis.descr", &description),
        ("chassis.Bridge.enabled", "on"),
        ("chassis.Router.enabled", "on"),
        ("port.ifname", port),
        ("port.descr", port),
        ("port.ttl", "120"),
    ];
    joined(rows.map(|(key, value)| format!("lldp.{}.{key}={value}", local.link.netdev)), "\n")
}

fn plain(local: &PortView) -> String {
    let Neighbour { rid, chassis, name, description, port } = neighbour(local);
    format!(
        "Interface:    {}, via: LLDP, RID: {rid}, Time: {AGE}\n  Chassis:     \n    \
         ChassisID:    mac {chassis}\n    SysName:      {name}\n    SysDescr:     {description}\n    \
         Capability:   Bridge, on\n    Capability:   Router, on\n  Port:        \n    \
         PortID:       ifname {port}\n    PortDescr:    {port}\n    TTL:          120\n",
        local.link.netdev
    )
}
