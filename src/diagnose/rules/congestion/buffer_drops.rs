//! A switch port dropped packets for want of buffer.

use crate::diagnose::end::End;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::traffic::{Direction, busiest, on_part};
use crate::window::{Counter, Rise};

/// Filtered and stray packets never come near this share of a loaded port's.
const STRAY_SHARE: f64 = 1e-4;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let end = subject.end;
    if end.is_host() && !subject.is_infiniband() {
        return None;
    }
    let mut queues = end.rises(Metric::QueueDrops);
    for (queue, early) in end.rises(Metric::QueueWredDrops) {
        queues.entry(queue).and_modify(|tail| *tail = tail.plus(early)).or_insert(early);
    }
    // The port's total also counts packets that were filtered or sent to a port that was down.
    let has_queues = queues.values().any(|rise| rise.is_known());
    let egress = busiest(queues, end.whole_rise(Metric::TxDiscards).filter(|_| !has_queues))
        .map(|(queue, rise)| (Direction::Tx, queue, rise));
    let counts_buffer_drops = |counter: &Counter| {
        subject.fabric.runbooks.source(&counter.source).discards_are_buffer_drops
    };
    let discarded = end.whole_rise(Metric::RxDiscards);
    let in_buffer =
        discarded.filter(|_| end.window.whole(Metric::RxDiscards).is_some_and(counts_buffer_drops));
    let ingress = busiest(end.rises(Metric::RxDiscards), in_buffer)
        .map(|(priority, rise)| (Direction::Rx, priority, rise));
    let (direction, part, drops) = [ingress, egress]
        .into_iter()
        .flatten()
        .filter(|(.., rise)| rise.is_known())
        .max_by_key(|(.., rise)| rise.count)?;
    let limit = subject.limit(LimitName::Drops)?;
    let outcome = Outcome::clear(Measure::no_new(Metric::QueueDrops, drops))
        .counting(drops)
        .against(limit)
        .with(
            "queue",
            on_part(
                if direction == Direction::Tx { "egress queue" } else { "ingress priority" },
                part,
            ),
        )
        .with("load", subject.load_in_words(direction))
        .with("peak", peak_in_words(subject, part));
    let sustained = subject.limit(LimitName::SustainedLoad)?.value;
    let is_too_many = |discarded: &Rise| {
        subject.is_loaded()
            && subject
                .packets(Direction::Rx)
                .is_some_and(|packets| discarded.count.as_f64() > packets * STRAY_SHARE)
    };
    Some(if !drops.happened() {
        discarded
            .filter(is_too_many)
            .map_or(outcome.clone(), |discarded| outcome.counting(discarded).doubt("cause-unknown"))
    } else if subject.both_ends().any(End::is_down)
        || subject.link_flaps().is_some_and(Rise::happened)
    {
        outcome.note("link-was-down")
    } else if direction == Direction::Tx && is_side_queue(subject, part) {
        outcome.warning("other-queue")
    } else if drops.count.as_f64() < limit.value {
        outcome.doubt("few")
    } else if subject.load(direction).is_some_and(|load| load.0 < sustained) {
        outcome.fault("microbursts")
    } else {
        outcome.fault("sustained")
    })
}

/// A queue that is not RoCE's and carries next to none of the port's packets.
fn is_side_queue(subject: Subject<'_>, queue: Option<u16>) -> bool {
    let packets = subject.end.rises(Metric::QueuePackets);
    let all: f64 = packets.values().map(|rise| rise.count.as_f64()).sum();
    let is_roce = |queue: u16| subject.end.number(Metric::QosRoceQueue) == Some(queue.into());
    queue.is_some_and(|queue| {
        !is_roce(queue)
            && subject.is_loaded()
            && packets.get(&queue).is_some_and(|own| own.count.as_f64() < all * 0.01)
    })
}

fn peak_in_words(subject: Subject<'_>, queue: Option<u16>) -> String {
    let bytes = |metric| {
        queue
            .and_then(|queue| subject.end.values(metric).get(&queue)?.as_number())
            .or_else(|| subject.end.number(metric))
    };
    let kib = |metric, word| bytes(metric).map(|bytes| format!("{word} {:.0} KiB", bytes / 1024.0));
    let parts: Vec<String> =
        [kib(Metric::QueueOccupancyBytes, "now"), kib(Metric::QueueWatermarkBytes, "at its peak")]
            .into_iter()
            .flatten()
            .collect();
    if parts.is_empty() { String::new() } else { format!(" (queue {})", parts.join(", ")) }
}
