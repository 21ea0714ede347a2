//! A rail runs under its speed with no queue on its path, so the sender holds itself back.

use crate::rules::prelude::*;
use crate::view::pace::FanIn;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (fabric, limit) = (subject.fabric, subject.limit(LimitName::AtSpeed)?);
    let sends = subject.end.is_host() && subject.directions_in_use().any(|it| it == Direction::Tx);
    let bursts = subject.burst_rate(Direction::Tx).filter(|bursts| sends && bursts.resolved)?;
    let outcome = Outcome::of_rate(bursts.rate, Direction::Tx, limit);
    if bursts.rate.0 >= limit.value || fabric.pace.fan_in(Some(&subject.end.place)) != FanIn::No {
        return Some(outcome);
    }
    (fabric.has_a_clear_path && fabric.has_symptom())
        .then(|| outcome.fault(Reason::Itself).at_most(Confidence::Low))
}
