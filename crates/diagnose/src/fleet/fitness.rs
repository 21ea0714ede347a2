//! Whether each node of a qualification may go back into service.

use std::collections::{BTreeMap, BTreeSet};

use basics::Gbps;
use evidence::{BriefFinding, Evidence, Gap, GapKind, Open, Survey, SurveyedDevice};
use runbooks::{Hypothesis, RuleId, Runbooks};

use crate::topology::LinkRole;
use crate::traffic::Side;
use crate::view::subject::Fabric;
use crate::{Assessment, Finding, LinkSummary, Severity, Status};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Fitness {
    #[strum(serialize = "unfit")]
    Unfit,
    #[strum(serialize = "cannot tell")]
    CannotTell,
    #[strum(serialize = "fit")]
    Fit,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub host: String,
    pub fitness: Fitness,
    pub why: String,
    pub next: Option<String>,
}

/// Worst first, each with the sign that decided it.
pub(super) fn nodes(
    survey: &Survey,
    signs: &[BriefFinding],
    findings: &[Finding],
    fabric: &Fabric<'_>,
) -> Vec<(Node, Option<BriefFinding>)> {
    let mut by_host: BTreeMap<&str, Vec<&BriefFinding>> = BTreeMap::new();
    for sign in signs.iter().chain(survey.hosts().flat_map(|host| &host.signs)) {
        by_host.entry(&sign.link.device).or_default().push(sign);
    }
    let is_a_fault = |sign: &BriefFinding| sign.severity == Severity::Fault;
    // Only a few of the hosts that differ from the fleet are set beside their controls.
    let of_settings =
        signs.iter().filter(|it| is_a_fault(it) && it.hypothesis == Hypothesis::Configuration);
    let confirmed: BTreeSet<RuleId> = of_settings.map(|it| it.rule).collect();
    let judge = |host: &SurveyedDevice| {
        let own = || by_host.get(host.name.as_str()).into_iter().flatten().copied();
        let node = |fitness, why: &str, next| Node {
            host: host.name.clone(),
            fitness,
            why: why.to_owned(),
            next,
        };
        // Congestion is the fabric's doing, unless the node itself storms.
        let is_its_own = |it: &BriefFinding| {
            it.hypothesis != Hypothesis::Congestion || it.rule == RuleId::PfcStorm
        };
        if let Some(fault) = own().find(|it| is_a_fault(it) && is_its_own(it)) {
            return (node(Fitness::Unfit, &fault.statement, None), Some(fault.clone()));
        }
        let doubt =
            own().find(|it| is_a_fault(it) || it.leaves_open || confirmed.contains(&it.rule));
        match (&host.unread, doubt, host.unproven.first()) {
            (Some(why), ..) => {
                let why = fabric.runbooks.say("qualify.unread", &[("why", why)]);
                (
                    node(Fitness::CannotTell, &why, host.gaps.first().map(|gap| gap.how.clone())),
                    None,
                )
            }
            (_, Some(doubt), _) => {
                let whole =
                    findings.iter().filter(|it| it.rule == doubt.rule && it.settled_by.is_some());
                let next = whole
                    .min_by_key(|it| it.link != doubt.link)
                    .filter(|it| it.link.device == host.name);
                (
                    node(
                        Fitness::CannotTell,
                        &doubt.statement,
                        next.and_then(|it| it.settled_by.clone()),
                    ),
                    Some(doubt.clone()),
                )
            }
            (.., Some(open)) => (node(Fitness::CannotTell, &open.why, open.next.clone()), None),
            _ => (node(Fitness::Fit, &what_passed(host, fabric), None), None),
        }
    };
    let mut nodes: Vec<_> = survey.hosts().map(judge).collect();
    nodes.sort_by_key(|(node, sign)| (node.fitness, sign.is_none()));
    nodes
}

