//! Pasted output of the job, or of a benchmark, tells of failed or wrong transfers.

use crate::rules::prelude::*;

const KINDS: [(Metric, &str); 3] = [
    (Metric::NcclCompletionStatus, "an RDMA transfer that failed with status"),
    (Metric::NcclPortEvent, "an RDMA device that reported"),
    (Metric::BenchWrongValues, "results that failed the benchmark's own check:"),
];

pub(crate) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let entries = fabric.topology.devices.iter().flat_map(|device| &device.entries);
    let readings = entries.flat_map(|entry| entry.readings().iter().map(move |it| (entry, it)));
    let told = readings.filter_map(|(entry, reading)| {
        let (_, kind) = KINDS.iter().find(|(metric, _)| *metric == reading.metric)?;
        Some((reading.metric.sign()?.is_bad(&reading.value), entry.capture, reading, kind))
    });
    let (is_bad, capture, reading, kind) = told.min_by_key(|(is_bad, ..)| !is_bad)?;
    fabric.trail.note([capture.id]);
    let shown = format!("{kind} {}", reading.value);
    let outcome = Outcome::clear(Measure::holds(reading.metric, !is_bad, shown));
    Some((capture.device.clone(), if is_bad { outcome.doubt(Reason::Told) } else { outcome }))
}
