//! Two live ends report different speeds.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (own, far) = (subject.end.speed()?, subject.other?.speed()?);
    let outcome =
        Outcome::clear(Measure::holds("link.speeds_agree", own == far, format!("{own} and {far}")));
    Some(if own == far {
        outcome
    } else {
        outcome
            .with("own", own)
            .with("other", far)
            .fault(Reason::Differ)
            .at_most(Confidence::Medium)
    })
}
