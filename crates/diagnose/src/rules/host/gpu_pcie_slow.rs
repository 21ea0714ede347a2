//! A busy GPU's PCIe link is below its best. An idle one drops speed and lanes to save power.

use crate::rules::prelude::*;

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let (pcie, own_best) = under_load(gpu)?;
    let slot = gpu.above().first().and_then(|bridge| PcieLink::best_possible(bridge.end));
    let best = slot.map_or(own_best, |slot| own_best.shared_with(slot));
    let outcome = Outcome::clear(pcie.measured_against(best.capacity()))
        .with("pcie", pcie)
        .with("best", best);
    let mut others = gpu.siblings().filter_map(under_load);
    Some(match () {
        () if pcie.capacity() >= best.capacity() => outcome,
        () if others.any(|(other, _)| other.capacity() > pcie.capacity()) => outcome
            .fault(Reason::Degraded)
            .at_most(if slot.is_some() { Confidence::High } else { Confidence::Medium }),
        // With no better sibling and no word from the slot, the board may be wired so.
        () if slot.is_none() => outcome.warning(Reason::Degraded),
        () => outcome.fault(Reason::Degraded).at_most(Confidence::Medium),
    })
}

/// The best link that it had while busy, and the best that it can have.
fn under_load(gpu: Unit<'_>) -> Option<(PcieLink, PcieLink)> {
    let links = gpu.busy_samples(Metric::PcieWidth).into_iter().filter_map(|sample| {
        let link = |speed, width| PcieLink::new(sample.number(speed)?, sample.number(width)?);
        link(Metric::PcieSpeedGts, Metric::PcieWidth)
            .zip(link(Metric::PcieMaxSpeedGts, Metric::PcieMaxWidth))
    });
    links.max_by(|a, b| a.0.capacity().0.total_cmp(&b.0.capacity().0))
}
