//! Light on a lane in use, against the module's own limits.

use basics::Dbm;

use crate::rules::prelude::*;

/// A module's power readings are good to about 10%.
const MONITOR_ERROR_DB: f64 = 0.5;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    if subject.end.is_down() {
        return None;
    }
    let lanes = subject.lanes_in_use();
    let levels = lanes.iter().flat_map(|lane| {
        [(lane, Metric::OpticRxPowerDbm, lane.rx), (lane, Metric::OpticTxPowerDbm, lane.tx)]
    });
    // A dark receive lane is another rule's.
    let levels: Vec<_> = levels
        .filter_map(|(lane, metric, power)| Some((lane, metric, power?)))
        .filter(|&(_, metric, power)| metric == Metric::OpticTxPowerDbm || !subject.is_dark(power))
        .collect();
    let weakest = levels
        .iter()
        .filter(|level| level.1 == Metric::OpticRxPowerDbm)
        .map(|level| level.2.0)
        .reduce(f64::min)?;
    let breaches = levels.into_iter().filter_map(|(lane, metric, power)| {
        Some((lane, metric, power, subject.breach(metric, power.0)?))
    });
    let Some((lane, metric, power, breach)) = breaches.max_by_key(|(.., breach)| breach.is_alarm)
    else {
        return Some(Outcome::clear(Measure::holds(
            "optic.light_in_range",
            true,
            format!("receives {} or more", Dbm(weakest)),
        )));
    };
    let is_rx = metric == Metric::OpticRxPowerDbm;
    let outcome = Outcome::clear(Measure::holds("optic.light_in_range", !breach.is_alarm, power))
        .on_lane(lane.number)
        .with("lane", lane.name())
        .with("verb", if is_rx { "receives" } else { "sends" })
        .with("breach", breach.in_words())
        .with("limit", Dbm(breach.limit));
    let receiver = if is_rx { Some(subject) } else { subject.reversed() };
    let outcome = if is_rx { outcome.placed() } else { outcome };
    // On a shared module, a lane of unknown number may be another port's.
    let is_ours = lane.number.is_some() || subject.end.is_host();
    let is_slight = (power.0 - breach.limit).abs() < MONITOR_ERROR_DB
        && !receiver.is_some_and(Subject::shows_losses);
    Some(
        if breach.is_alarm
            && is_ours
            && !receiver.is_some_and(Subject::receives_cleanly)
            && (is_rx || receiver.is_some() || !subject.receives_cleanly())
        {
            outcome.fault(Reason::Out).at_most(if is_slight {
                Confidence::Low
            } else {
                Confidence::Medium
            })
        } else {
            outcome.warning(Reason::Out)
        },
    )
}
