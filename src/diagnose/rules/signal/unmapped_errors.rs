//! A counter of errors rose, and this release does not know what it counts.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::rules::unmapped;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let totals = [
        Metric::RxErrors,
        Metric::TxErrors,
        Metric::RxCrcErrors,
        Metric::PhySymbolErrors,
        Metric::RxOversize,
    ];
    unmapped::at_a_port(subject, |counter| !counter.counts_drops(), &totals)
}
