//! NVLink racks: each GPU's Xids by their role, and what only the trays together can show.

use std::collections::{BTreeMap, BTreeSet};

use evidence::{Tray, hostlist};
use runbooks::RuleId;

use super::fleet::ODD_SHARE;
use super::logged;
use super::prelude::*;
use crate::view::machine::{LinkXid, XidRole};
use crate::{Finding, HostPart};

/// One link number on so many trays is no coincidence. This tool's own figure.
const MANY_TRAYS: usize = 3;

/// The rules that name where a failure of NVLink began.
const ORIGINS: [RuleId; 5] = [
    RuleId::SwitchTray,
    RuleId::NvlinkBadSignal,
    RuleId::NvlinkTakenDown,
    RuleId::NvlinkFailed,
    RuleId::NvlinkDown,
];
/// What a GPU shows once a request of its own has gone unanswered.
const AFTERMATH: [RuleId; 3] = [RuleId::NvlinkVictim, RuleId::GpuLost, RuleId::GpuXid];
/// What each tray shows of a switch tray's failure.
const AT_THE_GPUS: [RuleId; 6] = [
    RuleId::NvlinkBadSignal,
    RuleId::NvlinkTakenDown,
    RuleId::NvlinkFailed,
    RuleId::NvlinkDown,
    RuleId::NvlinkErrors,
    RuleId::NvlinkUnregistered,
];

/// The most telling Xid of these roles, with `{links}` and `{meaning}` filled in.
fn worst<'a>(
    gpu: Unit<'a>,
    roles: &[XidRole],
    judge: impl FnOnce(&LinkXid<'a>, Outcome) -> Outcome,
) -> Option<Outcome> {
    let mut all = gpu.link_xids()?;
    all.retain(|xid| roles.contains(&xid.role));
    let weight = |xid: &LinkXid<'_>| (!xid.event.when.is_history(), xid.role);
    let Some(xid) = all.iter().max_by_key(|xid| (weight(xid), xid.event.when.nearness())) else {
        return Some(logged::none(Metric::NvlinkXid));
    };
    let links: BTreeSet<u16> =
        all.iter().filter(|it| weight(it) == weight(xid)).filter_map(|it| it.link).collect();
    let outcome = logged::some(Metric::NvlinkXid, &xid.event, format!("Xid {}", xid.code));
    let outcome = outcome.with("meaning", xid.meaning).with("links", numbers(&links));
    Some(match xid.role {
        _ if xid.event.when.is_history() => outcome.note(Reason::History),
        // The link that such a line names is only the way that its request went.
        XidRole::Noise | XidRole::Echo | XidRole::Victim => judge(xid, outcome),
        _ => judge(xid, outcome.on_nvlink(xid.link)),
    })
}

fn numbers(links: &BTreeSet<u16>) -> String {
    links.iter().map(u16::to_string).collect::<Vec<_>>().join(", ")
}

/// As [`logged::failure`], in one sentence whenever it happened.
fn failure(gpu: Unit<'_>, xid: &LinkXid<'_>, outcome: Outcome, reason: Reason) -> Outcome {
    let judged = logged::failure(gpu, &xid.event, outcome);
    Outcome { reason: judged.reason.map(|(severity, _)| (severity, reason)), ..judged }
}

pub(super) fn nvlink_bad_signal(gpu: Unit<'_>) -> Option<Outcome> {
    worst(gpu, &[XidRole::BadSignal, XidRole::EarlyWarning], |xid, outcome| match xid.role {
        XidRole::BadSignal => failure(gpu, xid, outcome, Reason::WentDown),
        _ => outcome.doubt(Reason::Strained),
    })
}

pub(super) fn nvlink_taken_down(gpu: Unit<'_>) -> Option<Outcome> {
    worst(gpu, &[XidRole::FarEnd, XidRole::Contained, XidRole::ByCommand], |xid, outcome| match xid
        .role
    {
        XidRole::FarEnd => failure(gpu, xid, outcome, Reason::FarEnd),
        XidRole::Contained => {
            let cause = cause_of_containment(gpu, xid.link)
                .unwrap_or_else(|| "Nothing that was read gives the cause".to_owned());
            failure(gpu, xid, outcome.with("cause", cause), Reason::Contained)
        }
        _ => failure(gpu, xid, outcome, Reason::ByCommand).at_most(Confidence::Low),
    })
}

