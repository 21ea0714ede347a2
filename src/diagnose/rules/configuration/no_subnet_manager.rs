//! An InfiniBand link has trained, but no subnet manager has configured it.

use crate::diagnose::rules::prelude::*;
use crate::window::Rise;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let state = subject.end.text(Metric::IbState).filter(|_| subject.is_infiniband())?;
    let is_stuck = matches!(state, "init" | "armed");
    // mlxlink's "Active" is the physical layer alone.
    let is_down_above_the_phy = state == "down" && subject.end.is_up() == Some(true);
    let outcome = Outcome::clear(Measure::holds(
        Metric::IbState,
        !(is_stuck || is_down_above_the_phy),
        state,
    ));
    if is_down_above_the_phy {
        return Some(outcome.doubt("down"));
    }
    // A port passes through these states for a moment after every link-up.
    let just_came_up = subject.link_flaps().is_some_and(Rise::happened);
    Some(if is_stuck && !just_came_up { outcome.fault("stuck") } else { outcome })
}
