//! Most links of one plane are down at once, which no single cable explains.

use crate::rules::prelude::*;
use crate::view::planes::PlaneState;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let plane = subject.plane()?;
    let has_failed = plane.state == PlaneState::Failed;
    let shown = format!("{} of {} links down", plane.down, plane.links);
    let outcome = Outcome::clear(Measure::holds("plane.is_up", !has_failed, shown));
    let speaks_for_it = subject.is_first_of(plane, |link| link.near.is_down());
    Some(if has_failed && speaks_for_it {
        subject.about_plane(plane, outcome).fault(Reason::Down)
    } else {
        outcome
    })
}
