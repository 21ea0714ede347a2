//! An InfiniBand port had data to send and no credit for it.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::traffic::Direction;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let share = subject.stalled_share()?;
    let limit = subject.limit(LimitName::StalledShare)?;
    let outcome = Outcome::of_share("ib.stalled_share", share, limit)
        .with("load", subject.load_in_words(Direction::Tx));
    // The length of an adapter's tick is not published.
    let confidence = if subject.end.is_host() { Confidence::Medium } else { Confidence::High };
    Some(if share.0 < limit.value { outcome } else { outcome.fault("stalled").at_most(confidence) })
}
