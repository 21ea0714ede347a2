//! Gathers captures. A pure planner names the next commands; a [`Fleet`] runs them.

mod account;
mod asides;
mod fleet;
mod gaps;
mod host;
mod in_band;
mod kernel_log;
mod need;
mod outstanding;
mod path_gaps;
mod plan;
mod port_names;
mod replay;
mod ssh_fleet;
mod targets;
mod visit;

use std::time::Duration;

pub use account::{Account, account};
pub use fleet::{Batch, Conversation, Fleet, Reply, Step};
pub use gaps::gaps;
pub use host::between_gpus_and_nics;
pub use kernel_log::gaps as log_gaps;
pub use outstanding::has_outstanding_commands;
pub use port_names::PortNames;
pub use replay::{Recorded, Replay};
pub use ssh_fleet::SshFleet;
pub use visit::{Neighbour, Progress, Visit};

use crate::evidence::{Capture, Contact, Ledger, Place, Stage};
use crate::runbook::Runbooks;
use crate::topology::Topology;

/// One pass over the devices.
pub struct Pass<'a> {
    pub stage: Stage,
    /// The links, by their near end, that get the reads kept for suspects.
    pub suspects: &'a [Place],
    /// Replaces every platform's deadline for a command.
    pub deadline: Option<Duration>,
}

/// Runs commands until the planner names no more. Returns the fleet's time at the start of the
/// last exchange that brought readings, from which a window can safely be counted.
pub fn collect(
    pass: &Pass<'_>,
    ledger: &mut Ledger,
    runbooks: &Runbooks,
    fleet: &mut dyn Fleet,
) -> Duration {
    let mut last_read_at = fleet.elapsed();
    loop {
        let planned = plan::next(pass, &Topology::build(ledger, runbooks), ledger, runbooks);
        let (batches, labels): (Vec<_>, Vec<_>) =
            planned.into_iter().map(|plan| (plan.batch, plan.labels)).unzip();
        if batches.is_empty() {
            return last_read_at;
        }
        let started = fleet.elapsed();
        let replies = fleet.run(&batches);
        let known = ledger.evidence().captures.len();
        let mut device_was_lost = false;
        for ((batch, labels), reply) in batches.iter().zip(labels).zip(replies) {
            device_was_lost |= reply.failure.is_some();
            enter(batch, labels, reply, ledger);
        }
        // A host's own parts have intervals of their own, and must not hold up the links' window.
        let mut of_ports =
            ledger.entries().skip(known).filter(|it| !it.capture.is_about_the_host());
        if of_ports.any(|entry| !entry.readings().is_empty()) {
            last_read_at = started;
        }
        if fleet.is_interrupted() || (ledger.evidence().captures.len() == known && !device_was_lost)
        {
            return last_read_at;
        }
    }
}

fn enter(batch: &Batch, labels: Vec<(Stage, Option<Place>)>, reply: Reply, ledger: &mut Ledger) {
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
