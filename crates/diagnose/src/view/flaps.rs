//! How often a link has flapped in its life.

use basics::{Seconds, Total};
use evidence::FlapCount;
use fabric_doctor_parsers::Metric;

use crate::view::end::End;
use crate::view::statistics;
use crate::view::subject::Subject;

/// A few flaps in a long life would call for months. This tool's own figure.
const LONGEST_FLAP_WAIT: Seconds = Seconds(7.0 * Seconds::DAY.0);

/// How long a link must stay up to show that the flaps on its counters have stopped.
pub(crate) fn flap_wait(link: Subject<'_>) -> Option<Seconds> {
    let waits = link.both_sides().filter_map(|side| {
        let (total, age) = flap_history(side.end)?;
        let new = side.flaps().map_or(0, |flaps| flaps.count.0);
        // Bringing a port up counts as one. The window's burst is one more event, whatever its size.
        let old = Some(total.0.saturating_sub(new)).filter(|old| *old > 1)?;
        Some((old, statistics::clean_time_needed(old as f64 + new.min(1) as f64, age).0))
    });
    // Ends that were cleared at different times differ. The one that saw more knows the rate best.
    let (_, wait) = waits.max_by_key(|(old, _)| *old)?;
    Some(Seconds(wait.min(LONGEST_FLAP_WAIT.0)))
}

/// The flaps that an end has counted, and the time in which it did.
pub(crate) fn flap_history(end: &End<'_>) -> Option<(Total, Seconds)> {
    flap_count(end).and_then(|count| Some((count.total, count.age?)))
}

pub(crate) fn flap_count(end: &End<'_>) -> Option<FlapCount> {
    let mut counters = [(Metric::LinkDownCount, 1), (Metric::LinkTransitions, 2)].into_iter();
    let (counter, in_one_flap) =
        counters.find_map(|(metric, in_one)| Some((end.window.whole(metric)?, in_one)))?;
    let beside_it = |metric| {
        let mut samples = end.port.facts.samples(metric).iter();
        samples.rfind(|seen| counter.captures.last() == Some(&seen.entry.capture.id))
    };
    let uptime = || {
        // An InfiniBand switch is read from a host, on that host's clock.
        let capture = beside_it(counter.metric)?.entry.capture;
        Some(capture.device_clock.filter(|_| capture.device == end.place.device)?.finished_s)
    };
    let age = beside_it(Metric::CountersAgeS).and_then(|age| age.reading.value.as_number());
    Some(FlapCount {
        total: Total(counter.total()?.0 / in_one_flap),
        source: counter.source.clone(),
        age: age.or_else(uptime).map(Seconds),
    })
}
