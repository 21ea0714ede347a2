//! A GPU has not joined its NVSwitch fabric, or has joined it with less than full bandwidth.

use crate::diagnose::rules::prelude::*;

pub(in crate::diagnose) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let state = gpu.end.text(Metric::GpuFabricState)?;
    let failure = gpu.end.text(Metric::GpuFabricStatus).filter(|it| !it.contains("success"));
    let shown = failure.map_or_else(|| state.to_owned(), |status| format!("{state}, {status}"));
    let joined =
        |has, shown: &str| Outcome::clear(Measure::holds(Metric::GpuFabricState, has, shown));
    Some(match gpu.end.text(Metric::GpuFabricBandwidth) {
        _ if state != "completed" || failure.is_some() => {
            // A GPU on a board with no switch may never start.
            let stands_out =
                gpu.siblings().any(|it| it.end.text(Metric::GpuFabricState) == Some("completed"));
            if state == "not started" && !stands_out {
                joined(false, &shown).warning("unregistered")
            } else {
                joined(false, &shown).fault("unregistered").at_most(Confidence::Medium)
            }
        }
        Some("degraded") => joined(false, "degraded").fault("degraded").at_most(Confidence::Medium),
        _ => joined(true, &shown),
    })
}
