//! A switch port dropped packets for want of buffer.

use crate::rules::prelude::*;
use crate::window::Counter;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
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
    // Drops on a queue that carries no RDMA must not hide fewer on the one that does.
    let is_aside = |queue: &u16| is_side_queue(subject, Some(*queue));
    if queues.iter().any(|(queue, rise)| rise.happened() && !is_aside(queue)) {
        queues.retain(|queue, _| !is_aside(queue));
    }
    let whole = end.whole_rise(Metric::QueueDrops).or_else(|| end.whole_rise(Metric::TxDiscards));
    let egress = busiest(queues, whole.filter(|_| !has_queues))
        .map(|(queue, rise)| (Direction::Tx, queue, rise));
    let counts_buffer_drops = |counter: &Counter| {
        subject.fabric.runbooks.source(&counter.source).discards_are_buffer_drops
    };
    let in_buffer = end
        .whole_rise(Metric::RxDiscards)
        .filter(|_| end.window.whole(Metric::RxDiscards).is_some_and(counts_buffer_drops));
    let ingress = busiest(end.rises(Metric::RxDiscards), in_buffer)
        .map(|(priority, rise)| (Direction::Rx, priority, rise));
    let is_aside = |direction, part| match direction {
        Direction::Tx => is_side_queue(subject, part),
        // A switch's ingress rows may be buffers, and not priorities.
        Direction::Rx => false,
    };
    let (direction, part, drops) =
        [ingress, egress].into_iter().flatten().filter(|(.., rise)| rise.is_known()).max_by_key(
            |&(direction, part, rise)| (rise.happened() && !is_aside(direction, part), rise.count),
        )?;
    let is_aside = is_aside(direction, part);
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
        .with("peak", peak_in_words(subject, part))
        .weighing(&[Metric::QueueDrops, Metric::QueueWredDrops])
        .weighing(ingress.map(|_| Metric::RxDiscards).as_slice());
    let sustained = subject.limit(LimitName::SustainedLoad)?.value;
    Some(if !drops.happened() {
        outcome
    } else if subject.both_ends().any(End::is_down)
        || subject.link_flaps().is_some_and(Rise::happened)
    {
        outcome.note(Reason::LinkWasDown)
    } else if is_aside {
        let is_few = subject.is_stray(drops.count);
        if is_few { outcome.warning(Reason::OtherQueue) } else { outcome.doubt(Reason::OtherQueue) }
    } else if drops.count.as_f64() < limit.value {
        outcome.doubt(Reason::Few)
    } else if subject.both_sides().any(Subject::is_lossy)
        && subject.loses_little_to(drops, direction)
    {
        outcome.doubt(Reason::Cheap)
    } else if subject.load(direction).is_some_and(|load| load.0 < sustained) {
        outcome.fault(Reason::Microbursts)
    } else {
        outcome.fault(Reason::Sustained)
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
