//! Many hosts may ask the same switch at once. It gets one login, and each command once.

use std::collections::HashMap;

use super::{Batch, Fleet, Reply};

/// The replies line up with the batches.
pub(super) fn run(batches: &[Batch], fleet: &mut dyn Fleet) -> Vec<Reply> {
    let (mut joined, mut places) = (Vec::<Batch>::new(), HashMap::new());
    let mut join = |batch: &Batch| {
        let at = *places.entry((batch.device.clone(), batch.pace as u8)).or_insert(joined.len());
        if at == joined.len() {
            joined.push(Batch { jobs: Vec::new(), ..batch.clone() });
        }
        let all = &mut joined[at].jobs;
        let jobs = batch.jobs.iter().map(|job| {
            all.iter().position(|known| known == job).unwrap_or_else(|| {
                all.push(job.clone());
                all.len() - 1
            })
        });
        (at, jobs.collect::<Vec<_>>())
    };
    let parts: Vec<_> = batches.iter().map(&mut join).collect();
    if joined.len() == batches.len() {
        return fleet.run(batches);
    }
    let replies = fleet.run(&joined);
    let own = |(at, jobs): (usize, Vec<usize>)| {
        let Reply { outputs, route, failure } = &replies[at];
        let outputs = jobs.iter().map(|job| outputs.get(*job).cloned().flatten()).collect();
        Reply { outputs, route: route.clone(), failure: failure.clone() }
    };
    parts.into_iter().map(own).collect()
}