fn cause_of_containment(gpu: Unit<'_>, link: Option<u16>) -> Option<String> {
    let is_of_the_signal = |xid: &LinkXid<'_>| {
        xid.link == link && matches!(xid.role, XidRole::BadSignal | XidRole::EarlyWarning)
    };
    let logged = gpu.link_xids()?.into_iter().rfind(is_of_the_signal);
    let counted = || {
        let totals = [Metric::NvlinkSymbolErrors, Metric::NvlinkRecoveryTotal]
            .into_iter()
            .flat_map(|it| gpu.end.values(it));
        totals
            .into_iter()
            .any(|(own, total)| Some(own) == link && total.as_count() > Some(0))
            .then_some("errors that it could not repair")
    };
    Some(format!(
        "Before that, the same link showed its cause: {}",
        logged.map(|it| it.meaning).or_else(counted)?
    ))
}

pub(super) fn nvlink_failed(gpu: Unit<'_>) -> Option<Outcome> {
    worst(gpu, &[XidRole::OwnFailure, XidRole::Unknown], |xid, outcome| match xid.role {
        XidRole::OwnFailure => failure(gpu, xid, outcome, Reason::Lost),
        _ => outcome.doubt(Reason::NonFatal),
    })
}

pub(super) fn nvlink_victim(gpu: Unit<'_>) -> Option<Outcome> {
    worst(gpu, &[XidRole::Victim, XidRole::Echo, XidRole::Noise], |xid, outcome| match xid.role {
        XidRole::Noise => outcome.note(Reason::Other),
        _ => outcome.doubt(Reason::Elsewhere),
    })
}

/// Each of a GPU's links goes to another switch chip, the same one from every tray. That is unverified.
pub(super) fn switch_tray(trays: &[Tray], _: &Fabric<'_>) -> Option<(String, Outcome)> {
    let mut failing = BTreeMap::<(&Option<String>, u16), Vec<&Tray>>::new();
    for (tray, link) in
        trays.iter().flat_map(|tray| tray.failing_links.iter().map(move |link| (tray, *link)))
    {
        failing.entry((&tray.cluster_uuid, link)).or_default().push(tray);
    }
    let most = failing.values().map(Vec::len).max().unwrap_or_default();
    let measure = Measure::at_most(
        "nvlink.trays_failing_on_one_link",
        most as f64,
        basics::counted(most, "tray"),
        (MANY_TRAYS - 1) as f64,
    );
    failing.retain(|_, trays| trays.len() >= MANY_TRAYS);
    let Some(((rack, _), hit)) = failing.iter().max_by_key(|(_, trays)| trays.len()) else {
        return (trays.len() >= MANY_TRAYS).then(|| (String::new(), Outcome::clear(measure)));
    };
    let links =
        numbers(&failing.keys().filter(|(own, _)| own == rack).map(|(_, link)| *link).collect());
    let chassis = hit
        .iter()
        .find_map(|tray| tray.chassis.as_ref())
        .map(|it| format!(" of chassis {it}"))
        .unwrap_or_default();
    let name = format!("tray behind NVLink {links}{chassis}");
    let outcome = Outcome {
        part: Some(HostPart { kind: ComponentKind::Nvswitch, name, ..HostPart::whole() }),
        ..Outcome::clear(measure)
    }
    .with("links", links)
    .with("hosts", hostlist::compress(hit.iter().map(|tray| tray.host.as_str())))
    .fault(Reason::Shared);
    Some((
        String::new(),
        outcome.at_most(if rack.is_some() { Confidence::Medium } else { Confidence::Low }),
    ))
}

