//! Heat, or the power supply's brake, holds a GPU's clocks down. A power cap is neither.

use crate::rules::prelude::*;
use crate::view::machine::Sample;

/// Each cause, with its flag and its counters. A hardware slowdown includes the other two.
const CAUSES: [(Reason, Metric, &[Metric]); 3] = [
    (Reason::PowerBrake, Metric::GpuPowerBrake, &[Metric::GpuPowerBrakeUs]),
    (
        Reason::Thermal,
        Metric::GpuThermalSlowdown,
        &[Metric::GpuHwThermalSlowdownUs, Metric::GpuSwThermalSlowdownUs],
    ),
    (Reason::Hardware, Metric::GpuHwSlowdown, &[]),
];

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let outcomes =
        CAUSES.iter().rev().filter_map(|&(case, flag, times)| judge(gpu, case, flag, times));
    let worst = outcomes.max_by_key(|outcome| outcome.reason.map(|(severity, _)| severity))?;
    // An idle GPU is cool, whatever is wrong with its cooling.
    (worst.reason.is_some() || !gpu.is_idle()).then_some(worst)
}

fn judge(gpu: Unit<'_>, case: Reason, flag: Metric, times: &[Metric]) -> Option<Outcome> {
    let limit = gpu.limit(LimitName::GpuSlowedShare)?;
    let samples = gpu.samples(flag);
    let flagged: Vec<Sample<'_>> = samples.iter().copied().filter(|it| it.is_set(flag)).collect();
    let timed = times.iter().filter_map(|metric| Some(gpu.end.rise(*metric)?.rate()?.0 / 1e6));
    let timed = timed.reduce(f64::max).map(|share| Share(share.min(1.0)));
    let caught = (!samples.is_empty()).then(|| Share(flagged.len() as f64 / samples.len() as f64));
    let is_long = timed.is_some_and(|share| share.0 >= limit.value);
    let is_constant = !flagged.is_empty() && flagged.len() == samples.len();
    // Where grep dropped the GPUs' names, so many reports are of several GPUs.
    let is_one_of_many = gpu.name.name == "gpu" && samples.len() > 2;
    let (share, extent) = match timed.filter(|_| is_long || !is_constant) {
        None if is_one_of_many => {
            (caught?, format!("in {} of {} reports that name no GPU", flagged.len(), samples.len()))
        }
        Some(share) => (share, format!("for {share} of the window")),
        None if samples.len() == 1 => (caught?, "at its one reading".to_owned()),
        None => (caught?, format!("at {} of {} readings", flagged.len(), samples.len())),
    };
    let measure = Measure::at_most("gpu.slowed_share", share.0, &extent, limit.value);
    let outcome = Outcome::clear(measure).held_to(limit).with("state", state(flagged.last()));
    let clock_share = flagged.iter().filter_map(|sample| sample.clock_share());
    let lowest = clock_share.map(|share| share.0).reduce(f64::min);
    let is_deep = lowest.is_some_and(|share| share < 0.5) && timed.is_none();
    let was_seen_twice = flagged.len() + usize::from(is_long) > 1;
    // A slowdown that lasts goes deeper between the readings than the instants show.
    let slack = if was_seen_twice { 0.0 } else { limit.value };
    let costs_nothing = lowest.is_some_and(|share| share >= 1.0 - slack);
    Some(match () {
        () if flagged.is_empty() && !is_long => outcome,
        () if is_one_of_many => outcome.fault(case).at_most(Confidence::Medium),
        () if costs_nothing || !(is_long || is_constant || is_deep) => outcome.doubt(Reason::Brief),
        () if was_seen_twice => outcome.fault(case),
        () => outcome.fault(case).at_most(Confidence::Medium),
    })
}

/// Such as `, at 1200 of 1980 MHz and 88 C`.
fn state(sample: Option<&Sample<'_>>) -> String {
    let number = |metric| sample?.number(metric);
    let clock = number(Metric::GpuSmClockMhz).zip(number(Metric::GpuMaxSmClockMhz));
    let figures = [
        clock.map(|(now, most)| format!("{now} of {most} MHz")),
        number(Metric::GpuTemperatureC).map(|degrees| format!("{degrees} C")),
    ];
    let figures: Vec<String> = figures.into_iter().flatten().collect();
    if figures.is_empty() { String::new() } else { format!(", at {}", figures.join(" and ")) }
}
