//! What SONiC, Junos, EOS and NX-OS print alike. Such a switch can stand at either end of a link.

use std::collections::BTreeMap;

use super::units::Channel;
use super::{Answer, Call, Effect, PortView};
use crate::model::{Count, Counts, End, Since, whole};
use crate::scenario::{Direction, EventKind, Module, Qos};

/// The Unix time at which every scenario begins.
pub(super) const EPOCH_S: f64 = 1_772_528_400.0;
const FULL_QUEUE_BYTES: f64 = 8e6;
const OLD_PEAK_BYTES: u64 = 2_400_000;

/// A command that a switch's own CLI does not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Refusal {
    Syntax,
    Permission,
}

pub(super) struct Neighbour<'a> {
    pub system: &'a str,
    pub port: &'a str,
    pub chassis: String,
}

impl<'a> Call<'a> {
    pub(super) fn port(&self, name: &str) -> Option<PortView<'a>> {
        self.ports().find(|port| port.name() == name)
    }

    /// The ports of each route. A leaf has one over all its spines, and a spine one for each leaf.
    pub(super) fn routes(&self) -> Vec<Vec<&'a str>> {
        let mut routes: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for port in self.ports().filter(|port| port.is_up() && port.physics.nic.port.routed) {
            if super::platform(&self.fabric.devices[port.link.host]).is_some() {
                routes.entry(port.link.switch).or_default().push(port.name());
            }
        }
        routes.into_values().collect()
    }

    /// What the scenario makes of this command: a release without it, or a login that may not.
    pub(super) fn refusal(&self, words: &[&str]) -> Option<Refusal> {
        let system = self.device.system();
        let lists = |starts: &[String]| starts.iter().any(|start| super::starts(words, start));
        (lists(&system.missing).then_some(Refusal::Syntax))
            .or(lists(&system.forbidden).then_some(Refusal::Permission))
    }

    /// Clears the counters of the port among `words`, or of every port.
    pub(super) fn clear(&self, words: &[&str]) -> Answer {
        let link = words.iter().find_map(|word| self.port(word)).map(|port| port.link.id);
        Answer::default().with_effect(Effect::Event(EventKind::Clear, link))
    }
}

impl Answer {
    pub(super) fn with_effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }
}

impl<'a> PortView<'a> {
    pub(super) fn end(&self) -> End {
        self.call.device.end()
    }

