//! Bus bandwidth at each run's largest size, with what is needed to set it against the line rate.

use std::collections::{BTreeMap, BTreeSet};

use evidence::job::{Bandwidth, CauseKind, JobCause, LogSuspect, SuspectSign};
use fabric_doctor_parsers::nccl::{BenchmarkLine, Measurement};
use fabric_doctor_parsers::regex;

use super::bounded::Bounded;
use super::inspector::{Collective, Header};
use super::lines::quote;
use super::placement::{Name, RankInGroup, RankMap};

const MOST_RUNS: usize = 1024;
/// This tool's own limit on a run, against the best one of the same shape.
const SLOW_SHARE: f64 = 0.8;

/// One run of nccl-tests.
#[derive(Default)]
struct Run {
    collective: Option<String>,
    ranks: Option<u32>,
    hosts: BTreeSet<Name>,
    largest: Option<Measurement>,
}

/// Inspector's records of the largest collective, those that cross hosts first.
struct Observed {
    order: (bool, u64, u32),
    bandwidth: Bandwidth,
    count: f64,
    seconds_per_gbyte: f64,
}

#[derive(Default)]
pub(super) struct Runs {
    current: Run,
    finished: Bounded<usize, Run, MOST_RUNS>,
    observed: Option<Observed>,
    /// The ranks that NCCL's own test found slow, each with its host, its rate and the median.
    self_test: Bounded<u32, (String, f64, f64), MOST_RUNS>,
}

impl Runs {
    pub fn note(&mut self, line: BenchmarkLine, placement: &mut RankMap) -> Option<()> {
        let opens_a_run = matches!(
            line,
            BenchmarkLine::Start | BenchmarkLine::Test(_) | BenchmarkLine::Rank { .. }
        );
        let follows_a_failure = !self.current.hosts.is_empty()
            && !matches!(line, BenchmarkLine::Rank { rank: 1.., .. });
        if opens_a_run && (self.current.largest.is_some() || follows_a_failure) {
            self.end_run();
        }
        let run = &mut self.current;
        match line {
            BenchmarkLine::Test(name) => run.collective = Some(quote(name)),
            BenchmarkLine::Rank { rank, host, pid, pci_address } => {
                if rank == 0 {
                    (run.ranks, run.hosts) = (None, BTreeSet::new());
                }
                let process = placement.process(host, pid)?;
                let seat = RankInGroup { rank, of: rank.checked_add(1)? };
                run.ranks = run.ranks.max(Some(seat.of));
                run.hosts.insert(process.host.clone());
                placement.list(&process, seat, pci_address);
            }
            BenchmarkLine::Row(row)
                if run.largest.is_none_or(|largest| row.size_bytes > largest.size_bytes) =>
            {
                run.largest = Some(row);
            }
            _ => {}
        }
        Some(())
    }

    /// A line of `NCCL_RUN_DIAGNOSTICS`, which also reports the ranks that are far above the median.
    pub fn note_self_test(&mut self, line: &str) -> bool {
        if !line.contains("NCCL DIAG") {
            return false;
        }
        let outlier = regex!(
            r"net bw: \S+ rank ([0-9]+) \((\S+)\): ([0-9.]+) Gbit/s, .* off median ([0-9.]+) Gbit/s"
        );
        if let Some((_, [rank, host, own, median])) = outlier.captures(line).map(|it| it.extract())
            && let (Ok(rank), Ok(own), Ok(median)) = (rank.parse(), own.parse(), median.parse())
            && own < median
        {
            self.self_test.entry_or(rank, || (quote(host), own, median));
        }
        true
    }

    /// The slowest first.
    pub fn slow_in_the_self_test(&self) -> Option<JobCause> {
        let mut slow: Vec<_> = self.self_test.iter().collect();
        slow.sort_by(|a, b| a.1.1.total_cmp(&b.1.1));
        let (_, (_, own, median)) = slow.first()?;
        let detail = format!("{own} Gb/s, against a median of {median}");
        Some(JobCause {
            hosts: basics::distinct(slow.iter().map(|(_, (host, ..))| host.clone())),
            ..JobCause::new(CauseKind::SlowSelfTest, slow.iter().map(|(rank, _)| **rank), detail)
        })
    }

    pub fn end_run(&mut self) {
        let run = std::mem::take(&mut self.current);
        if run.largest.is_some() || !run.hosts.is_empty() {
            self.finished.entry_or(self.finished.len(), || run);
        }
    }

    pub fn observe(&mut self, header: &Header, collective: &Collective) -> Option<()> {
        let busbw = collective.busbw_gbytes_s.filter(|busbw| busbw.is_normal() && *busbw > 0.0)?;
        let order = (header.nnodes > Some(1), collective.size_bytes, header.n_ranks);
        if self.observed.as_ref().is_none_or(|observed| order > observed.order) {
            let bandwidth = Bandwidth {
                collective: Some(quote(&collective.kind)),
                size_bytes: collective.size_bytes,
                busbw_gbytes_s: busbw,
                ranks: Some(header.n_ranks),
                hosts: header.nnodes,
                nics_per_host: None,
                nic_speed: None,
            };
            self.observed = Some(Observed { order, bandwidth, count: 0.0, seconds_per_gbyte: 0.0 });
        }
        let observed = self.observed.as_mut().filter(|observed| {
            observed.order == order
                && observed.bandwidth.collective.as_deref() == Some(&collective.kind)
        })?;
        observed.count += 1.0;
        observed.seconds_per_gbyte += busbw.recip();
        // The harmonic mean is the bytes moved over the time taken.
        observed.bandwidth.busbw_gbytes_s = observed.count / observed.seconds_per_gbyte;
        Some(())
    }

