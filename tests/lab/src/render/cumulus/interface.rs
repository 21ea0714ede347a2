//! `nv show interface`: state, flaps and the LLDP neighbour.

use serde_json::{Value, json};

use super::{RENAMED, on_off};
use crate::model::{Count, End, Since};
use crate::render::units::mac;
use crate::render::{Call, PortView};
use crate::scenario::{Fec, Switch};

/// With the management port, the loopback and a port that was never used.
pub(super) fn listing(call: &Call, switch: &Switch) -> Value {
    let other = |kind: &str, state: &str, mtu: u32| {
        let link = json!({
            "admin-status": state, "oper-status": state, "state": {state: {}}, "mtu": mtu,
            "mac-address": mac(call.device.id, 0), "protodown": "disabled",
        });
        json!({"link": link, "type": kind})
    };
    let mut listing = json!({
        "eth0": other("eth", "up", 1500), "lo": other("loopback", "up", 65536), "swp64": other("swp", "down", 9216),
    });
    listing["swp64"]["link"]["fec"] = "none".into();
    for cabled in call.ports() {
        listing[&cabled.link.port] = port(&cabled, switch);
    }
    listing
}

pub(super) fn port(port: &PortView, switch: &Switch) -> Value {
    let mut tree = json!({"ifindex": port.link.id + 3, "link": link(port, switch), "type": "swp"});
    if switch.release >= RENAMED {
        tree["counters"] = json!({"link": carrier(port)});
    }
    if let Some(bond) = &port.physics.nic.bond {
        tree["parent"] = bond.as_str().into();
    } else if let Some(vlan) = port.physics.nic.port.vlan {
        // Where the listing gives an access VLAN is unverified.
        tree["bridge"] = json!({"domain": {"br_default": {"access": vlan, "learning": "enabled"}}});
        tree["parent"] = "br_default".into();
    }
    if port.is_up() && port.physics.nic.port.lldp {
        let host = port.call.fabric.devices[port.link.host].name();
        tree["lldp"] = json!({"neighbor": {host: {
            "age": "274312",
            "chassis": {"chassis-id": mac(port.link.host, 0), "system-description": "Ubuntu 24.04.2 LTS", "system-name": host},
            "port": {"description": port.link.netdev, "name": port.link.netdev, "ttl": 120, "type": "ifname"},
        }}});
    }
    tree
}

fn carrier(port: &PortView) -> Value {
    let downs = port.carrier_downs();
    let ups = downs - u64::from(!port.is_up());
    json!({"carrier-down-count": downs, "carrier-up-count": ups, "carrier-transitions": downs.saturating_add(ups)})
}

/// A port that is down has no speed, and gives its FEC as `none`.
pub(super) fn link(port: &PortView, switch: &Switch) -> Value {
    let (physics, settings) = (port.physics, &port.physics.nic.port);
    let state = if port.is_up() { "up" } else { "down" };
    let mut link = json!({
        "admin-status": "up", "auto-negotiate": on_off(switch, settings.autoneg), "fec": "none",
        "flag": {"broadcast": {}, "multicast": {}, "up": {}}, "mac-address": port.mac(End::Switch),
        "mtu": settings.mtu, "oper-status": state, "protodown": "disabled", "state": {state: {}},
    });
    if port.is_up() {
        link["duplex"] = "full".into();
        link["flag"]["lower-up"] = json!({});
        link["speed"] = format!("{}G", physics.speed_gbps).into();
        link["lanes"] = physics.width.to_string().into();
        link["fec"] = match physics.fec {
            Fec::None => "off",
            Fec::Firecode => "baser",
            Fec::Rs528 | Fec::Rs544 | Fec::Rs272 => "rs",
        }
        .into();
    }
    if switch.release < RENAMED {
        let (totals, mut sums) = (port.totals(Since::Clear), carrier(port));
        for (way, counts) in [("in", &totals.rx), ("out", &totals.tx)] {
            sums[format!("{way}-bytes")] = counts[Count::Bytes].into();
            sums[format!("{way}-pkts")] = counts[Count::Packets].into();
        }
        link["stats"] = sums;
    }
    link
}
