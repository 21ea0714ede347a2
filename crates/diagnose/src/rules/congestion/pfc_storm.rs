//! The PFC watchdog found a queue paused without end.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    let states = end.values(Metric::PfcStormActive);
    let storming =
        states.iter().find(|(_, active)| active.as_flag() == Some(true)).map(|(queue, _)| *queue);
    if storming.is_some() || end.flag(Metric::PfcStormActive) == Some(true) {
        let measure = Measure::at_most(Metric::PfcStorms, 1.0, "in storm now", 0.0);
        return Some(
            Outcome::clear(measure).with("queue", on_part("queue", storming)).fault(Reason::Now),
        );
    }
    let mut earlier = end.history(Metric::PfcStormActive).iter();
    if earlier.any(|seen| seen.reading.value.as_flag() == Some(true)) {
        let measure =
            Measure::at_most(Metric::PfcStorms, 1.0, "in storm at the first reading", 0.0);
        return Some(Outcome::clear(measure).fault(Reason::Ended));
    }
    let (queue, storms) = busiest(end.rises(Metric::PfcStorms), end.whole_rise(Metric::PfcStorms))?;
    let outcome = Outcome::clear(Measure::no_new(Metric::PfcStorms, storms));
    match end.total(Metric::PfcStorms).filter(|total| total.0 > 0) {
        _ if storms.happened() => Some(
            outcome.counting(storms).with("queue", on_part("queue", queue)).fault(Reason::InWindow),
        ),
        Some(total) => Some(outcome.with("count", total).note(Reason::Over)),
        None => storms.is_known().then_some(outcome),
    }
}
