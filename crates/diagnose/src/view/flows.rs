//! Each direction of each link, and how they wait on one another across the switches.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Gbps, Share};
use evidence::{Place, port_key};
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

use crate::view::roots::{Queue, Roots, Search};
use crate::view::subject::{Fabric, Subject};
use crate::view::traffic::Direction;

/// A flow's position in [`Flows`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FlowId(usize);

/// One direction of one link.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each holds apart from the others")]
pub(crate) struct Flow {
    pub id: FlowId,
    pub link: Place,
    pub from: Place,
    pub to: Place,
    pub from_host: bool,
    pub to_host: bool,
    pub speed: Option<Gbps>,
    pub load: Option<Share>,
    /// The share of the window paused or without credit, where that is enough to follow.
    pub held: Option<Share>,
    /// Held enough to be a fault of its own.
    pub is_blocked: bool,
    /// Held all the time, and carrying nothing.
    pub is_stuck: bool,
    pub marked: Option<Share>,
    /// The sending NIC's CNPs, as a share of its packets.
    pub throttled: Option<Share>,
    pub lag: Option<String>,
    pub queue: Queue,
    /// The ports that a route shares with this one. None where the routing table was not read.
    routed_with: Option<Vec<String>>,
}

#[derive(Debug, Default)]
pub(crate) struct Flows {
    all: Vec<Flow>,
    leaving: BTreeMap<String, Vec<FlowId>>,
    entering: BTreeMap<String, Vec<FlowId>>,
    pub found: Roots,
}

