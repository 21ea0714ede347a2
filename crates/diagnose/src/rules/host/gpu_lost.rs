//! The driver cannot open a GPU, or asks for it to be reset.

use crate::rules::logged;
use crate::rules::prelude::*;

pub(crate) fn check(unit: Unit<'_>) -> Option<Outcome> {
    let usable = |is, shown: &str| Outcome::clear(Measure::holds("gpu.usable", is, shown));
    let complaint = match unit.name.kind {
        ComponentKind::Gpu => unit.end.text(Metric::GpuUnreachable),
        ComponentKind::Host => in_place_of_a_report(unit),
        _ => return None,
    };
    if let Some(reason) = complaint {
        let is_refusal = reason.to_lowercase().contains("permission");
        let case =
            if unit.name.kind == ComponentKind::Gpu { Reason::Lost } else { Reason::SomeLost };
        return (!is_refusal).then(|| usable(false, "lost").with("reason", reason).fault(case));
    }
    if let Some(action) = unit.end.text(Metric::GpuRecoveryAction).filter(|it| *it != "none") {
        return Some(
            usable(false, action).fault(Reason::NeedsRecovery).at_most(Confidence::Medium),
        );
    }
    let answered = match unit.name.kind {
        ComponentKind::Gpu => unit.utilisation().is_some(),
        _ => unit.host.of_kind(ComponentKind::Gpu).any(|gpu| gpu.utilisation().is_some()),
    };
    let is_recent = |outcome: &Outcome| outcome.measure.value > 0.0;
    match in_the_log(unit) {
        Some(logged) if answered && is_recent(&logged) => Some(logged.doubt(Reason::Logged)),
        logged => answered.then(|| usable(true, "usable")).or(logged),
    }
}

fn in_place_of_a_report(host: Unit<'_>) -> Option<&str> {
    host.end.device.entries.iter().find_map(|entry| {
        let message = entry.problem()?.lost_gpu()?;
        host.end.cite(*entry);
        Some(message)
    })
}

/// The driver's own words, where grep left out the Xid or there was none.
fn in_the_log(gpu: Unit<'_>) -> Option<Outcome> {
    let event = gpu.events(Metric::GpuErrorEvent)?.pop()?;
    let has_an_xid = super::gpu_xid::check(gpu).is_some_and(|it| {
        it.leaves_open || matches!(it.reason, Some((runbooks::Severity::Fault, _)))
    });
    let outcome = logged::some(Metric::GpuErrorEvent, &event, &event.reading.value)
        .weighing(&[Metric::GpuErrorEvent]);
    (!has_an_xid).then(|| {
        if event.when.is_history() {
            outcome.doubt(Reason::Logged)
        } else {
            outcome.fault(Reason::Logged).at_most(Confidence::Medium)
        }
    })
}
