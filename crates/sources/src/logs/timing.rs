//! Collective times by rank, and the ranks that the others wait for.
//!
//! A collective's time includes waiting for the last rank to arrive, so that rank shows the shortest.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use basics::Seconds;
use evidence::job::{LogSuspect, SuspectSign, Times};
use sketches_ddsketch::{Config, DDSketch};

use super::bounded::Bounded;
use super::inspector::{Collective, Header};
use super::placement::{RankInGroup, RankProcess};

/// In these every rank does the same work. A broadcast's root is quick by nature.
const SYMMETRIC: [&str; 4] = ["AllReduce", "AllGather", "ReduceScatter", "AlltoAll"];
// The next four limits are this tool's own.
const FEWEST_COLLECTIVES: u32 = 3;
/// A late rank's mean time is under this share of the usual one...
const LATE_SHARE: f64 = 0.8;
/// ...and this many median deviations below it...
const LATE_DEVIATIONS: f64 = 5.0;
/// ...and the wait for it is this share of all the time that its peers spend in collectives.
const SHARE_THAT_MATTERS: f64 = 0.05;

/// One rank of a process. A process that drives several GPUs has several.
struct Worker {
    process: RankProcess,
    seat: RankInGroup,
    sketch: DDSketch,
}

/// Collectives whose times can be compared between ranks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    communicator: u32,
    kind: u8,
    size_log2: u8,
}

#[derive(Default)]
struct TimingCounts {
    count: u32,
    longest_us: f32,
    total_us: f64,
}

impl TimingCounts {
    /// Without the longest: the first collective also waits for every rank to start.
    fn mean_us(&self) -> Option<f64> {
        (self.count >= FEWEST_COLLECTIVES)
            .then(|| (self.total_us - f64::from(self.longest_us)) / f64::from(self.count - 1))
    }
}

/// A worker, and how it stands against its peers over all of its groups.
#[derive(Default, Clone, Copy)]
struct WorkerLag {
    usual_total_us: f64,
    waited_for_us: f64,
    /// In the group where it held the others up most: that time, its own mean and the usual one.
    worst: (f64, f64, f64),
}

#[derive(Default)]
pub(super) struct CollectiveTimes {
    workers: Vec<Worker>,
    /// By process, and the order in which its ranks in one communicator appeared.
    by_process: Bounded<(RankProcess, usize), u32, 16_384>,
    communicators: Bounded<u64, u32, 65_536>,
    /// By process and communicator: each rank, and its worker.
    members: Bounded<(RankProcess, u32), Vec<(u32, u32)>, 131_072>,
    tallies: Bounded<(Group, u32), TimingCounts, 400_000>,
}

impl CollectiveTimes {
    pub fn add(
        &mut self,
        process: &RankProcess,
        header: &Header,
        collective: &Collective,
    ) -> Option<()> {
        let mut hasher = DefaultHasher::new();
        header.id.hash(&mut hasher);
        let next = u32::try_from(self.communicators.len()).ok()?;
        let communicator = *self.communicators.entry_or(hasher.finish(), || next)?;
        let id = self.worker_id(
            process,
            communicator,
            RankInGroup { rank: header.rank, of: header.n_ranks },
        )?;
        self.workers.get_mut(id as usize)?.sketch.add(collective.time_us);

        let kind = SYMMETRIC.iter().position(|kind| kind.eq_ignore_ascii_case(&collective.kind))?;
        let size_log2 = collective.size_bytes.checked_ilog2()?.try_into().ok()?;
        let tally = self
            .tallies
            .entry((Group { communicator, kind: kind.try_into().ok()?, size_log2 }, id))?;
        tally.count = tally.count.checked_add(1)?;
        tally.total_us += collective.time_us;
        #[expect(clippy::cast_possible_truncation, reason = "seven digits of a time are enough")]
        let time_us = collective.time_us as f32;
        tally.longest_us = tally.longest_us.max(time_us);
        Some(())
    }

    fn worker_id(
        &mut self,
        process: &RankProcess,
        communicator: u32,
        seat: RankInGroup,
    ) -> Option<u32> {
        let members = self.members.entry((process.clone(), communicator))?;
        if let Some((_, id)) = members.iter().find(|(rank, _)| *rank == seat.rank) {
            return Some(*id);
        }
        let next = u32::try_from(self.workers.len()).ok()?;
        let id = *self.by_process.entry_or((process.clone(), members.len()), || next)?;
        members.push((seat.rank, id));
        match self.workers.get_mut(id as usize) {
            Some(worker) if worker.seat.of < seat.of => worker.seat = seat,
            Some(_) => {}
            None => {
                let sketch = DDSketch::new(Config::new(0.01, 768, 1e-3));
                self.workers.push(Worker { process: process.clone(), seat, sketch });
            }
        }
        Some(id)
    }

    /// A record names no GPU, so one process's ranks in two communicators cannot be paired up.
    fn is_told_apart(&self, process: &RankProcess) -> bool {
        let communicators = self.members.range((process.clone(), 0)..=(process.clone(), u32::MAX));
        !self.by_process.contains_key(&(process.clone(), 1)) || communicators.count() == 1
    }

