//! Tells a device's OS from its answers to the probes, before anything else is sent.

use evidence::{Ledger, Problem, Stage};
use runbooks::{Platform, Probe, Role, Runbooks};

#[derive(Debug, Clone, Copy)]
pub enum Recognition<'a> {
    Known(&'a Platform),
    /// An OS that has no runbook.
    Unsupported(&'a str),
    /// This probe is the next to send.
    Ask(&'a str),
    /// This probe hung, so no more are sent.
    Hung(&'a str),
    Unknown,
}

pub fn recognise<'a>(
    device: &str,
    expected: Role,
    ledger: &Ledger,
    runbooks: &'a Runbooks,
) -> Recognition<'a> {
    let mut hung = None;
    // A sweep's hosts are the job's own, and hundreds of them are not each asked if they are a switch.
    // Nor is a Kubernetes node.
    let is_a_node = ledger.evidence().question.via == Some(evidence::Via::Kubernetes);
    let is_swept = (ledger.evidence().is_read_in_brief() || is_a_node) && expected == Role::Host;
    let names_a_host = |probe: &Probe| {
        let mut platforms =
            probe.answer.iter().filter_map(|it| runbooks.platforms.get(&it.platform));
        platforms.any(|platform| platform.role == Role::Host)
    };
    let is_sent = |probe: &&Probe| {
        probe.only_to.is_none_or(|role| role == expected) && (!is_swept || names_a_host(probe))
    };
    for probe in runbooks.probes.iter().filter(is_sent) {
        let Some(entry) = ledger.runs(device, &probe.command, Stage::Map).pop() else {
            return Recognition::Ask(&probe.command);
        };
        if let Some(answer) =
            probe.answer.iter().find(|answer| entry.capture.stdout.contains(&answer.contains))
        {
            let platform = runbooks.platforms.get(answer.platform.as_str());
            return platform.map_or(Recognition::Unsupported(&answer.platform), Recognition::Known);
        }
        // One hung tool may be the switch's own; two mean that the device answers nothing. A sweep
        // waits for only one.
        if entry.problem() == Some(&Problem::TimedOut)
            && (hung.replace(&probe.command).is_some() || ledger.evidence().is_read_in_brief())
        {
            break;
        }
    }
    hung.map_or(Recognition::Unknown, |command| Recognition::Hung(command))
}
