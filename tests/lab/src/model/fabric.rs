//! The devices and links through time: outages, clears, reboots and the moment of mending.

use std::collections::HashMap;

use super::counts::Counts;
use super::link::{End, Link};
use super::noise::Seed;
use super::physics::{Physics, Span};
use super::{TestFlow, Tester, wiring};
use crate::scenario::{Down, EventKind, Host, Scenario, Switch, System};

const DAY_S: f64 = 86_400.0;
const SHORTEST_FLAP_PERIOD_S: f64 = 0.1;

#[derive(Debug)]
pub(crate) struct Device {
    pub id: usize,
    pub kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Host(Host),
    Switch(Switch),
}

impl Device {
    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Host(Host { name, .. }) | Kind::Switch(Switch { name, .. }) => name,
        }
    }

    pub fn system(&self) -> &System {
        match &self.kind {
            Kind::Host(Host { system, .. }) | Kind::Switch(Switch { system, .. }) => system,
        }
    }

    /// Which end of its links the device is.
    pub fn end(&self) -> End {
        if matches!(self.kind, Kind::Host(_)) { End::Nic } else { End::Switch }
    }
}

/// Port counters restart at a clear; those that a driver keeps, only at a boot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Since {
    Clear,
    Boot,
}

/// The counters of one end of a link.
#[derive(Debug, Clone)]
pub(crate) struct Totals {
    pub rx: Counts,
    pub tx: Counts,
    pub flaps: u64,
    pub age_s: f64,
}

#[derive(Debug)]
struct Happening {
    at: f64,
    kind: EventKind,
    device: usize,
    /// Every link of the device, unless given.
    link: Option<usize>,
}

/// Times are seconds since the scenario began.
#[derive(Debug)]
pub(crate) struct Fabric {
    pub seed: Seed,
    pub devices: Vec<Device>,
    pub links: Vec<Link>,
    links_by_device: Vec<Vec<usize>>,
    /// perftest's servers, by their address and port.
    pub listening: HashMap<(String, String), Tester>,
    /// By link, each with its start.
    test_flows: HashMap<usize, Vec<(f64, TestFlow)>>,
    happenings: Vec<Happening>,
    mended_at: f64,
}

impl Fabric {
    pub fn new(scenario: &Scenario) -> Self {
        let hosts = scenario.hosts.iter().cloned().map(Kind::Host);
        let kinds = hosts.chain(scenario.switches.iter().cloned().map(Kind::Switch));
        let devices: Vec<Device> =
            kinds.enumerate().map(|(id, kind)| Device { id, kind }).collect();
        let seed = Seed(scenario.seed);
        let links = wiring::links(&devices, seed);
        let mut links_by_device = vec![Vec::new(); devices.len()];
        for link in &links {
            for device in End::BOTH.into_iter().filter_map(|end| link.device(end)) {
                links_by_device[device].push(link.id);
            }
        }
        let (listening, test_flows, happenings) = Default::default();
        Self {
            seed,
            devices,
            links,
            links_by_device,
            listening,
            test_flows,
            happenings,
            mended_at: f64::INFINITY,
        }
    }

    pub fn links_of<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a Link> {
        self.links_by_device[device.id].iter().map(|link| &self.links[*link])
    }

    pub fn happen(&mut self, at: f64, kind: EventKind, device: usize, link: Option<usize>) {
        self.happenings.push(Happening { at, kind, device, link });
    }

    pub fn carry(&mut self, at: f64, flow: TestFlow) {
        // A server takes one connection.
        self.listening.retain(|_, server| server.link != flow.ends[1].link);
        for end in flow.ends {
            self.test_flows.entry(end.link).or_default().push((at, flow));
        }
    }

    pub fn mend(&mut self, at: f64) {
        self.mended_at = self.mended_at.min(at);
    }

    pub fn seconds_faulty(&self, now: f64) -> f64 {
        self.mended_at.min(now)
    }

    /// When the device last restarted, if it has since the scenario began.
    pub fn rebooted_at(&self, device: usize, now: f64) -> Option<f64> {
        let reboots =
            self.happenings.iter().filter(|it| it.kind == EventKind::Reboot && it.device == device);
        reboots.map(|it| it.at).filter(|&at| at <= now).reduce(f64::max)
    }

    pub fn uptime_s(&self, device: &Device, now: f64) -> f64 {
        now - self.rebooted_at(device.id, now).unwrap_or(-device.system().uptime_days * DAY_S)
    }

