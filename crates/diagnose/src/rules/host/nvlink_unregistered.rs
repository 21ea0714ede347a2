//! A GPU has not joined its NVSwitch fabric, or the fabric calls itself unwell.

use crate::rules::prelude::*;

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    // Where grep dropped the GPUs' names, any one of the reports may be the bad one.
    let bad = |metric: Metric| {
        let mut values = gpu.end.history(metric).iter().map(|seen| &seen.reading.value);
        values.rfind(|value| metric.sign().is_some_and(|sign| sign.is_bad(value)))
    };
    let read = [Metric::GpuFabricState, Metric::GpuFabricHealth, Metric::GpuFabricBandwidth];
    let state = read.into_iter().find_map(|metric| gpu.end.text(metric))?;
    let joined =
        |has, shown: &str| Outcome::clear(Measure::holds(Metric::GpuFabricState, has, shown));
    let wrong = [Metric::GpuFabricState, Metric::GpuFabricStatus].into_iter().filter_map(bad);
    let wrong = wrong.map(ToString::to_string).collect::<Vec<_>>().join(", ");
    // A GPU on a board with no switch may never start.
    let stands_out =
        gpu.siblings().any(|it| it.end.text(Metric::GpuFabricState) == Some("completed"));
    let outcome = match (bad(Metric::GpuFabricBandwidth), bad(Metric::GpuFabricHealth)) {
        _ if wrong == "not started" && !stands_out => {
            joined(false, &wrong).doubt(Reason::Unregistered)
        }
        _ if !wrong.is_empty() => joined(false, &wrong).fault(Reason::Unregistered),
        (Some(bandwidth), _) => joined(false, &bandwidth.to_string()).fault(Reason::Degraded),
        (None, Some(health)) => joined(false, &health.to_string()).fault(Reason::Unhealthy),
        (None, None) => return Some(joined(true, state)),
    };
    Some(outcome.at_most(Confidence::Medium))
}
