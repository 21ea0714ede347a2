//! A busy GPU runs slower than the busy GPUs beside it.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::statistics::middle;
use crate::units::Share;

pub(in crate::diagnose) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let limit = gpu.limit(LimitName::GpuClockShare)?;
    // Its best against their worst, since a clock moves from one instant to the next.
    let own = clocks(gpu).reduce(f64::max)?;
    let usual = middle(gpu.siblings().filter_map(|other| clocks(other).reduce(f64::min)))?;
    let share = Share(own / usual.max(1.0));
    let shown = format!("{own} MHz against {usual:.0} MHz");
    let outcome = Outcome::clear(Measure::at_least("gpu.clock_share", share.0, shown, limit.value))
        .against(limit)
        .with("limit", Share(limit.value));
    if share.0 >= limit.value {
        return Some(outcome);
    }
    let samples = gpu.busy_samples(Metric::GpuSmClockMhz);
    if !samples.iter().any(|sample| sample.is_set(Metric::GpuPowerCap)) {
        return Some(outcome.fault("slower").at_most(Confidence::Medium));
    }
    // A GPU that computes hits its cap, while one that waits in a collective does not.
    let cap = |gpu: Unit<'_>| gpu.end.number(Metric::GpuPowerLimitW);
    Some(match cap(gpu).zip(middle(gpu.siblings().filter_map(cap))) {
        Some((own, usual)) if own < usual => {
            outcome.with("own", own).with("usual", usual).fault("lower-cap")
        }
        _ => outcome.note("capped"),
    })
}

fn clocks(gpu: Unit<'_>) -> impl Iterator<Item = f64> {
    let samples = gpu.busy_samples(Metric::GpuSmClockMhz).into_iter();
    samples.filter_map(|sample| sample.number(Metric::GpuSmClockMhz))
}
