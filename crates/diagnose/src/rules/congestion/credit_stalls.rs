//! An InfiniBand port had data to send and no credit for it.

use crate::rules::held;
use crate::rules::prelude::*;
use crate::view::line::LinkMode;

const EDR_LANE_GBPS: f64 = 25.0;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let waited = subject.stalled_share()?;
    let limit = subject.limit(LimitName::StalledShare)?;
    let outcome = held::measure(subject, "ib.stalled_share", (waited, Direction::Tx), limit);
    // The length of an adapter's tick is not published.
    let confidence = if subject.end.is_host() { Confidence::Medium } else { Confidence::High };
    // Before Quantum, which came with HDR, a tick was 32 bytes a lane and not 8 a port.
    let LinkMode { speed, width, .. } = subject.line();
    let lanes = f64::from(width.unwrap_or(4));
    let may_be_older = !subject.end.is_host()
        && subject.end.number(Metric::IbTick).is_none()
        && speed.is_some_and(|speed| speed.0 / lanes <= EDR_LANE_GBPS);
    let if_older = Share((waited.0 * 4.0 * lanes).min(1.0));
    let if_older = subject.while_communicating(Direction::Tx, if_older);
    Some(match () {
        () if outcome.measure.value >= limit.value => {
            held::judge(subject, outcome, Reason::Stalled).at_most(confidence)
        }
        () if may_be_older && if_older.0 >= limit.value => {
            outcome.with("most", if_older).doubt(Reason::TickUnread)
        }
        () => outcome,
    })
}