impl Flows {
    pub fn of<'a>(fabric: &'a Fabric<'a>) -> Self {
        let mut flows = Self::default();
        let sides = fabric.links.iter().map(|link| link.near_side(fabric));
        for near in sides.filter(|near| near.other.is_some() || !near.end.is_host()) {
            for direction in [Direction::Tx, Direction::Rx] {
                let Some(flow) = Flow::of(near, direction, FlowId(flows.all.len())) else {
                    continue;
                };
                flows.leaving.entry(flow.from.device.clone()).or_default().push(flow.id);
                flows.entering.entry(flow.to.device.clone()).or_default().push(flow.id);
                flows.all.push(flow);
            }
        }
        let [all, busy] = Search { flows: &flows, fabric }.roots();
        flows.found = Roots { all, busy, ..Roots::default() };
        let search = Search { flows: &flows, fabric };
        let of_the_job = flows.roots().filter(|root| search.holds_the_job(root)).map(|it| it.id);
        flows.found.of_the_job = of_the_job.collect();
        flows
    }

    /// With the hosts, from which nothing leaves but their own traffic.
    pub fn switches(&self) -> impl Iterator<Item = &str> {
        self.leaving.keys().map(String::as_str)
    }

    pub fn leaving(&self, device: &str) -> impl Iterator<Item = &Flow> + Clone + use<'_> {
        self.leaving.get(device).into_iter().flatten().map(|id| &self.all[id.0])
    }

    pub fn entering(&self, device: &str) -> impl Iterator<Item = &Flow> + Clone + use<'_> {
        self.entering.get(device).into_iter().flatten().map(|id| &self.all[id.0])
    }

    /// What this port sends.
    pub fn from(&self, port: &Place) -> Option<&Flow> {
        self.leaving(&port.device).find(|flow| flow.from == *port)
    }

    /// Both directions of the link with this near end.
    pub fn of_link<'s>(&'s self, near: &'s Place) -> impl Iterator<Item = &'s Flow> {
        let both = self.leaving(&near.device).chain(self.entering(&near.device));
        both.filter(move |flow| flow.link == *near)
    }

    /// An egress that is offered more than it carries, and that nothing further on holds back.
    pub fn is_root(&self, flow: &Flow) -> bool {
        self.found.all.contains(&flow.id)
    }

    /// A root that the job waits for.
    pub fn holds_the_job(&self, flow: &Flow) -> bool {
        self.found.of_the_job.contains(&flow.id)
    }

    pub fn roots(&self) -> impl Iterator<Item = &Flow> {
        self.found.all.iter().map(|id| &self.all[id.0])
    }

    /// The first root of this flow's group, which stands for all of them.
    pub fn leading_root<'s>(&'s self, flow: &'s Flow) -> &'s Flow {
        let roots = self.group(flow).into_iter().filter(|member| self.is_root(member));
        roots.min_by_key(|root| &root.from).filter(|_| self.is_root(flow)).unwrap_or(flow)
    }

    /// The held or overloaded flows that this one's traffic may wait for at the next switch.
    fn waits_for<'s>(&'s self, flow: &'s Flow) -> impl Iterator<Item = &'s Flow> {
        let onward = self.leaving(&flow.to.device).filter(move |_| !flow.to_host);
        onward.filter(move |next| {
            // Traffic turns back on a link only in a routing loop, which ends in a deadlock.
            (next.link != flow.link || next.is_stuck) && (next.held.is_some() || self.is_root(next))
        })
    }

    /// The held flows that lead from this one, nearest first, and the roots where they end.
    pub fn downstream<'s>(&'s self, flow: &'s Flow) -> Vec<&'s Flow> {
        let steps = spread(flow, |at| self.waits_for(at).filter(|_| at.held.is_some()).collect());
        steps.into_iter().map(|(next, _)| next).collect()
    }

    /// Where following the pauses stops: an overloaded egress, a host, or an unread switch.
    pub fn is_an_end(&self, flow: &Flow) -> bool {
        self.is_root(flow) || (flow.held.is_some() && self.waits_for(flow).next().is_none())
    }

    /// The flows that this one holds back, nearest first, each beside the one that it waits for.
    pub fn upstream<'s>(&'s self, flow: &'s Flow) -> Vec<(&'s Flow, &'s Flow)> {
        spread(flow, |at| {
            let before = self.entering(&at.from.device).filter(|_| !at.from_host);
            before.filter(|it| it.held.is_some() && it.link != at.link).collect()
        })
    }

    /// A ring of stuck flows that starts with this one.
    pub fn cycle<'s>(&'s self, flow: &'s Flow) -> Option<Vec<&'s Flow>> {
        let onward =
            |at: &'s Flow| self.waits_for(at).filter(|next| next.is_stuck && !next.to_host);
        let closes = |at: &'s Flow| onward(at).any(|next| next.id == flow.id);
        let steps = flow.is_stuck.then(|| spread(flow, |at| onward(at).collect()))?;
        let mut ring = vec![steps.iter().map(|(next, _)| *next).find(|next| closes(next))?];
        while let Some((_, before)) = steps.iter().find(|(next, _)| next.id == ring[0].id) {
            ring.insert(0, before);
        }
        Some(ring)
    }

    /// The flows among which this one's traffic is spread, itself included: a LAG, a route's next
    /// hops or else a leaf's uplinks, or the spines' links down to one leaf.
    pub fn group<'s>(&'s self, flow: &'s Flow) -> Vec<&'s Flow> {
        let is_a_leaf = |switch: &str| self.leaving(switch).any(|it| it.to_host);
        let alike = |it: &&Flow| !(it.to_host || it.from_host);
        let (own, next) = (&flow.from.device, &flow.to.device);
        let lag: Vec<_> =
            self.leaving(own).filter(|it| it.lag.is_some() && it.lag == flow.lag).collect();
        if flow.to_host || flow.from_host {
            if lag.is_empty() { vec![flow] } else { lag }
        } else if is_a_leaf(own) && !is_a_leaf(next) {
            let is_a_member = |it: &&Flow| match &flow.routed_with {
                Some(ports) => {
                    let mut names = std::iter::once(&it.from.port).chain(&it.lag);
                    it.id == flow.id || names.any(|name| ports.contains(&port_key(name)))
                }
                None => !is_a_leaf(&it.to.device),
            };
            self.leaving(own).filter(alike).filter(is_a_member).collect()
        } else if is_a_leaf(next) && !is_a_leaf(own) {
            self.entering(next).filter(alike).filter(|it| !is_a_leaf(&it.from.device)).collect()
        } else {
            self.leaving(own).filter(alike).filter(|it| it.to.device == *next).collect()
        }
    }
}

