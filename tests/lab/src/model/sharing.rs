//! How flows share a fabric's links: fair rates, the marks at each bottleneck, and the pauses that
//! spread back from it. A steady-state fluid model, with this lab's own constants.

use super::traffic::{ABSORBED_BY_ECN, MARKED_AT_LEAST, MARKED_OF_EXCESS};
use crate::scenario::SharedLoad;

/// A paused queue passes on this much of its pause, since it also drains.
const PASSED_ON: f64 = 0.8;
/// Marks for each unit of time paused.
const MARKS_OF_PAUSE: f64 = 0.1;
const STUCK: f64 = 0.999;

/// One direction of one link.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wire {
    /// 0 for a link that is down.
    pub gbps: f64,
    /// The most that its receiver takes.
    pub drained_gbps: f64,
    /// Its sender is a switch port that marks before its switch pauses.
    pub marks: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Stream {
    pub wires: Vec<usize>,
    pub gbps: f64,
    /// The receiver answers marks, and the sender slows down when it does.
    pub answers: bool,
    pub reacts: bool,
}

/// The fair rate of each stream, and the wire that limits it.
pub(crate) fn fair_rates(wires: &[Wire], streams: &[Stream]) -> Vec<(f64, Option<usize>)> {
    let mut room: Vec<f64> = wires.iter().map(|wire| wire.gbps.min(wire.drained_gbps)).collect();
    let mut rates = vec![(0.0, None); streams.len()];
    let mut open: Vec<usize> = (0..streams.len()).collect();
    while !open.is_empty() {
        let mut users = vec![0.0; wires.len()];
        for &wire in open.iter().flat_map(|&stream| &streams[stream].wires) {
            users[wire] += 1.0;
        }
        let limit = |&stream: &usize| {
            let shares =
                streams[stream].wires.iter().map(|&wire| (room[wire] / users[wire], Some(wire)));
            shares.fold(
                (streams[stream].gbps, None),
                |least, share| if share.0 < least.0 { share } else { least },
            )
        };
        let limits: Vec<_> = open.iter().map(limit).collect();
        let least = limits.iter().map(|limit| limit.0).fold(f64::INFINITY, f64::min);
        let (settled, rest): (Vec<_>, Vec<_>) =
            open.into_iter().zip(limits).partition(|(_, limit)| limit.0 <= least);
        for (stream, limit) in settled {
            rates[stream] = limit;
            for &wire in &streams[stream].wires {
                room[wire] = (room[wire] - limit.0).max(0.0);
            }
        }
        open = rest.into_iter().map(|(stream, _)| stream).collect();
    }
    rates
}

pub(crate) fn share(wires: &[Wire], streams: &[Stream]) -> Vec<SharedLoad> {
    let rates = fair_rates(wires, streams);
    let mut loads = vec![SharedLoad::default(); wires.len()];
    let mut offered = vec![0.0; wires.len()];
    for stream in streams {
        for &wire in &stream.wires {
            offered[wire] += stream.gbps.min(wires[stream.wires[0]].gbps);
        }
    }
    let live = || streams.iter().zip(&rates).filter(|(_, (rate, _))| *rate > 0.0);
    for (stream, &(_, limit)) in live() {
        // A sender that its own link limits builds no queue in the fabric.
        let Some(hop) =
            stream.wires.iter().position(|&wire| Some(wire) == limit).filter(|hop| *hop > 0)
        else {
            continue;
        };
        let (at, wire) = (stream.wires[hop], wires[stream.wires[hop]]);
        let excess = (1.0 - wire.gbps.min(wire.drained_gbps) / offered[at]).max(0.0);
        let is_drain = wire.drained_gbps < wire.gbps;
        loads[at].marked =
            f64::from(wire.marks) * (MARKED_AT_LEAST.min(excess) + MARKED_OF_EXCESS * excess);
        let is_controlled = wire.marks && stream.answers && stream.reacts;
        let left = excess * if is_controlled { 1.0 - ABSORBED_BY_ECN } else { 1.0 };
        for &before in &stream.wires[..hop] {
            loads[before].paused = loads[before].paused.max(left);
        }
        if is_drain {
            loads[at].paused = excess;
        }
    }
    for wire in deadlocked(wires, streams, &offered) {
        loads[wire].paused = STUCK;
    }
    for _ in 0..8 {
        for pair in live().flat_map(|(stream, _)| stream.wires.windows(2).rev()) {
            let next = loads[pair[1]].paused;
            loads[pair[0]].paused =
                loads[pair[0]].paused.max(if next >= STUCK { next } else { next * PASSED_ON });
        }
    }
    for (load, wire) in loads.iter_mut().zip(wires) {
        load.marked = load.marked.max(f64::from(wire.marks) * MARKS_OF_PAUSE * load.paused);
    }
    for (stream, &(rate, limit)) in live() {
        let paused = stream.wires.iter().map(|&wire| loads[wire].paused).fold(0.0, f64::max);
        // A stream at its bottleneck's rate has paid for the pauses already. A bystander pays now.
        let rate = if limit.is_none() || paused >= STUCK { rate * (1.0 - paused) } else { rate };
        let mut unmarked = 1.0;
        for &wire in &stream.wires {
            let share = rate / wires[wire].gbps;
            loads[wire].carried += share;
            loads[wire].marked_earlier += share * (1.0 - unmarked) * (1.0 - loads[wire].marked);
            unmarked *= 1.0 - loads[wire].marked;
        }
        for &end in stream.wires.first().into_iter().chain(stream.wires.last()) {
            loads[end].answered +=
                f64::from(stream.answers) * (1.0 - unmarked) * rate / wires[end].gbps;
        }
    }
    for load in loads.iter_mut().filter(|load| load.carried > 0.0) {
        load.marked_earlier /= load.carried;
        load.answered /= load.carried;
    }
    loads
}

/// The wires on a ring of buffers that wait for one another, if any of them is overloaded.
fn deadlocked(wires: &[Wire], streams: &[Stream], offered: &[f64]) -> Vec<usize> {
    let turns: Vec<&[usize]> =
        streams.iter().filter(|it| it.gbps > 0.0).flat_map(|it| it.wires.windows(2)).collect();
    let mut ring = vec![true; wires.len()];
    loop {
        let (mut fed, mut feeds) = (vec![false; wires.len()], vec![false; wires.len()]);
        for turn in turns.iter().filter(|turn| ring[turn[0]] && ring[turn[1]]) {
            (feeds[turn[0]], fed[turn[1]]) = (true, true);
        }
        let left: Vec<bool> = fed.into_iter().zip(feeds).map(|(fed, feeds)| fed && feeds).collect();
        if left == ring {
            break;
        }
        ring = left;
    }
    let ring: Vec<usize> = (0..wires.len()).filter(|&wire| ring[wire]).collect();
    if ring.iter().any(|&wire| offered[wire] > wires[wire].gbps) { ring } else { Vec::new() }
}
