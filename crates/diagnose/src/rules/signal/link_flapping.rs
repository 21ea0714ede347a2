//! The link went down inside the window.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let flaps = subject.link_flaps()?;
    let rebooted = subject.both_ends().find(|end| end.window.rebooted);
    let was_shut = |end: &&End<'_>| end.port.facts.was_ever(Metric::LinkAdminUp, false);
    let outcome = Outcome::clear(Measure::no_new(Metric::LinkDownCount, flaps)).counting(flaps);
    if !flaps.happened() {
        return Some(outcome);
    }
    let outcome = outcome.with("times", if flaps.count.0 == 1 { "time" } else { "times" });
    Some(match rebooted.or_else(|| subject.both_ends().find(was_shut)) {
        Some(end) => outcome.doubt(Reason::Explained).with("device", &end.place.device),
        None if flaps.count.0 == 1 => {
            outcome.fault(Reason::Flapped).at_most(Confidence::Medium).placed()
        }
        None => outcome.fault(Reason::Flapped).placed(),
    })
}
