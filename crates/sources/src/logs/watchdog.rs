//! PyTorch's watchdog timeouts. The ranks that time out are waiting; the one to find is silent.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use basics::{Seconds, counted};
use chrono::NaiveDate;
use evidence::job::{LogSuspect, Moment, Onset, Rank, SuspectSign};
use regex::Regex;

use super::bounded::Bounded;
use super::placement::MOST_RANKS;
use super::stamp;

const MARK: &str = "Watchdog caught collective operation timeout";

#[derive(Default)]
pub(super) struct Watchdog {
    timed_out: Bounded<u32, (), MOST_RANKS>,
    first_start: Option<Moment>,
    pub longest_wait: Option<Seconds>,
}

impl Watchdog {
    /// Whether the line is a timeout.
    pub fn note(&mut self, line: &str, written: NaiveDate) -> bool {
        // The first, `[rank12]:`, is the job's rank. `[Rank 4]` is the rank in one process group.
        static RANK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[(?:rank|Rank )([0-9]+)\]").expect("a valid pattern"));
        if !line.contains(MARK) {
            return false;
        }
        let (prefix, rest) = line.split_once(MARK).unwrap_or_default();
        if let Some(rank) = RANK.captures(prefix).and_then(|found| found[1].parse().ok()) {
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

    pub fn onset(&self) -> Option<Onset> {
        Some(Onset {
            at: self.first_start?,
            basis: "the start of the first collective that timed out".to_owned(),
        })
    }

    /// Silence means something only where most ranks spoke: a launcher kills the rest early.
    pub fn suspects(&self, ranks: &[Rank]) -> Vec<LogSuspect> {
        let silent: Vec<&Rank> =
            ranks.iter().filter(|rank| !self.timed_out.contains_key(&rank.number)).collect();
        if silent.len() * 2 > ranks.len() {
            return Vec::new();
        }
        let mut by_host: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for rank in silent {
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
