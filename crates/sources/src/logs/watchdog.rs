//! PyTorch's watchdog timeouts. The ranks that time out are waiting; the one to find is silent.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Seconds, counted};
use chrono::NaiveDate;
use evidence::job::{CauseKind, JobCause, LogSuspect, Moment, Onset, Rank, SuspectSign};
use fabric_doctor_parsers::regex;

use super::bounded::Bounded;
use super::placement::MOST_RANKS;
use super::stamp;
use super::waits::disagreement;

const MARK: &str = "Watchdog caught collective operation timeout";

#[derive(Default)]
pub(super) struct Watchdog {
    timed_out: Bounded<u32, (), MOST_RANKS>,
    /// By global rank: its rank in the group, and the number and type of the operation that timed out.
    operations: Bounded<u32, (u32, u64, String), MOST_RANKS>,
    /// By group and global rank: the last operation enqueued, and the last completed.
    statuses: Bounded<(String, u32), (i64, i64), MOST_RANKS>,
    first_start: Option<Moment>,
    pub longest_wait: Option<Seconds>,
}

impl Watchdog {
    /// Whether the line is a timeout.
    pub fn note(&mut self, line: &str, written: NaiveDate) -> bool {
        if !line.contains(MARK) {
            return self.note_status(line).is_some() || line.contains("watchdog got stuck for");
        }
        self.note_operation(line);
        let (prefix, rest) = line.split_once(MARK).unwrap_or_default();
        // The first, `[rank12]:`, is the job's rank. `[Rank 4]` is the rank in one process group.
        if let Some(rank) = regex!(r"\[(?:rank|Rank )([0-9]+)\]")
            .captures(prefix)
            .and_then(|found| found[1].parse().ok())
        {
            self.timed_out.entry(rank);
        }
        let milliseconds = rest
            .split_once(" ran for ")
            .and_then(|(_, rest)| rest.split(' ').next()?.parse::<u32>().ok());
        if let Some(waited) = milliseconds.map(|ms| Seconds(f64::from(ms) / 1000.0)) {
            self.longest_wait =
                self.longest_wait.filter(|longest| *longest > waited).or(Some(waited));
            let start = stamp::time_in(prefix, written).and_then(|time| time.earlier_by(waited));
            self.first_start = [self.first_start, start].into_iter().flatten().min();
        }
        true
    }

    fn note_operation(&mut self, line: &str) -> Option<()> {
        let pattern = regex!(r"Rank ([0-9]+)\] +Watchdog caught .*SeqNum=([0-9]+), OpType=(\w+)");
        let (_, [own, number, kind]) = pattern.captures(line)?.extract();
        let operation = (own.parse().ok()?, number.parse().ok()?, kind.to_owned());
        self.operations.entry_or(global_rank(line).unwrap_or(operation.0), || operation).map(drop)
    }

    fn note_status(&mut self, line: &str) -> Option<()> {
        let pattern = regex!(
            r"\[PG (?:ID [0-9]+ PG GUID )?([0-9]+)[^\]]*Rank ([0-9]+)\].*[Ll]ast enqueued (?:NCCL )?work: (-?[0-9]+), last completed (?:NCCL )?work: (-?[0-9]+)"
        );
        let (_, [group, own, enqueued, completed]) =
            pattern.captures(line.contains("ast enqueued").then_some(line)?)?.extract();
        let rank = global_rank(line).or_else(|| own.parse().ok().filter(|_| group == "0"))?;
        *self.statuses.entry((group.to_owned(), rank))? =
            (enqueued.parse().ok()?, completed.parse().ok()?);
        Some(())
    }

    /// Only the default group's lines come from every rank.
    pub fn cause(&self) -> Option<JobCause> {
        let of_all = self.operations.iter().filter(|(rank, it)| **rank == it.0);
        let first = of_all.clone().map(|(_, it)| it.1).min();
        let at_once =
            of_all.filter(|(_, it)| Some(it.1) == first).map(|(rank, it)| (*rank, it.2.clone()));
        let place = format!("in collective {}", first.unwrap_or_default());
        let is_one_group = self.operations.iter().all(|(rank, it)| *rank == it.0);
        disagreement(at_once, &place).filter(|_| is_one_group).or_else(|| self.stuck())
    }

    fn stuck(&self) -> Option<JobCause> {
        let all = || {
            self.statuses
                .iter()
                .filter(|((group, _), _)| group == "0")
                .map(|(key, it)| (key.1, *it))
        };
        let waiting = || all().filter(|(_, (enqueued, completed))| enqueued > completed);
        let awaited = waiting().map(|(_, (_, completed))| completed.max(0) + 1).min()?;
        // One that timed out in another group is waiting too.
        let is_idle = |(rank, (enqueued, completed)): &(u32, (i64, i64))| {
            enqueued == completed && *enqueued < awaited && !self.timed_out.contains_key(rank)
        };
        let detail = format!(
            "{} can go no further in collective {awaited} of the default group",
            counted(waiting().count(), "rank")
        );
        let is_alone = self.statuses.iter().all(|((group, _), it)| group == "0" || it.0 == it.1);
        let cause = JobCause::new(CauseKind::Stuck, all().filter(is_idle).map(|it| it.0), detail);
        Some(cause).filter(|cause| is_alone && !cause.ranks.is_empty())
    }

    pub fn onset(&self) -> Option<Onset> {
        Some(Onset {
            at: self.first_start?,
            basis: "the start of the first collective that timed out".to_owned(),
        })
    }

    /// Silence means something only where most ranks spoke: a launcher kills the rest early.
    pub fn suspects(&self, ranks: &[Rank], terminated: &BTreeSet<u32>) -> Vec<LogSuspect> {
        let silent: Vec<&Rank> =
            ranks.iter().filter(|rank| !self.timed_out.contains_key(&rank.number)).collect();
        if silent.len() * 2 > ranks.len() {
            return Vec::new();
        }
        let mut by_host: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for rank in silent.into_iter().filter(|rank| !terminated.contains(&rank.number)) {
            by_host.entry(&rank.host).or_default().push(rank.number);
        }
        let mut by_host: Vec<_> = by_host.into_iter().collect();
        by_host.sort_by_key(|(_, ranks)| std::cmp::Reverse(ranks.len()));
        let spoke = counted(self.timed_out.len(), "rank");
        let suspect = |(host, silent): (&str, Vec<u32>)| {
            let (rank, who) = match silent[..] {
                [rank] => (Some(rank), format!("rank {rank}")),
                _ => (None, format!("{} of its ranks", silent.len())),
            };
            let reason = format!(
                "{spoke} timed out in a collective, but {who} did not, and may never have entered it"
            );
            LogSuspect { rank, ..LogSuspect::new(host, SuspectSign::SilentRank, reason) }
        };
        by_host.into_iter().map(suspect).collect()
    }
}

fn global_rank(line: &str) -> Option<u32> {
    regex!(r"\[rank([0-9]+)\]").captures(line)?[1].parse().ok()
}
