//! The driver cannot open a GPU, or asks for it to be reset.

use crate::diagnose::rules::prelude::*;
use crate::evidence::Problem;
use crate::topology::ComponentKind;

const COMPLAINT: &str = "Unable to determine the device handle";

pub(in crate::diagnose) fn check(unit: Unit<'_>) -> Option<Outcome> {
    let usable = |is, shown: &str| Outcome::clear(Measure::holds("gpu.usable", is, shown));
    let complaint = match unit.name.kind {
        ComponentKind::Gpu => unit.end.text(Metric::GpuUnreachable),
        ComponentKind::Host => in_place_of_a_report(unit),
        _ => return None,
    };
    if let Some(reason) = complaint {
        let is_refusal = reason.to_lowercase().contains("permission");
        return (!is_refusal).then(|| usable(false, "lost").with("reason", reason).fault("lost"));
    }
    if let Some(action) = unit.end.text(Metric::GpuRecoveryAction).filter(|it| *it != "none") {
        return Some(usable(false, action).fault("needs-recovery").at_most(Confidence::Medium));
    }
    let answered = match unit.name.kind {
        ComponentKind::Gpu => unit.utilisation().is_some(),
        _ => unit.host.of_kind(ComponentKind::Gpu).any(|gpu| gpu.utilisation().is_some()),
    };
    answered.then(|| usable(true, "usable"))
}

/// Some drivers report on no GPU at all once one is lost.
fn in_place_of_a_report(host: Unit<'_>) -> Option<&str> {
    host.end.device.entries.iter().find_map(|entry| match entry.problem()? {
        Problem::ToolError(message) if message.starts_with(COMPLAINT) => {
            host.end.cite(*entry);
            Some(message.as_str())
        }
        _ => None,
    })
}
