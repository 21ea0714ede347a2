//! One end classifies by DSCP and the other by the VLAN tag.

use std::collections::BTreeSet;

use crate::diagnose::end::End;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::statistics::majority;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = subject.end.text(Metric::QosTrust).filter(|_| !subject.end.is_down())?;
    let against = |other: &str| {
        Outcome::clear(Measure::holds(
            "qos.trust_agrees",
            own == other,
            format!("{own} against {other}"),
        ))
        .with("own", own)
        .with("other", other)
    };
    let lossless = subject.both_ends().filter_map(End::lossless_priorities).reduce(|a, b| &a | &b);
    // With no PFC nothing depends on the priority, and tagged traffic may reach it by either route.
    let arrives_lossless = |lossless: &BTreeSet<u16>| {
        subject.traffic_by_priority().is_some()
            && subject.data_priorities().is_some_and(|data| data.is_subset(lossless))
    };
    let is_harmless = lossless.is_some_and(|lossless| {
        lossless.is_empty() || (own == "pcp" && arrives_lossless(&lossless))
    });
    let judged = |other: &str, case| match against(other) {
        outcome if own == other => outcome,
        outcome if is_harmless => outcome.warning(case),
        outcome => outcome.fault(case).at_most(Confidence::Medium),
    };
    if let Some(far) = subject.other.and_then(|far| far.text(Metric::QosTrust)) {
        return Some(judged(far, "ends"));
    }
    let peers: Vec<&str> =
        subject.peers().filter_map(|peer| peer.end.text(Metric::QosTrust)).collect();
    Some(judged(majority(&peers).filter(|usual| peers.len() >= 2 || *usual == "dscp")?, "siblings"))
}
