//! The rank that launches its collectives after the others, step after step. The limits are this tool's own.

use std::collections::{BTreeMap, BTreeSet};

use basics::Seconds;
use evidence::job::{CauseKind, JobCause};

use super::waits::{Dumps, members};

/// More than hosts' clocks differ by under NTP, or a sound rank jitters.
const LATE_NS: i64 = 50_000_000;
const FEWEST_TIMES: usize = 3;
/// Of the collectives for which anyone is late.
const USUALLY: f64 = 0.8;
/// Of the time that the dumps cover.
const COSTLY: f64 = 0.1;

/// One group's collectives that every member's dump still holds: when each member launched each.
fn rounds(dumps: &Dumps, name: &str, members: &[u32]) -> Vec<Vec<i64>> {
    let mut by_number: BTreeMap<u64, Vec<i64>> = BTreeMap::new();
    let launches = members.iter().map(|rank| Some(&dumps.get(rank)?.groups.get(name)?.launches));
    for (position, launches) in launches.enumerate() {
        for (number, time) in launches.into_iter().flatten() {
            let round = by_number.entry(*number).or_default();
            round.extend((round.len() == position).then_some(*time));
        }
    }
    by_number.into_values().filter(|round| round.len() == members.len()).collect()
}

/// The late members by position, each with its usual delay.
fn late(rounds: &[Vec<i64>]) -> Vec<(usize, i64)> {
    let usual: Vec<i64> = rounds.iter().map(|round| lower_median(round.clone())).collect();
    let (Some(first), Some(last)) = (usual.first(), usual.last()) else { return Vec::new() };
    let is_late = |(round, usual): &(&Vec<i64>, &i64)| {
        round.iter().any(|it| it.saturating_sub(**usual) >= LATE_NS)
    };
    let with_any = rounds.iter().zip(&usual).filter(is_late).count();
    let judge = |member: usize| {
        let delays: Vec<i64> = rounds
            .iter()
            .zip(&usual)
            .map(|(it, usual)| it[member].saturating_sub(*usual))
            .collect();
        // Where the others go on without it, a delay that never shrinks is its clock's.
        let holds_them = rounds.iter().zip(&usual[1..]).all(|(round, next)| round[member] <= *next);
        let clock = if holds_them { 0 } else { delays.iter().copied().min()?.max(0) };
        let delays: Vec<i64> = delays
            .into_iter()
            .map(|it| it.saturating_sub(clock))
            .filter(|it| *it >= LATE_NS)
            .collect();
        let lost: f64 = delays.iter().map(|delay| *delay as f64).sum();
        (delays.len() >= FEWEST_TIMES
            && delays.len() as f64 >= with_any as f64 * USUALLY
            && lost >= last.saturating_sub(*first) as f64 * COSTLY)
            .then(|| (member, lower_median(delays)))
    };
    (0..rounds[0].len()).filter_map(judge).collect()
}

fn lower_median(mut times: Vec<i64>) -> i64 {
    let middle = (times.len() - 1) / 2;
    *times.select_nth_unstable(middle).1
}

pub(super) fn cause(dumps: &Dumps) -> Option<JobCause> {
    let is_a_pipeline = dumps.values().any(|dump| dump.has_p2p);
    let (mut delays, mut waiting) = (BTreeMap::new(), BTreeSet::new());
    for (name, members) in members(dumps).iter().filter(|(_, members)| members.len() > 1) {
        // A pipeline's stages reach a collective at different times by design.
        let description =
            dumps.get(&members[0]).and_then(|it| Some(&it.groups.get(*name)?.description));
        if is_a_pipeline
            && !description.is_some_and(|it| it.contains("DATA") || it.contains("TENSOR"))
        {
            continue;
        }
        let late: BTreeMap<u32, i64> = late(&rounds(dumps, name, members))
            .into_iter()
            .map(|(at, delay)| (members[at], delay))
            .collect();
        waiting.extend(
            members.iter().filter(|rank| !late.is_empty() && !late.contains_key(rank)).copied(),
        );
        delays.extend(late);
    }
    // One that waits in one group comes late to the next.
    delays.retain(|rank, _| !waiting.contains(rank));
    let delay = Seconds(*delays.values().max()? as f64 / 1e9);
    Some(JobCause::new(
        CauseKind::LateLaunch,
        delays.into_keys(),
        format!("{:.0} ms", delay.0 * 1e3),
    ))
}
