//! An overloaded egress has its switch pause others before it marks a packet.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (egress, flows) = (subject.egress()?, &subject.fabric.flows);
    let marked = subject.marked_share()?;
    let blocked = flows.entering(&egress.from.device).filter(|flow| flow.is_blocked);
    let longest = blocked.filter_map(|flow| flow.held).max_by(|a, b| a.0.total_cmp(&b.0));
    let paused = longest.filter(|_| marked.0 == 0.0 && flows.is_root(egress));
    let outcome = Outcome::clear(Measure::holds(
        "dcqcn.marks_first",
        paused.is_none(),
        format!("{marked} marked"),
    ));
    let queues = subject.end.values(Metric::EcnEnabled).into_values();
    let is_on = queues.filter_map(fabric_doctor_parsers::Value::as_flag).reduce(|a, b| a || b);
    Some(match (paused, is_on.or_else(|| subject.end.flag(Metric::EcnEnabled))) {
        // With ECN off, that is the finding.
        (None, _) | (_, Some(false)) => outcome,
        (Some(paused), Some(true)) => {
            outcome.with("paused", paused).fault(Reason::Late).at_most(Confidence::Medium)
        }
        (Some(paused), None) => outcome.with("paused", paused).warning(Reason::LateOrOff),
    })
}
