//! Errors in a GPU's memory that ECC could not correct.

use crate::rules::prelude::*;

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    if gpu.end.flag(Metric::GpuRowRemapFailed) == Some(true) {
        let measure = Measure::holds("gpu.rows_remapped", false, "a remapping failed");
        return Some(
            Outcome::clear(measure).fault(Reason::RemapFailed).at_most(Confidence::Medium),
        );
    }
    let errors = gpu.end.rise(Metric::GpuEccUncorrected)?;
    let outcome = Outcome::clear(Measure::no_new(Metric::GpuEccUncorrected, errors));
    let total = gpu.end.total(Metric::GpuEccUncorrected)?;
    match total.0 {
        _ if errors.happened() => Some(outcome.counting(errors).fault(Reason::New)),
        0 => Some(outcome),
        _ => Some(outcome.with("count", total).warning(Reason::Earlier)),
    }
}
