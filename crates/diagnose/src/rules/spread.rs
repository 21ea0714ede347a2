//! Follows each sign of congestion to its root, so that victims are named as victims.

use std::collections::{BTreeMap, BTreeSet};

use basics::Share;
use evidence::Place;
use runbooks::{Hypothesis, LimitName, Reason, RuleId};

use crate::topology::LinkRole;
use crate::view::flows::Flow;
use crate::view::subject::Fabric;
use crate::{Cost, Finding, Severity, hypotheses};

/// An overloaded or stalled port, and all that it holds back.
#[derive(Debug, Clone, PartialEq)]
pub struct CongestionTree {
    pub rule: RuleId,
    pub link: Place,
    pub root: Place,
    pub toward: Place,
    pub load: Option<Share>,
    pub branches: Vec<Branch>,
}

/// A transmitter that the root holds back.
#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub port: Place,
    pub toward: Place,
    pub waits_for: Place,
    pub paused: Share,
    pub role: BranchRole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum BranchRole {
    Sender,
    SenderOrVictim,
    Victim,
    Transit,
}

/// A flow where congestion begins, and the fault on its link that says why.
struct CongestionRoot<'a> {
    flow: &'a Flow,
    rule: RuleId,
    /// Else it may be the job's own fan-in.
    is_a_fault: bool,
    senders: Vec<&'a Flow>,
    /// The other ports of a deadlock.
    ring: Vec<&'a Flow>,
}

pub(crate) fn trace<'a>(findings: &mut [Finding], fabric: &'a Fabric<'a>) -> Vec<CongestionTree> {
    let origins = origins(findings, fabric);
    let mut reaching_the_job = BTreeSet::new();
    for finding in findings.iter_mut().filter(|finding| finding.severity > Severity::Note) {
        let Some(origin) = origin_of(finding, &origins, fabric) else { continue };
        if fabric.link(&finding.link).is_some_and(|link| link.link.part != LinkRole::Path) {
            reaching_the_job.insert(origin.flow.link.clone());
        }
        let is_among = |flows: &[&Flow]| flows.iter().any(|flow| flow.link == finding.link);
        let part = match (is_among(&origin.senders), is_among(&origin.ring)) {
            (true, _) => "fabric.sender",
            (_, true) => "fabric.in-the-ring",
            _ => "fabric.victim",
        };
        make_a_victim(finding, (&origin.flow.from, origin.rule), part, fabric);
    }
    blame_slow_receivers(findings, fabric);
    blame_resent_traffic(findings, fabric);
    set_aside_other_peoples(findings, &reaching_the_job, fabric);
    blame_deaf_senders(findings, &origins, fabric);
    fold_groups(findings, &origins, fabric);
    let trees = origins.iter().map(|origin| tree(origin, fabric));
    trees.filter(|tree| !tree.branches.is_empty()).collect()
}

/// `findings` are worst first.
fn origins<'a>(findings: &[Finding], fabric: &'a Fabric<'a>) -> Vec<CongestionRoot<'a>> {
    let (flows, mut origins) = (&fabric.flows, BTreeMap::new());
    let is_a_cause = |finding: &&Finding| {
        // Those who wait for what may be their own fan-in are no more at fault than it is.
        (finding.is_fault()
            || finding.rule == RuleId::Incast
                && finding.reason == Reason::FanIn
                && finding.is_trouble())
            && finding.hypothesis != Hypothesis::SignalIntegrity
    };
    for fault in findings.iter().filter(is_a_cause) {
        let Some(link) = fabric.link(&fault.link) else { continue };
        let begins_here = |flow: &&Flow| match fault.rule {
            RuleId::PfcDeadlock => flow.from == fault.seen_at,
            RuleId::CreditStalls | RuleId::PausedByFabric => {
                flow.held.is_some() && flows.is_an_end(flow)
            }
            _ => flows.is_an_end(flow),
        };
        let has_effects =
            fabric.runbooks.rules.get(&fault.rule).is_some_and(|page| page.holds_traffic);
        for flow in flows.of_link(&link.near.place).filter(begins_here).filter(|_| has_effects) {
            origins.entry(flow.id).or_insert_with(|| CongestionRoot {
                flow,
                rule: fault.rule,
                is_a_fault: fault.is_fault(),
                senders: if flows.is_root(flow) {
                    link.near_side(fabric).senders(flow)
                } else {
                    Vec::new()
                },
                ring: flows.cycle(flow).unwrap_or_default(),
            });
        }
    }
    origins.into_values().collect()
}