    pub(super) fn name(&self) -> &'a str {
        self.end().pick(&self.link.netdev, &self.link.port)
    }

    /// The same port, with the counters of another moment.
    pub(super) fn at(&self, now: f64) -> Self {
        Self { call: Call { now, ..self.call }, ..*self }
    }

    /// The same port at the last tick of a timer.
    pub(super) fn polled_every(&self, period_s: f64) -> Self {
        let now = self.call.now;
        self.at(if period_s > 0.0 { now - now % period_s } else { now })
    }

    pub(super) fn ip_mtu(&self) -> u32 {
        self.end().pick(self.physics.nic.mtu, self.physics.nic.port.mtu)
    }

    pub(super) fn access_vlan(&self) -> Option<u16> {
        self.end().pick(self.physics.nic.vlan, self.physics.nic.port.vlan)
    }

    pub(super) fn negotiates(&self) -> bool {
        self.end().pick(self.physics.nic.autoneg, self.physics.nic.port.autoneg)
    }

    pub(super) fn own_qos(&self) -> &'a Qos {
        self.physics.qos(self.end())
    }

    pub(super) fn own_module(&self) -> &'a Module {
        self.physics.module(self.end())
    }

    /// The number of the port's LAG: that of the bond's first link.
    pub(super) fn lag(&self) -> Option<usize> {
        let bond = self.physics.nic.bond.as_ref()?;
        let first = self.call.ports().find(|other| {
            other.link.host == self.link.host && other.physics.nic.bond.as_ref() == Some(bond)
        });
        first.map(|first| first.link.id + 1)
    }

    pub(super) fn neighbour(&self) -> Option<Neighbour<'a>> {
        let far = self.end().far();
        let device =
            self.link.device(far).filter(|_| self.is_up() && self.physics.nic.port.lldp)?;
        let as_announced = self.physics.nic.port.lldp_port.as_ref().unwrap_or(&self.link.port);
        Some(Neighbour {
            system: self.call.fabric.devices[device].name(),
            port: far.pick(&self.link.netdev, as_announced),
            chassis: super::units::mac(device, 0),
        })
    }

    /// Seconds since someone cleared the counters, if anyone has since the boot.
    pub(super) fn cleared_ago_s(&self) -> Option<f64> {
        let age_s = self.totals(Since::Clear).age_s;
        (age_s < self.totals(Since::Boot).age_s).then_some(age_s)
    }

    /// Changes of state in either direction. The first link-up is not among them.
    pub(super) fn transitions(&self, since: Since) -> u64 {
        self.totals(since).flaps.saturating_mul(2).saturating_sub(u64::from(!self.is_up()))
    }

    /// The priority of RoCE at this switch.
    pub(super) fn roce_priority(&self) -> u8 {
        self.physics.priority(self.end())
    }

    /// The PFC frames received and sent on one priority.
    pub(super) fn pfc_frames(&self, since: Since, priority: u8) -> (u64, u64) {
        let totals = self.totals(since);
        let far_priority = self.physics.priority(self.end().far());
        (
            only(priority == far_priority, totals.tx[Count::Pauses]),
            only(priority == self.roce_priority(), totals.rx[Count::Pauses]),
        )
    }

    /// The watchdog's storms on the RoCE queue: those begun, and those over.
    pub(super) fn storms(&self, since: Since) -> (u64, u64) {
        let begun = self.totals(since).tx[Count::Storms];
        let stuck = self.is_up() && direction(self.physics, self.end().far()).storm;
        (begun, begun.saturating_sub(u64::from(stuck)))
    }

    pub(super) fn queued_bytes(&self) -> u64 {
        self.bytes_queued_for(self.end().far())
    }

    pub(super) fn bytes_queued_for(&self, receiver: End) -> u64 {
        let is_fed = self.physics.nic.rhythm.is_sending(self.call.now)
            || direction(self.physics, receiver).storm;
        only(
            self.is_up() && is_fed,
            whole(self.physics.towards(receiver).traffic.queue * FULL_QUEUE_BYTES),
        )
    }

    /// The deepest that the queue has been, over the counters' whole age.
    pub(super) fn peak_queued_for(&self, receiver: End) -> u64 {
        let modelled = whole(self.physics.towards(receiver).traffic.queue * FULL_QUEUE_BYTES);
        let recorded = direction(self.physics, receiver).recorded.as_ref();
        recorded.map_or(modelled.max(OLD_PEAK_BYTES), |it| it.peak_queue_bytes)
    }

    /// Of the CRC errors in `rx`, those of frames that were damaged before this link.
    pub(super) fn stomped(&self, rx: &Counts) -> u64 {
        let upstream = direction(self.link.before_and_after().0, self.end()).corrupt_share > 0.0;
        only(upstream, rx[Count::CrcErrors].saturating_sub(rx[Count::Uncorrectable]))
    }

    /// The BER before FEC over the last second, which is what a switch's own figure covers.
    pub(super) fn recent_ber(&self) -> f64 {
        let now = self.call.now.max(1.0);
        let [earlier, later] = [now - 1.0, now].map(|at| self.at(at).totals(Since::Boot).rx);
        let recent = later.minus(&earlier);
        recent.raw_errors() as f64 / recent[Count::LineBits].max(1) as f64
    }

    pub(super) fn channels(&self) -> Vec<Channel> {
        (0..self.physics.cable_lanes).map(|lane| self.channel(lane)).collect()
    }

    /// Such as `400GBASE-DR4`.
    pub(super) fn media_type(&self) -> String {
        let medium = if self.physics.is_copper() { "CR" } else { "DR" };
        format!("{}GBASE-{medium}{}", self.physics.cable_gbps, self.physics.cable_lanes)
    }
}

fn direction(physics: &crate::model::Physics, receiver: End) -> &Direction {
    receiver.pick(&physics.nic.to_host, &physics.nic.to_switch)
}

pub(super) fn only(here: bool, count: u64) -> u64 {
    if here { count } else { 0 }
}

pub(super) fn input_errors(rx: &Counts) -> u64 {
    rx[Count::CrcErrors].wrapping_add(rx[Count::Oversize])
}

/// Every ingress discard. Frames for no one, such as stray multicast, go on a sound port too.
pub(super) fn input_discards(rx: &Counts) -> u64 {
    let stray = rx[Count::Packets] / 1_000_000;
    rx[Count::BufferDrops].wrapping_add(rx[Count::Filtered]).wrapping_add(stray)
}

/// Such as `00:07:31`.
pub(super) fn clock(seconds: f64) -> String {
    let seconds = whole(seconds);
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A MAC address as `02fd.0001.0002`.
pub(super) fn dotted(mac: &str) -> String {
    let octets: Vec<&str> = mac.split(':').collect();
    octets.chunks(2).map(<[&str]>::concat).collect::<Vec<_>>().join(".")
}

/// `ip` on a switch that runs Linux.
pub(super) fn ip(call: &Call, args: &[&str]) -> Answer {
    let mut lines = Vec::new();
    for (route, ports) in (1..).zip(call.routes()) {
        let hops = || (route * 1000..).zip(&ports);
        if args == ["nexthop", "show"] {
            lines.extend(hops().map(|(id, port)| {
                format!("id {id} via fe80::{id} dev {port} scope link proto zebra")
            }));
            lines.push(format!(
                "id {route} group {} proto zebra",
                super::units::joined(hops().map(|it| it.0), "/")
            ));
        } else {
            lines.push(format!("10.{route}.0.0/16 proto bgp metric 20"));
            lines.extend(
                hops().map(|(id, port)| {
                    format!("\tnexthop via inet6 fe80::{id} dev {port} weight 1")
                }),
            );
        }
    }
    match args {
        ["nexthop", "show"] => {}
        ["route", "show", "table", "all"] => {
            lines.push("local 127.0.0.1 dev lo table local proto kernel".into())
        }
        _ => return Answer::failure(255, "Command is unknown, try \"ip help\"."),
    }
    Answer::lines(lines)
}
