//! One member of an ECMP group or a LAG is overloaded while another has room.

use crate::rules::prelude::*;
use crate::view::balancing;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (egress, flows) = (subject.egress()?, &subject.fabric.flows);
    let (load, group) = (subject.load(Direction::Tx)?, flows.group(egress));
    let loads = group.iter().filter_map(|member| member.load);
    let lightest = loads.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| group.len() > 1)?;
    let idle = subject.idle_alternative(egress).filter(|_| flows.is_root(egress));
    let measure =
        Measure::holds("ecmp.is_even", idle.is_none(), format!("{load} load against {lightest}"));
    let pace = &subject.fabric.pace;
    let shown = |load| {
        if pace.is_measured { Share(pace.while_communicating(load).0.min(1.0)) } else { load }
    };
    let outcome = Outcome::clear(measure).with("count", group.len()).with("load", shown(load));
    let mode = |chooser| balancing::in_words(chooser, &group);
    let is_first_uplink =
        group[0].id == egress.id && group.iter().all(|it| it.from.device == egress.from.device);
    Some(match idle {
        Some((member, lightest)) => {
            let is_known = egress.is_routed()
                || member.load > Some(Share(0.0))
                || member.from.device != egress.from.device;
            let unrouted = || subject.fabric.runbooks.say("fabric.unrouted", &[]);
            let outcome = outcome
                .with("member", &member.from)
                .with("lightest", shown(lightest))
                .with("unrouted", if is_known { String::new() } else { unrouted() })
                .with("mode", mode(subject));
            let outcome = outcome.against(subject.limit(LimitName::LightestMemberShare)?);
            subject.blame(egress, outcome, Reason::Collision)
        }
        None if is_first_uplink && !egress.to_host => {
            outcome.with("mode", mode(subject)).note(Reason::Balancing)
        }
        None => outcome,
    })
}
