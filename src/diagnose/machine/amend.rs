//! Adds what the hosts' own parts show to an assessment that was drawn from the links.

use std::collections::BTreeMap;
use std::fmt::Display;

use fabric_doctor_parsers::{Index, Metric};

use super::{Host, Unit};
use crate::diagnose::subject::Fabric;
use crate::diagnose::{
    Finding, Judgement, Location, PortCounter, Shortfall, Signature, Status, Verdict,
};
use crate::evidence::{Gap, GapKind};
use crate::runbook::Hypothesis;
use crate::topology::ComponentKind;

pub(in crate::diagnose) fn amend_hypotheses<'a>(
    hypotheses: &mut BTreeMap<Hypothesis, Judgement>,
    findings: &[Finding],
    hosts: &'a [Host<'a>],
    shortfall: &Shortfall,
) {
    for (hypothesis, judgement) in hypotheses {
        // Faults come first, then doubts.
        let sign = findings.iter().find(|finding| {
            finding.hypothesis == *hypothesis
                && (finding.is_fault() || finding.settled_by.is_some() && !finding.fault_on_control)
        });
        let amended = match sign {
            Some(finding) if finding.part.is_some() => Some(Judgement {
                status: if finding.is_fault() { Status::Supported } else { Status::Undecided },
                evidence: finding.statement.clone(),
                next: finding.settled_by.clone().filter(|_| !finding.is_fault()),
                link: Some(finding.link.clone()),
            }),
            None if *hypothesis == Hypothesis::Host => without_a_sign(hosts, shortfall),
            _ => None,
        };
        if let Some(amended) = amended {
            *judgement = amended;
        }
    }
}

/// The hardware can be cleared, but not the job's own code: a symptom keeps the host in question.
fn without_a_sign<'a>(hosts: &'a [Host<'a>], shortfall: &Shortfall) -> Option<Judgement> {
    let first = hosts.first()?;
    let gpus = |host: &'a Host<'a>| {
        host.of_kind(ComponentKind::Gpu).filter(|gpu| gpu.utilisation().is_some())
    };
    let all = |holds: &dyn Fn(&'a Host<'a>) -> bool| hosts.iter().all(holds);
    let is_timed = |metric| {
        move |host: &'a Host<'a>| {
            host.whole().end.rise(metric).is_some_and(|rise| rise.interval().is_some())
        }
    };
    let is_busy = |gpu: Unit<'a>| !gpu.busy_samples(Metric::GpuUtilizationPct).is_empty();
    let topics = [
        ("GPUs", all(&|host| gpus(host).next().is_some())),
        ("host load", all(&is_timed(Metric::HostCpuTicks))),
        (
            "kernel log",
            !shortfall.log_is_too_short
                && all(&|host| !host.whole().end.history(Metric::LogLines).is_empty()),
        ),
    ];
    let listed = |wanted: bool| {
        let names = topics.iter().filter(|(_, is_read)| *is_read == wanted);
        names.map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    };
    let (read, unread) = (listed(true), listed(false));
    let key = match () {
        () if read.is_empty() => return None,
        () if !unread.is_empty() => "host-partly-read",
        () if !all(&|host| gpus(host).any(is_busy)) => "host-gpus-idle",
        () if first.has_symptom || shortfall.is_cut_short => "host-unprofiled",
        () => "host",
    };
    let figures: [(&str, &dyn Display); 2] = [("read", &read), ("unread", &unread)];
    let say = |section| first.fabric.runbooks.say(&format!("{section}.{key}"), &figures);
    let (status, evidence, next) = match key {
        "host" => (Status::RuledOut, say("ruled-out"), None),
        _ => (Status::Undecided, say("undecided"), Some(say("next"))),
    };
    Some(Judgement { status, evidence, next, link: None })
}

pub(in crate::diagnose) fn amend_verdict(
    verdict: &mut Verdict,
    findings: &[Finding],
    hosts: &[Host<'_>],
    fabric: &Fabric<'_>,
) {
    let question = &fabric.evidence.question;
    if let Some(rule) = &verdict.rule {
        let seen_at = verdict.location.seen_at.as_ref();
        let leading = findings.iter().find(|it| it.rule == *rule && Some(&it.seen_at) == seen_at);
        let Some(fault) = leading.filter(|fault| fault.part.is_some()) else { return };
        if fabric.link(&fault.link).is_none() {
            let (device, seen_at) = (Some(fault.link.device.clone()), seen_at.cloned());
            verdict.location = Location { device, seen_at, ..Location::default() };
        }
        verdict.location.part.clone_from(&fault.part);
        return;
    }
    if verdict.location.device.is_none() {
        verdict.location.device = hosts.first().map(|host| host.name().to_owned());
    }
    // Elimination favours none of several hosts.
    if verdict.signature == Signature::Host && !question.more_hosts.is_empty() {
        let hosts = question.hosts().cloned().collect::<Vec<_>>().join(", ");
        let which = fabric.runbooks.say("verdict.which-host", &[("hosts", &hosts)]);
        verdict.statement = format!("{} {which}", verdict.statement);
        verdict.location = Location::default();
    }
    if let Some(bandwidth) = findings.iter().find(|finding| finding.rule == "bus-bandwidth") {
        verdict.statement = format!("{} {}", bandwidth.statement, verdict.statement);
        if bandwidth.case == "at-line-rate" && verdict.signature == Signature::NoFaultFound {
            verdict.next = fabric.runbooks.say("verdict.at-line-rate-next", &[]);
        }
    }
}

/// Without root, lspci answers, but leaves out the very registers that it was asked for.
pub(in crate::diagnose) fn gaps<'a>(hosts: &'a [Host<'a>]) -> impl Iterator<Item = Gap> {
    let is_denied = |unit: Unit<'_>| unit.end.flag(Metric::PcieAccessDenied) == Some(true);
    hosts.iter().filter(move |host| host.of_kind(ComponentKind::Bridge).any(is_denied)).map(
        |host| {
            Gap::worded(
                GapKind::NotPermitted,
                host.name(),
                "lspci-denied",
                &[],
                host.fabric.runbooks,
            )
        },
    )
}

/// A host has hundreds of counters that never move, so only those that rose get a row.
pub(in crate::diagnose) fn counters<'a>(hosts: &'a [Host<'a>]) -> Vec<PortCounter> {
    let parts = hosts.iter().flat_map(Host::units).filter(|it| it.name.kind != ComponentKind::Nic);
    let rows = parts.flat_map(|unit| {
        let risen = unit.end.window.counters().filter(|counter| {
            counter.rise().happened() && matches!(counter.index, None | Some(Index::Link(_)))
        });
        risen.map(move |it| PortCounter { place: unit.end.place.clone(), counter: it.clone() })
    });
    rows.collect()
}