    pub fn physics<'a>(&self, link: &'a Link, now: f64) -> &'a Physics {
        if now < self.mended_at { &link.faulty } else { &link.mended }
    }

    pub fn down(&self, link: &Link, now: f64) -> Option<Down> {
        let flapping = self.outages(link, now).last().is_some_and(|&(_, end)| now < end);
        self.physics(link, now).down.or(flapping.then_some(Down::Training))
    }

    /// The seconds from `from` to `to` that no flap takes.
    pub fn seconds_up(&self, link: &Link, from: f64, to: f64) -> f64 {
        self.span_up(link, from, to).seconds
    }

    fn span_up(&self, link: &Link, from: f64, to: f64) -> Span {
        let (outages, rhythm) = (self.outages(link, to), link.faulty.nic.rhythm);
        let up = |clock: &dyn Fn(f64) -> f64| {
            let down =
                |&(start, end): &(f64, f64)| (clock(end.min(to)) - clock(start.max(from))).max(0.0);
            (clock(to) - clock(from) - outages.iter().map(down).sum::<f64>()).max(0.0)
        };
        let busy_s = up(&|time| rhythm.busy_s(time));
        Span { seconds: up(&|time| time), busy_s, busy_before_s: rhythm.busy_s(from) }
    }

    /// As the NIC's counter has them, since the scenario began.
    pub fn rdma_bytes(&self, link: &Link, receiver: End, now: f64) -> u64 {
        let now = last_refresh(now, link.faulty.nic.refresh_s);
        let turn = self.mended_at.min(now);
        link.faulty.rdma_bytes(receiver, self.span_up(link, 0.0, turn))
            + link.mended.rdma_bytes(receiver, self.span_up(link, turn, now))
    }

    pub fn totals(&self, link: &Link, device: &Device, since: Since, now: f64) -> Totals {
        let end = device.end();
        let resets = |it: &&Happening| {
            it.device == device.id
                && (it.kind == EventKind::Reboot
                    || it.kind == EventKind::Clear && since == Since::Clear)
        };
        let reset = self.happenings_on(link, now).filter(resets).map(|it| it.at).reduce(f64::max);
        let history = &link.faulty.nic.history;
        let old_s =
            history.age_days.unwrap_or(f64::INFINITY).min(device.system().uptime_days) * DAY_S;
        let sampled = match &device.kind {
            Kind::Switch(switch) => last_refresh(now, switch.refresh_s),
            Kind::Host(_) => last_refresh(now, link.faulty.nic.refresh_s),
        };
        let count = |receiver| match reset {
            Some(at) => {
                self.count(link, receiver, sampled.max(at)).minus(&self.count(link, receiver, at))
            }
            None => self.count(link, receiver, sampled).plus(link.past(end, receiver, old_s)),
        };
        let outages = self.outages(link, now);
        let flaps =
            outages.iter().filter(|(start, _)| reset.is_none_or(|at| *start > at)).count() as u64;
        Totals {
            rx: count(end),
            tx: count(end.far()),
            flaps: flaps.saturating_add(if reset.is_some() { 0 } else { history.flaps }),
            age_s: now - reset.unwrap_or(-old_s),
        }
    }

    /// Since the scenario began.
    fn count(&self, link: &Link, receiver: End, now: f64) -> Counts {
        let turn = self.mended_at.min(now);
        let before = link.faulty.count(receiver, self.span_up(link, 0.0, turn), link.seed.with(11));
        let after = link.mended.count(receiver, self.span_up(link, turn, now), link.seed.with(12));
        let tested =
            self.test_flows.get(&link.id).into_iter().flatten().filter(|(at, _)| *at <= now);
        tested.fold(before.plus(&after), |all, (_, flow)| all.plus(&flow.counts(link.id, receiver)))
    }

    fn happenings_on(&self, link: &Link, now: f64) -> impl Iterator<Item = &Happening> {
        self.happenings.iter().filter(move |it| {
            let attached = it.device == link.host || Some(it.device) == link.switch;
            it.at <= now && attached && it.link.is_none_or(|id| id == link.id)
        })
    }

    /// The start and end of each flap that has begun, in order and not overlapping.
    pub fn outages(&self, link: &Link, now: f64) -> Vec<(f64, f64)> {
        let nic = &link.faulty.nic;
        let downs = self.happenings_on(link, now).filter(|it| it.kind != EventKind::Clear);
        let mut starts: Vec<f64> = downs.map(|it| it.at).collect();
        if let Some(period) = nic.flap_every_s.map(|period| period.max(SHORTEST_FLAP_PERIOD_S)) {
            let regular = (0..u32::MAX).map(|n| (f64::from(n) + 0.5) * period);
            starts.extend(regular.take_while(|&at| at <= now.min(self.mended_at)));
        }
        starts.sort_by(f64::total_cmp);
        let mut outages: Vec<(f64, f64)> = Vec::new();
        for start in starts {
            match outages.last_mut() {
                Some((_, end)) if start < *end => *end = start + nic.flap_s,
                _ => outages.push((start, start + nic.flap_s)),
            }
        }
        outages
    }
}

fn last_refresh(now: f64, period_s: f64) -> f64 {
    if period_s > 0.0 { now - now % period_s } else { now }
}
