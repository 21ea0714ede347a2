//! PFC is set up, but the traffic runs on a priority that it does not cover.

use std::collections::BTreeMap;

use crate::rules::prelude::*;
use crate::view::traffic::priorities_in_words;

/// With the default DSCP map, the top three bits of the traffic class are the priority.
const CLASSES_A_PRIORITY: u64 = 32;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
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
    let in_bytes = subject.traffic_by_priority();
    let is_in_bytes = in_bytes.is_some();
    let Some(mut shares) = in_bytes.or_else(|| packets_by_priority(subject)) else {
        let class: u64 = subject.end.whole(Metric::QosTrafficClass)?;
        let priority = u16::try_from(class / CLASSES_A_PRIORITY)
            .ok()
            .filter(|priority| !lossless.contains(priority))?;
        return Some(
            outcome(Share(1.0))
                .with("class", class)
                .with("priority", priority)
                .doubt(Reason::Forced),
        );
    };
    shares.retain(|priority, _| !lossless.contains(priority));
    let lossy = Share(shares.values().map(|share| share.0).sum());
    let busiest =
        shares.iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0)).map_or(0, |(priority, _)| *priority);
    let outcome = outcome(lossy).with("priority", busiest);
    Some(match lossy.0 {
        share if share <= limit.value => outcome,
        share if share_beside_rdma(subject).is_some_and(|other| share - other <= limit.value) => {
            return None;
        }
        // Storage over TCP may rightly use priority 0 beside RoCE.
        share if share < 0.5 => outcome.doubt(Reason::Part),
        _ if is_in_bytes => outcome.fault(Reason::Most),
        // How these counters classify is unverified, so they need lost packets to bear them out.
        _ if loses_packets(subject) => outcome.fault(Reason::Most).at_most(Confidence::Medium),
        _ => outcome.warning(Reason::Most),
    })
}

/// The share of the port's bytes that its own function carried, and not as RDMA.
fn share_beside_rdma(subject: Subject<'_>) -> Option<f64> {
    // After a clear, the bytes since then still share out truly.
    let bytes = |metric| Some(subject.end.rise(metric)?.count.as_f64());
    let rdma = bytes(Metric::RdmaRxBytes)? + bytes(Metric::RdmaTxBytes)?;
    let all = Some(bytes(Metric::RxBytes)? + bytes(Metric::TxBytes)?).filter(|all| *all > 0.0)?;
    // Without a count for the function, the rest may be the RDMA of a virtual one.
    let own = bytes(Metric::FunctionBytes).or_else(|| subject.bursts()?.tx.map(|_| all))?;
    Some((own - rdma) / all.max(own)).filter(|_| subject.end.functions.is_empty())
}

/// For a NIC that counts no bytes by priority: its frames, or else the switch's packets.
fn packets_by_priority(subject: Subject<'_>) -> Option<BTreeMap<u16, Share>> {
    let shares = |packets: BTreeMap<u16, Rise>| {
        let all: f64 = packets.values().map(|rise| rise.count.as_f64()).sum();
        let share = |(part, rise): (u16, Rise)| (part, Share(rise.count.as_f64() / all));
        (all > 0.0).then(|| packets.into_iter().map(share).collect::<BTreeMap<_, _>>())
    };
    let has_roce_queue =
        |switch: &&End<'_>| switch.number(Metric::QosRoceQueue).is_some_and(|queue| queue > 0.0);
    let at_the_switch = || {
        let mut queues = shares(subject.other.filter(has_roce_queue)?.rises(Metric::QueuePackets))?;
        // Only queue 0 is the same priority on every switch.
        queues.retain(|queue, _| *queue == 0);
        Some(queues)
    };
    shares(subject.end.rises(Metric::TxPackets))
        .or_else(at_the_switch)
        .filter(|_| subject.is_loaded())
}

fn loses_packets(subject: Subject<'_>) -> bool {
    let signs = [Metric::RdmaSeqErrors, Metric::RdmaOutOfSequence, Metric::QueueDrops];
    subject
        .both_ends()
        .any(|end| signs.iter().any(|sign| end.rise(*sign).is_some_and(Rise::happened)))
}
