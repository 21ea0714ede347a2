//! Congestion control is off at this end, or the NIC ignores its signals.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    let outcome = |is_on| {
        Outcome::clear(Measure::holds(Metric::EcnEnabled, is_on, if is_on { "on" } else { "off" }))
    };
    let handled = end.rise(Metric::RdmaCnpHandled).map_or(0, |handled| handled.count.0);
    let fewest = subject.limit(LimitName::Drops)?.value;
    if let Some(ignored) = end
        .rise(Metric::RdmaCnpIgnored)
        .filter(|ignored| ignored.count.0 > handled && ignored.count.as_f64() >= fewest)
    {
        return Some(
            outcome(false).counting(ignored).fault(Reason::CnpsIgnored).at_most(Confidence::Medium),
        );
    }
    // A NIC that handles most of its CNPs has it on, whether or not the setting was read.
    let reacts = end.rise(Metric::RdmaCnpIgnored).filter(|it| it.happened()).map(|_| true);
    if subject.has_ecn().or(reacts).filter(|_| !end.is_down())? {
        return Some(outcome(true));
    }
    // Some fabrics run on PFC alone by design; then it is off everywhere.
    let is_on_elsewhere = subject.reversed().and_then(Subject::has_ecn) == Some(true)
        || subject.peers().any(|peer| peer.has_ecn() == Some(true));
    let paused = subject.both_sides().filter_map(Subject::paused).any(|paused| {
        paused.frames.is_none()
            && subject
                .limit(LimitName::PausedShareWithSecondSign)
                .is_some_and(|limit| paused.share.0 >= limit.value)
    });
    let odd_one_out = subject.peers().any(|peer| peer.has_ecn() == Some(true));
    // Marks are all that a full lossless egress shows: its pauses go to the switch's other ports.
    let is_full =
        !end.is_host() && subject.reaches(subject.load(Direction::Tx), LimitName::FullLoad);
    Some(if odd_one_out || (is_on_elsewhere && (paused || is_full)) {
        outcome(false).fault(Reason::OffHere).at_most(Confidence::Medium)
    } else {
        outcome(false).warning(Reason::Off)
    })
}
