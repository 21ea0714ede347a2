//! The job as a whole: how long it communicates, and whether its own busiest link is what limits it.

use std::collections::BTreeMap;

use basics::{Gbps, Share};
use evidence::{BurstRate, Place, SurveyedPort};
use runbooks::{Limit, LimitName, LinkKind, limit_for};

use crate::view::bursts::IN_USE;

/// A link with less of the busiest one's load than this is not the job's.
const BYSTANDER: f64 = 0.01;
/// Under this load nothing is running.
const IDLE: Share = Share(0.001);
/// Loads of one window agree within this, though each host's begins at another point of a step.
const AGREEMENT: f64 = 0.1;
/// What hosts whose links are not full may receive in all, in full links, if all the traffic is
/// to count as ending at those that are.
const STRAY: f64 = 0.25;

/// Whether several of the job's hosts fill the link of another. They wait for it, and lose nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FanIn {
    No,
    /// The loads fit, but that link was not seen to be full while it receives.
    Maybe,
    Yes,
}

#[derive(Debug, Default)]
pub(crate) struct Pace {
    /// The share of the window in which it communicates: measured, or else the least that it can be.
    pub communicating: Option<Share>,
    pub is_measured: bool,
    /// The mean load of its busiest sender.
    pub busiest: Option<Share>,
    /// The sender that takes longest, where that is seen to run under its speed.
    pub slowest: Option<(Place, BurstRate)>,
    /// Every link is seen to be full while it sends, or to wait for the job's own fan-in.
    pub is_at_speed: bool,
    /// Some link is marked, sent CNPs, or held back, beyond the quiet level.
    pub meets_a_queue: bool,
    /// What its hosts receive beyond what they send, and so from others.
    pub surplus: Option<Gbps>,
    by_rail: BTreeMap<String, FanIn>,
}

/// One direction of one of the job's links.
struct Way<'p> {
    link: &'p Place,
    port: &'p SurveyedPort,
    is_sent: bool,
    load: f64,
    bursts: Option<BurstRate>,
}

impl Way<'_> {
    /// The least that it can be, where the bursts are too short.
    fn rate(&self) -> f64 {
        self.bursts.map_or(0.0, |bursts| bursts.rate.0).max(self.load)
    }

    fn held(&self) -> f64 {
        self.port.paused.filter(|_| self.is_sent).map_or(0.0, |share| share.0)
    }

    fn gbps(&self) -> f64 {
        self.load * self.port.speed_gbps.map_or(0.0, |speed| speed.0)
    }
}

/// The limits that the whole job is held to.
struct Limits<'l>(&'l [Limit]);

impl Limits<'_> {
    fn of(&self, name: LimitName) -> f64 {
        limit_for(self.0, name, LinkKind::default).map_or(1.0, |limit| limit.value)
    }

    /// The share of the window in which these senders communicate, and whether it was measured.
    fn communicating(&self, ways: &[&Way<'_>]) -> (f64, bool) {
        let any_sends = ways.iter().any(|way| way.is_sent);
        let senders: Vec<_> = ways.iter().filter(|way| way.is_sent == any_sends).collect();
        let duty = |way: &&&Way<'_>| match way.bursts {
            Some(it) if it.resolved || it.rate.0 >= self.of(LimitName::AtSpeed) => Some(it.duty.0),
            _ => (way.load >= self.of(LimitName::AtSpeed)).then_some(way.load),
        };
        let duties: Vec<f64> = senders.iter().filter_map(duty).collect();
        let least = senders.iter().map(|way| way.load + way.held()).fold(0.0, f64::max);
        let is_measured = duties.len() * 2 >= senders.len().max(1);
        (duties.into_iter().fold(least, f64::max).min(1.0), is_measured)
    }

    fn fan_in(&self, rail: &[&Way<'_>]) -> FanIn {
        let (senders, receivers): (Vec<&Way<'_>>, Vec<&Way<'_>>) =
            rail.iter().partition(|way| way.is_sent);
        let (communicating, is_measured) = self.communicating(rail);
        let busiest = receivers.iter().map(|way| way.load).fold(0.0, f64::max);
        let longest = communicating.max(busiest);
        let (full, rest): (Vec<&Way<'_>>, Vec<&Way<'_>>) =
            receivers.iter().partition(|way| way.load >= longest * (1.0 - 2.0 * AGREEMENT));
        let sum = |ways: &[&Way<'_>]| ways.iter().map(|way| way.gbps()).sum::<f64>();
        let one_link = full.iter().map(|way| way.gbps()).fold(0.0, f64::max);
        // More arrives than the job sends, so someone else's traffic fills the link.
        let is_shared =
            sum(&receivers) - sum(&senders) > AGREEMENT * sum(&full).min(one_link * 2.0);
        let ends_there = full.len() < senders.len() && sum(&rest) <= one_link * STRAY;
        // In a skewed all-to-all every host receives, and a few for longer than the others.
        let longest_few = full.iter().filter(|way| way.load >= busiest * (1.0 - AGREEMENT / 4.0));
        let is_skewed = longest_few.count() * 2 <= receivers.len()
            && sum(&receivers)
                >= one_link * receivers.len() as f64 * self.of(LimitName::FarFromLineRate);
        let is_seen_full = |way: &&Way<'_>| {
            way.rate() >= self.of(LimitName::SaturatedLoad)
                && way.load >= longest * (1.0 - AGREEMENT)
        };
        // A link that one sender fills at its own speed has no fan-in.
        let is_paired = senders.iter().filter(|way| is_seen_full(way)).count() >= full.len();
        match () {
            () if is_paired || is_shared || !(ends_there || is_skewed) => FanIn::No,
            () if (is_measured || ends_there) && full.iter().any(is_seen_full) => FanIn::Yes,
            () => FanIn::Maybe,
        }
    }
}

