//! What a rule is given: one end, the other end, the ports to compare with, and the limits.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use evidence::{Evidence, Place, SurveyedPort};
use fabric_doctor_parsers::Metric;
use runbooks::{Limit, LimitName, LinkKind, Runbooks, limit_for};

use crate::topology::{Link, LinkRole, Topology};
use crate::view::end::{CitedCaptures, End};
use crate::view::flows::{Flow, Flows};
use crate::view::line::LinkMode;
use crate::view::pace::Pace;
use crate::view::panel::PeerGroups;
use crate::view::planes::{self, Plane};

/// Every link with both its ends measured.
pub(crate) struct Fabric<'a> {
    pub links: Vec<MeasuredLink<'a>>,
    pub evidence: &'a Evidence,
    pub runbooks: &'a Runbooks,
    pub trail: &'a CitedCaptures,
    by_near_end: BTreeMap<Place, usize>,
    panel: PeerGroups<'a>,
    pub topology: &'a Topology<'a>,
    pub flows: Flows,
    pub planes: Vec<Plane>,
    pub pace: Pace,
    pub traffic: Option<crate::traffic::Results<'a>>,
    /// Worked out once, since it asks of every link.
    pub has_a_clear_path: bool,
}

pub(crate) struct MeasuredLink<'a> {
    pub link: &'a Link,
    pub near: End<'a>,
    /// None when the far end is unknown or was not read.
    pub far: Option<End<'a>>,
    peers: OnceCell<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub end: &'a End<'a>,
    pub other: Option<&'a End<'a>>,
    pub link: &'a MeasuredLink<'a>,
    pub fabric: &'a Fabric<'a>,
}

impl<'a> Fabric<'a> {
    pub fn new(
        topology: &'a Topology<'a>,
        evidence: &'a Evidence,
        runbooks: &'a Runbooks,
        trail: &'a CitedCaptures,
    ) -> Self {
        let end = |id| End::new(id, topology, &evidence.question, trail);
        let measure = |link: &'a Link| {
            let far = link
                .far
                .as_ref()
                .filter(|far| {
                    matches!(link.part, LinkRole::Subject | LinkRole::Path)
                        || topology.followed.contains(&far.place.device)
                })
                .and_then(|far| far.port);
            MeasuredLink { link, near: end(link.near), far: far.map(end), peers: OnceCell::new() }
        };
        let links = topology.links.iter().map(measure).collect::<Vec<_>>();
        let by_near_end = links.iter().map(|link| link.near.place.clone()).zip(0..).collect();
        let panel = PeerGroups::of(&links, evidence);
        let (flows, planes, pace, has_a_clear_path) = Default::default();
        let mut fabric = Self {
            links,
            evidence,
            runbooks,
            trail,
            by_near_end,
            panel,
            topology,
            flows,
            planes,
            pace,
            traffic: evidence
                .traffic
                .as_deref()
                .map(|it| crate::traffic::Results::of(it, &evidence.limits)),
            has_a_clear_path,
        };
        let own = fabric.job_links();
        let own: Vec<_> = own.iter().map(|(link, port)| (link.clone(), &**port)).collect();
        fabric.pace = Pace::of(&own, &evidence.limits);
        (fabric.flows, fabric.planes) = (Flows::of(&fabric), planes::of(&fabric));
        fabric.has_a_clear_path = fabric.path_is_clear();
        fabric
    }

    /// The links of the hosts in question. A sweep has most of them only in its survey.
    pub fn job_links(&self) -> Vec<(Place, Cow<'a, SurveyedPort>)> {
        if let Some(survey) = self.evidence.survey().filter(|survey| !survey.devices.is_empty()) {
            let ports = survey.host_ports();
            return ports.map(|(host, port)| (host.place(port), Cow::Borrowed(port))).collect();
        }
        let nics = self.subjects().filter(|subject| subject.end.is_host());
        nics.map(|nic| (nic.end.place.clone(), Cow::Owned(nic.traffic_in_brief()))).collect()
    }

    /// A limit that is the same for every kind of link.
    pub fn limit_value(&self, name: LimitName) -> Option<f64> {
        Some(self.limit(name)?.value)
    }

    /// The link with this near end.
    pub fn link(&self, near: &Place) -> Option<&MeasuredLink<'a>> {
        self.links.get(*self.by_near_end.get(near)?)
    }

    /// Both ends of the links that the verdict is about.
    pub fn subjects(&'a self) -> impl Iterator<Item = Subject<'a>> {
        self.links
            .iter()
            .filter(|link| link.link.part == LinkRole::Subject)
            .flat_map(|link| link.sides(self))
    }
}

