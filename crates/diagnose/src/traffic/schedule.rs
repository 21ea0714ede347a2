//! Which flows to run next, from the results so far.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evidence::{FlowKind, TestFlow};

use super::{Results, Side, Standing};

/// A share of the line rate.
pub(super) const NEXT_TO_NOTHING: f64 = 0.01;

/// In each, a NIC sends at most one flow and receives at most one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Ring,
    Partners,
    Alone,
    LastTry,
    HostLoopback,
    GpuLoopback,
}

impl Step {
    pub const ALL: [Self; 6] = [
        Self::Ring,
        Self::Partners,
        Self::Alone,
        Self::LastTry,
        Self::HostLoopback,
        Self::GpuLoopback,
    ];
    pub const ROUNDS: u16 = 4;

    pub fn round(self) -> u16 {
        (self as u16 + 1).min(Self::ROUNDS)
    }
}

struct Flows {
    round: u16,
    planned: Vec<TestFlow>,
    taken: [BTreeSet<usize>; 2],
}

impl Flows {
    fn is_free(&self, nic: usize, side: Side) -> bool {
        !self.taken[side as usize].contains(&nic)
    }

    fn add(&mut self, kind: FlowKind, from: usize, to: usize) {
        if self.is_free(from, Side::Sending) && self.is_free(to, Side::Receiving) {
            self.taken[0].insert(from);
            self.taken[1].insert(to);
            self.planned.push(TestFlow::planned(self.round, kind, from, to));
        }
    }
}

