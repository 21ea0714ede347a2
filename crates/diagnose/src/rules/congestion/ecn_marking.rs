//! The share of packets marked. Some marking is congestion control at work.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    let (queue, marks, direction, verb) = if end.is_host() {
        (None, end.rise(Metric::RdmaEcnReceived)?, Direction::Rx, "received marks on")
    } else {
        let (queue, marks) =
            busiest(end.rises(Metric::EcnMarked), end.whole_rise(Metric::EcnMarked))?;
        (queue, marks, Direction::Tx, "marked")
    };
    // The switch's own count is the same marks, placed better, unless most came from earlier hops.
    let at_the_switch = subject.other.and_then(|far| far.rise(Metric::EcnMarked));
    if end.is_host()
        && at_the_switch.is_some_and(|far| far.happened() && far.count.0 >= marks.count.0 / 2)
    {
        let measure = Measure::holds("ecn.marked_at_the_switch", true, "the same marks");
        return Some(Outcome::clear(measure).weighing(&[Metric::RdmaEcnReceived]));
    }
    let share = subject.share_of_packets(marks, direction)?;
    let limit = subject.limit(LimitName::MarkedShare)?;
    let cnps = subject
        .both_ends()
        .find_map(|end| end.rise(Metric::RdmaCnpSent))
        .map(|sent| format!("; the NIC sent {sent} CNPs"));
    let outcome = Outcome::of_share("ecn.marked_share", share, limit)
        .with("verb", verb)
        .with("queue", on_part("queue", queue))
        .with("load", subject.load_in_words(direction))
        .with("cnps", cnps.unwrap_or_default())
        .weighing(&[if end.is_host() { Metric::RdmaEcnReceived } else { Metric::EcnMarked }]);
    let is_exact = marks.exact().and(subject.packets(direction)).is_some();
    let is_at_a_host = end.is_host() || subject.faces_a_host();
    let is_full = subject.sends_at(direction, LimitName::SaturatedLoad);
    let is_loaded =
        subject.is_loaded() || subject.reaches(subject.least_load(direction), LimitName::Load);
    let quiet = subject.limit(LimitName::QuietCnpShare)?;
    Some(match share.0 {
        share if share < limit.value && !is_exact => return None,
        0.0 => outcome,
        share if share < quiet.value => outcome.note(Reason::Working),
        _ if is_full && is_at_a_host => outcome.note(Reason::Full),
        share if share >= limit.value && is_loaded => {
            outcome.fault(Reason::Heavy).at_most(Confidence::Medium)
        }
        share if share >= limit.value => outcome.doubt(Reason::Heavy),
        // The job's own NICs say whether a queue between two switches holds it back.
        _ if !is_at_a_host && subject.fabric.pace.communicating.is_some() => {
            outcome.note(Reason::Working)
        }
        _ => outcome.held_to(quiet).doubt(Reason::Queued),
    })
}
