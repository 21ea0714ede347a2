//! Packets arrive marked, and the NIC tells no sender to slow down.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let sent = subject.end.rise(Metric::RdmaCnpSent)?.exact()?;
    let received = subject.congestion_signals(Direction::Rx);
    let by_switch = subject.reversed().and_then(Subject::marked_share);
    let is_many = |share| subject.reaches(share, LimitName::MarkedShareWhenFull);
    let is_silent = sent == Delta(0) && (is_many(received) || is_many(by_switch));
    let marked = received.filter(|_| is_many(received)).or(by_switch).or(received)?;
    let measure =
        Measure::holds("dcqcn.answers", !is_silent, format!("{sent} CNPs for {marked} marked"));
    let outcome = Outcome::clear(measure).with("marked", marked);
    Some(if !is_silent {
        outcome
    } else if is_many(received) {
        outcome.fault(Reason::Silent).at_most(Confidence::Medium)
    } else {
        outcome.warning(Reason::Unseen)
    })
}
