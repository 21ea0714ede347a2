//! The files that each rank writes for itself: Flight Recorder dumps and profiler traces.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use basics::first_of;
use evidence::job::JobCause;
use fabric_doctor_parsers::regex;
use rayon::prelude::*;

use super::dump::Dump;
use super::placement::MOST_RANKS;
use super::trace::Trace;
use super::waits::Dumps;
use super::{launches, pickle, stragglers, waits};
use crate::saved_text;

/// A ring of 2,000 entries with their frames takes a few MB.
const MOST_DUMP_BYTES: u64 = 128_000_000;
/// A dump's name carries no job. One that ends so long before the usual one is of an earlier job.
const STALE_NS: i64 = 6 * 3600 * 1_000_000_000;

#[derive(Debug, Clone, Copy)]
pub enum RankFile {
    Dump,
    Trace,
}

impl RankFile {
    /// By its start. None for any other file, and for a pipe, which cannot be read twice.
    pub fn kind_of(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        saved_text::unpacked(file).ok()?.take(4096).read_to_end(&mut start).ok()?;
        let text = String::from_utf8_lossy(&start);
        let opening = regex!(r#"\A\x{feff}?\s*\{\s*"([a-zA-Z_]+)""#).captures(&text);
        let has = |key: &str| text.contains(&format!("\"{key}\""));
        match opening.as_ref().map(|found| &found[1]) {
            _ if pickle::is_a_pickle(&start) => Some(Self::Dump),
            Some(_) if has("traceEvents") || has("schemaVersion") && has("deviceProperties") => {
                Some(Self::Trace)
            }
            Some(_) if has("distributedInfo") => Some(Self::Trace),
            Some(_) if has("pg_config") || has("entries") && has("collective_seq_id") => {
                Some(Self::Dump)
            }
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct RankFiles {
    pub dumps: Dumps,
    pub traces: BTreeMap<u32, Trace>,
    pub unread: Vec<String>,
}

enum Content {
    Dump(Dump),
    Trace(Trace),
}

/// A dump's rank is only in its name.
fn rank_named(path: &Path) -> Result<u32> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let digits = regex!(r"(?i)rank[-_]?([0-9]+)|([0-9]+)[^0-9]*$").captures(&name);
    let rank = digits.and_then(|it| it.get(1).or(it.get(2))?.as_str().parse().ok());
    rank.filter(|rank| (*rank as usize) < MOST_RANKS)
        .context("its name holds no rank; name it as in rank_12")
}

fn read(kind: RankFile, path: &Path) -> Result<(u32, Content)> {
    let file = File::open(path)?;
    Ok(match kind {
        RankFile::Dump => {
            let mut bytes = Vec::new();
            saved_text::unpacked(file)?.take(MOST_DUMP_BYTES).read_to_end(&mut bytes)?;
            ensure!(
                (bytes.len() as u64) < MOST_DUMP_BYTES,
                "it is past the limit of 128 MB for a dump"
            );
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
            (rank_named(path)?, Content::Dump(Dump::read(bytes)?))
        }
        RankFile::Trace => {
            let trace =
                Trace::read(saved_text::open(file)?).context("it is no whole profiler trace")?;
            (trace.rank.map_or_else(|| rank_named(path), Ok)?, Content::Trace(trace))
        }
    })
}

impl RankFiles {
    /// Fails if there are some and none can be read.
    pub fn read(files: &[(RankFile, PathBuf)]) -> Result<Self> {
        let all: Vec<_> = files.par_iter().map(|(kind, path)| (path, read(*kind, path))).collect();
        let (mut found, mut failures, mut repeated) = (Self::default(), Vec::new(), 0);
        for (path, content) in all {
            match content {
                Ok((rank, Content::Trace(trace))) => {
                    repeated += usize::from(found.traces.insert(rank, trace).is_some())
                }
                Ok((rank, Content::Dump(dump))) => {
                    repeated += usize::from(found.dumps.contains_key(&rank));
                    if found.dumps.get(&rank).is_none_or(|known| known.newest_ns < dump.newest_ns) {
                        found.dumps.insert(rank, dump);
                    }
                }
                Err(error) => failures.push(format!("{}: {error:#}", path.display())),
            }
        }
        ensure!(
            failures.is_empty() || failures.len() < files.len(),
            "cannot read {}",
            first_of(&failures, 1)
        );
        found.unread.extend((!failures.is_empty()).then(|| first_of(&failures, 3)));
        found.unread.extend((repeated > 0).then(|| {
            format!("earlier dumps or traces of a rank that has a later one: {repeated}")
        }));
        found.drop_the_stale();
        Ok(found)
    }

    fn drop_the_stale(&mut self) {
        let Some(newest) = self.dumps.values().filter_map(|dump| dump.newest_ns).max() else {
            return;
        };
        let is_stale = |_: &u32, dump: &mut Dump| {
            dump.newest_ns.is_some_and(|own| newest.saturating_sub(own) > STALE_NS)
        };
        let stale: Vec<String> =
            self.dumps.extract_if(.., is_stale).map(|(rank, _)| rank.to_string()).collect();
        self.unread.extend((!stale.is_empty()).then(|| {
            format!("dumps over 6 h older than the rest, of ranks {}", first_of(&stale, 8))
        }));
    }

    pub fn causes(&self) -> Vec<JobCause> {
        let (hangs, in_traces) = (waits::causes(&self.dumps), stragglers::causes(&self.traces));
        let launches =
            (hangs.is_empty() && in_traces.is_empty()).then(|| launches::cause(&self.dumps));
        hangs.into_iter().chain(in_traces).chain(launches.flatten()).collect()
    }
}
