//! Finds a link again in a later round, where it may have moved or be spelt another way.

use std::collections::BTreeMap;

use diagnose::{Assessment, EndSummary, LinkSummary};
use evidence::{Place, device_key, is_unnamed, port_key, same_device};

use super::identity::{self, Identity, same_card, same_slot};
use crate::link_named;

pub(super) struct Pairing<'a> {
    pub before: &'a Assessment,
    pub after: &'a Assessment,
    /// By each earlier link's near end.
    pairs: BTreeMap<Place, LinkPair<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct LinkPair<'a> {
    pub old: &'a LinkSummary,
    /// What it has become or, failing that, what has its name now.
    pub new: Option<(Identity, &'a LinkSummary)>,
}

impl<'a> LinkPair<'a> {
    pub fn now(self) -> Option<&'a LinkSummary> {
        self.new.filter(|(identity, _)| *identity != Identity::Other).map(|(_, link)| link)
    }
}

impl<'a> Pairing<'a> {
    pub fn new(before: &'a Assessment, after: &'a Assessment) -> Self {
        let (earlier, later) = (ByDevice::of(before), ByDevice::of(after));
        let pair = |old: &'a LinkSummary| {
            let neighbours = earlier.on(&old.near).map(|link| &link.near);
            let neighbours: Vec<_> =
                neighbours.filter(|it| !std::ptr::eq(*it, &raw const old.near)).collect();
            let is_a_candidate = |new: &&LinkSummary| {
                let is_there = |end: &EndSummary| same_slot(end, &new.near) == Some(true);
                // Some adapters have two ports at one address.
                let is_its_twin =
                    neighbours.iter().any(|it| is_there(it) && it.port == new.near.port);
                share_a_name(&old.near, &new.near)
                    || !is_its_twin
                        && (is_there(&old.near) || same_card(&old.near, &new.near) == Some(true))
            };
            let lone = || {
                // A lone output that names no port can only be of the link that the verdict named.
                let [only] = &after.links[..] else { return None };
                let names_no_port = [&only.near, &old.near].iter().any(|end| is_unnamed(&end.port));
                let is_the_one = || link_named(&before.verdict, &before.links) == Some(old);
                (names_no_port && on_one_device(&only.near, &old.near) && is_the_one())
                    .then_some(only)
            };
            let candidates = later.on(&old.near).filter(is_a_candidate).chain(lone());
            let judged = candidates.map(|new| (identity::of(old, new, &neighbours), new));
            let new = judged.min_by_key(|(identity, new)| {
                (*identity, new.near.port != old.near.port, new.near.device != old.near.device)
            });
            (old.near.place(), LinkPair { old, new })
        };
        Self { before, after, pairs: before.links.iter().map(pair).collect() }
    }

    /// Each earlier link, in its order.
    pub fn pairs(&self) -> impl Iterator<Item = LinkPair<'a>> {
        self.before.links.iter().filter_map(|old| self.pair(&old.near.place()))
    }

    /// Each earlier link that is there again, beside what it has become.
    pub fn links(&self) -> impl Iterator<Item = (&'a LinkSummary, &'a LinkSummary)> {
        self.pairs().filter_map(|pair| Some((pair.old, pair.now()?)))
    }

    /// The link that had this near end.
    pub fn pair(&self, near: &Place) -> Option<LinkPair<'a>> {
        self.pairs.get(near).copied()
    }

    pub fn link_now(&self, near: &Place) -> Option<&'a LinkSummary> {
        self.pair(near)?.now()
    }

    /// Where an end of that link is now. The far end moves when the cable goes to another port.
    pub fn end_now(&self, near: &Place, end: &Place) -> Option<Place> {
        let pair = self.pair(near)?;
        if end == near {
            return Some(pair.now()?.near.place());
        }
        let pasted_alone = || {
            let far = pair.old.far.as_ref()?;
            let mut ends = self.after.links.iter().map(|link| &link.near);
            ends.find(|end| on_one_device(end, far) && share_a_name(end, far))
        };
        let far = pair.now().and_then(|link| link.far.as_ref());
        far.filter(|far| far.read).or_else(pasted_alone).map(EndSummary::place)
    }
}

/// A round's links, by the device at their near end.
struct ByDevice<'a>(BTreeMap<String, Vec<&'a LinkSummary>>);

impl<'a> ByDevice<'a> {
    fn of(assessment: &'a Assessment) -> Self {
        let mut links: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for link in &assessment.links {
            links.entry(Self::key(&link.near).unwrap_or_default()).or_default().push(link);
        }
        Self(links)
    }

    fn key(end: &EndSummary) -> Option<String> {
        (!is_unnamed(&end.device)).then(|| device_key(&end.device))
    }

    /// Those that may be on the same device as this end.
    fn on(&self, end: &EndSummary) -> impl Iterator<Item = &'a LinkSummary> {
        let groups: Vec<_> = match Self::key(end) {
            Some(key) => [self.0.get(&key), self.0.get("")].into_iter().flatten().collect(),
            None => self.0.values().collect(),
        };
        groups.into_iter().flatten().copied().filter(move |link| on_one_device(&link.near, end))
    }
}

fn on_one_device(a: &EndSummary, b: &EndSummary) -> bool {
    same_device(&a.device, &b.device) || is_unnamed(&a.device) || is_unnamed(&b.device)
}

fn share_a_name(a: &EndSummary, b: &EndSummary) -> bool {
    let names = |end: &EndSummary| -> Vec<String> {
        // The members of a bond all answer to its RDMA device's name.
        let rdma = end.rdma_device.as_ref().filter(|_| a.lag.is_none() || b.lag.is_none());
        let aliases = rdma.into_iter().chain(&end.netdev);
        aliases.chain([&end.port]).map(|name| port_key(name)).collect()
    };
    let known = names(a);
    names(b).iter().any(|name| known.contains(name))
}