/// All that `next` leads to from `start`, breadth first, each beside the flow that led to it.
fn spread<'s>(
    start: &'s Flow,
    next: impl Fn(&'s Flow) -> Vec<&'s Flow>,
) -> Vec<(&'s Flow, &'s Flow)> {
    let (mut found, mut seen) = (vec![(start, start)], BTreeSet::from([start.id]));
    let mut done = 0;
    while let Some(&(at, _)) = found.get(done) {
        found.extend(next(at).into_iter().filter(|it| seen.insert(it.id)).map(|it| (it, at)));
        done += 1;
    }
    found.split_off(1)
}

impl Flow {
    /// What the near end sends or receives.
    fn of(near: Subject<'_>, direction: Direction, id: FlowId) -> Option<Self> {
        let far = near.link.link.far.as_ref()?;
        let mut ends = [
            (near.end.place.clone(), near.end.is_host()),
            (far.place.clone(), near.faces_a_host()),
        ];
        let (sender, paused) = match direction {
            Direction::Tx => (Some(near), near.paused()),
            Direction::Rx => {
                ends.reverse();
                (near.reversed(), near.pausing())
            }
        };
        let [(from, from_host), (to, to_host)] = ends;
        let load = near.load(direction);
        let in_storm = sender.is_some_and(|sender| {
            sender.end.values(Metric::PfcStormActive).values().any(|on| on.as_flag() == Some(true))
        });
        let waited = in_storm.then_some(Share(1.0)).or(paused.map(|paused| paused.share));
        let waited = sender.and_then(Subject::stalled_share).or(waited);
        let own_limit =
            if near.is_infiniband() { LimitName::StalledShare } else { LimitName::PausedShare };
        let in_bursts = waited.map(|share| near.while_communicating(direction, share));
        let is_blocked = near.reaches(in_bursts, own_limit);
        // Frames give only an upper bound on the time.
        let is_timed = paused.is_none_or(|paused| paused.frames.is_none());
        let is_held = is_blocked
            || (is_timed && near.reaches(in_bursts, LimitName::PausedShareWithSecondSign));
        let marked = sender.and_then(Subject::marked_share);
        Some(Self {
            id,
            link: near.end.place.clone(),
            from,
            to,
            from_host,
            to_host,
            speed: near.line().speed,
            load,
            held: waited.filter(|_| is_held),
            is_blocked,
            is_stuck: near.reaches(waited, LimitName::DeadlockPausedShare)
                && load.is_some()
                && !near.reaches(load, LimitName::DeadlockLoad),
            marked,
            throttled: sender
                .filter(|_| from_host)
                .and_then(|nic| nic.congestion_signals(Direction::Tx)),
            lag: sender.and_then(|sender| sender.end.text(Metric::LagParent)).map(str::to_owned),
            queue: sender.filter(|_| !from_host).map_or(Queue::Unseen, Queue::at),
            routed_with: sender.filter(|_| !from_host).and_then(routed_with),
        })
    }

    pub fn is_routed(&self) -> bool {
        self.routed_with.is_some()
    }
}

fn routed_with(egress: Subject<'_>) -> Option<Vec<String>> {
    let end = egress.end;
    let groups = end.text(Metric::RoutingGroups)?.split(';');
    let groups = groups.map(|group| group.split(',').map(port_key).collect::<Vec<_>>());
    let own: Vec<_> = [Some(&*end.place.port), end.text(Metric::LagParent)]
        .into_iter()
        .flatten()
        .map(port_key)
        .collect();
    let with_it = groups.filter(|group| own.iter().any(|name| group.contains(name)));
    Some(with_it.max_by_key(Vec::len).unwrap_or_default())
}