    pub fn largest_communicator(&self) -> Option<u32> {
        self.workers.iter().map(|worker| worker.seat.of).max()
    }

    /// The times of each worker that has a rank in the job's own numbering.
    pub fn times(
        &self,
        world_size: Option<u32>,
    ) -> impl Iterator<Item = (&RankProcess, RankInGroup, Times)> {
        let numbered =
            self.workers.iter().filter(move |worker| self.rank_of(worker, world_size).is_some());
        numbered.filter_map(|worker| {
            let quantile = |q| Some(Seconds(worker.sketch.quantile(q).ok()?? / 1e6));
            let times = Times {
                collectives: worker.sketch.count(),
                p50: quantile(0.5)?,
                p99: quantile(0.99)?,
            };
            Some((&worker.process, worker.seat, times))
        })
    }

    fn rank_of(&self, worker: &Worker, world_size: Option<u32>) -> Option<u32> {
        (Some(worker.seat.of) == world_size && self.is_told_apart(&worker.process))
            .then_some(worker.seat.rank)
    }

    fn standings(&self) -> BTreeMap<u32, WorkerLag> {
        let mut standings: BTreeMap<u32, WorkerLag> = BTreeMap::new();
        let mut tallies = self.tallies.iter().peekable();
        while let Some(&(&(group, _), _)) = tallies.peek() {
            let members = std::iter::from_fn(|| tallies.next_if(|((next, _), _)| *next == group));
            let means: Vec<(u32, f64, f64)> = members
                .filter_map(|((_, id), tally)| {
                    Some((*id, tally.mean_us()?, f64::from(tally.count)))
                })
                .collect();
            // The upper median is a waiting rank's even when half of them, one host of two, are late.
            let usual = nth_smallest(means.iter().map(|(_, mean, _)| *mean), means.len() / 2);
            let deviations = means.iter().map(|(_, mean, _)| (mean - usual).abs());
            let deviation = nth_smallest(deviations, means.len().saturating_sub(1) / 2);
            for (id, mean, count) in means {
                let standing = standings.entry(id).or_default();
                standing.usual_total_us += usual * count;
                if mean < usual * LATE_SHARE && usual - mean > deviation * LATE_DEVIATIONS {
                    let waited = (usual - mean) * count;
                    standing.waited_for_us += waited;
                    if waited > standing.worst.0 {
                        standing.worst = (waited, mean, usual);
                    }
                }
            }
        }
        standings
    }

    /// The hosts of late ranks, each with how long the others wait for it in a collective.
    pub fn late(&self, world_size: Option<u32>) -> Vec<(LogSuspect, Seconds)> {
        let mut late: Vec<(&Worker, WorkerLag)> = self
            .standings()
            .into_iter()
            .filter(|(_, standing)| {
                standing.waited_for_us > standing.usual_total_us * SHARE_THAT_MATTERS
            })
            .filter_map(|(id, standing)| Some((self.workers.get(id as usize)?, standing)))
            .collect();
        late.sort_by(|(_, a), (_, b)| b.waited_for_us.total_cmp(&a.waited_for_us));
        let mut by_host: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for (worker, standing) in &late {
            by_host.entry(&worker.process.host).or_default().push(standing.waited_for_us);
        }
        let describe = |(worker, standing): &(&Worker, WorkerLag)| {
            let waits = by_host.remove(&*worker.process.host)?;
            // Ranks that are all about as late point to their host, not to one GPU.
            let alike = waits
                .iter()
                .filter(|waited| **waited > standing.waited_for_us * LATE_SHARE)
                .count();
            let rank = self.rank_of(worker, world_size).filter(|_| alike == 1);
            let who = match rank {
                Some(rank) => format!("rank {rank} arrives last: its"),
                None if alike == 1 => "one of its ranks arrives last: its".to_owned(),
                None => format!("{alike} of its ranks arrive last: their"),
            };
            let (_, own, usual) = standing.worst;
            let reason = format!(
                "{who} collectives take {:.2} ms where the others', with the wait, take {:.2} ms",
                own / 1e3,
                usual / 1e3
            );
            Some((
                LogSuspect {
                    rank,
                    ..LogSuspect::new(&worker.process.host, SuspectSign::LateRank, reason)
                },
                Seconds((usual - own) / 1e6),
            ))
        };
        late.iter().filter_map(describe).collect()
    }

    pub fn overflows(&self) -> impl Iterator<Item = String> {
        [
            self.by_process.overflow("ranks' times"),
            self.communicators.overflow("communicators"),
            self.members.overflow("members of communicators"),
            self.tallies.overflow("pairs of a rank and a kind of collective"),
        ]
        .into_iter()
        .flatten()
    }
}

pub(super) fn nth_smallest(values: impl Iterator<Item = f64>, position: usize) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(position).copied().unwrap_or_default()
}
