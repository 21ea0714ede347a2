//! Errors after FEC from before the window. They are history, and are shown as such.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let uncorrected = subject.uncorrected()?;
    let old =
        Total(subject.end.total(uncorrected.metric)?.0.saturating_sub(uncorrected.rise.count.0));
    let outcome = Outcome::clear(Measure::at_most(uncorrected.metric, old.0 as f64, old, 0.0));
    if old.0 == 0 || uncorrected.rise.happened() {
        return Some(outcome);
    }
    let age = subject
        .end
        .number(Metric::CountersAgeS)
        .map(|age| format!(" over {}", Seconds(age)))
        .unwrap_or_default();
    Some(outcome.with("age", age).note(if uncorrected.rise.exact().is_some() {
        Reason::NoneNew
    } else {
        Reason::Undated
    }))
}
