//! The NIC waited on PCIe: the host did not take or give data fast enough.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let kinds =
        [(Metric::PcieReadStallEvents, "reads from"), (Metric::PcieStallEvents, "writes to")];
    let stalls = kinds.into_iter().filter_map(|(metric, kind)| {
        Some((metric, subject.end.rise(metric).filter(|rise| rise.is_known())?, kind))
    });
    let (metric, stalls, kind) = stalls.max_by_key(|(_, rise, _)| rise.count)?;
    let limit = subject.limit(LimitName::PcieStallSeconds)?;
    let outcome = Outcome::clear(Measure::no_new(metric, stalls))
        .counting(stalls)
        .against(limit)
        .with("kind", kind);
    let pushed_back = subject.end.whole_rise(Metric::RxDiscards).is_some_and(Rise::happened)
        || subject
            .reaches(subject.pausing().map(|it| it.share), LimitName::PausedShareWithSecondSign);
    Some(match stalls.count.as_f64() {
        0.0 => outcome,
        seconds if seconds >= limit.value || pushed_back => outcome.fault(Reason::Stalled),
        _ => outcome.doubt(Reason::Stalled),
    })
}
