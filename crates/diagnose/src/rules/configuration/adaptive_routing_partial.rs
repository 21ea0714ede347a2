//! Adaptive routing is on for only part of an ECMP group.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (egress, switch) = (subject.egress()?, subject.end.device);
    subject.end.flag(Metric::RoutingAdaptive)?;
    let is_on = |port: &str| switch.port(port)?.facts.flag(Metric::RoutingAdaptive);
    let own = is_on(&egress.from.port)
        .filter(|_| switch.facts.flag(Metric::RoutingAdaptive) == Some(true))?;
    let group = subject.fabric.flows.group(egress);
    let members = group.iter().filter(|member| member.from.device == switch.name);
    let on = members.clone().filter(|member| is_on(&member.from.port) == Some(true)).count();
    let shown = format!("on for {on} of {} uplinks", members.count());
    let outcome = Outcome::clear(Measure::holds("routing.adaptive_agrees", own || on == 0, shown));
    Some(if own || on == 0 { outcome } else { outcome.fault(Reason::Partial) })
}
