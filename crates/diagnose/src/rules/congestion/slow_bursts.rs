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
        () if direction == Direction::Tx && is_alone(subject, bursts.rate) => {
            outcome.fault(Reason::OneRail).at_most(Confidence::Medium)
        }
        () if fabric.has_a_clear_path => outcome.note(Reason::NoQueue),
        () => outcome.doubt(Reason::Slow),
    })
}

/// A collective's own fan-in holds back all of a host's rails alike.
fn is_alone(nic: Subject<'_>, rate: Share) -> bool {
    /// More than the rates of two like rails differ by in the samples.
    const FASTER: f64 = 1.03;
    let meets_a_queue = |nic: Subject<'_>| {
        let held = nic.held_share().map(|share| nic.while_communicating(Direction::Tx, share));
        nic.reaches(nic.congestion_signals(Direction::Tx), LimitName::QuietCnpShare)
            || nic.reaches(held, LimitName::PausedShareWithSecondSign)
    };
    let is_free = |other: &Subject<'_>| {
        let bursts = other.burst_rate(Direction::Tx);
        !meets_a_queue(*other) && bursts.is_some_and(|it| it.rate.0 >= rate.0 * FASTER)
    };
    let others =
        nic.peers().filter(|it| it.end.place.device == nic.end.place.device && it.is_loaded());
    let (free, held): (Vec<_>, Vec<_>) = others.partition(is_free);
    meets_a_queue(nic) && free.len() > held.len()
}
