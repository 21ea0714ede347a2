//! Each hypothesis over all links and hosts.

use std::collections::BTreeMap;
use std::fmt::Display;

use evidence::{Evidence, Gap, GapKind};
use runbooks::{Hypothesis, Runbooks};

use super::{Shortfall, Weighed, hosts};
use crate::{Judgement, LinkSummary, Status};

/// Nothing is ruled out on evidence that lacks a capture or a sample, which might have held a doubt.
pub(crate) fn reopen(
    links: &mut [LinkSummary],
    shortfall: &Shortfall,
    evidence: &Evidence,
    runbooks: &Runbooks,
) {
    let is_a_hole = |gap: &&Gap| {
        gap.kind <= GapKind::Unreadable && evidence.subject_hosts().any(|it| *it == gap.device)
    };
    let (evidence, next) = match evidence.unsampled.iter().find(is_a_hole) {
        Some(hole) => (format!("{}: {}", hole.device, hole.why), hole.how.clone()),
        None if shortfall.is_cut_short => {
            ["undecided.unfinished", "next.unfinished"].map(|key| runbooks.say(key, &[])).into()
        }
        None => return,
    };
    let open = Judgement { status: Status::Undecided, evidence, next: Some(next), link: None };
    let judgements = links.iter_mut().flat_map(|link| link.hypotheses.values_mut());
    for judgement in judgements.filter(|judgement| judgement.status == Status::RuledOut) {
        judgement.clone_from(&open);
    }
}

/// From a part of a host if that leads, else from the links, and then from the rest of a sweep.
pub(crate) fn overall(
    round: &Weighed<'_>,
    shortfall: &Shortfall,
) -> BTreeMap<Hypothesis, Judgement> {
    let judge = |hypothesis| {
        // Faults come first, then doubts.
        let sign = round.findings.iter().find(|it| {
            it.hypothesis == hypothesis
                && (it.is_fault() || it.is_trouble() && !it.fault_on_control)
        });
        let of_hosts = match sign {
            Some(finding) if finding.part.is_some() => Some(Judgement {
                status: if finding.is_fault() { Status::Supported } else { Status::Undecided },
                evidence: finding.statement.clone(),
                next: finding.settled_by.clone().filter(|_| !finding.is_fault()),
                link: Some(finding.link.clone()),
            }),
            None if hypothesis == Hypothesis::Host => hosts::without_a_sign(round.hosts, shortfall),
            _ => None,
        };
        let own = of_hosts.unwrap_or_else(|| of_links(hypothesis, round));
        round.fleet.and_then(|fleet| fleet.widened(hypothesis, &own)).unwrap_or(own)
    };
    Hypothesis::ALL.into_iter().map(|hypothesis| (hypothesis, judge(hypothesis))).collect()
}

/// Supported on any link is supported; ruled out means on every link.
fn of_links(hypothesis: Hypothesis, round: &Weighed<'_>) -> Judgement {
    let Weighed { links, findings, fabric, .. } = round;
    let judged = || links.iter().filter_map(|link| Some((link, link.hypotheses.get(&hypothesis)?)));
    let worst = judged().map(|(_, judgement)| judgement.status).max();
    let leading =
        findings.iter().find(|finding| finding.hypothesis == hypothesis && finding.is_trouble());
    let alike: Vec<_> = judged().filter(|(_, judgement)| Some(judgement.status) == worst).collect();
    let leads = |(link, _): &&(&LinkSummary, &Judgement)| {
        leading.is_some_and(|fault| fault.link == link.near.place())
    };
    let Some((link, judgement)) = alike.iter().find(leads).or(alike.first()) else {
        let [evidence, next] =
            ["undecided.no-link", "next.no-link"].map(|key| fabric.runbooks.say(key, &[]));
        return Judgement { status: Status::Undecided, evidence, next: Some(next), link: None };
    };
    let (all, place) = (judged().count(), link.near.place());
    let figures: [(&str, &dyn Display); 4] = [
        ("evidence", &judgement.evidence),
        ("count", &alike.len()),
        ("all", &all),
        ("port", &place.port),
    ];
    let evidence = match judgement.status {
        _ if all == 1 || judgement.status == Status::Supported => judgement.evidence.clone(),
        Status::RuledOut if alike.iter().all(|(_, it)| it.evidence == judgement.evidence) => {
            fabric.runbooks.say("overall.ruled-out-alike", &figures)
        }
        Status::RuledOut => fabric.runbooks.say("overall.ruled-out", &figures),
        _ if alike.len() == all || judgement.evidence.contains(&place.port) => {
            judgement.evidence.clone()
        }
        _ => fabric.runbooks.say(
            if alike.len() == 1 { "overall.one-link" } else { "overall.some-links" },
            &figures,
        ),
    };
    Judgement { evidence, link: Some(place), ..(*judgement).clone() }
}
