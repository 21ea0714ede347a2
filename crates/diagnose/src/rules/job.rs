//! Rules on what the job's own evidence says of its ranks. Each words some kinds of its causes.

use evidence::job::{CauseKind, Correlation, JobCause};
use runbooks::RuleId;

use super::prelude::*;
use crate::topology::ComponentKind;
use crate::{Finding, HostPart};

type Judged = Option<(String, Outcome)>;

/// The first cause of these kinds. With none, it is clear if the logs could have shown one.
fn judge(
    fabric: &Fabric<'_>,
    kinds: &[(CauseKind, Reason)],
    could_show: fn(&Correlation) -> bool,
    conclude: impl Fn(Outcome, Reason, &JobCause) -> Option<Outcome>,
) -> Judged {
    let (logs, asked) = (fabric.logs()?, fabric.evidence.question.host.clone());
    let measure = |count: usize, shown: String| {
        Measure::at_most("job.ranks_at_fault", count as f64, shown, 0.0)
    };
    let reason = |cause: &JobCause| kinds.iter().find(|it| it.0 == cause.kind).map(|it| it.1);
    let Some((cause, reason)) = logs.causes.iter().find_map(|it| Some((it, reason(it)?))) else {
        return could_show(logs)
            .then(|| (asked.unwrap_or_default(), Outcome::clear(measure(0, "none".to_owned()))));
    };
    let mut outcome = Outcome::clear(measure(cause.ranks.len().max(1), cause.who()))
        .with("who", crate::capitalised(&cause.who()))
        .with("detail", &cause.detail)
        .with("quote", cause.quote.as_deref().unwrap_or_default());
    outcome.ranks.clone_from(&cause.ranks);
    outcome.part = Some(part(cause, logs));
    let own = asked.filter(|host| cause.hosts.iter().any(|it| evidence::same_device(it, host)));
    Some((
        own.or(cause.hosts.first().cloned()).unwrap_or_default(),
        conclude(outcome, reason, cause)?,
    ))
}

fn part(cause: &JobCause, logs: &Correlation) -> HostPart {
    let rank = logs.ranks.iter().find(|rank| cause.ranks.first() == Some(&rank.number));
    let gpu = rank.and_then(|rank| rank.gpu.as_ref());
    let (kind, name) = match cause.kind {
        CauseKind::GpuError | CauseKind::GpuStopped | CauseKind::SlowCompute => (
            ComponentKind::Gpu,
            format!(
                "gpu{}",
                String::from_iter(gpu.and_then(|it| it.index).map(|it| it.to_string()))
            ),
        ),
        _ if cause.nic.is_some() => (ComponentKind::Nic, cause.nic.clone().unwrap_or_default()),
        CauseKind::SetUp
        | CauseKind::FailedTransfers
        | CauseKind::FailedRuns
        | CauseKind::SlowSelfTest
        | CauseKind::AllWaiting => return HostPart::whole(),
        _ => (ComponentKind::Process, "process".to_owned()),
    };
    let pci_address = gpu.filter(|_| kind == ComponentKind::Gpu).map(|gpu| gpu.pci_address.clone());
    HostPart { kind, name, pci_address, nvlink: None }
}

#[expect(clippy::unnecessary_wraps, reason = "every conclusion has this type")]
fn fault(outcome: Outcome, reason: Reason, _: &JobCause) -> Option<Outcome> {
    Some(outcome.fault(reason).at_most(Confidence::Medium))
}

fn has_dumps(logs: &Correlation) -> bool {
    logs.dumps > 1
}

fn has_ranks(logs: &Correlation) -> bool {
    logs.ranks.len().max(logs.dumps).max(logs.traces) > 1
}

/// Adds what `runbooks/rdma-errors.toml` says of the error.
fn explained(outcome: Outcome, cause: &JobCause, fabric: &Fabric<'_>) -> Option<Outcome> {
    let error = fabric.runbooks.rdma_errors.iter().find(|error| error.id == cause.detail)?;
    let place = [basics::first_of(&cause.hosts, 4)]
        .into_iter()
        .chain(cause.nic.clone())
        .filter(|it| !it.is_empty());
    let place = Some(place.collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty());
    let word = if error.is_a_transfer { "toward" } else { "on" };
    let place = place.map(|place| format!(" ({word} {place})")).unwrap_or_default();
    Some(
        Outcome { remark: super::set_up_readings::remark(cause, fabric), ..outcome }
            .with("cause", &error.cause)
            .with("where", place)
            .with("confirm", &error.confirm)
            .with("fix", &error.fix),
    )
}

