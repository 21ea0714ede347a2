//! A counter of drops or retries rose, and this release does not know what it counts.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::rules::unmapped;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let totals = [
        Metric::RxDiscards,
        Metric::TxDiscards,
        Metric::QueueDrops,
        Metric::RdmaSeqErrors,
        Metric::RdmaAdaptiveRetrans,
    ];
    unmapped::at_a_port(subject, unmapped::Risen::counts_drops, &totals)
}
