//! A ring of paused queues, each waiting for the next, that forwards nothing.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let egress = subject.egress().filter(|egress| !egress.to_host)?;
    let (paused, load) = (subject.paused()?.share, subject.load(Direction::Tx)?);
    let ring = subject.fabric.flows.cycle(egress);
    let measure =
        Measure::holds("pfc.forwards", ring.is_none(), format!("paused {paused} at {load} load"));
    let outcome = Outcome::clear(measure).against(subject.limit(LimitName::DeadlockPausedShare)?);
    // One finding stands for the ring.
    let Some(ring) = ring.filter(|ring| ring.iter().all(|flow| flow.from >= egress.from)) else {
        return Some(outcome);
    };
    let ports: Vec<String> =
        ring.iter().chain(ring.first()).map(|flow| flow.from.to_string()).collect();
    Some(outcome.with("ring", ports.join(" → ")).fault(Reason::Ring))
}
