//! The NIC's PCIe link cannot carry its port's speed.

use crate::diagnose::rules::PcieLink;
use crate::diagnose::rules::prelude::*;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (pcie, best) = (PcieLink::active(subject.end)?, PcieLink::best_possible(subject.end));
    let is_degraded = best.is_some_and(|best| best.capacity() > pcie.capacity());
    let against = |needed| {
        Outcome::clear(pcie.measured_against(needed))
            .with("pcie", pcie)
            .with("capacity", pcie.capacity())
            .with("best", best.unwrap_or(pcie))
    };
    let Some(speed) = subject.end.speed() else {
        let lanes_missing =
            best.filter(|best| best.width > pcie.width && !subject.end.is_down())?;
        return Some(against(lanes_missing.capacity()).doubt("speed-unknown"));
    };
    let outcome = against(speed).with("speed", speed);
    // Socket Direct adapters spread one port over two PCIe links, each as wide as it can be.
    let is_as_built = best.is_some() && !is_degraded;
    let all_alike = subject.peers().next().is_some()
        && subject.peers().all(|peer| PcieLink::active(peer.end) == Some(pcie));
    let carried_more =
        subject.peak_load().is_some_and(|load| load.0 * speed.0 > pcie.capacity().0 * 1.05);
    Some(match pcie.capacity() < speed {
        false if is_degraded => outcome.note("enough"),
        false => outcome,
        true if is_as_built || carried_more => outcome.warning("as-built"),
        true => outcome.fault("narrow").at_most(if all_alike || best.is_none() {
            Confidence::Medium
        } else {
            Confidence::High
        }),
    })
}
