//! `show interface`, its errors and status, LAGs and LLDP neighbours.

use serde_json::{Value, json};

use super::{merged, short, table};
use crate::model::{Count, Since, Totals};
use crate::render::PortView;
use crate::render::switch::{clock, dotted, input_discards, input_errors};
use crate::scenario::Fec;

/// Numbers are strings or numbers, within one reply. `eth_crc` includes the stomped frames.
pub(super) fn detail(port: &PortView) -> Value {
    let Totals { rx, tx, flaps, .. } = &port.totals(Since::Clear);
    let cleared_ago_s = port.cleared_ago_s();
    let link_ups =
        (flaps + u64::from(cleared_ago_s.is_none())).saturating_sub((!port.is_up()).into());
    let fec = match port.physics.fec {
        Fec::None => "off",
        Fec::Firecode => "Fc-fec",
        Fec::Rs528 | Fec::Rs544 | Fec::Rs272 => "Rs-fec",
    };
    let state = if port.is_up() {
        let speed = format!("{} Gb/s", port.physics.speed_gbps);
        json!({"state": "up", "eth_speed": speed, "eth_oper_fec_state": fec})
    } else {
        json!({
            "state": "down", "state_rsn_desc": "Link not connected", "eth_speed": "auto-speed",
            "eth_oper_fec_state": "auto",
        })
    };
    let rest = json!({
        "interface": port.name(), "admin_state": "up", "eth_mtu": port.ip_mtu().to_string(),
        "eth_hw_addr": dotted(&port.mac(port.end())), "eth_bundle": port.lag(),
        "eth_autoneg": if port.negotiates() { "on" } else { "off" },
        "eth_clear_counters": cleared_ago_s.map_or("never".to_owned(), clock),
        "eth_reset_cntr": link_ups,
        "eth_inpkts": rx[Count::Packets], "eth_inbytes": rx[Count::Bytes].to_string(),
        "eth_giants": rx[Count::Oversize], "eth_crc": rx[Count::CrcErrors].to_string(),
        "eth_inerr": input_errors(rx), "eth_indiscard": input_discards(rx), "eth_inpause": 0,
        "eth_outpkts": tx[Count::Packets], "eth_outbytes": tx[Count::Bytes].to_string(),
        "eth_outerr": 0, "eth_outdiscard": tx[Count::QueueDrops], "eth_outpause": 0,
    });
    merged([state, rest])
}

/// The port is listed five times, with other keys each time.
pub(super) fn errors(port: &PortView) -> Vec<Value> {
    let Totals { rx, tx, .. } = &port.totals(Since::Clear);
    let stomped = port.stomped(rx);
    let rows: [&[(&str, u64)]; 5] = [
        &[
            ("eth_fcs_err", rx[Count::CrcErrors] - stomped),
            ("eth_xmit_err", 0),
            ("eth_rcv_err", input_errors(rx)),
            ("eth_outdisc", tx[Count::QueueDrops]),
        ],
        &[("eth_single_col", 0), ("eth_runts", 0)],
        &[("eth_giants", rx[Count::Oversize]), ("eth_symbol_err", 0)],
        &[("eth_indisc", input_discards(rx))],
        &[("eth_stomped_crc", stomped)],
    ];
    let row = |counts: &[(&str, u64)]| {
        let counts = counts.iter().map(|(key, count)| (*key, count.to_string())).collect();
        merged([json!({"interface": port.name()}), counts])
    };
    rows.map(row).into()
}

/// Unverified.
pub(super) fn status(port: &PortView) -> Value {
    json!({
        "interface": port.name(), "state": if port.is_up() { "connected" } else { "notconnect" },
        "vlan": port.access_vlan().map_or("routed".to_owned(), |vlan| vlan.to_string()),
        "duplex": "full", "speed": format!("{}G", port.physics.speed_gbps),
    })
}

/// Unverified. A LAG's row comes from its first member.
pub(super) fn lag(first: &PortView) -> Option<Value> {
    let lag = first.lag().filter(|lag| *lag == first.link.id + 1)?;
    let members = first.call.ports().filter(|port| port.lag() == Some(lag));
    let members = table("member", members.map(|port| json!({"port": port.name()})));
    Some(merged([json!({"group": lag, "port-channel": format!("port-channel{lag}")}), members]))
}

/// The local port has its short name here.
pub(super) fn neighbour(port: &PortView) -> Option<Value> {
    let far = port.neighbour()?;
    Some(json!({
        "chassis_id": dotted(&far.chassis), "l_port_id": short(port), "port_id": far.port,
        "sys_name": far.system, "mgmt_addr": "not advertised",
    }))
}
