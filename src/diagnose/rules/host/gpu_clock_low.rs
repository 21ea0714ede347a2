//! A busy GPU runs slower than the busy GPUs beside it.

use crate::diagnose::Bound;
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
    let samples = gpu.busy_samples(Metric::GpuSmClockMhz);
    let is_capped = samples.iter().any(|sample| sample.is_set(Metric::GpuPowerCap));
    if share.0 >= limit.value {
        // Clocks that never move leave no noise to allow for: this one is set lower.
        let slack = gpu.limit(LimitName::GpuSlowedShare)?;
        let is_steady = clocks(gpu).count() > 1
            && all_are(own, clocks(gpu))
            && all_are(usual, gpu.siblings().flat_map(clocks));
        if is_capped || share.0 >= 1.0 - slack.value || !is_steady {
            return Some(outcome);
        }
        let measure = Measure { bound: Bound::AtLeast(1.0 - slack.value), ..outcome.measure };
        let outcome = Outcome::clear(measure).against(slack).at_most(Confidence::Medium);
        return Some(if gpu.host.has_symptom {
            outcome.fault("held")
        } else {
            outcome.doubt("held")
        });
    }
    if !is_capped {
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

fn all_are(mhz: f64, mut clocks: impl Iterator<Item = f64>) -> bool {
    clocks.all(|clock| clock.total_cmp(&mhz).is_eq())
}
