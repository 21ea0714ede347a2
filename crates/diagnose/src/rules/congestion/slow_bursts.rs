//! A rail runs under its speed while it sends, and something on the path may hold it back.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (direction, bursts) = subject.slowest_bursts().filter(|_| subject.end.is_host())?;
    let fabric = subject.fabric;
    // Without ECN a queue that stays under the pause threshold shows nothing but the rate.
    let may_queue = fabric.pace.meets_a_queue || subject.has_ecn() == Some(false);
    let limit = subject.limit(match () {
        () if may_queue => LimitName::SaturatedLoad,
        () if fabric.has_symptom() => LimitName::AtSpeed,
        () => LimitName::FarFromLineRate,
    })?;
    let outcome = Outcome::of_rate(bursts.rate, direction, limit);
    Some(match () {
        () if bursts.rate.0 >= limit.value => outcome,
        () if fabric.has_a_clear_path => outcome.note(Reason::NoQueue),
        () => outcome.doubt(Reason::Slow),
    })
}
