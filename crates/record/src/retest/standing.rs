//! Which retest a record stands on. One that could measure nothing does not void a pass.

use super::Needs;
use super::RetestOutcome::{self, CannotTell, Fixed};

/// Of the finished retests of one diagnosis, oldest first.
pub fn standing<'a, T>(
    retests: impl IntoIterator<Item = (T, RetestOutcome, &'a Needs)>,
) -> Option<T> {
    let (mut stands, mut has_passed) = (None, false);
    for (retest, outcome, needs) in retests {
        if !(has_passed && outcome == CannotTell && !needs.show_trouble()) {
            (stands, has_passed) = (Some(retest), outcome == Fixed);
        }
    }
    stands
}
