//! A sender waited out its timer for an acknowledgement, and every rank waited with it.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let timeouts = subject.end.rise(Metric::RdmaAckTimeouts).filter(|rise| rise.is_known())?;
    let (each, limit) =
        (subject.limit(LimitName::AckTimeoutSeconds)?, subject.limit(LimitName::LostTimeShare)?);
    let cost = timeouts.count.as_f64() * each.value;
    // With no interval, the timeouts may have filled all of it.
    let window = timeouts.interval().map_or(cost.max(each.value), |window| window.0);
    let waited = Share((cost / window).min(1.0));
    let share = subject.while_communicating(Direction::Tx, waited);
    // Timeouts of several queue pairs overlap, and an adaptive timer is far shorter.
    let figures = [("each", &Seconds(each.value) as _)];
    let outcome = Outcome::of_share("rdma.timed_out_share", share, limit)
        .counting(timeouts)
        .costing(Cost::between([0.0, waited.0], "timeouts", &figures, subject.fabric.runbooks))
        .with("each", Seconds(each.value))
        .with("cost", Seconds(cost.min(window)));
    Some(if share.0 > limit.value { outcome.doubt(Reason::Stalled) } else { outcome })
}
