//! Whether a device's copy of a counter can have moved between the two readings.

use fabric_doctor_parsers::Metric;

use super::interval::{AGE_SLACK, gauge_in, precise_age_in};
use super::{Change, Interval, Pair};
use crate::evidence::Entry;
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
    if is_repeated(pair, interval, port) {
        return Some(Change::Repeated);
    }
    let set = source.polling.and_then(|group| device.facts.number(group.interval)).map(Seconds);
    let period = set.or(source.refresh.map(Seconds::from));
    let too_short = interval.zip(period).is_some_and(|(interval, period)| interval.length < period);
    let [first, second] = [pair.before, pair.after]
        .map(|sighting| gauge_in(sighting?.entry, port, Metric::CountersSampledAtS));
    (too_short || (first.is_some() && first == second)).then_some(Change::NotRefreshed)
}

/// One output given twice. An idle port prints the same twice too, but not its age or its bits.
fn is_repeated(pair: Pair<'_>, interval: Option<Interval>, port: &Port<'_>) -> bool {
    let (Some(before), Some(after)) = (pair.before, pair.after) else { return false };
    let stood_still = |read: &dyn Fn(Entry<'_>) -> Option<f64>| {
        read(after.entry).is_some_and(|now| now > 0.0 && read(before.entry) == Some(now))
    };
    let same_age = || {
        interval.is_some_and(|interval| interval.length.0 > AGE_SLACK)
            && stood_still(&|entry| precise_age_in(entry, port))
    };
    let same_bits = || {
        stood_still(&|entry| gauge_in(entry, port, Metric::PhyReceivedBits))
            && port.facts.flag(Metric::LinkUp) != Some(false)
    };
    before.entry.capture.sha256 == after.entry.capture.sha256 && (same_age() || same_bits())
}
