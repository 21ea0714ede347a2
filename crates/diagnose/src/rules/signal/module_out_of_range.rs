//! A module's temperature, supply voltage and laser bias, against its own limits.

use crate::rules::prelude::*;

/// "Module too hot" (mstflint, PDDR register).
const OVERHEATED_OPCODE: u64 = 1030;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let whole_module =
        [(Metric::OpticTemperatureC, "temperature", "C"), (Metric::OpticVoltageV, "supply", "V")];
    let mut gauges: Vec<_> = whole_module
        .into_iter()
        .filter_map(|(metric, name, unit)| {
            Some((metric, name.to_owned(), unit, subject.end.number(metric)?))
        })
        .collect();
    // A disabled or down port switches its lasers off.
    for lane in subject.lanes_in_use().into_iter().filter(|_| !subject.end.is_down()) {
        gauges.extend(lane.bias_ma.map(|bias| {
            (Metric::OpticBiasMa, format!("laser bias on {}", lane.name()), "mA", bias)
        }));
    }
    let measure = |is_in_range, shown: String| {
        Outcome::clear(Measure::holds("optic.in_range", is_in_range, shown))
    };
    if subject.end.whole(Metric::PhyStatusOpcode) == Some(OVERHEATED_OPCODE) {
        return Some(measure(false, "too hot".to_owned()).fault(Reason::ShutDown));
    }
    gauges.first()?;
    let breaches = gauges.into_iter().filter_map(|(metric, name, unit, value)| {
        Some((name, unit, value, subject.breach(metric, value)?))
    });
    let Some((name, unit, value, breach)) = breaches.max_by_key(|(.., breach)| breach.is_alarm)
    else {
        return Some(measure(true, "within its limits".to_owned()));
    };
    let outcome = measure(!breach.is_alarm, format!("{value} {unit}"))
        .with("gauge", name)
        .with("breach", breach.in_words())
        .with("limit", format!("{} {unit}", breach.limit));
    let is_harmless = subject.both_sides().all(|side| {
        side.receives_cleanly() || side.uncorrected().is_none() && subject.receives_cleanly()
    });
    Some(if breach.is_alarm && !is_harmless {
        outcome.fault(Reason::Out).at_most(Confidence::Medium)
    } else {
        outcome.warning(Reason::Out)
    })
}
