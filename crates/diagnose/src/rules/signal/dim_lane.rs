//! A lane that has lost much of its light, though it may make no errors yet.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    if subject.end.is_down() {
        return None;
    }
    // On a shared module, a lane of unknown number may be another port's.
    let lanes = subject
        .lanes_in_use()
        .into_iter()
        .filter(|it| it.number.is_some() || subject.end.is_host());
    let mut lit: Vec<_> = lanes
        .filter_map(|lane| Some((lane, lane.rx.filter(|it| !subject.is_dark(*it))?)))
        .collect();
    lit.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
    let [(lane, weakest), .., (_, brightest)] = lit[..] else { return None };
    let (gap, limit) = (brightest.0 - weakest.0, subject.limit(LimitName::UnfitLaneDb)?);
    let outcome = Outcome::clear(Measure::at_most(
        "optic.lane_gap_db",
        gap,
        format!("{gap:.1} dB"),
        limit.value,
    ));
    if gap <= limit.value {
        return Some(outcome);
    }
    let outcome = outcome
        .against(limit)
        .with("limit", limit.value)
        .with("lane", lane.name())
        .on_lane(lane.number);
    Some(if subject.fabric.evidence.question.qualify {
        outcome.placed().fault(Reason::Seen)
    } else {
        outcome.warning(Reason::Seen)
    })
}