impl Results<'_> {
    /// Empty where the step has nothing to tell.
    pub fn plan(&self, step: Step) -> Vec<TestFlow> {
        let mut flows =
            Flows { round: step.round(), planned: Vec::new(), taken: Default::default() };
        let suspects = || (0..self.test.nics.len()).filter(|nic| self.is_suspect(*nic));
        match step {
            Step::Ring => self.rings(&mut flows),
            Step::Partners | Step::LastTry => self.partners(step, &mut flows),
            Step::Alone => {
                self.follow_up(&mut flows);
                self.partners(step, &mut flows);
            }
            Step::HostLoopback => {
                let unexplained =
                    suspects().filter(|nic| !Side::BOTH.iter().any(|it| self.is_shut(*nic, *it)));
                unexplained.for_each(|nic| flows.add(FlowKind::HostLoopback, nic, nic));
                self.follow_up(&mut flows);
            }
            Step::GpuLoopback => {
                let passed = |nic: &usize| {
                    let looped = self.last_loopback(*nic, FlowKind::HostLoopback);
                    self.nic(*nic).gpu.is_some()
                        && looped.and_then(|it| self.grade(it)) > Some(super::Grade::Bad)
                };
                suspects()
                    .filter(passed)
                    .for_each(|nic| flows.add(FlowKind::GpuLoopback, nic, nic));
            }
        }
        flows.planned
    }

    /// In the order of the leaves, so that one flow leaves each and none meet on an uplink.
    fn rings(&self, flows: &mut Flows) {
        let mut rails: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (position, nic) in self.test.nics.iter().enumerate() {
            rails.entry((&nic.rail, nic.is_infiniband)).or_default().push(position);
        }
        for ring in rails.values_mut() {
            ring.sort_by_key(|nic| &self.nic(*nic).leaf);
            for (&from, &to) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                let kind = match self.nic(from).gpu {
                    _ if from != to => FlowKind::Wire,
                    Some(_) => FlowKind::GpuLoopback,
                    None => FlowKind::HostLoopback,
                };
                flows.add(kind, from, to);
            }
        }
    }

    fn partners(&self, step: Step, flows: &mut Flows) {
        let standings: Vec<_> = (0..self.test.nics.len())
            .map(|nic| Side::BOTH.map(|it| self.standing(nic, it)))
            .collect();
        // What a NIC receives holds up the acknowledgements of what it sends. So one that is bad
        // both ways has one side tried at a time, and receiving comes first.
        for (nic, both) in standings.iter().enumerate() {
            let is_bad = |it: &Standing| matches!(it, Standing::Open | Standing::Blamed);
            let receives =
                both[1] == Standing::Open && (step == Step::Partners || both[0] != Standing::Open);
            if both.iter().all(is_bad) {
                if step == Step::LastTry && !both.contains(&Standing::Open) {
                    flows.taken[0].insert(nic);
                }
                flows.taken[usize::from(!receives)].insert(nic);
            }
        }
        for (nic, side) in (0..standings.len()).flat_map(|nic| Side::BOTH.map(|side| (nic, side))) {
            let is_wanted = match standings[nic][side as usize] {
                Standing::Open => true,
                Standing::NoResult => step == Step::Partners,
                Standing::Low => {
                    step == Step::Partners || step == Step::Alone && self.usual >= self.least
                }
                // Among thousands of flows, some sound side fails twice by chance.
                Standing::Blamed => self.failures(nic, side).len() < 3 && !self.is_shut(nic, side),
                Standing::Untried | Standing::Good => false,
            };
            if !(is_wanted && flows.is_free(nic, side)) {
                continue;
            }
            let (own, far) = (self.nic(nic), side.other());
            let is_able = |other: &usize| {
                let theirs = self.nic(*other);
                (theirs.link.device != own.link.device && theirs.is_infiniband == own.is_infiniband)
                    && standings[*other][far as usize] != Standing::Blamed
                    && flows.is_free(*other, far)
            };
            // A partner on its own leaf keeps the spines out of the answer.
            let merit = |other: &usize| {
                let theirs = self.nic(*other);
                // Another partner behind a leaf that it has failed with would take the same path.
                let is_the_same_way = |tried: &TestFlow| {
                    far.of(tried) == *other
                        || theirs.leaf != own.leaf
                            && theirs.shares_a_leaf_with(self.nic(far.of(tried)))
                };
                let is_new =
                    !self.on_the_wire(nic, side).any(|it| it.rate.is_some() && is_the_same_way(it));
                let is_sound =
                    matches!(standings[*other][far as usize], Standing::Good | Standing::Low);
                (
                    is_new,
                    theirs.rail == own.rail,
                    own.shares_a_leaf_with(theirs),
                    is_sound,
                    Reverse(other.abs_diff(nic)),
                )
            };
            if let Some(other) = (0..standings.len()).filter(is_able).max_by_key(merit) {
                let (from, to) = if side == Side::Sending { (nic, other) } else { (other, nic) };
                flows.add(FlowKind::Wire, from, to);
            }
        }
    }

    /// Repeats a slow path with the rest of its ring at rest, and tries small packets where none passed.
    fn follow_up(&self, flows: &mut Flows) {
        for (flow, _) in self.between_sound_ends().filter(|(_, failures)| *failures == 1) {
            flows.add(FlowKind::Wire, flow.from, flow.to);
        }
        for (nic, side) in
            (0..self.test.nics.len()).flat_map(|nic| Side::BOTH.map(|side| (nic, side)))
        {
            let is_due = self.is_shut(nic, side)
                && self.of_kind(nic, side, FlowKind::SmallPackets).next().is_none();
            let mut sound =
                self.on_the_wire(nic, side).filter(|it| self.is_not_due_to(it, side.other()));
            if let Some(flow) = sound.next().filter(|_| is_due) {
                flows.add(FlowKind::SmallPackets, flow.from, flow.to);
            }
        }
    }

    /// It is to blame, and nothing gets through.
    pub(super) fn is_shut(&self, nic: usize, side: Side) -> bool {
        let best = self.best(nic, side).and_then(|flow| self.share(flow));
        best.is_some_and(|share| share < NEXT_TO_NOTHING)
            && self.standing(nic, side) == Standing::Blamed
    }
}
