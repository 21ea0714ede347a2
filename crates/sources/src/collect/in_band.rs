//! Orders the reads of `runbooks/platforms/infiniband.toml`, which a host sends through its own ports.

use diagnose::topology::{
    Device, KnownFrom, Lid, Link, LinkRole, Port, RemotePort, Topology, in_band_platform,
};
use evidence::{Ledger, Place, Problem, Stage};
use fabric_doctor_parsers::{Counting, Metric, Reading};
use runbooks::{Platform, Runbooks, program_of};

use super::need::{Need, Progress, ReadAddress, is_due};
use super::targets::{Depth, WantedPort};

/// Why a read cannot be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Obstacle {
    LinkDown,
    NoLid,
}

pub(super) type SwitchVisit<'v> = dyn FnMut(&Need<'_>, Option<Obstacle>) + 'v;

/// Visits every in-band read of this stage that the host is to send, or would if it could.
pub(super) fn for_each_read(
    stage: Stage,
    host: &Device<'_>,
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
    visit: &mut SwitchVisit<'_>,
) {
    let Some(platform) = in_band_platform(runbooks).filter(|_| !host.is_a_guest()) else { return };
    for link in topology.links.iter().filter(|link| topology.device_of(link.near).name == host.name)
    {
        let (port, near) = (topology.port(link.near), topology.place(link.near));
        let whole = WantedPort::whole_device(Depth::on_device(&host.name, ledger.evidence()));
        let wanted =
            WantedPort { name: near.port.clone(), port: Some(port), link: Some(near), ..whole };
        let rail = Rail { stage, link, port, wanted, host, platform, topology, ledger };
        if port.rdma.is_some() && port.facts.text(Metric::LinkLayer).is_none() {
            rail.offer("adapters", None, None, visit);
        }
        if port.rdma.is_some() && port.is_infiniband() {
            rail.find_neighbour(visit);
            rail.trace_path(visit);
            rail.follow(visit);
            rail.read_own_port(visit);
            rail.read_remote_ports(visit);
        }
    }
}

/// One InfiniBand port of a host.
struct Rail<'a> {
    stage: Stage,
    link: &'a Link,
    port: &'a Port<'a>,
    wanted: WantedPort<'a>,
    host: &'a Device<'a>,
    platform: &'a Platform,
    topology: &'a Topology<'a>,
    ledger: &'a Ledger,
}

