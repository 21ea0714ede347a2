//! Congestion notifications: those that slow this NIC, and those that it sends.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    // A receiver answers each mark at most once, so its CNPs are held to the limit for marks.
    let kinds = [
        (Metric::RdmaCnpHandled, Direction::Tx, LimitName::ThrottledShare, Reason::Slowed),
        (Metric::RdmaCnpSent, Direction::Rx, LimitName::MarkedShare, Reason::Slowing),
    ];
    let shares = kinds.into_iter().filter_map(|(metric, direction, limit, case)| {
        let cnps = subject.end.rise(metric)?;
        let (share, limit) = (subject.share_of_packets(cnps, direction)?, subject.limit(limit)?);
        let outcome = Outcome::of_share(format!("{metric}_share"), share, limit)
            .counting(cnps)
            .with("load", subject.load_in_words(direction));
        Some((metric, if share.0 >= limit.value { outcome.doubt(case) } else { outcome }))
    });
    let (weighed, outcomes): (Vec<Metric>, Vec<Outcome>) = shares.unzip();
    let worst = outcomes.into_iter().rev().max_by_key(|outcome| outcome.leaves_open)?;
    Some(worst.weighing(&weighed))
}
