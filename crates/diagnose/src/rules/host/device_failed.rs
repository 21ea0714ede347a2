//! The kernel logged that a NIC or another PCI function failed, and not that it came back.

use crate::rules::logged;
use crate::rules::prelude::*;

const RECOVERED: &str = "recovered";

pub(crate) fn check(unit: Unit<'_>) -> Option<Outcome> {
    let events = unit.events(Metric::DeviceHealthEvent)?;
    let is_recovery = |value: &fabric_doctor_parsers::Value| value.as_text() == Some(RECOVERED);
    let Some(failure) = events.iter().rfind(|event| !is_recovery(&event.reading.value)) else {
        return Some(logged::none(Metric::DeviceHealthEvent));
    };
    let outcome = logged::some(Metric::DeviceHealthEvent, failure, &failure.reading.value);
    let has_recovered = failure.before_restart
        || events.last().is_some_and(|last| is_recovery(&last.reading.value));
    let is_back = has_recovered || failure.when != EventAge::InWindow && works_now(unit);
    Some(match failure.when {
        // However long ago it failed, it is broken now.
        _ if !is_back => Outcome {
            measure: Measure { value: 1.0, ..outcome.measure.clone() },
            ..outcome.fault(Reason::Failed)
        },
        EventAge::InWindow => outcome.fault(Reason::Recovered).at_most(Confidence::Medium),
        EventAge::Long(_) => outcome.note(Reason::Recovered),
        EventAge::Lately(_) | EventAge::Undated => outcome.doubt(Reason::Recovered),
    })
}

/// It, or a NIC below it, carried traffic in the window, or it is a GPU that answers.
fn works_now(unit: Unit<'_>) -> bool {
    let carries =
        |metric| unit.link.and_then(|it| it.near.rise(metric)).is_some_and(Rise::happened);
    let answers = |gpu: Unit<'_>| gpu.utilisation().is_some();
    let mut gpus = unit.host.of_kind(ComponentKind::Gpu);
    carries(Metric::RxBytes)
        || gpus
            .any(|gpu| answers(gpu) && (gpu.is(unit) || gpu.above().iter().any(|it| it.is(unit))))
}