    /// The lowest first.
    pub fn bandwidths(&self, placement: &RankMap) -> Vec<Bandwidth> {
        let runs = self
            .finished
            .values()
            .filter_map(|run| Some(with_nics(run.bandwidth()?, run.hosts.iter(), placement)));
        let observed = self
            .observed
            .iter()
            .map(|observed| with_nics(observed.bandwidth.clone(), placement.hosts(), placement));
        let mut all: Vec<Bandwidth> = runs.chain(observed).collect();
        all.sort_by(|a, b| a.busbw_gbytes_s.total_cmp(&b.busbw_gbytes_s));
        all
    }

    /// The hosts of slow runs that were in no good run of the same shape.
    pub fn suspects(&self) -> Vec<LogSuspect> {
        let mut shapes: BTreeMap<_, Vec<(&Run, f64)>> = BTreeMap::new();
        for (run, found) in self.finished.values().filter_map(|run| Some((run, run.bandwidth()?))) {
            let shape = (found.collective, found.size_bytes, found.ranks, found.hosts);
            shapes.entry(shape).or_default().push((run, found.busbw_gbytes_s));
        }
        let mut slow_hosts: BTreeMap<&Name, (usize, f64, f64)> = BTreeMap::new();
        for runs in shapes.values() {
            let best = runs.iter().map(|(_, busbw)| *busbw).fold(0.0, f64::max);
            let (slow, good): (Vec<_>, Vec<_>) =
                runs.iter().partition(|(_, busbw)| *busbw < best * SLOW_SHARE);
            let cleared: BTreeSet<&Name> =
                good.into_iter().flat_map(|(run, _): (&Run, f64)| &run.hosts).collect();
            for (run, busbw) in slow {
                for host in run.hosts.iter().filter(|host| !cleared.contains(host)) {
                    slow_hosts.entry(host).or_insert((0, busbw, best)).0 += 1;
                }
            }
        }
        let mut slow_hosts: Vec<_> = slow_hosts.into_iter().collect();
        slow_hosts.sort_by_key(|(_, (runs, ..))| std::cmp::Reverse(*runs));
        let suspect = |(host, (_, busbw, best)): (&Name, (usize, f64, f64))| {
            let reason = format!(
                "a run with it reached {busbw} GB/s, and the same run on other hosts {best} GB/s"
            );
            LogSuspect::new(host, SuspectSign::SlowRun, reason)
        };
        slow_hosts.into_iter().map(suspect).collect()
    }

    /// The fewest hosts that account for the runs with no result. One run alone may be cut short.
    pub fn failures(&self) -> Option<JobCause> {
        let (mut failed, passed): (Vec<&Run>, Vec<&Run>) =
            self.finished.values().partition(|run| run.largest.is_none());
        let detail =
            format!("{} of {} benchmark runs gave no result", failed.len(), self.finished.len());
        failed.first().filter(|_| self.finished.len() > 1)?;
        let mut hosts = Vec::new();
        loop {
            let mut failures: BTreeMap<&Name, usize> = BTreeMap::new();
            failed
                .iter()
                .flat_map(|run| &run.hosts)
                .for_each(|host| *failures.entry(host).or_default() += 1);
            let Some(most) = failures.values().copied().max() else { break };
            failures.retain(|_, count| *count == most);
            // One failure singles out only a host that never ran well.
            failures
                .retain(|host, _| most > 1 || passed.iter().all(|run| !run.hosts.contains(*host)));
            if failures.is_empty() {
                break;
            }
            hosts.extend(failures.keys().map(ToString::to_string));
            failed.retain(|run| !run.hosts.iter().any(|host| failures.contains_key(host)));
        }
        Some(JobCause { hosts, ..JobCause::new(CauseKind::FailedRuns, [], detail) })
    }

    pub fn overflow(&self) -> Option<String> {
        self.finished.overflow("benchmark runs")
    }
}

impl Run {
    fn bandwidth(&self) -> Option<Bandwidth> {
        let row = self.largest?;
        // Only an all-reduce has a bus bandwidth above its algorithm's, by 2(n-1)/n.
        let all_reduce =
            (row.busbw_gbytes_s > row.algbw_gbytes_s * 1.2).then(|| "all_reduce".to_owned());
        Some(Bandwidth {
            collective: self.collective.clone().or(all_reduce),
            size_bytes: row.size_bytes,
            busbw_gbytes_s: row.busbw_gbytes_s,
            ranks: self.ranks,
            hosts: self.ranks.map(|_| self.hosts.len()),
            nics_per_host: None,
            nic_speed: None,
        })
    }
}

/// The best-equipped host sets the bar: one that has lost a NIC must not lower it.
fn with_nics<'a>(
    mut bandwidth: Bandwidth,
    hosts: impl Iterator<Item = &'a Name>,
    placement: &RankMap,
) -> Bandwidth {
    if let Some((ranks, host_count)) =
        bandwidth.ranks.zip(bandwidth.hosts.filter(|hosts| *hosts > 0))
    {
        let ranks_per_host = (ranks as usize).div_ceil(host_count);
        let in_use: Vec<_> =
            hosts.filter_map(|host| placement.nics_in_use(host, ranks_per_host)).collect();
        bandwidth.nics_per_host = in_use.iter().map(|(count, _)| *count).max();
        bandwidth.nic_speed =
            in_use.iter().filter_map(|(_, speed)| *speed).max_by(|a, b| a.0.total_cmp(&b.0));
    }
    bandwidth
}
