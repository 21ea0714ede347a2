//! The firmware will not run the module: unsupported, or over its power budget.

use crate::rules::down_cause::{DownCause, reason_in_words};
use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let is_refused =
        !subject.end.is_up()? && DownCause::at(subject.end) == Some(DownCause::ModuleRefused);
    let outcome = Outcome::clear(Measure::holds(
        "optic.accepted",
        !is_refused,
        if is_refused { "refused" } else { "accepted" },
    ));
    let part = subject
        .end
        .text(Metric::OpticPartNumber)
        .map(|part| format!(" ({part})"))
        .unwrap_or_default();
    Some(if is_refused {
        outcome.with("part", part).with("reason", reason_in_words(subject)).fault(Reason::Refused)
    } else {
        outcome
    })
}