impl Rail<'_> {
    fn find_neighbour(&self, visit: &mut SwitchVisit<'_>) {
        let Some(route) = self.port.route_to_neighbour() else { return };
        let mut remotes = self.topology.remote_ports.iter();
        let neighbour = remotes.find(|port| port.rail == self.link.near && port.route == route);
        let is_known =
            self.link.far.as_ref().is_some_and(|far| far.known_from == KnownFrom::InBand);
        // The far end of a peer's link may be known from the path, and read by the other host.
        if self.link.part != LinkRole::Subject || (is_known && neighbour.is_none()) {
            return;
        }
        let aim = |about| ReadAddress { about, numbers: vec![("route", route.to_string())] };
        let Some(neighbour) = neighbour else {
            let obstacle = self.is_down().then_some(Obstacle::LinkDown);
            return self.offer("neighbour", Some(&aim(self.place())), obstacle, visit);
        };
        self.offer("neighbour-name", Some(&aim(self.place())), None, visit);
        self.offer("neighbour-lid", Some(&aim(neighbour.node_place())), None, visit);
    }

    fn trace_path(&self, visit: &mut SwitchVisit<'_>) {
        let mut pairs = self.topology.pairs.iter();
        let pair = pairs.find(|pair| pair.rail == self.link.near);
        let Some(partner) = pair.and_then(|pair| pair.partner) else { return };
        let (own, theirs) = (self.port.lid(), self.topology.port(partner).lid());
        let numbers = vec![("lid", lid_or_blank(own)), ("peer_lid", lid_or_blank(theirs))];
        let obstacle = own.and(theirs).is_none().then_some(Obstacle::NoLid);
        self.offer("path", Some(&ReadAddress { about: self.place(), numbers }), obstacle, visit);
    }

    /// A query sent out of a port that is not active would only time out.
    fn follow(&self, visit: &mut SwitchVisit<'_>) {
        for probe in self.topology.probes.iter().filter(|probe| probe.port.rail == self.link.near) {
            self.offer("followed-port", Some(&aim_at(&probe.port, None)), None, visit);
            let onward = probe.port.route.then(probe.port.number);
            let beyond =
                |about| ReadAddress { about, numbers: vec![("route", onward.to_string())] };
            if probe.is_active {
                self.offer("neighbour", Some(&beyond(probe.port.place())), None, visit);
            }
            let Some(far) = &probe.far else { continue };
            self.offer("neighbour-name", Some(&beyond(probe.port.place())), None, visit);
            if far.is_switch {
                self.offer("neighbour-lid", Some(&beyond(far.node_place())), None, visit);
            } else {
                self.offer("followed-port", Some(&aim_at(far, None)), None, visit);
            }
        }
    }

    fn read_own_port(&self, visit: &mut SwitchVisit<'_>) {
        if !self.fabric_is_shut() {
            self.offer("own-port", None, None, visit);
            self.offer("own-partition", None, None, visit);
        }
        let sysfs = self.host.platform.and_then(|linux| self.need(linux, "rdma-counters", None));
        match sysfs {
            Some(sysfs) if !self.left_errors_unread(&sysfs) => {
                if self.first_readings(&sysfs).is_some_and(|all| all.iter().any(is_filling_up)) {
                    self.offer("own-counters", None, None, visit);
                }
            }
            _ => self.read_counters(["own-counters", "own-narrow-counters"], None, visit),
        }
    }

    fn read_remote_ports(&self, visit: &mut SwitchVisit<'_>) {
        for remote in self.topology.remote_ports.iter().filter(|port| port.rail == self.link.near) {
            // A query by LID needs one at both ends.
            let lid = remote.lid.filter(|_| !self.waits_for_a_subnet_manager());
            let aim = Some(&aim_at(remote, lid));
            if !remote.is_followed {
                self.offer("port", aim, None, visit);
                let read = self.topology.find_remote(remote).map(|id| self.topology.port(id));
                if read.is_some_and(|port| port.facts.was_ever(Metric::IbPkeyEnforced, true)) {
                    self.offer("partition", aim, None, visit);
                }
            }
            if lid.is_some() {
                self.read_counters(["counters", "narrow-counters"], aim, visit);
                self.offer("tick", aim, None, visit);
            } else {
                self.offer("narrow-counters", aim, Some(Obstacle::NoLid), visit);
            }
        }
    }

    /// Many ports give only data and packets in 64 bits.
    fn read_counters(
        &self,
        [wide, narrow]: [&str; 2],
        aim: Option<&ReadAddress>,
        visit: &mut SwitchVisit<'_>,
    ) {
        self.offer(wide, aim, None, visit);
        if self.need(self.platform, wide, aim).is_some_and(|wide| self.left_errors_unread(&wide)) {
            self.offer(narrow, aim, None, visit);
        }
    }

    /// Whether a read has had its turn in the first snapshot, and gave no error or no wait counter.
    fn left_errors_unread(&self, need: &Need<'_>) -> bool {
        self.first_readings(need).is_some_and(|readings| {
            ![Metric::RxErrors, Metric::IbXmitWait]
                .iter()
                .all(|metric| readings.iter().any(|reading| reading.metric == *metric))
        })
    }

    /// None until the read has had its turn in the first snapshot.
    fn first_readings(&self, need: &Need<'_>) -> Option<&[Reading]> {
        let command = match need.progress(Stage::Before, self.ledger) {
            Progress::Next(_) => return None,
            Progress::Met(command) => command,
            _ => return Some(&[]),
        };
        let runs = self.ledger.runs(&self.host.name, &command.line, Stage::Before);
        Some(runs.last().map(|run| run.readings()).unwrap_or_default())
    }

    /// Mapping showed that this login cannot query the fabric. Each refusal of sudo is logged.
    fn fabric_is_shut(&self) -> bool {
        self.host.entries.iter().any(|entry| {
            entry.capture.stage == Stage::Map
                && program_of(&entry.capture.command) == "smpquery"
                && matches!(entry.problem(), Some(Problem::SudoRefused(_) | Problem::ToolMissing))
        })
    }

    fn is_down(&self) -> bool {
        let facts = &self.port.facts;
        facts.flag(Metric::LinkUp) == Some(false) && !facts.was_ever(Metric::LinkUp, true)
    }

    fn waits_for_a_subnet_manager(&self) -> bool {
        self.port.facts.samples(Metric::IbState).iter().any(|seen| {
            seen.entry.capture.stage == Stage::Map
                && matches!(seen.reading.value.as_text(), Some("init" | "armed"))
        })
    }

    fn place(&self) -> Place {
        self.topology.place(self.link.near)
    }

    fn need<'n>(
        &'n self,
        platform: &'n Platform,
        id: &str,
        aim: Option<&'n ReadAddress>,
    ) -> Option<Need<'n>> {
        let read = platform.read.iter().find(|read| read.id == id)?;
        Some(Need { read, device: self.host, platform, port: &self.wanted, aim })
    }

    fn offer(
        &self,
        id: &str,
        aim: Option<&ReadAddress>,
        obstacle: Option<Obstacle>,
        visit: &mut SwitchVisit<'_>,
    ) {
        let in_stage =
            |need: &Need<'_>| is_due(need.read, self.stage) && need.is_within_depth(self.ledger);
        if let Some(need) = self.need(self.platform, id, aim).filter(in_stage) {
            visit(&need, obstacle);
        }
    }
}

/// A narrow counter that has stopped at its maximum, or has come far enough to do so in the window.
fn is_filling_up(reading: &Reading) -> bool {
    let count = reading.value.as_count();
    matches!(reading.counting, Counting::Saturates { at } if count >= Some(at / 4))
}

fn aim_at(remote: &RemotePort, lid: Option<Lid>) -> ReadAddress {
    let numbers = vec![
        ("route", remote.route.to_string()),
        ("node_port", remote.number.to_string()),
        ("lid", lid_or_blank(lid)),
    ];
    ReadAddress { about: remote.place(), numbers }
}

/// A command that cannot be sent is still named in its gap.
fn lid_or_blank(lid: Option<Lid>) -> String {
    lid.map_or_else(|| "LID".to_owned(), |lid| lid.to_string())
}
