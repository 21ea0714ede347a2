//! Compares a retest with the diagnosis that it tests. Pure, so that `verify` can do it again.

mod criteria;
mod difference;
mod pairing;
mod remedy;
mod swap;

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub use criteria::CriterionResult;
use criteria::Needs;
use difference::Difference;
use pairing::Pairing;
use remedy::Attempt;
use swap::{Swap, SwapResult};

use super::Figure;
use crate::diagnose::{Assessment, Finding, Signature};
use crate::evidence::{Intake, Question};
use crate::lists::distinct;
use crate::record::{Record, Round};
use crate::runbook::Runbooks;
use crate::topology::Part;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum RetestOutcome {
    #[strum(to_string = "fixed")]
    Fixed,
    #[strum(to_string = "cannot tell yet")]
    CannotTell,
    #[strum(to_string = "not fixed")]
    NotFixed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Comparison {
    pub outcome: RetestOutcome,
    pub statement: String,
    /// What a failed retest shows to be wrong.
    #[serde(default)]
    pub refuted: Option<String>,
    pub next: String,
    pub criteria: Vec<CriterionResult>,
    /// The load and time that would let a retest tell.
    #[serde(default)]
    pub needs: Needs,
    /// What the devices show to have changed since the last round that gave an answer.
    #[serde(default)]
    pub differences: Vec<Difference>,
    #[serde(default)]
    pub swaps: Vec<Swap>,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// What to put back, once it is fixed.
    pub restore: Vec<String>,
    /// The positions in `rounds` of the diagnosis and the earlier retests.
    #[serde(default)]
    pub compared_with: Vec<usize>,
}

/// One change, and what was measured after it.
pub struct Trial<'a> {
    pub change: &'a str,
    pub intake: &'a Intake,
    pub assessment: &'a Assessment,
    pub figure: Option<&'a Figure>,
}

/// The same question again, held to the same ports: one that has gone down must not drop out.
pub fn retest_question(question: Question, diagnosis: &Assessment) -> Question {
    let subjects = diagnosis.links.iter().filter(|link| {
        link.part == Part::Subject && Some(&link.near.device) == question.host.as_ref()
    });
    Question { devices: subjects.map(|link| link.near.port.clone()).collect(), ..question }
}

/// What was logged before the change, by the job or by a kernel, says nothing of the change.
pub fn since_the_change(mut question: Question, diagnosis: &Round) -> Question {
    let faults = diagnosis.assessment.findings.iter().filter(|finding| finding.is_fault());
    question.retest_of = Some(distinct(faults.map(|fault| fault.rule.clone())));
    let old_logs = diagnosis.evidence.question.symptom.logs.as_ref();
    question.symptom.logs.take_if(|logs| Some(&*logs) == old_logs);
    question.symptom.began_at = None;
    question
}

/// None unless `compared_with` holds the positions of a diagnosis and of its earlier retests.
pub fn compare(
    record: &Record,
    compared_with: Vec<usize>,
    trial: &Trial<'_>,
) -> Option<Comparison> {
    let (diagnosis, earlier) = record.rounds_at(&compared_with)?;
    let is_decided = |round: &Round| round.outcome != Some(RetestOutcome::CannotTell);
    let last_decided = earlier
        .iter()
        .map(|(_, round)| *round)
        .rfind(|round| is_decided(round))
        .unwrap_or(diagnosis);
    let since_diagnosis = Pairing { before: &diagnosis.assessment, after: trial.assessment };
    let since_last = Pairing { before: &last_decided.assessment, after: trial.assessment };

    let (criteria, needs) = criteria::check(diagnosis, since_diagnosis, trial.figure);
    let differences = difference::between(since_last);
    let is_met = |result: &CriterionResult| result.outcome == RetestOutcome::Fixed;
    let faults_are_mended =
        criteria.iter().filter(|result| result.rule != Figure::RULE).all(is_met);
    let swaps = swap::between(since_last, faults_are_mended);

    let mut attempts: Vec<Attempt<'_>> = Vec::new();
    for (change, round) in &earlier {
        let differences =
            round.comparison.as_ref().map_or(&[][..], |comparison| &comparison.differences);
        attempts.push(Attempt { change, differences, is_decided: is_decided(round) });
    }
    let attempt = Attempt { change: trial.change, differences: &differences, is_decided: true };
    let things = attempt.things_changed();
    let warnings =
        (things.len() > 1).then(|| say("several-changes", &[("list", &things.join(", "))]));
    attempts.push(attempt);

    let case = Case {
        diagnosis,
        trial,
        pairing: since_diagnosis,
        criteria: &criteria,
        needs: &needs,
        attempts,
    };
    let Answer { outcome, statement, refuted, next } = case.answer(&swaps);
    Some(Comparison {
        restore: if outcome == RetestOutcome::Fixed {
            steps_to_restore(&diagnosis.assessment)
        } else {
            Vec::new()
        },
        warnings: warnings.into_iter().collect(),
        outcome,
        statement,
        refuted,
        next,
        criteria,
        needs,
        differences,
        swaps,
        compared_with,
    })
}

