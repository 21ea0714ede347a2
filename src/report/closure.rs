//! The root-cause statement of a closed record.

use record::{Closure, Record};

use super::layout::{GOOD, UNSURE};
use super::retest::before_and_after;
use super::words::location;
use super::{Screen, words};

pub(super) fn closure(screen: &mut Screen, record: &Record, closure: &Closure) {
    let (style, word) =
        if closure.proven { (GOOD, "CLOSED") } else { (UNSURE, "CLOSED, UNPROVEN") };
    screen.headline(
        style,
        word,
        &location(&record.verdict.location),
        &words::signature(closure.signature),
    );
    screen.blank();
    screen.labelled("Cause", &closure.cause);
    screen.blank();
    before_and_after(screen, &closure.before_and_after);
    for (label, sentences) in words::closure(closure) {
        screen.list(label, &sentences, usize::MAX);
    }
}
