//! The link retrained without going down.

use crate::diagnose::rules::prelude::*;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let recoveries = subject.end.rise(Metric::LinkRecoveryCount).filter(|rise| rise.is_known())?;
    let limit = subject.limit(LimitName::Recoveries)?;
    let outcome = Outcome::clear(Measure::no_new(Metric::LinkRecoveryCount, recoveries))
        .counting(recoveries)
        .against(limit);
    Some(match recoveries.count.as_f64() {
        0.0 => outcome,
        count if count < limit.value => outcome.doubt("few"),
        _ => outcome.fault("repeated").placed(),
    })
}
