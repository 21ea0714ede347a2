//! A switch held this port's transmitter back.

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
    let mut outcome = Outcome::of_share("pfc.paused_share", paused.share, limit)
        .with("priority", on_part("priority", paused.priority))
        .with("victim", victim)
        .with("pauser", pauser)
        .with("load", subject.load_in_words(direction));
    for (view, direction) in [(received, Direction::Rx), (sent, Direction::Tx)] {
        outcome = if view.is_some() { outcome.weighing_pauses(direction) } else { outcome };
    }
    // Pauses and CNPs are two mechanisms. Both at work is congestion well below the plain limit.
    let with_cnps = subject.limit(LimitName::PausedShareWithSecondSign)?;
    let is_throttled =
        subject.reaches(subject.congestion_signals(Direction::Tx), LimitName::ThrottledShare);
    Some(match paused.frames {
        None if is_throttled && (with_cnps.value..limit.value).contains(&paused.share.0) => {
            outcome.held_to(with_cnps).fault(Reason::Throttled).at_most(Confidence::Medium)
        }
        _ if paused.share.0 < limit.value => outcome,
        Some(frames) => {
            outcome.with("count", frames).with("span", frames.span()).doubt(Reason::FramesOnly)
        }
        None if paused.share.0 < limit.value * 2.0 => {
            outcome.fault(Reason::Paused).at_most(Confidence::Medium)
        }
        None => outcome.fault(Reason::Paused),
    })
}
