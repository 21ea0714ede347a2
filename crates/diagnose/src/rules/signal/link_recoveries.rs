//! The link retrained without going down.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    // InfiniBand's integrity errors are bursts of local errors past the port's own threshold.
    let counts = [Metric::IbIntegrityErrors, Metric::LinkRecoveryCount]
        .into_iter()
        .filter_map(|metric| subject.end.rise(metric));
    let recoveries = counts.filter(|rise| rise.is_known()).max_by_key(|rise| rise.count)?;
    let limit = subject.limit(LimitName::Recoveries)?;
    let outcome = Outcome::clear(Measure::no_new(Metric::LinkRecoveryCount, recoveries))
        .counting(recoveries)
        .against(limit);
    Some(match recoveries.count.as_f64() {
        0.0 => outcome,
        count if count < limit.value => outcome.doubt(Reason::Few),
        _ => outcome.fault(Reason::Repeated).placed(),
    })
}
