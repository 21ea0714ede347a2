//! Chooses the links that each link is compared with, so that the work grows with the fabric and
//! not with its square.

use std::collections::BTreeMap;

use evidence::{Evidence, Survey};
use fabric_doctor_parsers::{Metric, Value};

use crate::topology::{LinkRole, MOST_PORTS};
use crate::view::end::End;
use crate::view::subject::MeasuredLink;

/// Up to this many links, each is compared with every other of its kind.
const ALL_WITH_ALL: usize = 128;
/// From a larger fabric, this many of each kind stand for the rest.
const SAMPLE: usize = 8;
const KIND: [Metric; 4] =
    [Metric::DeviceModel, Metric::DeviceDriver, Metric::LinkLayer, Metric::LinkMaxSpeedGbps];

/// Links by their position.
pub(crate) struct PeerGroups<'a> {
    shared: Vec<usize>,
    by_device: BTreeMap<String, Vec<usize>>,
    kinds: Vec<PeerKind<'a>>,
    survey: Option<&'a Survey>,
    baselines: &'a [String],
}

impl<'a> PeerGroups<'a> {
    pub fn of(links: &[MeasuredLink<'a>], evidence: &'a Evidence) -> Self {
        let mut by_device: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (position, link) in links.iter().enumerate() {
            by_device.entry(link.near.place.device.clone()).or_default().push(position);
        }
        let kinds: Vec<PeerKind<'a>> = links.iter().map(|link| PeerKind::of(&link.near)).collect();
        let shared =
            if links.len() <= ALL_WITH_ALL { (0..links.len()).collect() } else { sample(&kinds) };
        Self {
            shared,
            by_device,
            kinds,
            survey: evidence.survey(),
            baselines: &evidence.question.baseline_hosts,
        }
    }

    /// Those that are down are no standard.
    pub fn peers_of(&self, link: &MeasuredLink<'_>, links: &[MeasuredLink<'_>]) -> Vec<usize> {
        let device = &link.near.place.device;
        let of = |device: &String| self.by_device.get(device).into_iter().flatten().copied();
        let mut peers: Vec<usize> = match self.survey {
            // Ports that were not asked about face anything, so nothing says that they should be alike.
            _ if link.link.part == LinkRole::Path => Vec::new(),
            Some(_) if !link.near.is_host() => Vec::new(),
            // One suspect is no standard for another.
            Some(survey) => {
                let kept = survey.kept.iter().filter(|kept| kept.host == *device);
                kept.flat_map(|kept| &kept.controls)
                    .chain(self.baselines)
                    .chain([device])
                    .flat_map(of)
                    .collect()
            }
            None if of(device).count() > MOST_PORTS => self.shared.clone(),
            None => of(device).chain(self.shared.iter().copied()).collect(),
        };
        peers.sort_unstable();
        peers.dedup();
        let kind = PeerKind::of(&link.near);
        peers.retain(|&peer| {
            !std::ptr::eq(&raw const links[peer], link)
                && links[peer].link.part != LinkRole::Path
                && kind.admits(&self.kinds[peer])
                && !links[peer].near.is_down()
        });
        peers
    }
}

/// Spread evenly, so that one leaf or one rack does not set the standard.
fn sample(kinds: &[PeerKind<'_>]) -> Vec<usize> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (position, kind) in kinds.iter().enumerate() {
        match groups.iter_mut().find(|group| kinds[group[0]] == *kind) {
            Some(group) => group.push(position),
            None => groups.push(vec![position]),
        }
    }
    let spread = |alike: Vec<usize>| {
        // An odd stride moves on through a host's rails too.
        let stride = (alike.len() / SAMPLE) | 1;
        alike.into_iter().step_by(stride)
    };
    groups.into_iter().flat_map(spread).collect()
}

#[derive(PartialEq)]
struct PeerKind<'a> {
    is_host: bool,
    routes_by_default: bool,
    hardware: [Option<&'a Value>; 4],
}

impl<'a> PeerKind<'a> {
    fn of(end: &End<'a>) -> Self {
        let facts = &end.port.facts;
        Self {
            is_host: end.is_host(),
            routes_by_default: facts.flag(Metric::PortDefaultRoute) == Some(true),
            hardware: KIND.map(|metric| facts.value(metric)),
        }
    }

    /// What only one of the two states is no difference.
    fn admits(&self, other: &Self) -> bool {
        let mut pairs = self.hardware.iter().zip(other.hardware);
        (self.is_host, self.routes_by_default) == (other.is_host, other.routes_by_default)
            && pairs.all(|(own, other)| own.zip(other).is_none_or(|(a, b)| a == b))
    }
}
