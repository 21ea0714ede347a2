//! Weighs each hypothesis for each link. Only a fault supports one, and only a
//! measurement rules one out.

mod configuration;
mod congestion;
mod guest;
mod host;
mod signal;

use std::collections::BTreeMap;
use std::fmt::Display;

pub(crate) use congestion::{EndToEnd, end_to_end_sign};
use evidence::Place;
use runbooks::{Hypothesis, RuleId};
pub(crate) use signal::receiver_bound;

use crate::Finding;
use crate::view::subject::Subject;
use crate::window::Doubt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    RuledOut,
    Undecided,
    Supported,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Judgement {
    pub status: Status,
    pub evidence: String,
    pub next: Option<String>,
    pub link: Option<Place>,
}

pub(crate) fn of_link(near: Subject<'_>, findings: &[&Finding]) -> BTreeMap<Hypothesis, Judgement> {
    let in_words = |rule| near.fabric.runbooks.in_words(rule);
    let judge = |hypothesis| {
        let own = || findings.iter().filter(move |finding| finding.hypothesis == hypothesis);
        if let Some(fault) = own().find(|finding| finding.is_fault()) {
            let evidence = match &fault.explained_by {
                Some(cause) => near.fabric.runbooks.say(
                    "supported.effect",
                    &[("statement", &fault.statement), ("cause", &in_words(*cause))],
                ),
                None => fault.statement.clone(),
            };
            return Judgement { status: Status::Supported, evidence, next: None, link: None };
        }
        let measured = match hypothesis {
            Hypothesis::Host => host::judge(near),
            _ if near.both_ends().any(crate::view::end::End::is_down) => {
                near.undecided("link-down", &[])
            }
            Hypothesis::SignalIntegrity => signal::judge(near),
            Hypothesis::Congestion => congestion::judge(near),
            Hypothesis::Configuration => configuration::judge(near),
        };
        let measured = guest::judged(hypothesis, measured, near);
        // What kept the rules from weighing a sign, such as a clear, is the better thing to say.
        let says_more = |doubt: &&&Finding| {
            doubt.rule != RuleId::UnexplainedSign
                || measured.status == Status::RuledOut
                || !Hypothesis::COUNTED.contains(&hypothesis)
        };
        if let Some(doubt) = own().filter(says_more).find(|finding| finding.settled_by.is_some()) {
            let masked = doubt
                .explained_by
                .map(|_| near.phrase("undecided", "masked", &[("effect", &in_words(doubt.rule))]));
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
pub(crate) fn of_path_link(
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
