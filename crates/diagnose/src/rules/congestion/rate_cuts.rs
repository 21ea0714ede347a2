//! Congestion notifications: those that slow this NIC, and those that it sends.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let kinds = [
        (Metric::RdmaCnpHandled, Direction::Tx, Reason::Slowed),
        (Metric::RdmaCnpSent, Direction::Rx, Reason::Slowing),
    ];
    let limit = subject.limit(LimitName::QuietCnpShare)?;
    let shares = kinds.into_iter().filter_map(|(metric, direction, case)| {
        let cnps = subject.end.rise(metric)?;
        let share = subject.share_of_packets(cnps, direction)?;
        let outcome = Outcome::of_share(format!("{metric}_share"), share, limit)
            .counting(cnps)
            .with("load", subject.load_in_words(direction));
        // A sender that fills its link was not slowed, however many it was sent.
        let is_harmless =
            share.0 < limit.value || subject.sends_at(direction, LimitName::SaturatedLoad);
        Some((metric, if is_harmless { outcome } else { outcome.doubt(case) }))
    });
    let (weighed, outcomes): (Vec<Metric>, Vec<Outcome>) = shares.unzip();
    let worst = outcomes.into_iter().rev().max_by_key(|outcome| outcome.leaves_open)?;
    Some(worst.weighing(&weighed))
}