pub(super) fn clique_differs(trays: &[Tray], fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let mut chassis = BTreeMap::<_, BTreeMap<_, Vec<&Tray>>>::new();
    for tray in trays.iter().filter(|tray| tray.clique.is_some()) {
        let Some(rack) = tray.chassis.as_ref().or(tray.cluster_uuid.as_ref()) else { continue };
        chassis
            .entry(rack)
            .or_default()
            .entry((&tray.cluster_uuid, tray.clique))
            .or_default()
            .push(tray);
    }
    let odd = chassis.values().find_map(|domains| {
        let all: usize = domains.values().map(Vec::len).sum();
        let usual = domains.values().find(|it| it.len() * 2 > all)?;
        Some((domains.values().find(|it| it.len() as f64 <= all as f64 * ODD_SHARE)?, usual))
    });
    let measure = |is_right, shown: &str| {
        Outcome::clear(Measure::holds("nvlink.one_domain", is_right, shown))
    };
    let Some((odd, usual)) = odd else {
        return (trays.len() > 1).then(|| (String::new(), measure(true, "no tray stands apart")));
    };
    let tray = odd.first()?;
    let domain = |it: &Tray| {
        format!(
            "clique {} of {}",
            it.clique.unwrap_or_default(),
            it.cluster_uuid.as_deref().unwrap_or("no cluster")
        )
    };
    let outcome = measure(false, &domain(tray))
        .with("usual", domain(usual[0]))
        .with("count", usual.len())
        .with("hosts", hostlist::compress(odd.iter().map(|it| it.host.as_str())));
    // Partitions can be deliberate, so it is a fault only among one job's trays.
    let is_one_job = fabric.has_symptom() || fabric.evidence.question.symptom.job.is_some();
    Some((
        tray.host.clone(),
        if is_one_job {
            outcome.fault(Reason::Alone).at_most(Confidence::Medium)
        } else {
            outcome.warning(Reason::Alone)
        },
    ))
}

/// Which findings and signs of other hosts the round's NVLink faults account for.
pub(crate) struct Aftermath {
    origin: Option<RuleId>,
    victims: BTreeSet<String>,
    behind_the_switch: BTreeSet<String>,
    has_own_mismatch: bool,
}

impl Aftermath {
    /// `signs` are the rule and the host of each sign that a sweep's survey has besides.
    pub fn of<'a>(
        findings: &'a [Finding],
        signs: impl Iterator<Item = (RuleId, &'a String)>,
    ) -> Self {
        let is_a_fault =
            |rule: &RuleId| findings.iter().any(|it| it.rule == *rule && it.is_fault());
        let doubts =
            findings.iter().filter(|it| it.is_trouble()).map(|it| (it.rule, &it.link.device));
        let victims = doubts.chain(signs).filter(|(rule, _)| *rule == RuleId::NvlinkVictim);
        let shared = findings.iter().filter(|it| it.rule == RuleId::SwitchTray);
        let shared = shared.filter_map(|it| hostlist::expand(it.figures.get("hosts")?).ok());
        Self {
            behind_the_switch: shared.flatten().collect(),
            origin: ORIGINS.into_iter().find(is_a_fault),
            victims: victims.map(|(_, host)| host.clone()).collect(),
            has_own_mismatch: is_a_fault(&RuleId::ImexMismatch),
        }
    }

    pub fn cause_of(&self, rule: RuleId, host: &str) -> Option<RuleId> {
        match self.origin {
            _ if rule == RuleId::ImexPeers => self.has_own_mismatch.then_some(RuleId::ImexMismatch),
            Some(RuleId::SwitchTray) if AT_THE_GPUS.contains(&rule) => {
                self.origin.filter(|_| self.behind_the_switch.contains(host))
            }
            origin => origin.filter(|_| AFTERMATH.contains(&rule) && self.victims.contains(host)),
        }
    }
}

pub(super) fn mark_effects(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let aftermath = Aftermath::of(findings, std::iter::empty());
    for finding in findings {
        // A GPU that fails by itself logs a hardware Xid of its own.
        let is_lost = finding.rule == RuleId::GpuLost && finding.reason != Reason::NeedsRecovery;
        let is_its_own = finding.is_fault() && (finding.rule == RuleId::GpuXid || is_lost);
        let of_the_ranks =
            fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.of_the_ranks);
        let rule = if of_the_ranks { RuleId::NvlinkVictim } else { finding.rule };
        let cause = aftermath.cause_of(rule, &finding.link.device).filter(|_| !is_its_own);
        finding.explained_by = cause.or(finding.explained_by);
    }
}