fn what_passed(host: &SurveyedDevice, fabric: &Fabric<'_>) -> String {
    let say = |key, figure: (&str, &dyn std::fmt::Display)| fabric.runbooks.say(key, &[figure]);
    let slowest = fabric.traffic.as_ref().and_then(|results| {
        let nics = host.ports.iter().filter_map(|port| results.position(&host.place(port)));
        let flows = nics.flat_map(|nic| Side::BOTH.map(|side| results.best(nic, side)));
        flows.filter_map(|flow| Some(flow?.rate?.0)).reduce(f64::min)
    });
    let gpus = say(
        host.gpus.map_or("qualify.no-gpus", |_| "qualify.gpus"),
        ("count", &host.gpus.unwrap_or_default()),
    );
    let traffic =
        slowest.map(|rate| say("qualify.traffic", ("rate", &Gbps(rate)))).unwrap_or_default();
    fabric.runbooks.say(
        "qualify.sound",
        &[("rails", &host.ports.len()), ("gpus", &gpus), ("traffic", &traffic)],
    )
}

/// What one node's own round, with no finding against it, still does not show to be sound.
pub(crate) fn unproven(
    own: &Assessment,
    has_gpus: bool,
    evidence: &Evidence,
    runbooks: &Runbooks,
) -> Vec<Open> {
    let links = || own.links.iter().filter(|link| link.part == LinkRole::Subject);
    let gaps = own.gaps.iter().filter(|gap| evidence.question.host.as_ref() == Some(&gap.device));
    let hides_a_check = |gap: &&Gap| {
        let ran = |programs: &[&str]| {
            gap.commands.iter().flat_map(|it| it.split(' ')).any(|it| programs.contains(&it))
        };
        let lacks_its_optic = |link: &LinkSummary| {
            gap.ports.contains(&link.near.port)
                && (link.near.raw_ber.is_none() || link.near.least_light.is_none())
        };
        match gap.kind {
            GapKind::TimedOut
            | GapKind::NotRun
            | GapKind::UnsafeName
            | GapKind::UnknownPort
            | GapKind::NotRefreshed
            | GapKind::WrongClock
            | GapKind::ReadOnce => true,
            // A log that begins after the repair is whole: the repair restarted the host.
            GapKind::Reset => !gap.ports.is_empty(),
            _ if ran(&["journalctl", "dmesg"]) => has_gpus,
            GapKind::ToolMissing => false,
            GapKind::NotPermitted if ran(&["mlxlink", "mstlink", "-m"]) => {
                links().any(lacks_its_optic)
            }
            _ => ran(&["nvidia-smi"]),
        }
    };
    let of_gaps = gaps.filter(hides_a_check).map(|gap| Open {
        hypothesis: Hypothesis::Host,
        why: runbooks.say("qualify.gap", &[("what", &gap.what), ("why", &gap.why)]),
        next: Some(gap.how.clone()),
    });
    let of_link = |link: &LinkSummary| {
        let (near, place) = (&link.near, link.near.place());
        let is_open = |hypothesis: &Hypothesis| {
            link.hypotheses.get(hypothesis).is_none_or(|it| it.status != Status::RuledOut)
        };
        // A job that ran quietly over the link has tried its settings.
        let required = [Hypothesis::SignalIntegrity, Hypothesis::Configuration];
        let hypothesis = *required[..if is_open(&Hypothesis::Congestion) { 2 } else { 1 }]
            .iter()
            .find(|it| is_open(it))?;
        let own_end_is_settled = near.ber_bound.is_some() || near.raw_ber.is_none();
        let passed_the_test =
            own.checks.iter().any(|it| it.rule == RuleId::SlowLink && it.place == place);
        if own_end_is_settled && passed_the_test {
            return None;
        }
        let (why, next) = if own_end_is_settled && !link.far.as_ref().is_some_and(|far| far.read) {
            (
                runbooks.say("qualify.untried", &[("port", &place.port)]),
                Some(runbooks.say("qualify.untried-next", &[])),
            )
        } else {
            let judgement = link.hypotheses.get(&hypothesis)?;
            (
                runbooks
                    .say("qualify.open", &[("port", &place.port), ("why", &judgement.evidence)]),
                judgement.next.clone(),
            )
        };
        Some(Open { hypothesis, why, next })
    };
    of_gaps.chain(links().filter_map(of_link)).collect()
}
