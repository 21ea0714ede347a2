//! A job's files from a few words for each rank.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evidence::job::Correlation;
use serde_json::{Value, json};

pub fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("fixtures/jobs").join(name)
}

/// A dump or a trace of `-` is left out.
pub fn read(log: &str, dumps: &[impl AsRef<str>], traces: &[[f64; 5]]) -> Box<Correlation> {
    let folder = tempfile::tempdir().unwrap();
    let write =
        |name: String, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    if !log.is_empty() {
        write("job.log".to_owned(), log.to_owned());
    }
    for (rank, words) in dumps.iter().map(AsRef::as_ref).enumerate().filter(|it| it.1 != "-") {
        write(format!("rank_{rank}.json"), dump(rank, dumps.len(), words).to_string());
    }
    for (rank, times) in traces.iter().enumerate() {
        write(format!("trace_{rank}.json"), trace(rank, *times).to_string());
    }
    read_path(folder.path().to_owned())
}

pub fn read_path(path: PathBuf) -> Box<Correlation> {
    sources::saved::read_beside_a_live_round(&[path], &|_, _| {}).unwrap().logs.unwrap()
}

/// Each word is `GROUP:OPERATION`, a second after the last. A group is `all`, or its ranks' digits.
/// `!` leaves it unfinished, `+` launches it 200 ms late, and `send>1` has a peer.
fn dump(rank: usize, ranks: usize, words: &str) -> Value {
    let (mut groups, mut counts) = (BTreeMap::new(), BTreeMap::<&str, u64>::new());
    groups.insert("all", json!({ "ranks": format!("{:?}", (0..ranks).collect::<Vec<_>>()) }));
    let entries = (1_800_000_000_i64..).zip(words.split_whitespace()).map(|(second, word)| {
        let (group, name) = word.trim_end_matches(['!', '+']).split_once(':').unwrap();
        let members = group.chars().filter_map(|it| it.to_digit(10)).collect::<Vec<_>>();
        groups.entry(group).or_insert_with(|| json!({ "ranks": format!("{members:?}") }));
        let count = counts.entry(group).or_default();
        *count += u64::from(!name.contains('>'));
        json!({
            "process_group": [group, ""],
            "collective_seq_id": count,
            "is_p2p": name.contains('>'),
            "profiling_name": format!("nccl:{}", name.replace('>', &format!(" {rank}->"))),
            "state": if word.contains('!') { "scheduled" } else { "completed" },
            "time_created_ns": second * 1_000_000_000 + i64::from(word.contains('+')) * 200_000_000,
        })
    });
    let entries: Vec<Value> = entries.collect();
    json!({ "pg_config": groups, "entries": entries })
}

/// Four like steps. The times are ms in the loader, Python, kernels, and two groups' collectives.
fn trace(rank: usize, [loader, python, compute, first, second]: [f64; 5]) -> Value {
    let length = loader + python + compute + first + second;
    let events = (0..4).flat_map(|step| {
        let span = |cat: &str, name: &str, ms: f64, group: &str| {
            json!({ "cat": cat, "name": name, "ts": f64::from(step) * length * 1e3, "dur": ms * 1e3, "args": { "Process Group Name": group } })
        };
        [
            span("user_annotation", &format!("ProfilerStep#{step}"), length, ""),
            span("user_annotation", "enumerate(DataLoader)#next", loader, ""),
            span("kernel", "gemm", compute, ""),
            span("kernel", "ncclDevKernel_AllReduce", first, "0"),
            span("kernel", "ncclDevKernel_AllGather", second, &format!("own{rank}")),
        ]
    });
    json!({ "distributedInfo": { "rank": rank }, "traceEvents": events.collect::<Vec<_>>() })
}
