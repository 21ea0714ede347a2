//! The job's log names a NIC, and that link's totals bear it out.

use crate::rules::prelude::*;

const MEASURE: &str = "job.names_the_port";

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (fabric, nic) = (subject.fabric, subject.end);
    let mut suspects = fabric.logs().into_iter().flat_map(|logs| &logs.suspects);
    let name = nic.port.rdma.as_ref().unwrap_or(&nic.place.port);
    let Some(named) = suspects.find(|it| it.names_the_nic(&nic.place.device, name)) else {
        let was_asked = fabric.logs().is_some() || fabric.evidence.question.retest_of.is_some();
        return was_asked.then(|| Outcome::clear(Measure::holds(MEASURE, true, "not named")));
    };
    let outcome = Outcome::clear(Measure::holds(MEASURE, false, "named in the job's log"))
        .with("reason", &named.reason);
    // Restarts and planned work take all of a host's ports down, and bringing one up counts as a flap.
    let usual = middle(subject.peers().filter_map(|peer| Some(flaps(peer)? as f64)));
    let has_flapped = flaps(subject).is_some_and(|own| own as f64 > usual.unwrap_or(1.0));
    let usual = middle(subject.peers().filter_map(|peer| Some(errors(peer)? as f64)));
    let most = subject.both_sides().filter_map(errors).max();
    let errors = most.filter(|own| *own as f64 > usual.unwrap_or(0.0) * CLEARLY_MORE);
    let outcome = outcome.with("errors", Total(errors.unwrap_or_default()));
    match (has_flapped, errors.is_some()) {
        (true, true) => Some(outcome.fault(Reason::FlapAndErrors).at_most(Confidence::Low)),
        (true, false) => Some(outcome.doubt(Reason::Flapped)),
        (false, true) => Some(outcome.doubt(Reason::OldErrors)),
        (false, false) => None,
    }
}

/// Sound links collect a few errors too. This tool's own figure.
const CLEARLY_MORE: f64 = 10.0;

fn flaps(link: Subject<'_>) -> Option<u64> {
    let downs = link.end.total(Metric::LinkDownCount).map(|downs| downs.0);
    downs.or_else(|| Some(link.end.total(Metric::LinkTransitions)?.0 / 2))
}

fn errors(side: Subject<'_>) -> Option<u64> {
    Some(side.end.total(side.uncorrected()?.metric)?.0)
}
