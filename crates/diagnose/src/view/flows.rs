//! Each direction of each link, and how they wait on one another across the switches.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Gbps, Share};
use evidence::Place;
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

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
    pressure: Pressure,
}

/// What a switch's egress shows of a queue behind it, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pressure {
    None,
    Marking,
    Saturated,
    SaturatedAndMarking,
    /// Drops, or marks that are a fault by themselves.
    Overloaded,
}

#[derive(Debug, Default)]
pub(crate) struct Flows {
    all: Vec<Flow>,
    leaving: BTreeMap<String, Vec<FlowId>>,
    entering: BTreeMap<String, Vec<FlowId>>,
    roots: BTreeSet<FlowId>,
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
        flows.roots = flows.leaving.keys().flat_map(|switch| flows.roots_on(switch)).collect();
        flows
    }

    /// The weaker signs count only where the switch pauses others and nothing else says why.
    fn roots_on(&self, switch: &str) -> Vec<FlowId> {
        let free = || self.leaving(switch).filter(|flow| !flow.from_host && !flow.is_blocked);
        let pauses_others = self.entering(switch).any(|flow| flow.is_blocked);
        let is_explained = self.leaving(switch).any(|flow| flow.held.is_some());
        let least = match free().map(|flow| flow.pressure).max() {
            Some(strongest) if pauses_others && !is_explained => strongest.max(Pressure::Marking),
            _ if pauses_others => Pressure::SaturatedAndMarking,
            _ => Pressure::Overloaded,
        };
        let roots = free().filter(|flow| flow.pressure >= least);
        if least == Pressure::Marking {
            let marks = |flow: &&Flow| flow.marked.map_or(0.0, |share| share.0);
            return Vec::from_iter(
                roots.max_by(|a, b| marks(a).total_cmp(&marks(b))).map(|it| it.id),
            );
        }
        roots.map(|flow| flow.id).collect()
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
        self.roots.contains(&flow.id)
    }

    pub fn roots(&self) -> impl Iterator<Item = &Flow> {
        self.roots.iter().map(|id| &self.all[id.0])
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

    /// The flows among which this one's traffic is spread, itself included: a LAG, a leaf's
    /// uplinks, or the spines' links down to one leaf.
    pub fn group<'s>(&'s self, flow: &'s Flow) -> Vec<&'s Flow> {
        let is_a_leaf = |switch: &str| self.leaving(switch).any(|it| it.to_host);
        let alike = |it: &&Flow| !(it.to_host || it.from_host) && it.speed == flow.speed;
        let (own, next) = (&flow.from.device, &flow.to.device);
        let lag: Vec<_> =
            self.leaving(own).filter(|it| it.lag.is_some() && it.lag == flow.lag).collect();
        if flow.to_host || flow.from_host {
            if lag.is_empty() { vec![flow] } else { lag }
        } else if is_a_leaf(own) && !is_a_leaf(next) {
            self.leaving(own).filter(alike).filter(|it| !is_a_leaf(&it.to.device)).collect()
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
        let is_blocked = near.reaches(waited, own_limit);
        // Frames give only an upper bound on the time.
        let is_timed = paused.is_none_or(|paused| paused.frames.is_none());
        let is_held =
            is_blocked || (is_timed && near.reaches(waited, LimitName::PausedShareWithSecondSign));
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
            pressure: sender
                .filter(|_| !from_host)
                .map_or(Pressure::None, |it| pressure(it, load, marked)),
        })
    }
}

fn pressure(egress: Subject<'_>, load: Option<Share>, marked: Option<Share>) -> Pressure {
    let dropped = [Metric::QueueDrops, Metric::QueueWredDrops]
        .into_iter()
        .filter_map(|it| egress.end.rise(it));
    let drops = egress
        .limit(LimitName::Drops)
        .is_some_and(|limit| dropped.map(|rise| rise.count.as_f64()).sum::<f64>() >= limit.value);
    let marks = egress.reaches(marked, LimitName::MarkedShareWhenFull);
    let is_loaded = egress.reaches(load, LimitName::Load);
    if (is_loaded && (drops || egress.reaches(marked, LimitName::MarkedShare)))
        || (marks && egress.reaches(load, LimitName::FullLoad))
    {
        return Pressure::Overloaded;
    }
    match (egress.reaches(load, LimitName::SaturatedLoad), marks && is_loaded) {
        (true, true) => Pressure::SaturatedAndMarking,
        (true, false) => Pressure::Saturated,
        (false, true) => Pressure::Marking,
        (false, false) => Pressure::None,
    }
}