/// The origin on another link that this finding is a mere sign of.
fn origin_of<'o, 'a>(
    finding: &Finding,
    origins: &'o [CongestionRoot<'a>],
    fabric: &'a Fabric<'a>,
) -> Option<&'o CongestionRoot<'a>> {
    let (flows, page) = (&fabric.flows, fabric.runbooks.rules.get(&finding.rule)?);
    if !page.spreads_upstream || origins.iter().any(|origin| origin.flow.link == finding.link) {
        return None;
    }
    let link = &fabric.link(&finding.link)?.near.place;
    let held = flows.of_link(link).filter(|flow| flow.held.is_some());
    // A sender into a fan-in still gets its share.
    let is_stuck = flows.of_link(link).any(|flow| flow.is_stuck);
    let origins = || origins.iter().filter(|origin| origin.is_a_fault || !is_stuck);
    let at = |flow: &Flow| origins().find(|origin| origin.flow.id == flow.id);
    let waited_for = held.flat_map(|flow| flows.downstream(flow)).find_map(at);
    // A NIC sees the marks and the losses of every hop, with no pause to follow.
    let is_end_to_end =
        finding.seen_at == *link && fabric.link(link)?.near.is_host() && page.end_to_end;
    let marks =
        |origin: &&CongestionRoot<'_>| flows.holds_the_job(origin.flow) || !origin.ring.is_empty();
    waited_for.or_else(|| origins().filter(|_| is_end_to_end).find(marks))
}

fn make_a_victim(
    finding: &mut Finding,
    (root, rule): (&Place, RuleId),
    part: &str,
    fabric: &Fabric<'_>,
) {
    let cause = fabric.runbooks.in_words(rule);
    let say = |key| fabric.runbooks.say(key, &[("root", root), ("rule", &cause)]);
    finding.statement = format!("{} {}", say(part), finding.statement);
    finding.severity = Severity::Warning;
    finding.fault_on_control = false;
    finding.explained_by = Some(rule);
    finding.victim_of = Some(root.clone());
    finding.settled_by = Some(say("fabric.victim-next"));
    finding.steps = vec![say("fabric.victim-next")];
}

/// A host that cannot drain its NIC holds back those who send to it, though no switch was read to
/// show the way. A sender cannot wait for much longer than the receiver makes it.
fn blame_slow_receivers(findings: &mut [Finding], fabric: &Fabric<'_>) {
    const PASSED_ON_AT_MOST: f64 = 2.0;
    let cost =
        |it: &Finding| it.cost.as_ref().and_then(|cost| cost.range).map(|range| range.least.0);
    let receivers = findings.iter().filter(|it| it.is_fault() && it.rule == RuleId::NicNotDraining);
    let Some(receiver) =
        receivers.max_by(|a, b| cost(a).unwrap_or(0.0).total_cmp(&cost(b).unwrap_or(0.0))).cloned()
    else {
        return;
    };
    let rule = receiver.explained_by.unwrap_or(receiver.rule);
    for finding in findings.iter_mut().filter(|it| it.is_trouble() && it.victim_of.is_none()) {
        let is_a_nics = fabric.link(&finding.link).is_some_and(|link| link.near.is_host());
        let is_its_sign =
            fabric.runbooks.rules.get(&finding.rule).is_some_and(|it| it.fan_in_shows_it);
        let is_within = finding.rule == RuleId::SlowBursts
            || cost(finding) <= cost(&receiver).map(|own| own * PASSED_ON_AT_MOST);
        if is_a_nics && is_its_sign && is_within && finding.link.device != receiver.link.device {
            make_a_victim(finding, (&receiver.link, rule), "fabric.victim", fabric);
        }
    }
}

/// All that follows a lost packet is sent again, which can fill the other links of its path.
fn blame_resent_traffic(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let least = fabric.limit_value(LimitName::CostlyHeldShare);
    let is_costly = |it: &&Finding| {
        matches!(it.rule, RuleId::ErrorsAfterFec | RuleId::CrcErrors)
            && it.is_fault()
            && it.explained_by.is_none()
            && it.cost.as_ref().and_then(Cost::likely) >= least
    };
    let Some((place, rule)) = findings.iter().find(is_costly).map(|it| (it.link.clone(), it.rule))
    else {
        return;
    };
    let is_a_root = |it: &&mut Finding| matches!(it.rule, RuleId::Incast | RuleId::HashCollision);
    for finding in
        findings.iter_mut().filter(is_a_root).filter(|it| it.is_fault() && it.link != place)
    {
        make_a_victim(finding, (&place, rule), "fabric.victim", fabric);
    }
}