pub fn steps_to_restore(diagnosis: &Assessment) -> Vec<String> {
    let causes = diagnosis
        .findings
        .iter()
        .filter(|finding| finding.is_fault() && finding.explained_by.is_none());
    distinct(causes.flat_map(|fault| fault.restore.iter().cloned()))
}

struct Case<'a> {
    diagnosis: &'a Round,
    trial: &'a Trial<'a>,
    pairing: Pairing<'a>,
    criteria: &'a [CriterionResult],
    needs: &'a Needs,
    attempts: Vec<Attempt<'a>>,
}

struct Answer {
    outcome: RetestOutcome,
    statement: String,
    refuted: Option<String>,
    next: String,
}

impl Answer {
    fn new(outcome: RetestOutcome, statement: String, next: String) -> Self {
        Self { outcome, statement, refuted: None, next }
    }
}

impl Case<'_> {
    fn answer(&self, swaps: &[Swap]) -> Answer {
        use RetestOutcome::{CannotTell, Fixed, NotFixed};
        let (now, question) = (self.trial.assessment, &self.diagnosis.evidence.question);
        let with = |outcome| self.criteria.iter().find(|result| result.outcome == outcome);
        let followed = swaps
            .iter()
            .filter(|swap| swap.result == SwapResult::Followed)
            .find_map(|swap| Some((swap, swap.to.as_ref()?)));
        let fault = now
            .findings
            .iter()
            .find(|finding| finding.is_fault() && question.asks_about(finding.hypothesis));
        if let Some((swap, to)) = followed {
            Answer::new(
                NotFixed,
                swap.statement.clone(),
                say("next-replace", &[("serial", &swap.serial), ("to", to)]),
            )
        } else if let Some(fault) = fault {
            self.still_faulty(fault)
        } else if let Some(symptom) = with(NotFixed) {
            self.still_slow(symptom)
        } else if let Some(open) = with(CannotTell) {
            let statement = say("cannot-tell", &[("criterion", &open.text), ("why", &open.why)]);
            Answer::new(
                CannotTell,
                statement,
                say("next-measure", &[("needs", &self.needs.in_words())]),
            )
        } else if let Some(unread) = self.trial.intake.unread().next() {
            let statement = say("unread", &[("place", &unread.place())]);
            Answer::new(CannotTell, statement, say("next-unread", &[]))
        } else if !self.criteria.is_empty() {
            Answer::new(Fixed, say("fixed", &[]), say("next-fixed", &[]))
        } else if now.verdict.signature == Signature::NoFaultFound {
            Answer::new(Fixed, say("fixed-with-no-criteria", &[]), say("next-fixed", &[]))
        } else {
            let next = if now.verdict.signature == Signature::Host {
                say("next-no-criteria", &[])
            } else {
                now.verdict.next.clone()
            };
            Answer::new(
                CannotTell,
                say("no-criteria", &[("statement", &now.verdict.statement)]),
                next,
            )
        }
    }

    fn still_faulty(&self, fault: &Finding) -> Answer {
        let finding = &self.trial.assessment.verdict.statement;
        let is_the_same = self.diagnosis.assessment.findings.iter().any(|old| {
            let is_alike = old.rule == fault.rule
                || (old.hypothesis == fault.hypothesis && fault.suspect.is_some());
            let now = self.pairing.link_now(&old.link).map(|link| link.near.place());
            let is_there =
                now.as_ref().or(old.part.as_ref().map(|_| &old.link)) == Some(&fault.link);
            old.is_fault() && is_alike && is_there
        });
        let tried = if is_the_same { &self.attempts[..] } else { &[] };
        let next = remedy::next_step(&fault.steps, tried)
            .map_or_else(|| say("next-exhausted", &[]), str::to_owned);
        Answer {
            refuted: is_the_same.then(|| say("refuted", &[("change", &self.trial.change)])),
            ..Answer::new(
                RetestOutcome::NotFixed,
                say(if is_the_same { "not-fixed" } else { "new-fault" }, &[("finding", finding)]),
                next,
            )
        }
    }

    fn still_slow(&self, symptom: &CriterionResult) -> Answer {
        let after = symptom.after.clone().unwrap_or_default();
        let statement = say("symptom-stays", &[("before", &symptom.before), ("after", &after)]);
        let others = || self.criteria.iter().filter(|result| result.rule != symptom.rule);
        let (refuted, next) = if others().count() > 0
            && others().all(|result| result.outcome == RetestOutcome::Fixed)
        {
            (say("refuted-cause", &[]), say("next-other-cause", &[]))
        } else {
            (
                say("refuted-symptom", &[("change", &self.trial.change)]),
                self.trial.assessment.verdict.next.clone(),
            )
        };
        Answer { refuted: Some(refuted), ..Answer::new(RetestOutcome::NotFixed, statement, next) }
    }
}

/// A site cannot reword these phrases, so the built-in ones always apply.
fn say(key: &str, figures: &[(&str, &dyn Display)]) -> String {
    Runbooks::built_in().say(&format!("retest.{key}"), figures)
}
