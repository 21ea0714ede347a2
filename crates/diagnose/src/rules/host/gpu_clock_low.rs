//! A busy GPU runs slower than the busy GPUs beside it.

use crate::rules::prelude::*;

/// The driver holds a capped GPU's draw within a few percent of the limit. This tool's own figure.
const AT_THE_CAP: f64 = 0.95;

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let limit = gpu.limit(LimitName::GpuClockShare)?;
    // Its best against their worst, since a clock moves from one instant to the next.
    let own = clocks(gpu).reduce(f64::max)?;
    let cap = |gpu: Unit<'_>| gpu.end.number(Metric::GpuPowerLimitW);
    let lower_cap =
        cap(gpu).zip(middle(gpu.siblings().filter_map(cap))).filter(|(own, usual)| own < usual);
    // A GPU that computes hits its cap, while one that waits in a collective does not.
    let computes = |gpu: Unit<'_>| at_its_cap(gpu) == Some(true);
    let (is_capped, others_compute) = (computes(gpu), gpu.siblings().any(computes));
    let among_equals = is_capped && others_compute && lower_cap.is_none();
    let others = gpu.siblings().filter(|other| !among_equals || computes(*other));
    let usual = middle(others.filter_map(|other| clocks(other).reduce(f64::min)));
    let crawl = gpu.limit(LimitName::GpuCrawlShare)?.value;
    let is_as_fast = usual.is_none_or(|usual| own >= usual * limit.value);
    if let Some(slow) = crawling(gpu, crawl).filter(|_| is_as_fast) {
        return Some(slow);
    }
    let usual = usual?;
    let share = Share(own / usual.max(1.0));
    let shown = format!("{own} MHz against {usual:.0} MHz");
    let outcome = Outcome::clear(Measure::at_least("gpu.clock_share", share.0, shown, limit.value))
        .against(limit)
        .with("limit", Share(limit.value));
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
            outcome.fault(Reason::Held)
        } else {
            outcome.doubt(Reason::Held)
        });
    }
    let is_far_slower = share.0 < gpu.limit(LimitName::GpuCappedClockShare)?.value;
    Some(match (at_its_cap(gpu), lower_cap) {
        (Some(true), Some((own, usual))) => {
            outcome.with("own", own).with("usual", usual).fault(Reason::LowerCap)
        }
        (Some(true), _) if others_compute && is_far_slower => {
            outcome.fault(Reason::SameCap).at_most(Confidence::Medium)
        }
        (Some(true), _) if others_compute || share.0 < crawl => outcome.doubt(Reason::SameCap),
        (Some(true), _) => outcome.note(Reason::Capped),
        (None, _) if !is_far_slower => outcome.doubt(Reason::Slower),
        _ => outcome.fault(Reason::Slower).at_most(Confidence::Medium),
    })
}

/// By the driver's flag, or else by the power that it draws. None where neither was read.
fn at_its_cap(gpu: Unit<'_>) -> Option<bool> {
    let samples = gpu.busy_samples(Metric::GpuSmClockMhz).into_iter();
    let capped = samples.filter_map(|sample| {
        let power = sample.number(Metric::GpuPowerW).zip(sample.number(Metric::GpuPowerLimitW));
        let by_power = power.map(|(drawn, limit)| drawn >= limit * AT_THE_CAP);
        sample.flag(Metric::GpuPowerCap).max(by_power)
    });
    capped.max()
}

/// With no faster sibling to show it: every busy reading is far under the GPU's own maximum.
fn crawling(gpu: Unit<'_>, least: f64) -> Option<Outcome> {
    let samples = gpu.busy_samples(Metric::GpuSmClockMhz).into_iter();
    let best = samples.filter_map(|sample| Some(sample.clock_share()?.0)).reduce(f64::max)?;
    let measure = Measure::at_least("gpu.clock_share", best, Share(best), least);
    (best < least).then(|| Outcome::clear(measure).doubt(Reason::AllSlow))
}

fn clocks(gpu: Unit<'_>) -> impl Iterator<Item = f64> {
    let samples = gpu.busy_samples(Metric::GpuSmClockMhz).into_iter();
    samples.filter_map(|sample| sample.number(Metric::GpuSmClockMhz))
}

fn all_are(mhz: f64, mut clocks: impl Iterator<Item = f64>) -> bool {
    clocks.all(|clock| clock.total_cmp(&mhz).is_eq())
}
