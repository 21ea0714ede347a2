//! What pauses and credit stalls have in common: a transmitter that waits, and what that costs.

use runbooks::Limit;

use super::costs;
use super::prelude::*;

/// `waited` is a share of the window. The measure is its share of the time spent communicating.
pub(super) fn measure(
    subject: Subject<'_>,
    metric: &str,
    (waited, direction): (Share, Direction),
    limit: &Limit,
) -> Outcome {
    Outcome::of_share(metric, subject.while_communicating(direction, waited), limit)
        .with("window", waited)
        .with("load", subject.load_in_words(direction))
        .costing(costs::of_waiting(subject, direction, waited))
}

/// For a wait over its limit. A short one is a fault only as the account of a symptom.
pub(super) fn judge(subject: Subject<'_>, outcome: Outcome, reason: Reason) -> Outcome {
    match () {
        () if subject.reaches(Some(Share(outcome.measure.value)), LimitName::CostlyHeldShare) => {
            outcome.fault(reason)
        }
        () if subject.fabric.has_symptom() || !subject.is_loaded() => {
            outcome.fault(reason).at_most(Confidence::Medium)
        }
        () => outcome.doubt(Reason::Backpressure),
    }
}

/// Frames give only an upper bound on the time.
pub(super) fn at_most(outcome: Outcome, frames: Rise, subject: Subject<'_>) -> Outcome {
    let most = outcome.cost.as_ref().and_then(|cost| cost.range).map_or(1.0, |range| range.most.0);
    let cost = Cost::between([0.0, most], "held", &[], subject.fabric.runbooks);
    outcome.with("count", frames).with("span", frames.span()).costing(cost)
}
