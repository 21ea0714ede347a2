//! The operator's own load did not run to its end, so the window was not the test that was meant.

use crate::rules::prelude::*;

pub(crate) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let status = fabric.evidence.load.as_ref()?.exit_status;
    let shown = status.map_or_else(|| "was stopped".to_owned(), |it| format!("exited {it}"));
    let outcome = Outcome::clear(Measure::holds("load.succeeded", status == Some(0), shown));
    let question = &fabric.evidence.question;
    let host = question.host.clone().or_else(|| question.switch.clone()).unwrap_or_default();
    Some((host, if status == Some(0) { outcome } else { outcome.doubt(Reason::Failed) }))
}
