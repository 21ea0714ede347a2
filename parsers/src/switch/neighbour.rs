//! An LLDP neighbour, however the switch lists it.

use crate::sheet::Sheet;
use crate::spelling::{mac, reported};
use crate::{Metric, number};

/// What a neighbour announced, as printed. What it did not is empty.
#[derive(Default)]
pub(crate) struct Neighbour {
    pub local_port: String,
    pub name: String,
    pub port: String,
    pub chassis: String,
    pub address: String,
    pub frame_size: String,
}

/// Puts one neighbour for each port, so that two neighbours' fields are never mixed. A host can
/// announce itself twice, from its NIC's firmware and from a daemon: the one with a name wins.
pub(crate) fn put_all(sheet: &mut Sheet, mut neighbours: Vec<Neighbour>) {
    neighbours.sort_by_key(|neighbour| announced(&neighbour.name).is_none());
    let mut seen = std::collections::HashSet::new();
    for neighbour in neighbours.iter().filter(|neighbour| !neighbour.local_port.is_empty()) {
        let (name, port) = (announced(&neighbour.name), announced(&neighbour.port));
        sheet.on(&neighbour.local_port);
        // A daemon gives every port the MAC of the host's first NIC as its chassis.
        let chassis = mac(&neighbour.chassis).filter(|_| name.is_none());
        sheet.put(Metric::PeerMac, port.and_then(mac).or(chassis));
        if seen.insert(&neighbour.local_port) {
            sheet.put(Metric::PeerName, name);
            sheet.put(Metric::PeerPort, port);
            let address = neighbour.address.as_str();
            sheet.put(
                Metric::PeerAddress,
                address.parse::<std::net::IpAddr>().ok().map(|_| address),
            );
            sheet.put(
                Metric::PeerMtu,
                number::count(&neighbour.frame_size).filter(|size| *size > 0),
            );
        }
    }
}

/// EOS puts quotes inside its values, and NX-OS has words for a field that was not sent.
fn announced(text: &str) -> Option<&str> {
    reported(text.trim().trim_matches('"')).filter(|text| *text != "not advertised")
}
