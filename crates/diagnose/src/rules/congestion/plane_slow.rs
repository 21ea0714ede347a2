//! One plane can carry less than the others. Its cause is another rule's; this one gives the cost.

use crate::rules::prelude::*;
use crate::view::planes::PlaneState;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let plane = subject.plane()?;
    let is_slow = plane.state == PlaneState::Slow;
    let shown = format!("{} of {}", plane.capacity_gbps, plane.full_capacity_gbps);
    let outcome = Outcome::clear(Measure::holds("plane.keeps_up", !is_slow, shown));
    let speaks_for_it = subject.is_first_of(plane, |_| true);
    Some(if is_slow && speaks_for_it {
        subject.about_plane(plane, outcome).warning(Reason::Slow)
    } else {
        outcome
    })
}
