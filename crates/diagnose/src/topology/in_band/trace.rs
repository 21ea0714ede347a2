//! The cables of a traced path, from `ibtracert`'s readings.

use fabric_doctor_parsers::{Metric, Reading, Value};

use super::{DirectedRoute, Lid, PortNumber, RemotePort};
use crate::topology::PortId;

pub const TRACE_FORMAT: &str = "ibtracert";

pub(super) struct Hop {
    /// None for the first hop, which leaves the host itself.
    pub from: Option<RemotePort>,
    pub to: RemotePort,
}

/// None unless every hop is whole and starts at the node where the one before ended.
pub(super) fn hops(readings: &[Reading], rail: PortId) -> Option<Vec<Hop>> {
    let mut hops: Vec<Hop> = Vec::new();
    for step in readings.chunk_by(|a, b| a.port == b.port) {
        let value = |metric| Some(&step.iter().find(|reading| reading.metric == metric)?.value);
        let text = |metric| value(metric).and_then(Value::as_text);
        let exit = PortNumber::new(step.first()?.port.as_deref()?.rsplit('/').next()?)?;
        let from = hops.last().map(|last| RemotePort { number: exit, ..last.to.clone() });
        if from.as_ref().is_some_and(|from| text(Metric::PortGuid) != Some(&from.guid)) {
            return None;
        }
        let route = from.as_ref().map_or_else(DirectedRoute::default, |from| from.route.clone());
        let to = RemotePort {
            guid: text(Metric::PeerGuid)?.to_owned(),
            number: PortNumber::new(text(Metric::PeerPort)?)?,
            description: text(Metric::PeerName).map(str::to_owned),
            is_switch: value(Metric::PeerIsSwitch)?.as_flag()?,
            lid: value(Metric::PeerLid).and_then(Lid::new),
            route: route.then(exit),
            rail,
            ports: 0,
            is_followed: false,
        };
        hops.push(Hop { from, to });
    }
    Some(hops)
}
