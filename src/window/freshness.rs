//! Whether a device's copy of a counter can have moved between the two readings.

use fabric_doctor_parsers::Metric;

use super::interval::gauge_in;
use super::{Change, Interval, Pair};
use crate::topology::{Device, Port};
use crate::units::Seconds;

/// Why the two readings may be one and the same sample.
pub(super) fn staleness(
    pair: Pair<'_>,
    interval: Option<Interval>,
    port: &Port<'_>,
    device: &Device<'_>,
) -> Option<Change> {
    let source = pair.after?.source;
    if source.polling.and_then(|group| device.facts.flag(group.enabled)) == Some(false) {
        return Some(Change::NotPolled);
    }
    let set = source.polling.and_then(|group| device.facts.number(group.interval)).map(Seconds);
    let period = set.or(source.refresh.map(Seconds::from));
    let too_short = interval.zip(period).is_some_and(|(interval, period)| interval.length < period);
    let [first, second] = [pair.before, pair.after]
        .map(|sighting| gauge_in(sighting?.entry, port, Metric::CountersSampledAtS));
    (too_short || (first.is_some() && first == second)).then_some(Change::NotRefreshed)
}
