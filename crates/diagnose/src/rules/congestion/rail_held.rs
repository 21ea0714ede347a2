//! One of a host's rails is told to slow down, and is slower than the others, which are not.

use crate::rules::prelude::*;

/// More than the rates of two like rails differ by in the samples.
const FASTER: f64 = 1.03;

pub(crate) fn check(nic: Subject<'_>) -> Option<Outcome> {
    let rate = nic.burst_rate(Direction::Tx).filter(|it| it.resolved && nic.end.is_host())?.rate;
    let is_free = |other: &Subject<'_>| {
        let bursts = other.burst_rate(Direction::Tx);
        !meets_a_queue(*other) && bursts.is_some_and(|it| it.rate.0 >= rate.0 * FASTER)
    };
    let others = nic.peers().filter(|it| it.end.place.device == nic.end.place.device);
    let (free, rest): (Vec<_>, Vec<_>) = others.filter(|it| it.is_loaded()).partition(is_free);
    // A collective's own fan-in holds back all of a host's rails alike.
    let is_held = meets_a_queue(nic)
        && free.len() > rest.len()
        && !nic.sends_at(Direction::Tx, LimitName::SaturatedLoad);
    let outcome = Outcome::clear(Measure::holds("traffic.keeps_up", !is_held, rate));
    Some(if is_held { outcome.fault(Reason::OneRail).at_most(Confidence::Medium) } else { outcome })
}

fn meets_a_queue(nic: Subject<'_>) -> bool {
    let held = nic.held_share().map(|share| nic.while_communicating(Direction::Tx, share));
    nic.reaches(nic.congestion_signals(Direction::Tx), LimitName::QuietCnpShare)
        || nic.reaches(held, LimitName::PausedShareWithSecondSign)
}