/// Congestion on a followed switch is the job's only if something of the job's shows it.
fn set_aside_other_peoples<'a>(
    findings: &mut [Finding],
    reaching_the_job: &BTreeSet<Place>,
    fabric: &'a Fabric<'a>,
) {
    let mut nics = fabric.subjects().filter(|subject| subject.end.is_host());
    let has_end_to_end_signs =
        nics.any(|nic| matches!(hypotheses::end_to_end_sign(nic), hypotheses::EndToEnd::Sign(_)));
    let suspects = fabric.evidence.survey().map_or(&[][..], |survey| &survey.suspects);
    for finding in findings.iter_mut().filter(|finding| finding.severity > Severity::Note) {
        let Some(link) = fabric.link(&finding.link).filter(|link| link.link.part == LinkRole::Path)
        else {
            continue;
        };
        let far = link.link.far.as_ref();
        let is_an_uplink = link.link.joins_switches(fabric.topology);
        let (flows, own) = (&fabric.flows, || fabric.flows.of_link(&link.near.place));
        let drops = finding.rule == RuleId::BufferDrops && own().any(|flow| flows.is_root(flow));
        let is_the_jobs = reaching_the_job.contains(&finding.link)
            || suspects.contains(&finding.link)
            || far.is_some_and(|far| fabric.is_in_job(&far.place.device) == Some(true))
            || own().any(|flow| flows.holds_the_job(flow) || flows.found.busy.contains(&flow.id))
            || (drops && has_end_to_end_signs)
            || (is_an_uplink && finding.hypothesis != Hypothesis::Congestion);
        if !is_the_jobs {
            finding.settled_by = None;
            if finding.is_fault() {
                finding.severity = Severity::Warning;
                let preface = fabric.runbooks.say("fabric.elsewhere", &[]);
                finding.statement = format!("{preface} {}", finding.statement);
            }
        }
    }
}

/// A sender whose congestion control is broken is why the root overflows.
fn blame_deaf_senders(
    findings: &mut [Finding],
    origins: &[CongestionRoot<'_>],
    fabric: &Fabric<'_>,
) {
    for origin in origins {
        let upstream = fabric.flows.upstream(origin.flow);
        let is_deaf = |fault: &&Finding| {
            let page = fabric.runbooks.rules.get(&fault.rule);
            fault.is_fault()
                && fault.hypothesis == Hypothesis::Configuration
                && page.is_some_and(|page| page.explains.contains(&origin.rule) && page.end_to_end)
                && upstream.iter().any(|(flow, _)| flow.from_host && flow.link == fault.link)
        };
        let Some(cause) = findings.iter().find(is_deaf).map(|fault| fault.rule) else {
            continue;
        };
        for finding in
            findings.iter_mut().filter(|it| it.rule == origin.rule && it.link == origin.flow.link)
        {
            finding.explained_by = Some(cause);
        }
    }
}

/// The full members of one group are one fault.
fn fold_groups(findings: &mut [Finding], origins: &[CongestionRoot<'_>], fabric: &Fabric<'_>) {
    for origin in origins {
        let leader = fabric.flows.leading_root(origin.flow);
        let is_alike =
            |other: &CongestionRoot<'_>| other.flow.id == leader.id && other.rule == origin.rule;
        if leader.id == origin.flow.id || !origins.iter().any(is_alike) {
            continue;
        }
        let is_its = |it: &&mut Finding| it.rule == origin.rule && it.seen_at == origin.flow.from;
        for finding in findings.iter_mut().filter(is_its) {
            finding.explained_by.get_or_insert(origin.rule);
        }
    }
}

fn tree<'a>(origin: &CongestionRoot<'a>, fabric: &'a Fabric<'a>) -> CongestionTree {
    let root = origin.flow;
    // Whoever sends through a queue that marks gets CNPs. No other counter clears a paused host.
    let is_cleared = |flow: &Flow| {
        fabric.link(&root.link).map(|link| link.near_side(fabric)).is_some_and(|at| {
            at.reaches(root.marked, LimitName::QuietCnpShare) && at.got_cnps(flow) == Some(false)
        })
    };
    let branch = |(flow, next): (&Flow, &Flow)| {
        let role = match flow.from_host {
            false => BranchRole::Transit,
            true if origin.senders.iter().any(|sender| sender.id == flow.id) => BranchRole::Sender,
            true if origin.rule == RuleId::Incast && !is_cleared(flow) => {
                BranchRole::SenderOrVictim
            }
            true => BranchRole::Victim,
        };
        Some(Branch {
            port: fabric.as_swept(&flow.from),
            toward: flow.to.clone(),
            waits_for: next.from.clone(),
            paused: flow.held?,
            role,
        })
    };
    CongestionTree {
        rule: origin.rule,
        link: root.link.clone(),
        root: root.from.clone(),
        toward: root.to.clone(),
        load: root.load,
        branches: fabric.flows.upstream(root).into_iter().filter_map(branch).collect(),
    }
}