impl Pace {
    /// `links` are those of the job's hosts. A rail's links go by one name.
    pub fn of(links: &[(Place, &SurveyedPort)], limits: &[Limit]) -> Self {
        let (ways, limits) = (in_use(links), Limits(limits));
        if ways.is_empty() {
            return Self::default();
        }
        let mut rails: BTreeMap<&String, Vec<&Way<'_>>> = BTreeMap::new();
        for way in &ways {
            rails.entry(&way.link.port).or_default().push(way);
        }
        let by_rail: BTreeMap<String, FanIn> =
            rails.into_iter().map(|(rail, ways)| (rail.clone(), limits.fan_in(&ways))).collect();
        let (communicating, is_measured) = limits.communicating(&Vec::from_iter(&ways));
        let unexcused = || ways.iter().filter(|way| by_rail[&way.link.port] != FanIn::Yes);
        let slow = || unexcused().filter(|way| way.rate() < limits.of(LimitName::SaturatedLoad));
        let measured = slow().filter_map(|way| Some((way, way.bursts.filter(|it| it.resolved)?)));
        let rank =
            |(way, bursts): &(&Way<'_>, BurstRate)| (way.is_sent, bursts.time_lost(Share(1.0)));
        let slowest = measured.reduce(|a, b| if rank(&b) > rank(&a) { b } else { a });
        let meets_a_queue = |way: &Way<'_>| {
            let signals = if way.is_sent { way.port.throttled } else { way.port.marked };
            signals.is_some_and(|share| share.0 >= limits.of(LimitName::QuietCnpShare))
                || way.held() >= communicating * limits.of(LimitName::PausedShareWithSecondSign)
        };
        let any_sends = ways.iter().any(|way| way.is_sent);
        let senders = ways.iter().filter(|way| way.is_sent == any_sends);
        Self {
            communicating: Some(Share(communicating)),
            is_measured,
            busiest: senders.map(|way| way.load).reduce(f64::max).map(Share),
            slowest: slowest.map(|(way, bursts)| (way.link.clone(), bursts)),
            is_at_speed: slow().next().is_none(),
            meets_a_queue: unexcused().any(meets_a_queue),
            surplus: Some(Gbps(
                ways.iter().map(|it| if it.is_sent { -it.gbps() } else { it.gbps() }).sum(),
            )),
            by_rail,
        }
    }

    /// On the rail of one of the job's links. Any other link may carry every rail.
    pub fn fan_in(&self, link: Option<&Place>) -> FanIn {
        let on_its_rail = link.map(|link| self.by_rail.get(&link.port));
        on_its_rail.unwrap_or_else(|| self.by_rail.values().min()).copied().unwrap_or(FanIn::No)
    }

    /// A mean load, as a share of the time that the job communicates. Others' traffic can put it over 1.
    pub fn while_communicating(&self, load: Share) -> Share {
        Share(load.0 / self.communicating.map_or(1.0, |share| share.0))
    }
}

fn in_use<'p>(links: &'p [(Place, &'p SurveyedPort)]) -> Vec<Way<'p>> {
    let loads = links.iter().filter_map(|(_, port)| port.load());
    let least = loads.map(|load| load.0 * BYSTANDER).fold(IDLE.0, f64::max);
    let both = links.iter().flat_map(|(link, port)| {
        let bursts = port.bursts.map(|it| (it.tx, it.rx)).unzip();
        let ways =
            [(true, port.tx_load, bursts.0.flatten()), (false, port.rx_load, bursts.1.flatten())];
        ways.into_iter().filter_map(move |(is_sent, load, bursts)| {
            // The samples count RDMA alone, and the port's bytes storage too.
            let load = bursts.map_or(load?.0, |it| it.rate.0 * it.duty.0);
            let is_used = load >= least.max(port.load()?.0 * IN_USE);
            is_used.then_some(Way { link, port, is_sent, load, bursts })
        })
    });
    both.collect()
}
