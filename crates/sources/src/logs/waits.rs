//! Follows the ranks' unfinished operations to those that wait for nobody.

use std::collections::{BTreeMap, BTreeSet};

use basics::counted;
use evidence::job::{CauseKind, JobCause};

use super::dump::{Dump, Operation, ranks_in};
use super::placement::MOST_RANKS;

pub(super) type Dumps = BTreeMap<u32, Dump>;

/// Each group's ranks, in the order of their positions.
pub(super) fn members(dumps: &Dumps) -> BTreeMap<&str, Vec<u32>> {
    let (mut listed, mut seen) = (BTreeMap::new(), BTreeMap::<&str, Vec<u32>>::new());
    let largest = dumps.iter().map(|(rank, dump)| dump.world_size.max(*rank as usize + 1)).max();
    let world = || (0..).take(largest.unwrap_or(0).min(MOST_RANKS)).collect();
    for (rank, (name, group)) in
        dumps.iter().flat_map(|(rank, it)| it.groups.iter().map(move |it| (rank, it)))
    {
        seen.entry(name).or_default().push(*rank);
        if ranks_in(&group.members).next().is_some() {
            listed.entry(name.as_str()).or_insert_with(|| ranks_in(&group.members).collect());
        } else if group.description == "default_pg" {
            listed.entry(name.as_str()).or_insert_with(world);
        }
    }
    seen.into_iter().chain(listed).collect()
}

/// The ranks whose oldest unfinished operation is one and the same.
struct Wait<'d> {
    operation: &'d Operation,
    sitting: Vec<(u32, &'d Operation)>,
    /// Members that have neither finished it nor reached it.
    absent: Vec<u32>,
    finished: usize,
}

impl Wait<'_> {
    fn ranks(&self) -> impl Iterator<Item = u32> {
        self.sitting.iter().map(|(rank, _)| *rank)
    }

    fn in_words(&self) -> String {
        let Operation { name, number, group, peer, .. } = self.operation;
        match peer {
            Some(_) => format!("{name} in group {group}"),
            None => format!("collective {number} of group {group} ({name})"),
        }
    }

    fn disagreement(&self) -> Option<JobCause> {
        let issued = self.sitting.iter().map(|(rank, it)| (*rank, it.name.clone()));
        let place =
            format!("in collective {} of group {}", self.operation.number, self.operation.group);
        disagreement(issued, &place)
    }
}

/// Blames those that differ from the most, or all where there is no majority.
pub(super) fn disagreement(
    issued: impl Iterator<Item = (u32, String)>,
    place: &str,
) -> Option<JobCause> {
    let mut sides: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    issued.for_each(|(rank, what)| sides.entry(what).or_default().push(rank));
    let mut sides = Vec::from_iter(sides);
    sides.sort_by_key(|(_, ranks)| std::cmp::Reverse(ranks.len()));
    let [(usual, most), (odd, next), ..] = &sides[..] else { return None };
    let blamed =
        sides.iter().skip(usize::from(most.len() > next.len())).flat_map(|it| it.1.clone());
    let detail =
        format!("{place}, {} issued {odd} and {} {usual}", counted(next.len(), "rank"), most.len());
    Some(JobCause::new(CauseKind::Disagreement, blamed, detail))
}

fn waits(dumps: &Dumps) -> Vec<Wait<'_>> {
    let (members, mut same) = (members(dumps), BTreeMap::<_, Vec<_>>::new());
    for (rank, operation) in
        dumps.iter().filter_map(|(rank, it)| Some((*rank, it.waiting.as_ref()?)))
    {
        let own = operation.peer.map(|_| rank);
        same.entry((&operation.group, operation.number, own)).or_default().push((rank, operation));
    }
    let wait = |sitting: Vec<(u32, &'_ Operation)>| -> (Vec<u32>, usize) {
        let Operation { group, number, peer, .. } = sitting[0].1;
        let members = members.get(group.as_str()).map_or(&[][..], Vec::as_slice);
        if let Some(peer) = peer {
            return (Vec::from_iter(members.get(*peer).copied()), 0);
        }
        let others = members
            .iter()
            .copied()
            .filter(|it| sitting.binary_search_by_key(it, |own| own.0).is_err());
        let (finished, absent): (Vec<u32>, Vec<u32>) = others.partition(|rank| {
            dumps.get(rank).and_then(|dump| dump.groups.get(group)?.finished) >= Some(*number)
        });
        (absent, finished.len())
    };
    let all = same.into_values().map(|sitting| {
        let (absent, finished) = wait(sitting.clone());
        Wait { operation: sitting[0].1, sitting, absent, finished }
    });
    all.collect()
}

