//! What test traffic shows of each NIC. docs/qualify.md gives the reasoning.

mod schedule;

use std::collections::{BTreeMap, BTreeSet};

use basics::{Gbps, Share};
use evidence::{FlowKind, Place, TestFlow, TestedNic, TrafficTest};
use runbooks::{Limit, LimitName, LinkKind, limit_for};
pub use schedule::Step;

/// A flow trails its peers below this share of their rate, as in SuperBench's example rule.
const KEEPS_UP: f64 = 0.95;
const FAR_BETTER: f64 = 1.5;
/// Fewer losses than this may be one burst.
const FEW_LOSSES: u64 = 10;
const PACKET_BITS: f64 = 4096.0 * 8.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Sending,
    Receiving,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Sending, Self::Receiving];

    fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    fn of(self, flow: &TestFlow) -> usize {
        [flow.from, flow.to][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grade {
    /// It trails its peers, or loses packets.
    Bad,
    /// Under the limit, and no worse than its peers.
    Low,
    Good,
}

/// What all the flows over the wire say of one side of a NIC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Untried,
    NoResult,
    Blamed,
    /// Its flows were bad, and that may be their other end or their path.
    Open,
    Low,
    Good,
}

pub struct Results<'a> {
    pub test: &'a TrafficTest,
    least: f64,
    /// The share of the line rate that the better flows of the first round reach.
    usual: f64,
    /// None where most flows lose packets, as on a fabric that is lossy by design.
    most_losses: Option<f64>,
    /// By NIC, then by side.
    flows: Vec<[Vec<&'a TestFlow>; 2]>,
    by_link: BTreeMap<&'a Place, usize>,
}

impl<'a> Results<'a> {
    pub fn of(test: &'a TrafficTest, limits: &[Limit]) -> Self {
        let limit = |name| Some(limit_for(limits, name, LinkKind::default)?.value);
        let mut flows = vec![[Vec::new(), Vec::new()]; test.nics.len()];
        for flow in test.flows.iter().filter(|it| it.from.max(it.to) < test.nics.len()) {
            for side in Side::BOTH {
                flows[side.of(flow)][side as usize].push(flow);
            }
        }
        let mut results = Self {
            test,
            least: limit(LimitName::TestRate).unwrap_or(1.0),
            usual: 0.0,
            most_losses: limit(LimitName::QuietRetransmitShare),
            flows,
            by_link: test.nics.iter().map(|nic| &nic.link).zip(0..).collect(),
        };
        let mut first: Vec<_> = results.all().filter(|it| it.round == 1).collect();
        if first.iter().any(|it| it.kind == FlowKind::Wire) {
            first.retain(|it| it.kind == FlowKind::Wire);
        }
        let mut shares: Vec<f64> = first.iter().filter_map(|it| results.share(it)).collect();
        shares.sort_by(|a, b| b.total_cmp(a));
        results.usual = shares.get(shares.len() / 10).copied().unwrap_or_default();
        if first.iter().filter(|it| results.is_lossy(it)).count() * 4 > first.len() * 3 {
            results.most_losses = None;
        }
        results
    }

    fn all(&self) -> impl Iterator<Item = &'a TestFlow> {
        self.flows.iter().flat_map(|[sent, _]| sent).copied()
    }

    pub fn position(&self, link: &Place) -> Option<usize> {
        self.by_link.get(link).copied()
    }

    pub(crate) fn nic(&self, position: usize) -> &'a TestedNic {
        &self.test.nics[position]
    }

    pub(crate) fn least(&self) -> Share {
        Share(self.least)
    }

    pub(crate) fn usual(&self) -> Share {
        Share(self.usual)
    }

    pub(crate) fn line_rate(&self, flow: &TestFlow) -> Gbps {
        Gbps(self.nic(flow.from).speed.0.min(self.nic(flow.to).speed.0))
    }

    pub(crate) fn share(&self, flow: &TestFlow) -> Option<f64> {
        Some(flow.rate?.0 / self.line_rate(flow).0)
    }

    pub(crate) fn is_lossy(&self, flow: &TestFlow) -> bool {
        let packets =
            |rate: Gbps| rate.0 * 1e9 * f64::from(self.test.settings.seconds) / PACKET_BITS;
        let counts =
            flow.resent.filter(|it| it.0 >= FEW_LOSSES).zip(flow.rate).zip(self.most_losses);
        counts.is_some_and(|((resent, rate), most)| resent.as_f64() > packets(rate) * most)
    }

    pub(crate) fn grade(&self, flow: &TestFlow) -> Option<Grade> {
        Some(match self.share(flow)? {
            _ if self.is_lossy(flow) => Grade::Bad,
            share if share >= self.least => Grade::Good,
            share if share >= self.usual * KEEPS_UP => Grade::Low,
            _ => Grade::Bad,
        })
    }

    pub fn passes(&self, flow: &TestFlow) -> bool {
        self.grade(flow) == Some(Grade::Good)
    }

    pub(crate) fn of_kind(
        &self,
        nic: usize,
        side: Side,
        kind: FlowKind,
    ) -> impl DoubleEndedIterator<Item = &'a TestFlow> + Clone {
        self.flows[nic][side as usize].iter().copied().filter(move |it| it.kind == kind)
    }

    pub(crate) fn on_the_wire(
        &self,
        nic: usize,
        side: Side,
    ) -> impl Iterator<Item = &'a TestFlow> + Clone {
        self.of_kind(nic, side, FlowKind::Wire)
    }

    /// A side is as good as its best flow, since any other may have been held back elsewhere.
    pub fn best(&self, nic: usize, side: Side) -> Option<&'a TestFlow> {
        let rank = |flow: &TestFlow| (self.grade(flow), self.share(flow));
        let measured = self.on_the_wire(nic, side).filter(|it| it.rate.is_some());
        measured.reduce(|best, flow| if rank(flow) > rank(best) { flow } else { best })
    }

    fn keeps_up(&self, nic: usize, side: Side) -> bool {
        self.on_the_wire(nic, side).any(|flow| self.grade(flow) >= Some(Grade::Low))
    }

    pub fn standing(&self, nic: usize, side: Side) -> Standing {
        match self.best(nic, side).and_then(|flow| self.grade(flow)) {
            Some(Grade::Good) => Standing::Good,
            Some(Grade::Low) => Standing::Low,
            Some(Grade::Bad) if self.is_blamed(nic, side) => Standing::Blamed,
            Some(Grade::Bad) => Standing::Open,
            None if self.on_the_wire(nic, side).next().is_some() => Standing::NoResult,
            None => Standing::Untried,
        }
    }

    /// That end of a bad flow has done well elsewhere, or at least far better.
    fn is_not_due_to(&self, flow: &TestFlow, end: Side) -> bool {
        let Some(share) = self.share(flow) else { return false };
        self.on_the_wire(end.of(flow), end).any(|other| match self.share(other) {
            _ if self.grade(other) >= Some(Grade::Low) => true,
            Some(better) if self.is_lossy(flow) => {
                better >= share && other.resent.is_some_and(|it| it.0 == 0)
            }
            Some(better) => better > share.max(schedule::NEXT_TO_NOTHING) * FAR_BETTER,
            None => false,
        })
    }

    /// For a side with no good flow, the partner of each flow that is not to be laid to that partner.
    fn failures(&self, nic: usize, side: Side) -> Vec<usize> {
        let far = side.other();
        self.on_the_wire(nic, side)
            .filter(|it| self.is_not_due_to(it, far))
            .map(|it| far.of(it))
            .collect()
    }

    /// It failed twice against sound partners, in ways that no one path accounts for.
    fn is_blamed(&self, nic: usize, side: Side) -> bool {
        let own = self.nic(nic);
        let sound = self.failures(nic, side);
        let is_beside = |other: &usize| own.shares_a_leaf_with(self.nic(*other));
        // Rails need not be joined, so a failure across them counts only beside one along the rail.
        let is_on_its_rail = |other: &usize| self.nic(*other).rail == own.rail;
        match own.leaf {
            Some(_) => {
                sound.len() > 1 && sound.iter().any(|it| is_beside(it) && is_on_its_rail(it))
            }
            None => BTreeSet::from_iter(&sound).len() > 1 && sound.iter().any(is_on_its_rail),
        }
    }

    /// Some flow of it was bad, and none has cleared that side.
    pub(crate) fn is_suspect(&self, nic: usize) -> bool {
        let is_open = |side| matches!(self.standing(nic, side), Standing::Blamed | Standing::Open);
        let mut alone = self.flows[nic][0].iter().filter(|it| it.round == 1 && it.from == it.to);
        Side::BOTH.into_iter().any(is_open) || alone.any(|it| self.grade(it) == Some(Grade::Bad))
    }

    pub(crate) fn last_loopback(&self, nic: usize, kind: FlowKind) -> Option<&'a TestFlow> {
        self.of_kind(nic, Side::Sending, kind).next_back()
    }

    /// From the memory that it would use on the wire.
    pub fn loopback(&self, nic: usize) -> Option<&'a TestFlow> {
        self.last_loopback(nic, FlowKind::GpuLoopback)
            .or(self.last_loopback(nic, FlowKind::HostLoopback))
    }

    pub(crate) fn had_a_bad_flow(&self, nic: usize) -> bool {
        self.flows[nic].iter().flatten().any(|it| self.grade(it) == Some(Grade::Bad))
    }

    /// The bad flows of the ring whose ends are both sound, each with how often that pair has failed.
    fn between_sound_ends(&self) -> impl Iterator<Item = (&'a TestFlow, usize)> {
        let ring = self.all().filter(|it| it.round == 1 && it.kind == FlowKind::Wire);
        ring.filter_map(|flow| {
            let same = self.on_the_wire(flow.from, Side::Sending).filter(|it| it.to == flow.to);
            let grades: Vec<Grade> = same.filter_map(|it| self.grade(it)).collect();
            let are_sound = || Side::BOTH.iter().all(|side| self.keeps_up(side.of(flow), *side));
            (grades.iter().max() == Some(&Grade::Bad) && are_sound())
                .then_some((flow, grades.len()))
        })
    }

    pub fn slow_paths(&self) -> Vec<&'a TestFlow> {
        self.between_sound_ends()
            .filter(|(_, failures)| *failures > 1)
            .map(|(flow, _)| flow)
            .collect()
    }

    /// The part of a NIC's own way to the switch that the flows single out.
    pub fn culprit(&self, nic: usize) -> Option<Culprit> {
        let on_the_wire =
            Side::BOTH.into_iter().filter_map(|side| self.share(self.best(nic, side)?));
        let slowest = on_the_wire.reduce(f64::min);
        // A slow loopback counts only where it could account for the rate on the wire.
        let looped = |kind| {
            let flow = self.last_loopback(nic, kind).filter(|it| it.round > 1)?;
            let own = self.share(flow)?;
            let accounts = slowest.is_none_or(|wire| wire < self.least && own <= wire * FAR_BETTER);
            self.grade(flow).filter(|grade| accounts || *grade != Grade::Bad)
        };
        let blamed =
            || Side::BOTH.into_iter().filter(|it| self.standing(nic, *it) == Standing::Blamed);
        let is_lossy = |side| self.best(nic, side).is_some_and(|flow| self.is_lossy(flow));
        Some(match (looped(FlowKind::HostLoopback), looped(FlowKind::GpuLoopback)) {
            _ if !self.is_suspect(nic) => return None,
            _ if blamed().any(|side| self.with_small_packets(nic, side).is_some()) => Culprit::Mtu,
            (Some(Grade::Bad), _) => Culprit::Nic,
            (Some(_), Some(Grade::Bad)) => Culprit::GpuPath,
            _ if blamed().any(is_lossy) => Culprit::LossyLink,
            _ => return blamed().next().map(|_| Culprit::SlowLink),
        })
    }

    /// What got through in small packets, where large ones did not.
    pub(crate) fn with_small_packets(&self, nic: usize, side: Side) -> Option<Gbps> {
        let mut probes = self.of_kind(nic, side, FlowKind::SmallPackets);
        let passed = probes.find(|it| self.share(it) > Some(schedule::NEXT_TO_NOTHING))?;
        passed.rate.filter(|_| self.is_shut(nic, side))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Culprit {
    Nic,
    GpuPath,
    Mtu,
    LossyLink,
    SlowLink,
}
