//! RDMA shares its link with other traffic, such as storage, and gets only the rest.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let limit = subject.limit(LimitName::AtSpeed).filter(|_| subject.end.is_host())?;
    let judge = |direction| {
        let bursts = subject.burst_rate(direction).filter(|bursts| bursts.resolved)?;
        let other = Share(subject.load(direction)?.0 - subject.rdma_load(direction)?.0);
        let is_full =
            subject.reaches(Some(Share(bursts.rate.0 + other.0)), LimitName::SaturatedLoad);
        let is_crowded = bursts.rate.0 < limit.value && is_full;
        let shown = format!("RDMA at {}, beside {other}", bursts.rate);
        let outcome = Outcome::clear(Measure::holds("traffic.has_the_link", !is_crowded, shown))
            .against(limit)
            .with("doing", direction.pick("receiving", "sending"))
            .with("rate", bursts.rate)
            .with("other", other);
        // A job may ask for no more than the room that is left.
        let wants_more = subject.fabric.has_symptom()
            || subject.reaches(subject.congestion_signals(direction), LimitName::QuietCnpShare);
        Some(match (is_crowded, wants_more) {
            (true, true) => outcome.fault(Reason::Crowded).at_most(Confidence::Medium),
            (true, false) => outcome.warning(Reason::Crowded),
            (false, _) => outcome,
        })
    };
    subject
        .directions_in_use()
        .filter_map(judge)
        .max_by_key(|outcome| outcome.reason.map(|it| it.0))
}
