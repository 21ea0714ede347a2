//! Weighs each hypothesis for each link, then overall. Only a fault supports one, and only a
//! measurement rules one out.

mod configuration;
mod congestion;
mod host;
mod machine;
mod signal;

use std::collections::BTreeMap;
use std::fmt::Display;

use super::subject::Subject;
use super::{Finding, LinkSummary, Shortfall, Weighed};
use crate::evidence::Place;
use crate::runbook::RuleId;
use crate::runbook::{Hypothesis, Runbooks};
use crate::window::Doubt;

pub(super) use congestion::end_to_end_sign;
pub(super) use signal::receiver_bound;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    RuledOut,
    Undecided,
    Supported,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Judgement {
    pub status: Status,
    /// The fault, the bound that it is ruled out to, or why it is undecided.
    pub evidence: String,
    /// The measurement that would decide it.
    pub next: Option<String>,
    /// The first link with this status.
    pub link: Option<Place>,
}

pub(super) fn of_link(near: Subject<'_>, findings: &[&Finding]) -> BTreeMap<Hypothesis, Judgement> {
    let judge = |hypothesis| {
        let own = || findings.iter().filter(move |finding| finding.hypothesis == hypothesis);
        if let Some(fault) = own().find(|finding| finding.is_fault()) {
            let evidence = match &fault.explained_by {
                Some(cause) => near
                    .fabric
                    .runbooks
                    .say("supported.effect", &[("statement", &fault.statement), ("cause", cause)]),
                None => fault.statement.clone(),
            };
            return Judgement { status: Status::Supported, evidence, next: None, link: None };
        }
        let measured = match hypothesis {
            Hypothesis::Host => host::judge(near),
            _ if near.both_ends().any(super::end::End::is_down) => near.undecided("link-down", &[]),
            Hypothesis::SignalIntegrity => signal::judge(near),
            Hypothesis::Congestion => congestion::judge(near),
            Hypothesis::Configuration => configuration::judge(near),
        };
        // What kept the rules from weighing a sign, such as a clear, is the better thing to say.
        let says_more = |doubt: &&&Finding| {
            doubt.rule != RuleId::UnexplainedSign
                || measured.status == Status::RuledOut
                || !Hypothesis::COUNTED.contains(&hypothesis)
        };
        if let Some(doubt) = own().filter(says_more).find(|finding| finding.settled_by.is_some()) {
            let masked = doubt.explained_by.as_ref().map(|cause| {
                near.phrase("undecided", "masked", &[("effect", &doubt.rule), ("cause", cause)])
            });
            return Judgement {
                status: Status::Undecided,
                evidence: masked.unwrap_or_else(|| doubt.statement.clone()),
                next: doubt.settled_by.clone(),
                link: None,
            };
        }
        measured
    };
    Hypothesis::ALL.into_iter().map(|hypothesis| (hypothesis, judge(hypothesis))).collect()
}

/// An uplink that is idle or half read keeps nothing open. Only what it showed counts.
pub(super) fn of_path_link(
    near: Subject<'_>,
    findings: &[&Finding],
) -> BTreeMap<Hypothesis, Judgement> {
    let signs =
        findings.iter().filter(|finding| finding.is_fault() || finding.settled_by.is_some());
    let shown: Vec<Hypothesis> = signs.map(|finding| finding.hypothesis).collect();
    let mut judgements = if shown.is_empty() { BTreeMap::new() } else { of_link(near, findings) };
    judgements.retain(|hypothesis, _| shown.contains(hypothesis));
    judgements
}

/// Nothing is ruled out on evidence that lacks a capture, which might have held a doubt.
pub(super) fn reopen(links: &mut [LinkSummary], runbooks: &Runbooks) {
    let judgements = links.iter_mut().flat_map(|link| link.hypotheses.values_mut());
    for judgement in judgements.filter(|judgement| judgement.status == Status::RuledOut) {
        let [evidence, next] =
            ["undecided.unfinished", "next.unfinished"].map(|key| runbooks.say(key, &[]));
        *judgement =
            Judgement { status: Status::Undecided, evidence, next: Some(next), link: None };
    }
}

/// From a part of a host if that leads, else from the links, and then from the rest of a sweep.
pub(super) fn overall<'a>(
    round: &Weighed<'a>,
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
            None if hypothesis == Hypothesis::Host => {
                machine::without_a_sign(round.hosts, shortfall)
            }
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

impl Subject<'_> {
    fn phrase(self, section: &str, key: &str, figures: &[(&str, &dyn Display)]) -> String {
        let far = self.other_name();
        let figures = [figures, &[("port", &self.end.place), ("far", &far)]].concat();
        self.fabric.runbooks.say(&format!("{section}.{key}"), &figures)
    }

    fn ruled_out(self, key: &str, figures: &[(&str, &dyn Display)]) -> Judgement {
        Judgement {
            status: Status::RuledOut,
            evidence: self.phrase("ruled-out", key, figures),
            next: None,
            link: None,
        }
    }

    /// Every reason to stay undecided has, under the same key, the measurement that settles it.
    fn undecided(self, key: &str, figures: &[(&str, &dyn Display)]) -> Judgement {
        let [evidence, next] =
            ["undecided", "next"].map(|section| self.phrase(section, key, figures));
        Judgement { status: Status::Undecided, evidence, next: Some(next), link: None }
    }

    fn undecided_by(self, doubt: Doubt) -> Judgement {
        self.undecided(&doubt.to_string(), &[])
    }
}
