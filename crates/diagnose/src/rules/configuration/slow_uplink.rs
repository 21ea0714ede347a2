//! A link between two switches is slower than the others that share its traffic.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (flows, speed) = (&subject.fabric.flows, subject.line().speed?);
    let both_ways = || flows.of_link(&subject.end.place).filter(|it| !it.to_host && !it.from_host);
    let members = both_ways().flat_map(|flow| flows.group(flow));
    let fastest = Gbps(members.filter_map(|member| Some(member.speed?.0)).reduce(f64::max)?);
    let measure = Measure::at_least(Metric::LinkSpeedGbps, speed.0, speed, fastest.0);
    let outcome = Outcome::clear(measure).with("expected", fastest);
    Some(match () {
        () if speed >= fastest => outcome,
        () if both_ways().any(|flow| flows.holds_the_job(flow)) => {
            outcome.fault(Reason::Bottleneck)
        }
        () => outcome.warning(Reason::Slower),
    })
}
