//! How a script runs a firmware tool: with no time limit, and one at a time on each adapter.

use std::collections::HashSet;

use super::script::time_limit;
use crate::{Ending, Job, Output, adapter_held_by};

pub(super) const FUNCTION: &str = include_str!("spared.sh");

/// The adapters on which a session stopped waiting for a firmware tool, which may still run.
#[derive(Default)]
pub(crate) struct Abandoned(HashSet<String>);

impl Abandoned {
    /// `output` is None for a job that was not heard to start, which a lost script may have reached.
    pub fn note(&mut self, job: &Job, output: Option<&Output>, was_lost: bool) {
        if output.map_or(was_lost, |output| output.ending != Ending::Finished) {
            self.0.extend(adapter_held_by(&job.line).map(str::to_owned));
        }
    }

    pub fn bars(&self, job: &Job) -> bool {
        adapter_held_by(&job.line).is_some_and(|adapter| self.0.contains(adapter))
    }

    /// The words that go before a firmware tool in a script. None for any other job.
    pub(super) fn call_for(&self, job: &Job) -> Option<String> {
        let adapter = adapter_held_by(&job.line)?.replace('\'', "");
        let patience = time_limit(job).as_secs().div_ceil(2);
        let turn = if self.bars(job) { "again" } else { "first" };
        Some(format!("spared {patience} '/sys/bus/pci/devices/{adapter}.0' {turn}"))
    }
}
