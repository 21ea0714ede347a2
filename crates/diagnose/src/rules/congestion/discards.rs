//! Packets were discarded, and no queue's or buffer's counter says why.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    let beyond = |metric, parts: Option<Rise>| {
        let counted = parts.map_or(0, |parts| parts.count.0);
        Some(end.whole_rise(metric)?.map(|all| all.saturating_sub(counted)))
    };
    let in_queues = [Metric::QueueDrops, Metric::QueueWredDrops].into_iter();
    let in_queues = in_queues.filter_map(|metric| end.rise(metric)).reduce(Rise::plus);
    let in_buffers = end.rises(Metric::RxDiscards).into_values().reduce(Rise::plus);
    let kinds = [
        (Metric::TxDiscards, beyond(Metric::TxDiscards, in_queues), "packets on transmit"),
        // A NIC discards arriving packets only for want of buffer, which is another rule's.
        (
            Metric::RxDiscards,
            beyond(Metric::RxDiscards, in_buffers).filter(|_| !end.is_host()),
            "arriving packets",
        ),
        (Metric::IbRelayErrors, end.rise(Metric::IbRelayErrors), "packets that it could not route"),
        (Metric::IbVl15Dropped, end.rise(Metric::IbVl15Dropped), "management packets"),
    ];
    let counted: Vec<(Metric, Rise, &str)> = kinds
        .into_iter()
        .filter_map(|(metric, rise, kind)| Some((metric, rise.filter(|it| it.is_known())?, kind)))
        .collect();
    // A NIC filters nothing that it sends.
    let is_stray = |metric, rise: Rise| {
        subject.is_stray(rise.count) && !(end.is_host() && metric == Metric::TxDiscards)
    };
    let &(metric, discards, kind) = counted.iter().max_by_key(|(metric, rise, _)| {
        (rise.happened() && !is_stray(*metric, *rise), rise.count)
    })?;
    let weighed: Vec<Metric> = counted.iter().map(|(metric, ..)| *metric).collect();
    let outcome = Outcome::clear(Measure::no_new(metric, discards))
        .counting(discards)
        .against(subject.limit(LimitName::StrayDropsASecond)?)
        .with("kind", kind)
        .weighing(&weighed);
    let was_down =
        subject.both_ends().any(End::is_down) || subject.link_flaps().is_some_and(Rise::happened);
    Some(match () {
        () if !discards.happened() => outcome,
        () if was_down => outcome.note(Reason::LinkWasDown),
        () if is_stray(metric, discards) => outcome.note(Reason::Stray),
        () => outcome.doubt(Reason::CauseUnknown),
    })
}
