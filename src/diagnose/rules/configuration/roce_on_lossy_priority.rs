//! PFC is set up, but the traffic runs on a priority that it does not cover.

use std::collections::BTreeMap;

use crate::diagnose::end::End;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::traffic::priorities_in_words;
use crate::units::Share;

/// With the default DSCP map, the top three bits of the traffic class are the priority.
const CLASSES_A_PRIORITY: u64 = 32;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let lossless = subject
        .end
        .lossless_priorities()
        .filter(|lossless| !lossless.is_empty() && subject.end.is_host())?;
    let limit = subject.limit(LimitName::LossyTrafficShare)?;
    let outcome = |share: Share| {
        Outcome::clear(Measure::at_most("qos.lossy_share", share.0, share, limit.value))
            .against(limit)
            .with("lossless", priorities_in_words(&lossless))
    };
    let Some(mut shares) = subject.traffic_by_priority().or_else(|| in_the_default_queue(subject))
    else {
        let class: u64 = subject.end.whole(Metric::QosTrafficClass)?;
        let priority = u16::try_from(class / CLASSES_A_PRIORITY)
            .ok()
            .filter(|priority| !lossless.contains(priority))?;
        return Some(
            outcome(Share(1.0)).with("class", class).with("priority", priority).doubt("forced"),
        );
    };
    shares.retain(|priority, _| !lossless.contains(priority));
    let lossy = Share(shares.values().map(|share| share.0).sum());
    let busiest =
        shares.iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0)).map_or(0, |(priority, _)| *priority);
    let outcome = outcome(lossy).with("priority", busiest);
    Some(match lossy.0 {
        share if share <= limit.value => outcome,
        // Storage over TCP may rightly use priority 0 beside RoCE.
        share if share < 0.5 => outcome.doubt("part"),
        _ => outcome.fault("most"),
    })
}

/// For a NIC that counts no bytes by priority. Only queue 0 is the same priority on every switch.
fn in_the_default_queue(subject: Subject<'_>) -> Option<BTreeMap<u16, Share>> {
    let has_roce_queue =
        |switch: &&End<'_>| switch.number(Metric::QosRoceQueue).is_some_and(|queue| queue > 0.0);
    let switch = subject.other.filter(|_| subject.is_loaded()).filter(has_roce_queue)?;
    let packets = switch.rises(Metric::QueuePackets);
    let all: f64 = packets.values().map(|rise| rise.count.as_f64()).sum();
    let share = Share(packets.get(&0).filter(|_| all > 0.0)?.count.as_f64() / all);
    Some(BTreeMap::from([(0, share)]))
}
