//! The NIC's PCIe link cannot carry its port's speed.

use crate::rules::prelude::*;

/// A card on this share of its lanes, or less, is badly seated or in the wrong slot.
const BROKEN_WIDTH: f64 = 0.25;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (pcie, best) = (PcieLink::active(subject.end)?, PcieLink::best_possible(subject.end));
    let is_degraded = best.is_some_and(|best| best.capacity() > pcie.capacity());
    let against = |needed| {
        Outcome::clear(pcie.measured_against(needed))
            .with("pcie", pcie)
            .with("capacity", pcie.capacity())
            .with("best", best.unwrap_or(pcie))
    };
    let lanes_lost = best.filter(|best| pcie.width <= best.width * BROKEN_WIDTH).map(|best| {
        // A retest measures the same figure, so the bound is the first width that is not broken.
        let least = Gbps(pcie.capacity().0 / pcie.width * best.width * BROKEN_WIDTH * 2.0);
        against(least).fault(Reason::FewLanes).at_most(Confidence::Medium)
    });
    let Some(speed) = subject.end.speed() else {
        // An idle GPU drops its speed, and a paste may not say what the function is.
        let is_a_nic = subject.end.text(Metric::PcieKind) == Some("nic");
        let best = best.filter(|best| best.width > pcie.width || is_degraded && is_a_nic);
        let best = best.filter(|_| !subject.end.is_down());
        return lanes_lost.or_else(|| Some(against(best?.capacity()).doubt(Reason::SpeedUnknown)));
    };
    let outcome = against(speed).with("speed", speed);
    // Socket Direct adapters spread one port over two PCIe links, each as wide as it can be.
    let is_as_built = best.is_some() && !is_degraded;
    let all_alike = subject.peers().next().is_some()
        && subject.peers().all(|peer| PcieLink::active(peer.end) == Some(pcie));
    let carried_more =
        subject.peak_load().is_some_and(|load| load.0 * speed.0 > pcie.capacity().0 * 1.05);
    Some(match pcie.capacity() < speed {
        false if is_degraded => lanes_lost.unwrap_or(outcome.note(Reason::Enough)),
        false => outcome,
        true if is_as_built || carried_more => {
            lanes_lost.unwrap_or(outcome.warning(Reason::AsBuilt))
        }
        true => outcome.fault(Reason::Narrow).at_most(if all_alike || best.is_none() {
            Confidence::Medium
        } else {
            Confidence::High
        }),
    })
}
