//! The signal arrives, but the two ends cannot agree on a mode.

use crate::rules::down_cause::{DownCause, reason_in_words};
use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    subject.both_ends().find_map(End::is_up)?;
    let failed = DownCause::of_link(subject) == Some(DownCause::Negotiation);
    let outcome = Outcome::clear(Measure::holds(
        "link.negotiated",
        !failed,
        if failed { "failed" } else { "agreed" },
    ));
    Some(if failed {
        outcome
            .with("reason", reason_in_words(subject))
            .fault(Reason::Failed)
            .at_most(Confidence::Medium)
    } else {
        outcome
    })
}
