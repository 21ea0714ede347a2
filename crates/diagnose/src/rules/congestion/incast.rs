//! The egress where more is offered than can be carried, and who offers it.

use crate::rules::prelude::*;
use crate::view::flows::Flow;
use crate::view::overload::places_in_words;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (egress, fabric) = (subject.egress()?, subject.fabric);
    let load = subject.load(Direction::Tx)?;
    let is_root = fabric.flows.is_root(egress);
    let marks = egress.marked.map(|share| format!(", {share} marked")).unwrap_or_default();
    let outcome =
        Outcome::clear(Measure::holds("egress.keeps_up", !is_root, format!("{load} load{marks}")));
    if !is_root || subject.idle_alternative(egress).is_some() {
        return Some(outcome);
    }
    let senders = subject.senders(egress);
    let is_outside = |host: &str| fabric.is_in_job(host) == Some(false);
    let (outside, inside): (Vec<&Flow>, Vec<&Flow>) =
        senders.iter().partition(|flow| is_outside(&flow.from.device));
    let carried = |flows: &[&Flow]| -> f64 {
        flows.iter().filter_map(|flow| Some(flow.load?.0 * flow.speed?.0)).sum()
    };
    let is_anothers = carried(&outside) > carried(&inside)
        || (egress.to_host && is_outside(&egress.to.device) && inside.is_empty());
    let named = if is_anothers { &outside } else { &senders };
    let names = places_in_words(named.iter().map(|flow| fabric.as_swept(&flow.from)));
    let feeders = fabric
        .flows
        .entering(&egress.from.device)
        .filter(|flow| !flow.from_host && flow.held.is_some());
    let through = places_in_words(feeders.map(|flow| flow.from.clone()));
    let key = match (names.is_empty(), through.is_empty()) {
        (true, true) => "fabric.senders-unknown",
        (true, false) => "fabric.senders-behind",
        (false, true) => "fabric.senders-named",
        (false, false) => "fabric.senders-named-and-behind",
    };
    let names = fabric.runbooks.say(key, &[("names", &names), ("through", &through)]);
    let is_sure = subject.reaches(Some(load), LimitName::SaturatedLoad);
    let outcome = outcome.with("senders", names).at_most(if is_sure {
        Confidence::High
    } else {
        Confidence::Medium
    });
    Some(outcome.fault(match (is_anothers, egress.to_host) {
        (true, _) => Reason::NoisyNeighbour,
        (false, true) => Reason::Incast,
        (false, false) => Reason::Oversubscribed,
    }))
}
