//! An LLDP neighbour, and which of several on one port is the far end of the cable.

use std::net::IpAddr;

use crate::sheet::Sheet;
use crate::{Metric, number, spelling};

/// What a neighbour announced, unchecked. `""` is absent.
#[derive(Default)]
pub(crate) struct Neighbour {
    pub name: String,
    pub chassis_id: String,
    pub addresses: Vec<String>,
    /// It is a bridge or a router.
    pub forwards: bool,
    pub port_id: String,
    pub port_description: String,
    pub frame_size: String,
}

/// Writes the neighbour most likely to be the switch. An adapter's own firmware may announce too.
pub(crate) fn put_far_end(sheet: &mut Sheet, neighbours: &[Neighbour]) {
    let best = neighbours.iter().min_by_key(|peer| (!peer.forwards, peer.name.is_empty()));
    let Some(peer) = best else { return };
    let port_mac = spelling::mac(&peer.port_id);
    // A port's id may be its MAC address or its SNMP index, and then the description names it.
    let id_is_name = port_mac.is_none() && !peer.port_id.bytes().all(|byte| byte.is_ascii_digit());
    // A description of several words is someone's note, and no port's name.
    let described = Some(&peer.port_description).filter(|words| !words.contains(' '));
    let port = if id_is_name { Some(&peer.port_id) } else { described };
    sheet.put(Metric::PeerName, Some(peer.name.as_str()).filter(|name| !name.is_empty()));
    sheet.put(Metric::PeerPort, port.map(String::as_str).filter(|port| !port.is_empty()));
    sheet.put(Metric::PeerMac, port_mac.or_else(|| spelling::mac(&peer.chassis_id)));
    sheet.put(Metric::PeerAddress, reachable(&peer.addresses).map(|address| address.to_string()));
    sheet.put(Metric::PeerMtu, number::decimal(&peer.frame_size).filter(|size| *size > 0.0));
}

/// IPv4 first. A link-local address is of no use from another machine.
fn reachable(addresses: &[String]) -> Option<IpAddr> {
    let parsed = addresses.iter().filter_map(|address| address.parse::<IpAddr>().ok());
    let link_local =
        |address: &IpAddr| matches!(address, IpAddr::V6(v6) if v6.is_unicast_link_local());
    parsed
        .filter(|a| !link_local(a) && !a.is_loopback() && !a.is_unspecified())
        .min_by_key(IpAddr::is_ipv6)
}
