//! `show interfaces`, its status table, LAGs and LLDP neighbours.

use serde_json::{Value, json};

use crate::model::{Count, Kind, Since, Totals};
use crate::render::switch::{EPOCH_S, dotted, input_discards, input_errors};
use crate::render::{Call, PortView};

fn states(port: &PortView) -> (&'static str, &'static str) {
    if port.is_up() { ("up", "connected") } else { ("down", "notconnect") }
}

fn bandwidth(port: &PortView) -> u64 {
    u64::from(port.physics.speed_gbps) * 1_000_000_000
}

/// Unverified.
pub(super) fn status(port: &PortView) -> Value {
    let (protocol, status) = states(port);
    let vlan = match port.access_vlan() {
        Some(vlan) => json!({"interfaceMode": "bridged", "vlanId": vlan}),
        None => json!({"interfaceMode": "routed"}),
    };
    json!({
        "bandwidth": bandwidth(port), "interfaceType": port.media_type(), "linkStatus": status,
        "lineProtocolStatus": protocol, "vlanInformation": vlan,
    })
}

pub(super) fn detail(port: &PortView) -> Value {
    let Totals { rx, tx, .. } = &port.totals(Since::Clear);
    let ((protocol, status), cleared_ago_s) = (states(port), port.cleared_ago_s());
    let refresh_s = match &port.call.device.kind {
        Kind::Switch(switch) => switch.refresh_s,
        Kind::Host(_) => 0.0,
    };
    let mut counters = json!({
        "counterRefreshTime": EPOCH_S + port.polled_every(refresh_s).call.now,
        "inOctets": rx[Count::Bytes], "inTotalPkts": rx[Count::Packets],
        "inUcastPkts": rx[Count::Packets], "inMulticastPkts": 0, "inBroadcastPkts": 0,
        "outOctets": tx[Count::Bytes],
        "outUcastPkts": tx[Count::Packets], "outMulticastPkts": 0, "outBroadcastPkts": 0,
        "inDiscards": input_discards(rx), "outDiscards": tx[Count::QueueDrops],
        "totalInErrors": input_errors(rx), "totalOutErrors": 0,
        "linkStatusChanges": port.transitions(Since::Clear) + 2 * u64::from(cleared_ago_s.is_none()),
        "inputErrorsDetail": {
            "fcsErrors": rx[Count::CrcErrors], "giantFrames": rx[Count::Oversize], "rxPause": 0,
            "symbolErrors": 0,
        },
        "outputErrorsDetail": {"txPause": 0},
    });
    if let Some(ago) = cleared_ago_s {
        counters["lastClear"] = (EPOCH_S + port.call.now - ago).into();
    }
    let mut detail = json!({
        "name": port.name(), "interfaceStatus": status, "lineProtocolStatus": protocol,
        "autoNegotiate": if port.negotiates() { "success" } else { "off" },
        "bandwidth": bandwidth(port), "mtu": port.ip_mtu(), "physicalAddress": port.mac(port.end()),
        "interfaceCounters": counters,
    });
    if let Some(lag) = port.lag() {
        detail["interfaceMembership"] = format!("Member of Port-Channel{lag}").into();
    }
    detail
}

pub(super) fn lags(call: &Call) -> Value {
    let mut lags = json!({});
    for (port, lag) in call.ports().filter_map(|port| Some((port, port.lag()?))) {
        lags[format!("Port-Channel{lag}")]["ports"][port.name()] =
            json!({"lagMember": port.is_up()});
    }
    json!({"portChannels": lags})
}

/// The port's id holds literal quotes.
pub(super) fn lldp(port: &PortView) -> Value {
    let neighbour = port.neighbour().map(|far| {
        json!({
            "chassisId": dotted(&far.chassis), "systemName": far.system, "ttl": 120,
            "neighborInterfaceInfo": {
                "interfaceId": format!("\"{}\"", far.port), "interfaceIdType": "interfaceName",
            },
        })
    });
    json!({"lldpNeighborInfo": Vec::from_iter(neighbour)})
}
