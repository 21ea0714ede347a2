//! The NIC paused the switch, or dropped what arrived: its host is the bottleneck.

use crate::rules::held;
use crate::rules::prelude::*;
use crate::view::traffic::Paused;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    if !subject.end.is_host() {
        // From the switch's side alone, the NIC's pauses are all that shows.
        return subject
            .paused()
            .filter(|_| subject.other.is_none() && subject.faces_a_host())
            .and_then(|paused| judge_pauses(subject, paused));
    }
    if subject.is_infiniband() {
        return withholds_credit(subject);
    }
    let pauses = subject.pausing().and_then(|paused| judge_pauses(subject, paused));
    if pauses.as_ref().is_some_and(|outcome| outcome.reason.is_some() && !outcome.leaves_open) {
        return pauses;
    }
    let counted = |metric| {
        subject
            .end
            .rise(metric)
            .filter(|rise| rise.happened())
            .map(|rise| Outcome::clear(Measure::no_new(metric, rise)).counting(rise))
    };
    if let Some(gave_up) = counted(Metric::PauseStorms) {
        return Some(gave_up.weighing(&[Metric::PauseStorms]).fault(Reason::GaveUp));
    }
    let limit = subject.limit(LimitName::Drops)?;
    let Some(dropped) = counted(Metric::RxDiscards) else { return pauses };
    let dropped = dropped.against(limit).with("load", subject.load_in_words(Direction::Rx));
    let dropped = dropped.weighing(&[Metric::RxDiscards]);
    if let Some((priority, count)) = beside_rdma(subject) {
        let aside = dropped.with("priority", priority);
        return Some(match pauses {
            _ if !subject.is_stray(count) => aside.doubt(Reason::OtherPriority),
            Some(pauses) if pauses.reason.is_some() => pauses.weighing(&[Metric::RxDiscards]),
            Some(_) => aside.weighing_pauses(Direction::Tx).warning(Reason::OtherPriority),
            None => aside.warning(Reason::OtherPriority),
        });
    }
    Some(if dropped.measure.value >= limit.value {
        dropped.fault(Reason::Dropping).at_most(Confidence::Medium)
    } else {
        dropped.doubt(Reason::Dropping)
    })
}

/// A switch's port that waits for this adapter. One that is full counts its own queue as waiting.
fn withholds_credit(nic: Subject<'_>) -> Option<Outcome> {
    let (waited, limit) = (nic.reversed()?.stalled_share()?, nic.limit(LimitName::StalledShare)?);
    let outcome = held::measure(nic, "ib.withheld_share", (waited, Direction::Rx), limit);
    let is_slow = nic.burst_rate(Direction::Rx).is_some()
        && !nic.sends_at(Direction::Rx, LimitName::SaturatedLoad);
    (is_slow && outcome.measure.value >= limit.value)
        .then(|| outcome.fault(Reason::NoCredit).at_most(Confidence::Medium))
}

/// The drops and their busiest priority, where all are on priorities that carry no RDMA.
fn beside_rdma(subject: Subject<'_>) -> Option<(u16, Delta)> {
    let (all, rdma) = (subject.end.rise(Metric::RxDiscards)?.count, subject.data_priorities()?);
    let mut drops = subject.end.rises(Metric::RxDiscards);
    drops.retain(|_, rise| rise.happened());
    let placed = drops.values().copied().reduce(Rise::plus)?.count;
    let (&busiest, _) = drops.iter().max_by_key(|(_, rise)| rise.count)?;
    let is_aside = placed >= all && !drops.keys().any(|priority| rdma.contains(priority));
    is_aside.then_some((busiest, placed))
}

fn judge_pauses(subject: Subject<'_>, paused: Paused) -> Option<Outcome> {
    let limit = subject.limit(LimitName::PausedShare)?;
    let (own, other) = (subject.end.place.to_string(), subject.other_name());
    let (nic, switch) = if subject.end.is_host() { (own, other) } else { (other, own) };
    let (sent, direction) = if subject.end.is_host() {
        (Direction::Tx, Direction::Rx)
    } else {
        (Direction::Rx, Direction::Tx)
    };
    let outcome = held::measure(subject, "pfc.pausing_share", (paused.share, direction), limit)
        .weighing_pauses(sent)
        .with("nic", nic)
        .with("switch", switch)
        .with("priority", on_part("priority", paused.priority));
    Some(match paused.frames {
        _ if outcome.measure.value < limit.value => outcome,
        Some(frames) => held::at_most(outcome, frames, subject).doubt(Reason::FramesOnly),
        None => outcome.fault(Reason::Pausing).at_most(Confidence::Medium),
    })
}