macro_rules! rules {
    ($($name:ident($fabric:ident) $body:block)*) => {
        $(pub(crate) mod $name {
            use super::*;

            pub(crate) fn check($fabric: &Fabric<'_>) -> Judged $body
        })*
    };
}

rules! {
    rdma_set_up(fabric) {
        let conclude = |outcome, reason, cause: &JobCause| fault(explained(outcome, cause, fabric)?, reason, cause);
        judge(fabric, &[(CauseKind::SetUp, Reason::Seen)], has_ranks, conclude)
    }

    rank_died(fabric) {
        let kinds = [
            (CauseKind::OutOfMemory, Reason::OutOfMemory),
            (CauseKind::Signal, Reason::Signalled),
            (CauseKind::Exception, Reason::Raised),
        ];
        judge(fabric, &kinds, has_ranks, fault)
    }

    rank_gpu_failed(fabric) {
        judge(fabric, &[(CauseKind::GpuError, Reason::Raised), (CauseKind::GpuStopped, Reason::Stopped)], has_ranks, fault)
    }

    ranks_disagree(fabric) {
        judge(fabric, &[(CauseKind::Disagreement, Reason::Seen)], has_dumps, fault)
    }

    rank_stuck(fabric) {
        judge(fabric, &[(CauseKind::Stuck, Reason::Seen)], has_dumps, fault)
    }

    rank_late(fabric) {
        let kinds = [
            (CauseKind::SlowLoader, Reason::Loader),
            (CauseKind::SlowPython, Reason::Python),
            (CauseKind::SlowCompute, Reason::Compute),
            (CauseKind::LateLaunch, Reason::Launch),
        ];
        judge(fabric, &kinds, |logs| logs.dumps.max(logs.traces) > 1, fault)
    }

    job_stopped(fabric) {
        let kinds = [
            (CauseKind::Silent, Reason::Silent),
            (CauseKind::SlowCommunication, Reason::Communication),
            (CauseKind::Behind, Reason::Behind),
            (CauseKind::FailedTransfers, Reason::Transfers),
            (CauseKind::FailedRuns, Reason::Runs),
            (CauseKind::SlowSelfTest, Reason::SelfTest),
            (CauseKind::AllWaiting, Reason::AllWaiting),
        ];
        judge(fabric, &kinds, has_ranks, |outcome, reason, cause| {
            let outcome = if reason == Reason::Transfers { explained(outcome, cause, fabric)? } else { outcome };
            let hosts = Some(basics::first_of(&cause.hosts, 8)).filter(|hosts| !hosts.is_empty());
            Some(outcome.with("hosts", hosts.unwrap_or_else(|| "no one host".to_owned())).doubt(reason))
        })
    }
}

pub(super) fn is_of_ranks(finding: &Finding, fabric: &Fabric<'_>) -> bool {
    fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.of_the_ranks)
}

/// What a rank did is an effect of a fault of its host, or of any that stops a job.
pub(super) fn mark_effects(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let page = |finding: &Finding| fabric.runbooks.rules.get(&finding.rule);
    let is_of_ranks = |finding: &Finding| is_of_ranks(finding, fabric);
    let causes = findings.iter().filter(|it| {
        it.is_fault()
            && it.explained_by.is_none()
            && !is_of_ranks(it)
            && page(it).is_some_and(|page| !page.latent)
    });
    let stops = |it: &Finding| {
        page(it).is_some_and(|page| page.ends_jobs)
            || it.cost.as_ref().and_then(Cost::likely) >= Some(0.5)
    };
    let causes: Vec<_> = causes.map(|it| (it.rule, it.link.device.clone(), stops(it))).collect();
    for finding in findings.iter_mut().filter(|it| is_of_ranks(it)) {
        let (host, is_slow) = (&finding.link.device, finding.rule == RuleId::RankLate);
        // Nothing but the program makes ranks issue different operations.
        let explains = |(_, device, stops): &&(RuleId, String, bool)| match finding.rule {
            RuleId::RanksDisagree => false,
            _ if evidence::same_device(device, host) => {
                *stops || is_slow || finding.rule == RuleId::RankGpuFailed
            }
            _ => *stops && (host.is_empty() || !finding.is_fault()),
        };
        finding.explained_by = finding.explained_by.or(causes.iter().find(explains).map(|it| it.0));
    }
}
