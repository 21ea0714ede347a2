//! PFC is set up, but the traffic runs on a priority that it does not cover.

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
    let Some(mut shares) = subject.traffic_by_priority() else {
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