impl<'a> MeasuredLink<'a> {
    pub fn near_side(&'a self, fabric: &'a Fabric<'a>) -> Subject<'a> {
        Subject { end: &self.near, other: self.far.as_ref(), link: self, fabric }
    }

    pub fn sides(&'a self, fabric: &'a Fabric<'a>) -> impl Iterator<Item = Subject<'a>> {
        self.near_side(fabric).both_sides()
    }
}

impl<'a> Subject<'a> {
    /// The same link from its other end, if that was read.
    pub fn reversed(self) -> Option<Self> {
        Some(Self { end: self.other?, other: Some(self.end), ..self })
    }

    pub fn is_near(self) -> bool {
        std::ptr::eq(self.end, &raw const self.link.near)
    }

    /// The link from this end, then from the other.
    pub fn both_sides(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.reversed())
    }

    /// This end, then the other.
    pub fn both_ends(self) -> impl Iterator<Item = &'a End<'a>> {
        std::iter::once(self.end).chain(self.other)
    }

    pub fn is_infiniband(self) -> bool {
        self.both_ends().any(|end| {
            end.port.is_infiniband()
                || end.text(Metric::IbState).is_some_and(|_| end.text(Metric::LinkLayer).is_none())
        })
    }

    /// Whether the other end is a NIC, read or not.
    pub fn faces_a_host(self) -> bool {
        let unread = || {
            self.link.link.far.as_ref().is_some_and(|far| far.role == Some(runbooks::Role::Host))
        };
        self.other.map_or_else(unread, End::is_host)
    }

    /// What this end sends, where it is a switch's and that switch's other ports were read too.
    pub fn egress(self) -> Option<&'a Flow> {
        let (fabric, switch) = (self.fabric, &self.end.place.device);
        let is_on_a_path = fabric.topology.followed.contains(switch)
            || fabric.flows.leaving(switch).any(|flow| !flow.to_host);
        fabric.flows.from(&self.end.place).filter(|flow| is_on_a_path && !flow.from_host)
    }

    pub fn line(self) -> LinkMode {
        *self.fabric.trail.recall(&self.end.memo.line, || LinkMode::of(self))
    }

    pub fn limit(self, name: LimitName) -> Option<&'a Limit> {
        let kind = || {
            let (line, part_number) = (self.line(), self.end.text(Metric::OpticPartNumber));
            LinkKind { speed: line.speed, fec: line.fec, part_number }
        };
        limit_for(&self.fabric.evidence.limits, name, kind)
    }

    /// The same end of every other link that should look like this one: the host's other rails
    /// and the baseline hosts', on the same kind of adapter.
    pub fn peers(self) -> impl Iterator<Item = Subject<'a>> {
        let same_side = move |link: &'a MeasuredLink<'a>| {
            let near = link.near_side(self.fabric);
            if self.is_near() { Some(near) } else { near.reversed() }
        };
        let others = self
            .link
            .peers
            .get_or_init(|| self.fabric.panel.peers_of(self.link, &self.fabric.links));
        others
            .iter()
            .map(|&link| &self.fabric.links[link])
            .filter_map(same_side)
            .filter(|peer| peer.is_near() || !peer.end.is_down())
    }

    /// How to name the other end in a sentence.
    pub fn other_name(self) -> String {
        let unread = || self.link.link.far.as_ref().map(|far| far.place.to_string());
        self.other
            .map(|other| other.place.to_string())
            .or_else(unread)
            .unwrap_or_else(|| "the far end".to_owned())
    }
}
