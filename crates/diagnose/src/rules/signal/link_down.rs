//! A link in use is down, and no setting explains it.

use evidence::Stage;

use crate::rules::down_cause::{DownCause, reason_in_words};
use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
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
    // A port that waits for its subnet manager, and one that restarted, are other rules'.
    let was_down = subject.both_ends().any(|end| {
        let mut states = end.history(Metric::LinkUp).iter();
        !end.window.rebooted
            && end.flag(Metric::LinkTrained).is_none()
            && states.any(|it| {
                it.entry.capture.stage >= Stage::Before && it.reading.value.as_flag() == Some(false)
            })
    });
    Some(match cause {
        Some(DownCause::Unplugged) => outcome.fault(Reason::Unplugged),
        Some(DownCause::Signal) => {
            // With the far end unread, it may simply have been shut down.
            let confidence =
                if subject.other.is_some() { Confidence::High } else { Confidence::Medium };
            outcome
                .fault(Reason::NoSignal)
                .with("reason", reason_in_words(subject))
                .at_most(confidence)
                .placed()
        }
        Some(DownCause::Unknown) => outcome.doubt(Reason::Unexplained),
        None if was_down && !subject.link_flaps().is_some_and(Rise::happened) => {
            outcome.doubt(Reason::WasDown)
        }
        _ => outcome,
    })
}
