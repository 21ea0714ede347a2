//! The egress where more is offered than can be carried, and who offers it.

use crate::rules::prelude::*;
use crate::view::flows::Flow;
use crate::view::overload::places_in_words;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (egress, fabric) = (subject.egress()?, subject.fabric);
    let load = subject.load(Direction::Tx)?;
    let is_root = fabric.flows.is_root(egress);
    let marks = egress.marked.map(|share| format!(", {share} marked")).unwrap_or_default();
    let shown = subject.load_in_bursts(load) + &marks;
    let outcome = Outcome::clear(Measure::holds("egress.keeps_up", !is_root, shown));
    if fabric.flows.found.busy.contains(&egress.id) {
        let unknown = fabric.runbooks.say("fabric.senders-unknown", &[]);
        return Some(outcome.with("senders", unknown).doubt(Reason::Busy));
    }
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
        || (egress.to_host && is_fed_from_outside(egress, fabric))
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
    let outcome = outcome.with("senders", names);
    Some(match (is_anothers, egress.to_host) {
        (true, _) => subject.blame(egress, outcome, Reason::NoisyNeighbour),
        (false, false) => subject.blame(egress, outcome, Reason::Oversubscribed),
        (false, true)
            if !fabric.flows.holds_the_job(egress)
                || holds_back_others(egress, &senders, fabric) =>
        {
            subject.blame(egress, outcome, Reason::Incast)
        }
        (false, true) if fabric.pace.is_at_speed || is_alone_at_speed(subject) => {
            outcome.note(Reason::FanIn)
        }
        (false, true) => outcome.doubt(Reason::FanIn),
    })
}

/// The host's link is full, and no NIC of the job sends far enough under its speed to be waiting.
fn is_alone_at_speed(egress: Subject<'_>) -> bool {
    let is_at_speed =
        |nic: Subject<'_>| nic.directions_in_use().all(|it| nic.sends_at(it, LimitName::AtSpeed));
    egress.fabric.evidence.survey().is_none()
        && egress.sends_at(Direction::Tx, LimitName::SaturatedLoad)
        && egress.fabric.subjects().filter(|it| it.end.is_host()).all(is_at_speed)
}

/// The job's hosts receive more than they send, while this one's link is full and the job is slow.
fn is_fed_from_outside(root: &Flow, fabric: &Fabric<'_>) -> bool {
    /// Of this link's traffic. Less may be the edges of the hosts' windows.
    const LEAST_SHARE: f64 = 0.1;
    let is_whole =
        fabric.evidence.survey().is_some_and(|it| it.hosts().all(|host| host.unread.is_none()));
    let carried = root.load.zip(root.speed).map(|(load, speed)| load.0 * speed.0);
    let pace = &fabric.pace;
    let stands_out =
        root.load.zip(pace.busiest).is_some_and(|(own, most)| own.0 * (1.0 - LEAST_SHARE) > most.0);
    is_whole
        && stands_out
        && !pace.is_at_speed
        && carried.zip(pace.surplus).is_some_and(|(own, surplus)| surplus.0 > own * LEAST_SHARE)
}

/// Its pauses reach a host whose traffic is not known to be for it.
fn holds_back_others(root: &Flow, senders: &[&Flow], fabric: &Fabric<'_>) -> bool {
    let held = fabric.flows.upstream(root).into_iter().map(|(flow, _)| flow);
    let is_a_sender = |flow: &Flow| senders.iter().any(|sender| sender.id == flow.id);
    let is_asked_about = fabric.link(&root.link).is_some_and(|link| link.near.is_host());
    // With only the receiver in question, nothing says that those who wait send anywhere else.
    let has_others = !is_asked_about || fabric.evidence.question.swept.len() > 1;
    has_others
        && held.into_iter().any(|flow| flow.from_host && flow.is_blocked && !is_a_sender(flow))
}
