//! A counter of errors rose, and this release does not know what it counts.

use crate::rules::prelude::*;
use crate::rules::unmapped;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let totals = [
        Metric::RxErrors,
        Metric::TxErrors,
        Metric::RxCrcErrors,
        Metric::PhySymbolErrors,
        Metric::RxOversize,
    ];
    unmapped::at_a_port(subject, |counter| !counter.counts_drops(), &totals)
}
