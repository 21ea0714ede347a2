//! The active RDMA MTU is below that of the ports it talks to.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = subject.end.number(Metric::RdmaMtu).filter(|_| !subject.end.is_down())?;
    let peers = subject
        .peers()
        .filter_map(|peer| Some((peer.end.number(Metric::RdmaMtu)?, &peer.end.place)));
    let (largest, peer) = peers.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let outcome = Outcome::clear(Measure::at_least(Metric::RdmaMtu, own, own, largest));
    Some(if own < largest {
        outcome
            .with("other", largest)
            .with("peer", peer)
            .fault(Reason::Smaller)
            .at_most(Confidence::Medium)
    } else {
        outcome
    })
}