pub(super) fn causes(dumps: &Dumps) -> Vec<JobCause> {
    let waits = waits(dumps);
    let mut found: BTreeMap<CauseKind, JobCause> = BTreeMap::new();
    let mut add = |cause: JobCause| {
        let ranks = cause.ranks.clone();
        found.entry(cause.kind).or_insert(cause).ranks.extend(ranks);
    };
    for wait in &waits {
        let (waiting, what) = (counted(wait.sitting.len(), "rank"), wait.in_words());
        wait.disagreement().into_iter().for_each(&mut add);
        for &rank in &wait.absent {
            let detail = format!("{waiting} can go no further in {what}");
            match dumps.get(&rank) {
                None => add(JobCause::new(CauseKind::Silent, [rank], detail)),
                Some(Dump { waiting: None, last_frame, .. }) => {
                    let frame = last_frame
                        .iter()
                        .map(|it| format!(". Rank {rank} last launched one at {it}"));
                    add(JobCause::new(
                        CauseKind::Stuck,
                        [rank],
                        detail + &frame.collect::<String>(),
                    ));
                }
                Some(_) => {}
            }
        }
        if wait.absent.is_empty() && wait.disagreement().is_none() {
            // A root of a broadcast, or the head of a ring, may finish though the fabric fails the rest.
            add(if wait.operation.is_on_a_gpu && wait.finished >= wait.sitting.len() {
                JobCause::new(CauseKind::GpuStopped, wait.ranks(), what)
            } else {
                JobCause::new(CauseKind::AllWaiting, [], format!("{waiting} in {what}"))
            });
        }
    }
    let mut causes: Vec<JobCause> = found.into_values().collect();
    for cause in &mut causes {
        cause.ranks = Vec::from_iter(cause.ranks.drain(..).collect::<BTreeSet<_>>());
    }
    if causes.is_empty() { Vec::from_iter(cycle(&waits)) } else { causes }
}

/// Everyone waits for another who waits.
fn cycle(waits: &[Wait<'_>]) -> Option<JobCause> {
    let of_rank: BTreeMap<u32, usize> =
        (0..).zip(waits).flat_map(|(at, wait)| wait.ranks().map(move |rank| (rank, at))).collect();
    let next = |at: &usize| of_rank.get(waits.get(*at)?.absent.first()?).copied();
    let start = std::iter::successors(waits.first().map(|_| 0), next).nth(waits.len())?;
    let rest = std::iter::successors(next(&start), next).take_while(|at| *at != start);
    let ring: Vec<&Wait<'_>> = [start].into_iter().chain(rest).map(|at| &waits[at]).collect();
    let is = |verb: &str| ring.iter().any(|wait| wait.operation.name.starts_with(verb));
    // A send and its receive are one operation, which both have reached.
    if ring.iter().all(|wait| wait.operation.peer.is_some()) && is("send") && is("recv") {
        let ranks = ring.iter().flat_map(|wait| wait.ranks());
        return Some(JobCause::new(
            CauseKind::AllWaiting,
            ranks,
            format!("both ends in {}", ring[0].in_words()),
        ));
    }
    let issued = ring.iter().flat_map(|wait| wait.ranks().map(|rank| (rank, wait.in_words())));
    disagreement(issued, "each waits for the other to go first")
}
