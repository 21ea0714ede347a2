//! A counter of drops or retries rose, and this release does not know what it counts.

use crate::rules::prelude::*;
use crate::rules::unmapped;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let totals = [
        Metric::RxDiscards,
        Metric::TxDiscards,
        Metric::QueueDrops,
        Metric::RdmaSeqErrors,
        Metric::RdmaAdaptiveRetrans,
    ];
    unmapped::at_a_port(subject, unmapped::Risen::counts_drops, &totals)
}
