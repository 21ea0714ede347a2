//! The NIC paused the switch, or dropped what arrived: its host is the bottleneck.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::traffic::{Direction, Paused, on_part};

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    if !subject.end.is_host() {
        // From the switch's side alone, the NIC's pauses are all that shows.
        return subject
            .paused()
            .filter(|_| subject.other.is_none() && subject.faces_a_host())
            .and_then(|paused| judge_pauses(subject, paused));
    }
    let pauses = subject.pausing().and_then(|paused| judge_pauses(subject, paused));
    if pauses.as_ref().is_some_and(|outcome| outcome.case.is_some() && !outcome.leaves_open) {
        return pauses;
    }
    let counted = |metric| {
        subject
            .end
            .rise(metric)
            .filter(|rise| rise.happened())
            .map(|rise| Outcome::clear(Measure::no_new(metric, rise)).counting(rise))
    };
    if let Some(gave_up) = counted(Metric::PauseStorms) {
        return Some(gave_up.fault("gave-up"));
    }
    let limit = subject.limit(LimitName::Drops)?;
    let Some(dropped) = counted(Metric::RxDiscards) else { return pauses };
    let dropped = dropped.against(limit).with("load", subject.load_in_words(Direction::Rx));
    Some(if dropped.measure.value >= limit.value {
        dropped.fault("dropping").at_most(Confidence::Medium)
    } else {
        dropped.doubt("dropping")
    })
}

fn judge_pauses(subject: Subject<'_>, paused: Paused) -> Option<Outcome> {
    let limit = subject.limit(LimitName::PausedShare)?;
    let (own, other) = (subject.end.place.to_string(), subject.other_name());
    let (nic, switch) = if subject.end.is_host() { (own, other) } else { (other, own) };
    let outcome = Outcome::of_share("pfc.pausing_share", paused.share, limit)
        .with("nic", nic)
        .with("switch", switch)
        .with("priority", on_part("priority", paused.priority))
        .with(
            "load",
            subject.load_in_words(if subject.end.is_host() {
                Direction::Rx
            } else {
                Direction::Tx
            }),
        );
    Some(match paused.frames {
        _ if paused.share.0 < limit.value => outcome,
        Some(frames) => {
            outcome.with("count", frames).with("span", frames.span()).doubt("frames-only")
        }
        None => outcome.fault("pausing").at_most(Confidence::Medium),
    })
}
