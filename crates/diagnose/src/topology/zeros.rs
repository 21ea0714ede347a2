//! Counters that a tool lists and leaves at 0, while another tool shows that they have counted.

use fabric_doctor_parsers::{Kind, Metric};

use super::{Facts, Sample};

/// Each format, with a counter by which sysfs can show it up, and whether the rest of its report
/// comes from the same register.
const DOUBTED: [(&str, Metric, bool); 2] = [
    // mlx5 lists the port's counters on every function, and a virtual one may not read them.
    ("ethtool-stats", Metric::RxBytes, true),
    // An adapter may have no wide count of its waits.
    ("perfquery", Metric::IbXmitWait, false),
];

/// Tells the readings that only look like a quiet counter.
pub(super) fn false_zeros(facts: &Facts<'_>) -> impl Fn(&Sample<'_>) -> bool + use<> {
    let count = |seen: &Sample<'_>| seen.reading.value.as_count();
    let is_shown_up = |format: &str, metric| {
        let counts = |format: &str| {
            let own = facts.samples(metric).iter().filter(|it| it.entry.format() == format);
            own.filter_map(count).max()
        };
        let has_carried =
            || metric == Metric::RxBytes && facts.number(Metric::RdmaRxBytes) > Some(0.0);
        counts(format) == Some(0) && (counts("sysfs") > Some(0) || has_carried())
    };
    let shown_up = DOUBTED.map(|it| is_shown_up(it.0, it.1).then_some(it));
    move |seen| {
        let metric = seen.reading.metric;
        shown_up.iter().flatten().any(|(format, witness, whole_report)| {
            seen.entry.format() == *format
                && (*whole_report || metric == *witness)
                && metric.kind() == Kind::Counter
                && count(seen) == Some(0)
        })
    }
}
