//! Marks, pauses and a low rate are what a collective's own fan-in looks like, and then cost nothing.

use super::prelude::*;
use crate::Severity;
use crate::topology::LinkRole;
use crate::view::pace::FanIn;

/// For the outcome of a rule whose sign fan-in shows too.
pub(super) fn weigh(subject: Subject<'_>, outcome: Outcome) -> Outcome {
    let (fabric, link) = (subject.fabric, subject.link);
    let say = |key| Some(fabric.runbooks.say(key, &[]));
    let is_a_rail = link.near.is_host() && link.link.part != LinkRole::Path;
    let is_trouble =
        |(severity, _): &(Severity, Reason)| *severity == Severity::Fault || outcome.leaves_open;
    let Some((_, reason)) = outcome.reason.filter(is_trouble) else { return outcome };
    // A link between switches that is a bottleneck in its own right is no part of a fan-in.
    let flows = &fabric.flows;
    let is_apart = flows.roots().any(|root| !root.to_host && flows.holds_the_job(root));
    match fabric.pace.fan_in(is_a_rail.then_some(&link.near.place)) {
        FanIn::Yes => {
            Outcome { leaves_open: false, remark: say("fabric.own-fan-in"), ..outcome.note(reason) }
        }
        FanIn::Maybe if !is_apart => Outcome {
            remark: say("fabric.maybe-fan-in"),
            settled_by: say("fabric.maybe-fan-in-next"),
            ..outcome.doubt(reason)
        },
        FanIn::Maybe | FanIn::No => outcome,
    }
}
