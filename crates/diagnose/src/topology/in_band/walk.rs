//! Follows an InfiniBand fabric outward from the hosts' switches, one directed route at a time.

use std::collections::{BTreeSet, VecDeque};

use fabric_doctor_parsers::{Metric, Value};

use super::{PortNumber, RemotePort, announced, mapped};
use crate::topology::Topology;
use crate::topology::paths::FURTHEST;

/// Each costs about ten queries, and all of them leave by the hosts' own ports.
const MOST_PORTS: usize = 1024;

/// A port of a followed switch that has been asked, or is to be asked, what it is cabled to.
#[derive(Debug, Clone)]
pub struct WalkedPort {
    pub port: RemotePort,
    pub is_active: bool,
    pub far: Option<RemotePort>,
}

#[derive(Default)]
pub(super) struct Walk {
    pub probes: Vec<WalkedPort>,
    /// By GUID.
    pub followed: Vec<String>,
    pub beyond_reach: Vec<String>,
}

/// `starts` are the switch ports that the hosts are cabled to. No port in `known` is asked again.
pub(super) fn outward(
    topology: &Topology<'_>,
    starts: Vec<RemotePort>,
    known: impl Iterator<Item = (String, PortNumber)>,
) -> Walk {
    let (mut walk, mut seen) = (Walk::default(), BTreeSet::new());
    let mut taken: BTreeSet<_> = known.collect();
    let mut waiting: VecDeque<_> = starts.into_iter().map(|start| (start, 0)).collect();
    while let Some((switch, distance)) = waiting.pop_front() {
        if !switch.is_switch || !seen.insert(switch.guid.clone()) {
            continue;
        }
        if switch.ports == 0 || walk.probes.len() + usize::from(switch.ports) > MOST_PORTS {
            walk.beyond_reach.push(switch.guid);
            continue;
        }
        for number in PortNumber::up_to(switch.ports) {
            if !taken.insert((switch.guid.clone(), number)) {
                continue;
            }
            let probe = probe(topology, RemotePort { number, is_followed: true, ..switch.clone() });
            if let Some(far) = &probe.far {
                taken.insert((far.guid.clone(), far.number));
                waiting.extend((distance < FURTHEST).then(|| (far.clone(), distance + 1)));
            }
            walk.probes.push(probe);
        }
        walk.followed.push(switch.guid);
    }
    walk
}

fn probe(topology: &Topology<'_>, port: RemotePort) -> WalkedPort {
    let read = topology.device(&port.guid).and_then(|node| node.port(&port.number.to_string()));
    let state = read.and_then(|read| mapped(&read.facts, Metric::IbState));
    let route = port.route.then(port.number);
    let far = read.and_then(|read| announced(topology, &read.facts, route, port.rail));
    WalkedPort {
        is_active: state.and_then(Value::as_text) == Some("active"),
        far: far.map(|far| RemotePort { is_followed: true, ..far }),
        port,
    }
}
