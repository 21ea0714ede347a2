//! One rank's Flight Recorder dump, cut down to what the ranks are compared by.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::lines::quote;
use super::pickle;

#[derive(Deserialize)]
struct File {
    /// No other JSON has it with these keys.
    pg_config: BTreeMap<String, GroupConfig>,
    #[serde(default)]
    pg_status: BTreeMap<String, Status>,
    #[serde(default)]
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct GroupConfig {
    /// A list, as text.
    ranks: String,
}

#[derive(Deserialize)]
struct Status {
    last_completed_collective: Option<Count>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Count {
    Number(i64),
    Text(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    pg_id: Option<u64>,
    /// Its name, then its description.
    process_group: Vec<String>,
    #[serde(alias = "seq_id")]
    collective_seq_id: u64,
    is_p2p: bool,
    profiling_name: String,
    input_sizes: Vec<Vec<i64>>,
    input_dtypes: Vec<String>,
    state: String,
    retired: bool,
    time_created_ns: i64,
    frames: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    name: String,
    filename: String,
    line: i64,
}

#[derive(Default)]
pub(super) struct Dump {
    pub groups: BTreeMap<String, InGroup>,
    /// Its oldest unfinished operation.
    pub waiting: Option<Operation>,
    /// Where the program launched its last operation.
    pub last_frame: Option<String>,
    pub newest_ns: Option<i64>,
    pub has_p2p: bool,
    pub world_size: usize,
}

/// One rank's part in one process group.
#[derive(Default)]
pub(super) struct InGroup {
    /// As the dump lists them. gloo lists none.
    pub members: String,
    pub description: String,
    pub finished: Option<u64>,
    /// Each collective's number, and when it was launched.
    pub launches: Vec<(u64, i64)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Operation {
    pub group: String,
    pub number: u64,
    /// For a send or a receive, the other end's position in the group.
    pub peer: Option<usize>,
    /// With the types and sizes, where every member must give the same.
    pub name: String,
    pub is_on_a_gpu: bool,
}

pub(super) fn ranks_in(list: &str) -> impl Iterator<Item = u32> {
    list.split(['[', ',', ']']).filter_map(|rank| rank.trim().parse().ok())
}

impl Entry {
    fn group(&self) -> &str {
        self.process_group.first().map_or("", String::as_str)
    }

    /// gloo leaves every state at `scheduled`.
    fn is_unfinished(&self) -> bool {
        !self.retired && self.state != "completed"
    }

    fn operation(&self) -> Operation {
        let (backend, name) =
            self.profiling_name.split_once(':').unwrap_or(("", &self.profiling_name));
        let has_one_size =
            ["all_reduce", "broadcast", "reduce", "_all_gather_base", "_reduce_scatter_base"];
        let elements =
            self.input_sizes.iter().map(|it| it.iter().fold(1_i64, |a, b| a.saturating_mul(*b)));
        let size = match (has_one_size.contains(&name), self.input_dtypes.first()) {
            (true, Some(kind)) => format!(" of {} {kind}", elements.fold(0, i64::saturating_add)),
            _ => String::new(),
        };
        Operation {
            group: self.group().to_owned(),
            number: self.collective_seq_id,
            peer: name
                .rsplit(['>', '-'])
                .next()
                .filter(|_| self.is_p2p)
                .and_then(|it| it.parse().ok()),
            name: quote(&format!("{name}{size}")),
            is_on_a_gpu: backend != "gloo",
        }
    }

    /// The innermost frame outside PyTorch itself.
    fn own_frame(&self) -> Option<String> {
        let frame = self.frames.iter().find(|it| !it.filename.contains("/torch/"))?;
        let file = frame.filename.rsplit('/').next()?;
        Some(quote(&format!("{file}:{} in {}", frame.line, frame.name)))
    }
}

impl Dump {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let file: Result<File> = if pickle::is_a_pickle(bytes) {
            pickle::read(bytes)
        } else {
            Ok(serde_json::from_slice(bytes)?)
        };
        let File { pg_config, pg_status, entries } =
            file.context("it is no Flight Recorder dump")?;
        let mut dump = Self::default();
        for (name, finished) in statuses(&pg_config, &pg_status, &entries) {
            dump.groups.entry(name.clone()).or_default().finished = finished;
        }
        for (name, config) in pg_config {
            let largest = ranks_in(&config.ranks).max();
            dump.world_size = dump.world_size.max(largest.map_or(0, |rank| rank as usize + 1));
            dump.groups.entry(name).or_default().members = config.ranks;
        }
        for entry in entries.iter().filter(|entry| !entry.is_p2p) {
            let group = dump.groups.entry(entry.group().to_owned()).or_default();
            if group.launches.is_empty() {
                group.description =
                    entry.process_group.get(1).map_or_else(String::new, |it| quote(it));
                group.finished = entry.collective_seq_id.checked_sub(1);
            }
            if !entry.is_unfinished() && group.finished < Some(entry.collective_seq_id) {
                group.finished = Some(entry.collective_seq_id);
            }
            group.launches.push((entry.collective_seq_id, entry.time_created_ns));
        }
        // A batch of sends and receives has an entry of its own, which names no peer.
        let unfinished = entries.iter().filter(|entry| entry.is_unfinished());
        dump.waiting = unfinished
            .map(|it| (it, it.operation()))
            .find(|(entry, it)| it.peer.is_some() || !(entry.is_p2p || it.name == "coalesced"))
            .map(|(_, operation)| operation);
        dump.last_frame = entries.last().and_then(Entry::own_frame);
        dump.newest_ns = entries.iter().map(|entry| entry.time_created_ns).max();
        dump.has_p2p = entries.iter().any(|entry| entry.is_p2p);
        Ok(dump)
    }
}

/// The last collective finished in each group. Statuses go by a number of the process's own, which
/// rises as the groups' names do.
fn statuses<'f>(
    groups: &'f BTreeMap<String, GroupConfig>,
    statuses: &BTreeMap<String, Status>,
    entries: &[Entry],
) -> Vec<(&'f String, Option<u64>)> {
    fn in_order<T>(map: &BTreeMap<String, T>) -> BTreeMap<u64, (&String, &T)> {
        map.iter().filter_map(|it| Some((it.0.parse().ok()?, it))).collect()
    }
    let (names, ids) = (in_order(groups), in_order(statuses));
    let pairs: BTreeMap<u64, _> =
        ids.iter().zip(names.values()).map(|((id, it), name)| (*id, (name.0, it.1))).collect();
    let fits = |entry: &Entry| {
        entry.pg_id.and_then(|id| pairs.get(&id)).is_none_or(|it| it.0 == entry.group())
    };
    if names.len() != ids.len() || !entries.iter().all(fits) {
        return Vec::new();
    }
    let finished = |status: &Status| match status.last_completed_collective.as_ref()? {
        Count::Number(count) => u64::try_from(*count).ok(),
        Count::Text(count) => count.parse().ok(),
    };
    pairs.into_values().map(|(name, status)| (name, finished(status))).collect()
}
