//! A lane that the port uses sees no light, while others do.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let lanes = subject.lanes_in_use();
    let (dark, lit): (Vec<_>, Vec<_>) = lanes
        .iter()
        .filter_map(|lane| Some((lane.number?, lane.rx?)))
        .partition(|(_, rx)| subject.is_dark(*rx));
    if lit.is_empty() {
        return None;
    }
    let outcome = Outcome::clear(Measure::at_most(
        "optic.dark_lanes",
        dark.len() as f64,
        format!("{} dark", dark.len()),
        0.0,
    ));
    let Some(&(lane, rx)) = dark.first() else { return Some(outcome) };
    let outcome = outcome
        .on_lane(Some(lane))
        .with("lane", lane)
        .with("rx", rx)
        .against(subject.limit(LimitName::DarkDbm)?);
    // No link carries clean data over a dark lane, so there the module's monitor is what is wrong.
    Some(if subject.receives_cleanly() {
        outcome.doubt(Reason::Contradicted)
    } else if subject.end.is_up() == Some(true) && !subject.shows_losses() {
        outcome.fault(Reason::Dark).at_most(Confidence::Medium).placed()
    } else {
        outcome.fault(Reason::Dark).placed()
    })
}
