//! A GPU has work, but waits for more: the others then wait for it.

use crate::rules::prelude::*;

pub(crate) fn check(unit: Unit<'_>) -> Option<Outcome> {
    let (host, limit) = (unit.host, unit.limit(LimitName::GpuBusy)?);
    let is_busy = |gpu: Unit<'_>| !gpu.busy_samples(Metric::GpuUtilizationPct).is_empty();
    let (share, case, is_low) = match unit.name.kind {
        ComponentKind::Host => (
            Share(middle(host.utilisations())?),
            Reason::All,
            !host.of_kind(ComponentKind::Gpu).any(is_busy),
        ),
        ComponentKind::Gpu => {
            let share = unit.utilisation().filter(|share| share.0 > 0.0)?;
            let usual = middle(unit.siblings().filter_map(|other| Some(other.utilisation()?.0)))?;
            (share, Reason::One, !is_busy(unit) && usual >= limit.value && share.0 <= usual / 2.0)
        }
        _ => return None,
    };
    let outcome = Outcome::clear(Measure::at_least("gpu.utilization", share.0, share, limit.value))
        .against(limit)
        .with("limit", Share(limit.value));
    // Many sound jobs use their GPUs in bursts, so without a symptom this is not even a warning.
    if !(is_low && host.has_symptom) {
        return Some(outcome);
    }
    let sure = if host.late_rank().is_some() { Confidence::Medium } else { Confidence::Low };
    Some(outcome.fault(case).at_most(sure))
}
