//! One of a guest's EFA devices resends far more of its packets than the others do.

use crate::rules::prelude::*;

/// So many times its siblings' share stands out. This tool's own figure.
const STANDS_OUT: f64 = 10.0;

pub(crate) fn check(nic: Subject<'_>) -> Option<Outcome> {
    let (own, limit) = (nic.resent_share()?, nic.limit(LimitName::ResentShare)?);
    let siblings = nic.fabric.links.iter().map(|link| link.near_side(nic.fabric));
    let siblings = siblings
        .filter(|it| it.end.place.device == nic.end.place.device && it.end.place != nic.end.place);
    let usual = middle(siblings.filter_map(|it| Some(it.resent_share()?.0)))?;
    let outcome = Outcome::of_share("rdma.resent_share", own, limit).with("usual", Share(usual));
    Some(if own.0 >= limit.value && own.0 > usual * STANDS_OUT {
        outcome.fault(Reason::Alone)
    } else {
        outcome
    })
}
