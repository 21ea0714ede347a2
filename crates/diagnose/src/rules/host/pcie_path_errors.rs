//! PCIe errors and replays at a GPU or a bridge. An error is often counted at the link's other end.

use crate::rules::logged;
use crate::rules::prelude::*;
use crate::view::pcie_link::{self};

/// So many times the allowed errors can account for a symptom. This tool's own figure.
const STORM: f64 = 100.0;
/// Stands in for a link that was not read: four lanes of Gen3, as an older disk has.
const UNREAD_LINK: Gbps = Gbps(32.0);

pub(crate) fn check(unit: Unit<'_>) -> Option<Outcome> {
    let counted = match unit.name.kind {
        ComponentKind::Host => return None,
        // A NIC's own counters are another rule's, where the read of its port saw them rise too.
        ComponentKind::Nic if unit.link.is_some() => {
            let rose =
                |metric| unit.link.and_then(|it| it.near.rise(metric)).is_some_and(Rise::happened);
            let is_anothers =
                rose(Metric::PcieCorrectableErrors) || rose(Metric::PcieUncorrectableErrors);
            by_counters(unit).filter(|outcome| outcome.reason.is_some() && !is_anothers)
        }
        _ => by_counters(unit),
    };
    let counters =
        [Metric::PcieCorrectableErrors, Metric::PcieUncorrectableErrors, Metric::PcieReplays];
    let weighed = if counted.is_some() { &counters[..] } else { &[] };
    let weight = |outcome: &Outcome| outcome.reason.map(|(severity, _)| severity);
    let worst = by_log(unit).into_iter().chain(counted).max_by_key(weight)?;
    Some(worst.weighing(weighed).weighing(&[Metric::PcieErrorEvent]))
}

fn by_counters(unit: Unit<'_>) -> Option<Outcome> {
    let counted = |metric| Some((metric, unit.end.rise(metric).filter(|rise| rise.is_known())?));
    let lost = counted(Metric::PcieUncorrectableErrors).filter(|(_, rise)| rise.happened());
    if let Some((metric, lost)) = lost {
        let outcome = Outcome::clear(Measure::no_new(metric, lost)).counting(lost);
        return Some(outcome.fault(Reason::Uncorrectable).at_most(Confidence::Medium));
    }
    let repairs = [Metric::PcieCorrectableErrors, Metric::PcieReplays].into_iter();
    let (metric, errors) = repairs.filter_map(counted).max_by_key(|(_, rise)| rise.count)?;
    let limit = unit.limit(LimitName::PcieBer)?;
    // A GPU's link may be asleep at the reading, though it ran at its best in between.
    let pcie = PcieLink::best_possible(unit.end).or_else(|| PcieLink::active(unit.end));
    let rate = pcie.map_or(UNREAD_LINK, PcieLink::raw_rate);
    let (outcome, allowed) = pcie_link::repairs(rate, metric, errors, limit)?;
    let kind = if metric == Metric::PcieReplays { "replays" } else { "corrected errors" };
    let outcome = outcome.with("kind", kind);
    Some(match errors.count.as_f64() {
        count if count <= allowed => outcome,
        count if count > allowed * STORM && pcie.is_some() && unit.host.has_symptom => {
            outcome.fault(Reason::Repaired).at_most(Confidence::Medium)
        }
        _ => outcome.doubt(Reason::Repaired),
    })
}

fn by_log(unit: Unit<'_>) -> Option<Outcome> {
    let events = unit.events(Metric::PcieErrorEvent)?;
    let is_lost = |event: &Event<'_>| event.reading.value.as_text() != Some("correctable");
    let recent = events.iter().filter(|event| !event.when.is_history() && !event.during_boot);
    let Some(event) = recent.max_by_key(|event| (is_lost(event), event.when.nearness())) else {
        return Some(logged::none(Metric::PcieErrorEvent));
    };
    let what = match event.reading.value.as_text() {
        Some("link-down") => "the loss of a card's PCIe link".to_owned(),
        _ => format!("a {} PCIe error", event.reading.value),
    };
    let outcome = logged::some(Metric::PcieErrorEvent, event, what);
    Some(match event.when {
        _ if !is_lost(event) => outcome.note(Reason::Logged),
        EventAge::InWindow => outcome.fault(Reason::Logged).at_most(Confidence::Medium),
        _ => outcome.doubt(Reason::Logged),
    })
}
