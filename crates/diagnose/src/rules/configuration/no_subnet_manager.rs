//! A link has trained, but the port above it is down, or waits for a subnet manager.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    let is_trained = end.flag(Metric::LinkTrained) == Some(true);
    let state = end.text(Metric::IbState).filter(|_| subject.is_infiniband());
    let state =
        state.or((is_trained && end.flag(Metric::LinkUp) == Some(false)).then_some("down"))?;
    let is_stuck = matches!(state, "init" | "armed");
    // mlxlink's "Active" is the physical layer alone.
    let is_down_above_the_phy = state == "down" && end.is_up() == Some(true);
    let is_active = !(is_stuck || is_down_above_the_phy);
    let outcome = Outcome::clear(Measure::holds(Metric::IbState, is_active, state));
    // A port passes through these states for a moment after every link-up.
    Some(match () {
        () if is_active || subject.link_flaps().is_some_and(Rise::happened) => outcome,
        () if is_stuck => outcome.fault(Reason::Stuck),
        // Two tools that disagree may have looked at two moments.
        () => outcome.fault(Reason::Down).at_most(if is_trained {
            Confidence::High
        } else {
            Confidence::Medium
        }),
    })
}
