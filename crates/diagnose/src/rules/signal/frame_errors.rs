//! Frames were in error, and no CRC count says that the link damaged them.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    let told_apart = [Metric::RxCrcErrors, Metric::RxOversize].into_iter();
    let told_apart = told_apart.filter_map(|metric| Some(end.rise(metric)?.count.0));
    let told_apart = told_apart.fold(0, u64::saturating_add);
    let kinds = [
        (Metric::RxErrors, "receive errors of no stated kind"),
        (Metric::TxErrors, "transmit errors"),
        (Metric::RdmaIcrcErrors, "RoCE packets with a bad ICRC"),
        (Metric::IbBufferOverruns, "receive buffer overruns"),
    ];
    let counted = kinds.into_iter().filter_map(|(metric, kind)| {
        let rise = end.rise(metric).filter(|rise| rise.is_known())?;
        match metric {
            // InfiniBand's receive errors are its damaged packets, which are another rule's.
            Metric::RxErrors if subject.is_infiniband() => None,
            Metric::RxErrors => Some((metric, rise.map(|n| n.saturating_sub(told_apart)), kind)),
            _ => Some((metric, rise, kind)),
        }
    });
    let (metric, errors, kind) = counted.max_by_key(|(_, rise, _)| rise.count)?;
    let outcome = Outcome::clear(Measure::no_new(metric, errors)).counting(errors);
    Some(if errors.happened() { outcome.with("kind", kind).doubt(Reason::Errors) } else { outcome })
}
