//! Gathers captures. A pure planner names the next commands; a [`Fleet`] runs them.

mod account;
mod asides;
mod bursts;
mod fleet;
mod gaps;
mod host;
mod in_band;
mod kernel_log;
mod live;
mod need;
mod outstanding;
mod path_gaps;
mod plan;
mod port_names;
mod replay;
mod running_job;
mod shared;
mod targets;

use std::time::Duration;

pub use account::{Account, account};
pub use bursts::sampling_time;
use diagnose::topology::Topology;
use evidence::{Capture, Contact, Ledger, Place, Stage};
pub(crate) use fleet::ask;
pub use fleet::{Batch, Fleet, Reply};
pub use gaps::gaps;
pub use host::between_gpus_and_nics;
pub use kernel_log::gaps as log_gaps;
pub use live::LiveFleet;
pub use outstanding::has_outstanding_commands;
pub use plan::{Planned, next as plan_all, plan_device, plan_sample};
pub use port_names::PortNames;
use rayon::prelude::*;
pub use replay::Replay;
use runbooks::Runbooks;
pub use running_job::RunningJob;
pub use targets::targets;

/// One pass over the devices.
pub struct Pass<'a> {
    pub stage: Stage,
    /// The links, by their near end, that get the reads kept for suspects.
    pub suspects: &'a [Place],
    /// Replaces every platform's deadline for a command.
    pub deadline: Option<Duration>,
}

/// A plan that was sent, its reply, and the fleet's time when it was sent.
pub type Answered = Vec<(Planned, Reply, Duration)>;

/// Evidence that is being gathered.
pub trait Gathering: Send {
    /// Enters the replies to its last plans, and makes the next. With none, it has ended.
    fn advance(&mut self, answered: Answered) -> Vec<Planned>;
}

/// The one loop: plans, runs all that was planned side by side, and plans again.
pub fn gather(all: &mut [impl Gathering], fleet: &mut dyn Fleet) {
    let mut open: Vec<_> = all.iter_mut().map(|it| (it, Answered::new(), Vec::new())).collect();
    while !open.is_empty() {
        open.par_iter_mut().for_each(|(gathering, answered, plans)| {
            *plans = gathering.advance(std::mem::take(answered));
        });
        open.retain(|(.., plans)| !plans.is_empty() && !fleet.is_interrupted());
        let batches = open.iter().flat_map(|(.., plans)| plans).map(|plan| plan.batch.clone());
        let (started, batches) = (fleet.elapsed(), batches.collect::<Vec<_>>());
        let mut replies = shared::run(&batches, fleet).into_iter();
        for (_, answered, plans) in &mut open {
            let replies = plans.drain(..).zip(&mut replies);
            answered.extend(replies.map(|(plan, reply)| (plan, reply, started)));
        }
    }
}

/// One pass of a round whose devices share a ledger.
struct SharedPass<'a> {
    pass: &'a Pass<'a>,
    ledger: &'a mut Ledger,
    runbooks: &'a Runbooks,
    last_read_at: Duration,
}

impl Gathering for SharedPass<'_> {
    fn advance(&mut self, answered: Answered) -> Vec<Planned> {
        let mut is_stuck = !answered.is_empty();
        for (plan, reply, started) in answered {
            let known = self.ledger.evidence().captures.len();
            is_stuck &= reply.failure.is_none() && reply.outputs.iter().all(Option::is_none);
            enter(&plan.batch, plan.labels, reply, self.ledger);
            // A host's own parts have intervals of their own, and must not hold up the links' window.
            let mut new = self.ledger.entries().skip(known);
            if new.any(|it| !it.capture.is_about_the_host() && !it.readings().is_empty()) {
                self.last_read_at = started;
            }
        }
        if is_stuck {
            return Vec::new();
        }
        let topology = Topology::build(self.ledger, self.runbooks);
        plan::next(self.pass, &topology, self.ledger, self.runbooks)
    }
}

/// Runs commands until the planner names no more. Returns the fleet's time at the start of the
/// last exchange that brought readings, from which a window can safely be counted.
pub fn collect(
    pass: &Pass<'_>,
    ledger: &mut Ledger,
    runbooks: &Runbooks,
    fleet: &mut dyn Fleet,
) -> Duration {
    let mut shared = [SharedPass { pass, ledger, runbooks, last_read_at: fleet.elapsed() }];
    gather(&mut shared, fleet);
    shared[0].last_read_at
}

pub fn enter(
    batch: &Batch,
    labels: Vec<(Stage, Option<Place>)>,
    reply: Reply,
    ledger: &mut Ledger,
) {
    let Reply { outputs, route, failure } = reply;
    ledger.note_contact(Contact { device: batch.device.clone(), route, failure });
    let mut captures = Vec::new();
    for ((job, (stage, about)), output) in batch.jobs.iter().zip(labels).zip(outputs) {
        let collected = |output| Capture::collected(&batch.device, &job.line, stage, output);
        captures.extend(output.map(|output| Capture { about, ..collected(output) }));
    }
    // A restart is told from a device's last capture, and the last job's lane may have ended before it.
    if spans_a_restart(&captures) {
        captures.sort_by_key(|capture| capture.started_at);
    }
    for capture in captures {
        ledger.add(capture);
    }
}

/// Whether the device's uptime fell between two of the captures.
fn spans_a_restart(captures: &[Capture]) -> bool {
    let times = |capture: &Capture| capture.started_at.zip(capture.device_clock);
    let mut times: Vec<_> = captures.iter().filter_map(times).collect();
    times.sort_by_key(|(started_at, _)| *started_at);
    !times.is_sorted_by_key(|(_, clock)| clock.started_s)
}

#[cfg(test)]
mod tests;
