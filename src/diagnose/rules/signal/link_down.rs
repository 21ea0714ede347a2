//! A link in use is down, and no setting explains it.

use crate::diagnose::end::End;
use crate::diagnose::rules::down_cause::{DownCause, reason_in_words};
use crate::diagnose::rules::prelude::*;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    subject.both_ends().find_map(End::is_up)?;
    let cause = DownCause::of_link(subject);
    let outcome = Outcome::clear(Measure::holds(
        Metric::LinkUp,
        cause.is_none(),
        if cause.is_some() { "down" } else { "up" },
    ));
    if subject.both_ends().any(|end| end.window.rebooted) && cause.is_some() {
        return None;
    }
    Some(match cause {
        Some(DownCause::Unplugged) => outcome.fault("unplugged"),
        Some(DownCause::Signal) => {
            // With the far end unread, it may simply have been shut down.
            let confidence =
                if subject.other.is_some() { Confidence::High } else { Confidence::Medium };
            outcome
                .fault("no-signal")
                .with("reason", reason_in_words(subject))
                .at_most(confidence)
                .placed()
        }
        Some(DownCause::Unknown) => outcome.doubt("unexplained"),
        _ => outcome,
    })
}
