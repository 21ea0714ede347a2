//! A switch held this port's transmitter back.

use crate::rules::held;
use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    // Pauses that a NIC sends mean a host that is not draining, which is another rule's.
    let received = subject.paused().filter(|_| !subject.faces_a_host());
    // With its neighbour unread, a switch's own pauses are all that shows of that neighbour's.
    let sent = subject.pausing().filter(|_| !subject.end.is_host() && subject.other.is_none());
    let (own, other) = (subject.end.place.to_string(), subject.other_name());
    let views = [
        sent.map(|sent| (sent, Direction::Rx, &other, &own)),
        received.map(|received| (received, Direction::Tx, &own, &other)),
    ];
    let (paused, direction, victim, pauser) =
        views.into_iter().flatten().max_by(|a, b| a.0.share.0.total_cmp(&b.0.share.0))?;
    let limit = subject.limit(LimitName::PausedShare)?;
    let mut outcome = held::measure(subject, "pfc.paused_share", (paused.share, direction), limit)
        .with("priority", on_part("priority", paused.priority))
        .with("victim", victim)
        .with("pauser", pauser);
    for (view, direction) in [(received, Direction::Rx), (sent, Direction::Tx)] {
        outcome = if view.is_some() { outcome.weighing_pauses(direction) } else { outcome };
    }
    // Pauses and CNPs are two mechanisms. Both at work is congestion well below the plain limit.
    let with_cnps = subject.limit(LimitName::PausedShareWithSecondSign)?;
    let is_throttled =
        subject.reaches(subject.congestion_signals(Direction::Tx), LimitName::ThrottledShare);
    let share = outcome.measure.value;
    let is_costly = subject.reaches(Some(Share(share)), LimitName::CostlyHeldShare);
    Some(match paused.frames {
        None if is_throttled && share >= with_cnps.value && !is_costly => {
            outcome.held_to(with_cnps).fault(Reason::Throttled).at_most(Confidence::Medium)
        }
        _ if share < limit.value => outcome,
        Some(frames) => held::at_most(outcome, frames, subject).doubt(Reason::FramesOnly),
        None => held::judge(subject, outcome, Reason::Paused),
    })
}
