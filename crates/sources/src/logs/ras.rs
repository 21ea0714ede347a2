//! NCCL RAS, as text or JSON: ranks that do not answer, and those that have launched the fewest.

use std::collections::BTreeMap;

use evidence::job::{CauseKind, JobCause};
use fabric_doctor_parsers::regex;
use serde::Deserialize;

use super::bounded::Bounded;
use super::lines::quote;

/// A rank's number is its communicator's own, so a process is known by its host and id.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Process {
    host: String,
    pid: u32,
}

#[derive(Deserialize)]
struct Report {
    communicators: Vec<Communicator>,
}

#[derive(Deserialize)]
struct Communicator {
    hash: String,
    size: u32,
    #[serde(default)]
    ranks: Vec<Member>,
    #[serde(default)]
    missing_ranks: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    rank: u32,
    #[serde(flatten)]
    process: Process,
    #[serde(default)]
    collective_counts: BTreeMap<String, u64>,
}

/// One communicator at one time.
#[derive(Default)]
struct Reading {
    hash: String,
    most: u64,
    launched: Bounded<Process, u64, 16_384>,
}

#[derive(Default)]
pub(super) struct Ras {
    readings: Bounded<usize, Reading, 4096>,
    missing: Bounded<Process, (), 16_384>,
    /// Each process's rank in the largest communicator, with that one's size.
    ranks: Bounded<Process, (u32, u32), 131_072>,
    /// The text lists the largest communicators first, as group 0.
    is_in_the_largest: bool,
}

impl Ras {
    fn begin(&mut self, hash: &str) {
        let hash = hash.trim_start_matches("0x").to_owned();
        self.readings.entry_or(self.readings.len(), || Reading { hash, ..Reading::default() });
    }

    fn count(&mut self, process: Option<Process>, launched: u64) -> Option<()> {
        let reading = self.readings.entry(self.readings.len().checked_sub(1)?)?;
        reading.most = reading.most.max(launched);
        reading.launched.entry_or(process?, || launched).map(drop)
    }

    fn seat(&mut self, process: &Process, rank: u32, of: u32) {
        if let Some(known) = self.ranks.entry(process.clone()).filter(|known| known.1 < of) {
            *known = (rank, of);
        }
    }

    /// Reads one report or several in a row.
    pub fn read_json(&mut self, text: &[u8]) -> serde_json::Result<()> {
        for report in serde_json::Deserializer::from_slice(text).into_iter::<Report>() {
            for Communicator { hash, size, ranks, missing_ranks } in report?.communicators {
                self.begin(&hash);
                ranks
                    .iter()
                    .chain(&missing_ranks)
                    .for_each(|it| self.seat(&it.process, it.rank, size));
                for member in ranks {
                    let launched =
                        member.collective_counts.into_values().fold(0, u64::saturating_add);
                    self.count(Some(member.process), launched);
                }
                for member in missing_ranks {
                    self.missing.entry(member.process);
                }
            }
        }
        Ok(())
    }

    /// Whether the line is of the text form.
    pub fn note(&mut self, line: &str) -> bool {
        if !regex!(r"launched up to|managed by process|#[0-9]+-[0-9]+ \(|Comms +Nodes +Ranks")
            .is_match(line)
        {
            return false;
        }
        if let Some(found) = regex!(r"#([0-9]+)-[0-9]+ \(([[:xdigit:]]+)\) [A-Z]").captures(line) {
            self.is_in_the_largest = &found[1] == "0";
            self.begin(&found[2]);
        }
        let named =
            regex!(r"Rank ([0-9]+) .*managed by process ([0-9]+) on node (\S+)").captures(line);
        let process = named.and_then(|found| {
            let process = Process { host: quote(&found[3]), pid: found[2].parse().ok()? };
            self.seat(&process, found[1].parse().ok()?, self.is_in_the_largest.into());
            Some(process)
        });
        let launched = regex!(r"launched up to operation ([0-9]+)").captures(line);
        match (launched.and_then(|found| found[1].parse().ok()), process) {
            (Some(launched), process) => drop(self.count(process, launched)),
            (None, Some(process)) => drop(self.missing.entry(process)),
            (None, None) => {}
        }
        true
    }

    fn cause<'p>(
        &self,
        kind: CauseKind,
        processes: impl Iterator<Item = &'p Process> + Clone,
        detail: String,
    ) -> JobCause {
        let ranks = processes
            .clone()
            .filter_map(|it| self.ranks.get(it))
            .filter(|it| it.1 > 0)
            .map(|it| it.0);
        JobCause {
            hosts: basics::distinct(processes.map(|it| it.host.clone())),
            ..JobCause::new(kind, ranks, detail)
        }
    }

    /// Counts differ in a running job too, so only two readings that match show a hang.
    pub fn causes(&self) -> Option<JobCause> {
        if !self.missing.is_empty() {
            return Some(self.cause(
                CauseKind::Silent,
                self.missing.keys(),
                "NCCL RAS gets no answer from it".to_owned(),
            ));
        }
        let mut by_hash: BTreeMap<&str, Vec<&Reading>> = BTreeMap::new();
        self.readings.values().for_each(|it| by_hash.entry(&it.hash).or_default().push(it));
        let judge = |readings: &Vec<&Reading>| {
            let (last, earlier) = readings.split_last()?;
            let fewest = *last.launched.values().min().filter(|fewest| **fewest < last.most)?;
            let kind = match earlier.last() {
                None => CauseKind::Behind,
                Some(before) if before.most == last.most && *before.launched == *last.launched => {
                    CauseKind::Stuck
                }
                Some(_) => return None,
            };
            let behind =
                last.launched.iter().filter(move |(_, own)| **own == fewest).map(|(it, _)| it);
            Some(self.cause(
                kind,
                behind,
                format!(
                    "NCCL RAS counts {fewest} collectives launched there, and {} elsewhere",
                    last.most
                ),
            ))
        };
        by_hash.values().filter_map(judge).min_by_key(|cause| (cause.kind, cause.ranks.is_empty()))
    }
}
