//! Finds a link again in a later round, where it may have moved or be spelt another way.

use crate::diagnose::{Assessment, EndSummary, LinkSummary};
use crate::evidence::Place;
use crate::names::{is_unnamed, port_key, same_device};
use crate::record::link_named;

#[derive(Clone, Copy)]
pub(super) struct Pairing<'a> {
    pub before: &'a Assessment,
    pub after: &'a Assessment,
}

impl<'a> Pairing<'a> {
    /// Each earlier link that is there again, beside what it has become.
    pub fn links(self) -> impl Iterator<Item = (&'a LinkSummary, &'a LinkSummary)> {
        self.before.links.iter().filter_map(move |old| Some((old, self.counterpart(old)?)))
    }

    /// The link that had this near end.
    pub fn link_now(self, near: &Place) -> Option<&'a LinkSummary> {
        self.counterpart(self.link_before(near)?)
    }

    /// Where an end of that link is now. The far end moves when the cable goes to another port.
    pub fn end_now(self, near: &Place, end: &Place) -> Option<Place> {
        let old = self.link_before(near)?;
        let link = self.counterpart(old);
        if end == near {
            return Some(link?.near.place());
        }
        let pasted_alone = || self.by_name(old.far.as_ref()?).map(|link| &link.near);
        link.and_then(|link| link.far.as_ref())
            .filter(|far| far.read)
            .or_else(pasted_alone)
            .map(EndSummary::place)
    }

    fn link_before(self, near: &Place) -> Option<&'a LinkSummary> {
        self.before.links.iter().find(|link| link.near.place() == *near)
    }

    fn counterpart(self, old: &LinkSummary) -> Option<&'a LinkSummary> {
        let exact = self.after.links.iter().find(|link| link.near.place() == old.near.place());
        exact.or_else(|| self.by_name(&old.near)).or_else(|| {
            // A lone output that names no port can only be of the link that the verdict named.
            let [only] = &self.after.links[..] else { return None };
            let names_no_port = [&only.near, &old.near].iter().any(|end| is_unnamed(&end.port));
            let is_the_one = link_named(&self.before.verdict, &self.before.links) == Some(old);
            (names_no_port && is_the_one && on_one_device(&only.near, &old.near)).then_some(only)
        })
    }

    fn by_name(self, old: &EndSummary) -> Option<&'a LinkSummary> {
        let known = names(old);
        self.after.links.iter().find(|link| {
            on_one_device(&link.near, old)
                && names(&link.near).iter().any(|name| known.contains(name))
        })
    }
}

fn on_one_device(a: &EndSummary, b: &EndSummary) -> bool {
    same_device(&a.device, &b.device) || is_unnamed(&a.device) || is_unnamed(&b.device)
}

fn names(end: &EndSummary) -> Vec<String> {
    let aliases = [&end.rdma_device, &end.netdev, &end.pci_address].into_iter().flatten();
    aliases.chain([&end.port]).map(|name| port_key(name)).collect()
}
