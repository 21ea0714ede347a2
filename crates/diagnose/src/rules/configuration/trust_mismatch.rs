//! One end classifies by DSCP and the other by the VLAN tag.

use std::collections::BTreeSet;

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let Some(own) = subject.end.text(Metric::QosTrust).filter(|_| !subject.end.is_down()) else {
        return misqueued(subject);
    };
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
        return Some(judged(far, Reason::Ends));
    }
    let peers: Vec<&str> =
        subject.peers().filter_map(|peer| peer.end.text(Metric::QosTrust)).collect();
    Some(judged(
        majority(&peers).filter(|usual| peers.len() >= 2 || *usual == "dscp")?,
        Reason::Siblings,
    ))
}

/// With the NIC's own mode unread, the switch's queues show whether the two classify alike.
fn misqueued(subject: Subject<'_>) -> Option<Outcome> {
    let switch = subject.other.filter(|switch| switch.text(Metric::QosTrust) == Some("pcp"))?;
    let meant = subject.data_priorities().filter(|_| subject.is_loaded())?;
    let priority = meant.first().filter(|priority| {
        **priority != 0
            && switch.lossless_priorities().is_some_and(|lossless| lossless.contains(priority))
    })?;
    let (queue, _) = switch
        .rises(Metric::QueuePackets)
        .into_iter()
        .filter(|(_, rise)| rise.happened())
        .max_by_key(|(_, rise)| rise.count)?;
    let outcome = Outcome::clear(Measure::holds(
        "qos.trust_agrees",
        queue != 0,
        format!("priority {priority}, queue {queue}"),
    ));
    Some(if queue == 0 {
        outcome.with("priority", priority).fault(Reason::Misqueued).at_most(Confidence::Medium)
    } else {
        outcome
    })
}
