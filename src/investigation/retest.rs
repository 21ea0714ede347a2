//! Compares a retest with the diagnosis that it tests.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::diagnose::{Assessment, Criterion, Signature};
use crate::evidence::Question;
use crate::runbook::Runbooks;
use crate::topology::Part;
use crate::units::Seconds;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum RetestOutcome {
    Fixed,
    CannotTell,
    NotFixed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Comparison {
    pub outcome: RetestOutcome,
    pub statement: String,
    pub next: String,
    pub criteria: Vec<CriterionResult>,
    /// What to put back, once it is fixed.
    pub restore: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct CriterionResult {
    pub text: String,
    pub before: String,
    pub after: Option<String>,
    pub outcome: RetestOutcome,
    pub why: String,
}

/// The same question again, held to the same ports: one that has gone down must not drop out.
pub fn retest_question(
    question: &Question,
    diagnosis: &Assessment,
    window: Option<Seconds>,
) -> Question {
    let subjects = diagnosis.links.iter().filter(|link| {
        link.part == Part::Subject && Some(&link.near.device) == question.host.as_ref()
    });
    Question {
        devices: subjects.map(|link| link.near.port.clone()).collect(),
        window: window.or(question.window),
        ..question.clone()
    }
}

/// `failed_before` counts the earlier retests that did not fix it, and so the steps already tried.
pub fn compare(
    diagnosis: &Assessment,
    retest: &Assessment,
    question: &Question,
    failed_before: usize,
    runbooks: &Runbooks,
) -> Comparison {
    let say = |key: &str, figures: &[(&str, &dyn Display)]| {
        runbooks.say(&format!("retest.{key}"), figures)
    };
    let criteria: Vec<_> = diagnosis
        .exit_criteria
        .iter()
        .map(|criterion| check(criterion, retest, runbooks))
        .collect();
    let faults = || diagnosis.findings.iter().filter(|finding| finding.is_fault());
    let fault_now = retest
        .findings
        .iter()
        .find(|finding| finding.is_fault() && question.asks_about(finding.hypothesis));
    let unmet = criteria.iter().find(|result| result.outcome != RetestOutcome::Fixed);
    let (outcome, statement, next) = match (fault_now, unmet) {
        (Some(fault), _) => {
            let is_the_same = faults().any(|old| {
                (&old.rule, &old.link, &old.suspect) == (&fault.rule, &fault.link, &fault.suspect)
            });
            let step = fault.steps.get(if is_the_same { failed_before + 1 } else { 0 });
            (
                RetestOutcome::NotFixed,
                say("not-fixed", &[("finding", &retest.verdict.statement)]),
                step.cloned().unwrap_or_else(|| say("next-exhausted", &[])),
            )
        }
        (None, Some(unmet)) => (
            RetestOutcome::CannotTell,
            say("cannot-tell", &[("criterion", &unmet.text), ("why", &unmet.why)]),
            say("next-measure", &[]),
        ),
        (None, None) if !criteria.is_empty() => {
            (RetestOutcome::Fixed, say("fixed", &[]), say("next-fixed", &[]))
        }
        (None, None) if retest.verdict.signature == Signature::NoFaultFound => {
            (RetestOutcome::Fixed, say("fixed-with-no-criteria", &[]), say("next-fixed", &[]))
        }
        (None, None) => (
            RetestOutcome::CannotTell,
            say("no-criteria", &[("statement", &retest.verdict.statement)]),
            retest.verdict.next.clone(),
        ),
    };
    let mut restore: Vec<String> = Vec::new();
    for step in faults()
        .filter(|fault| fault.explained_by.is_none() && outcome == RetestOutcome::Fixed)
        .flat_map(|fault| &fault.restore)
    {
        if !restore.contains(step) {
            restore.push(step.clone());
        }
    }
    Comparison { outcome, statement, next, criteria, restore }
}

fn check(criterion: &Criterion, retest: &Assessment, runbooks: &Runbooks) -> CriterionResult {
    let measure = retest
        .checks
        .iter()
        .find(|check| check.rule == criterion.rule && check.place == criterion.place)
        .map(|check| &check.measure);
    let finding = retest
        .findings
        .iter()
        .find(|finding| finding.rule == criterion.rule && finding.seen_at == criterion.place);
    let link = retest.links.iter().find(|link| link.near.place() == criterion.link);
    let (load, window) = (link.and_then(|link| link.load), link.and_then(|link| link.window));
    let unknown = || "unknown".to_owned();
    let say = |key: &str, figures: &[(&str, &dyn Display)]| {
        runbooks.say(&format!("retest.{key}"), figures)
    };
    let (outcome, why) = if finding.is_some_and(crate::diagnose::Finding::is_fault) {
        (RetestOutcome::NotFixed, say("still-faulty", &[]))
    } else if measure.is_none() {
        (RetestOutcome::CannotTell, say("not-measured", &[]))
    } else if measure.is_some_and(|now| {
        !if now.metric == criterion.metric { criterion.bound } else { now.bound }.admits(now.value)
    }) {
        (RetestOutcome::CannotTell, say("near-bound", &[]))
    } else if let Some(needed) =
        criterion.load.filter(|needed| load.is_none_or(|load| load < *needed))
    {
        (
            RetestOutcome::CannotTell,
            say(
                "low-load",
                &[
                    ("load", &load.map_or_else(unknown, |load| load.to_string())),
                    ("needed", &needed),
                ],
            ),
        )
    } else if let Some(needed) =
        criterion.duration.filter(|needed| window.is_none_or(|window| window < *needed))
    {
        let window = window.map_or_else(unknown, |window| window.to_string());
        (
            RetestOutcome::CannotTell,
            say("short-window", &[("window", &window), ("needed", &needed.as_flag())]),
        )
    } else {
        (RetestOutcome::Fixed, say("met", &[]))
    };
    CriterionResult {
        text: criterion.text.clone(),
        before: criterion.before.clone(),
        after: measure.map(|now| now.shown.clone()),
        outcome,
        why,
    }
}
