//! The rank whose collectives are shortest step after step, since the others' include waiting for
//! it, and what it spends that time on. No common clock is needed. The limits are this tool's own.

use std::collections::BTreeMap;

use evidence::job::{CauseKind, JobCause};

use super::trace::{Step, Trace};

/// Of a step, for which the others wait.
const COSTLY: f64 = 0.1;
/// Of the steps.
const USUALLY: f64 = 0.75;
const FEWEST_STEPS: usize = 2;

/// What a step spends outside one group's collectives.
fn spans(step: &Step, group: &str) -> [(CauseKind, f64); 4] {
    let all: f64 = step.collectives_us.values().sum();
    [
        (CauseKind::SlowLoader, step.loader_us),
        (CauseKind::SlowCompute, step.compute_us),
        (CauseKind::SlowCommunication, all - step.collectives_us[group]),
        (CauseKind::SlowPython, (step.length_us - step.loader_us - step.compute_us - all).max(0.0)),
    ]
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = values.collect::<Vec<_>>();
    values.sort_by(f64::total_cmp);
    values
}

/// The ranks that the rest of one group wait for in one step, each with its longest excess.
fn late(peers: &[(u32, &Step)], group: &str) -> Vec<(u32, CauseKind, f64)> {
    let of_all = |value: &dyn Fn(&Step) -> f64| sorted(peers.iter().map(|(_, step)| value(step)));
    let waiting = of_all(&|step| step.collectives_us[group])[peers.len() / 2];
    let usual =
        [0, 1, 2, 3].map(|at| of_all(&|step| spans(step, group)[at].1)[(peers.len() - 1) / 2]);
    let judge = |&(rank, step): &(u32, &Step)| {
        let wait = waiting - step.collectives_us[group];
        let excess = spans(step, group)
            .into_iter()
            .zip(usual)
            .map(|((kind, own), usual)| (kind, own - usual));
        let (kind, excess) = excess.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        (wait >= step.length_us * COSTLY && excess >= wait / 2.0 && wait > 0.0)
            .then_some((rank, kind, excess))
    };
    peers.iter().filter_map(judge).collect()
}

pub(super) fn causes(traces: &BTreeMap<u32, Trace>) -> Vec<JobCause> {
    let is_a_pipeline = traces.values().any(|trace| trace.is_a_pipeline);
    let mut alike: BTreeMap<_, Vec<(u32, &Step)>> = BTreeMap::new();
    for (rank, trace) in traces {
        // The stages of a pipeline differ by design, and each runs its own number of kernels.
        let stage = trace.steps.values().map(|step| step.kernels).max().filter(|_| is_a_pipeline);
        for (number, step) in trace.steps.iter().filter(|_| stage != Some(0)) {
            for group in step.collectives_us.keys() {
                alike.entry((group, stage, number)).or_default().push((*rank, step));
            }
        }
    }
    let mut excesses: BTreeMap<_, BTreeMap<u64, f64>> = BTreeMap::new();
    for ((group, _, number), peers) in &alike {
        for (rank, kind, excess) in late(peers, group) {
            excesses.entry((kind, rank)).or_default().insert(**number, excess);
        }
    }
    let mut found: BTreeMap<CauseKind, JobCause> = BTreeMap::new();
    for ((kind, rank), steps) in excesses {
        let all = traces[&rank].steps.len();
        if steps.len() >= FEWEST_STEPS && steps.len() as f64 >= all as f64 * USUALLY {
            let usual = sorted(steps.values().copied())[steps.len() / 2] / 1e3;
            let detail =
                format!("{usual:.0} ms longer than the others, in {} of {all} steps", steps.len());
            found.entry(kind).or_insert_with(|| JobCause::new(kind, [], detail)).ranks.push(rank);
        }
    }
    // One that waits for a straggler in one group comes late to the next.
    if found.len() > 1 {
        found.remove(&CauseKind::SlowCommunication);
    }
    found.into_values().collect()
}
