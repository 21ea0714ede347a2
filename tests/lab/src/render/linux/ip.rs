//! `ip link` and `ip route`.

use serde_json::{Value, json};

use super::{bonds, by_netdev, netdevs};
use crate::model::End;
use crate::render::units::joined;
use crate::render::{Answer, Call, Effect, PortView};
use crate::scenario::{EventKind, Role};

pub(super) fn run(call: &Call, args: &[&str]) -> Answer {
    match args {
        ["-j" | "-json", "link"] | ["-j" | "-json", "link", "show"] => {
            Answer::lines([Value::from(links(call)).to_string()])
        }
        ["link"] | ["link", "show"] => Answer::lines(links(call).iter().map(as_text)),
        ["route"] | ["route", "show"] | ["route", "show", "default"] => {
            let management = netdevs(call).filter(|port| port.physics.nic.role == Role::Management);
            Answer::lines(management.map(|port| {
                format!("default via 192.0.2.1 dev {} proto static ", port.link.netdev)
            }))
        }
        ["-o", "-4", "addr", "show", "scope", "global"] => {
            Answer::lines((2..).zip(netdevs(call)).map(|(index, port)| {
                format!(
                    "{index}: {0}    inet {1}/15 scope global {0}",
                    port.link.netdev,
                    port.ipv4()
                )
            }))
        }
        ["link", "set", rest @ ..] => match rest.iter().find_map(|name| by_netdev(call, name)) {
            Some(port) => call.change(
                Effect::Event(EventKind::Flap, Some(port.link.id)),
                "RTNETLINK answers: Operation not permitted",
            ),
            None => Answer::failure(1, "Cannot find device"),
        },
        _ => Answer::failure(
            255,
            &format!("Command \"{}\" is unknown, try \"ip help\".", args.join(" ")),
        ),
    }
}

fn links(call: &Call) -> Vec<Value> {
    let mut links = vec![json!({
        "ifindex": 1, "ifname": "lo", "flags": ["LOOPBACK", "UP", "LOWER_UP"], "mtu": 65536,
        "qdisc": "noqueue", "operstate": "UNKNOWN", "linkmode": "DEFAULT", "group": "default",
        "txqlen": 1000, "link_type": "loopback", "address": "00:00:00:00:00:00",
        "broadcast": "00:00:00:00:00:00",
    })];
    for port in netdevs(call) {
        let bond = port.physics.nic.bond.as_deref();
        let mut link = ethernet(
            links.len() + 1,
            &port.link.netdev,
            &port,
            bond.map(|_| "SLAVE"),
            port.is_up(),
        );
        link["qdisc"] = "mq".into();
        if let Some(bond) = bond {
            link["master"] = bond.into();
            if port.link.rdma.is_none() {
                link["permaddr"] = port.mac(End::Nic).into();
            }
        }
        links.push(link);
    }
    for (bond, first) in bonds(call) {
        links.push(ethernet(links.len() + 1, bond, &first, Some("MASTER"), first.rdma_is_up()));
    }
    for (_, port) in super::rdma_ports(call) {
        let Some(vlan) = port.physics.nic.vlan else { continue };
        let parent = port.physics.nic.bond.as_ref().unwrap_or(&port.link.netdev);
        let mut link =
            ethernet(links.len() + 1, &format!("{parent}.{vlan}"), &port, None, port.rdma_is_up());
        link["link"] = parent.as_str().into();
        links.push(link);
    }
    links
}

fn ethernet(index: usize, name: &str, port: &PortView, bond_role: Option<&str>, up: bool) -> Value {
    let admin_up = up || port.is_admin_up();
    let flags = [
        (admin_up && !up).then_some("NO-CARRIER"),
        Some("BROADCAST"),
        Some("MULTICAST"),
        bond_role,
        admin_up.then_some("UP"),
        up.then_some("LOWER_UP"),
    ];
    json!({
        "ifindex": index, "ifname": name, "flags": flags.iter().flatten().collect::<Vec<_>>(),
        "mtu": port.physics.nic.mtu, "qdisc": "noqueue", "operstate": if up { "UP" } else { "DOWN" },
        "linkmode": "DEFAULT", "group": "default", "txqlen": 1000, "link_type": "ether",
        "address": port.address(), "broadcast": "ff:ff:ff:ff:ff:ff",
    })
}

fn as_text(link: &Value) -> String {
    let text = |key: &str| link[key].as_str().unwrap_or_default();
    let after = |prefix: &str, key: &str| {
        link[key].as_str().map(|it| format!("{prefix}{it}")).unwrap_or_default()
    };
    let flags =
        joined(link["flags"].as_array().into_iter().flatten().filter_map(Value::as_str), ",");
    format!(
        "{}: {}{}: <{flags}> mtu {} qdisc {}{} state {} mode DEFAULT group default qlen 1000\n    link/{} {} brd {}{}",
        link["ifindex"],
        text("ifname"),
        after("@", "link"),
        link["mtu"],
        text("qdisc"),
        after(" master ", "master"),
        text("operstate"),
        text("link_type"),
        text("address"),
        text("broadcast"),
        after(" permaddr ", "permaddr"),
    )
}
