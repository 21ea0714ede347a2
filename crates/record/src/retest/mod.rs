//! Compares a retest with the diagnosis that it tests. Pure, so that `verify` can do it again.

mod criteria;
pub(crate) mod difference;
mod flaps;
mod identity;
mod needs;
mod objections;
mod pairing;
mod readings;
mod remedy;
mod standing;
mod swap;

use std::fmt::Display;

use anyhow::Context;
use basics::distinct;
use criteria::RetestContext;
use diagnose::topology::LinkRole;
use diagnose::{Assessment, Finding, Signature};
use evidence::{Evidence, Place, Question};
use identity::Identity;
use pairing::Pairing;
use remedy::Attempt;
pub(super) use remedy::is_no_change;
use runbooks::Runbooks;
pub(super) use standing::standing;

use super::{Benchmark, Figure};
use crate::comparison::{Comparison, CriterionResult, Needs, RetestOutcome, Swap, SwapResult};
use crate::{CHANGES_DO_NOT_MATCH, Record, Round};

/// One change, and what was measured after it.
pub struct Trial<'a> {
    pub change: &'a str,
    pub evidence: &'a Evidence,
    pub assessment: &'a Assessment,
    pub benchmark: Option<&'a Benchmark>,
}

impl<'a> Trial<'a> {
    pub fn of(change: &'a str, round: &'a Round) -> Self {
        let Round { evidence, assessment, benchmark, .. } = round;
        Self { change, evidence, assessment, benchmark: benchmark.as_ref() }
    }

    /// Devices that are read now are read twice, and after the fault. Saved output may be anything.
    fn is_saved(&self) -> bool {
        self.evidence.was_saved()
    }
}

impl Record {
    /// Compares a trial with the latest diagnosis, and the retests since.
    pub fn judge(&self, trial: &Trial<'_>) -> anyhow::Result<Comparison> {
        compare(self, self.thread(), trial).context(CHANGES_DO_NOT_MATCH)
    }
}

/// The same question again, held to the same ports: one that has gone down must not drop out.
pub fn retest_question(question: Question, diagnosis: &Assessment) -> Question {
    let subjects = diagnosis.links.iter().filter(|link| {
        link.part == LinkRole::Subject && Some(&link.near.device) == question.host.as_ref()
    });
    Question { devices: subjects.map(|link| link.near.port.clone()).collect(), ..question }
}

/// What was logged before the change, by the job or by a kernel, says nothing of the change.
pub fn since_the_change(mut question: Question, diagnosis: &Round) -> Question {
    let faults = diagnosis.assessment.findings.iter().filter(|finding| finding.is_fault());
    question.retest_of = Some(distinct(faults.map(|fault| fault.rule)));
    let old_logs = diagnosis.evidence.question.symptom.logs.as_ref();
    question.symptom.logs.take_if(|logs| Some(&*logs) == old_logs);
    question.symptom.began_at = None;
    question
}

/// None unless `compared_with` holds the positions of a diagnosis and of its earlier retests.
pub(super) fn compare(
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
    let since_diagnosis = &Pairing::new(&diagnosis.assessment, trial.assessment);
    let since_last = &Pairing::new(&last_decided.assessment, trial.assessment);
    let paired = earlier.iter().map(|&(change, round)| {
        (change, round, Pairing::new(&diagnosis.assessment, &round.assessment))
    });
    let judge =
        RetestContext { diagnosis, earlier: paired.collect(), trial, pairing: since_diagnosis };

    let (criteria, mut needs) = judge.check();
    let objection = judge.objection_to_the_rest(!criteria.is_empty());
    let objection = objection.or_else(|| judge.new_doubt()).map(|(need, why)| {
        needs.also.insert(need);
        why
    });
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
        objection,
        attempts,
    };
    let Answer { outcome, statement, refuted, mut next } = case.answer(&swaps);
    let answers = earlier.iter().filter_map(|(_, round)| round.comparison.as_ref());
    let answers = answers.map(|it| (it.outcome, it.outcome, &it.needs));
    let stands = standing(answers.chain([(outcome, outcome, &needs)]));
    if outcome != RetestOutcome::Fixed && stands == Some(RetestOutcome::Fixed) {
        next = say("next-pass-stands", &[("next", &next)]);
    }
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
    pairing: &'a Pairing<'a>,
    criteria: &'a [CriterionResult],
    needs: &'a Needs,
    /// Against a link that no criterion is about.
    objection: Option<String>,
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
        let now = self.trial.assessment;
        let with = |outcome| self.criteria.iter().find(|result| result.outcome == outcome);
        let followed = swaps
            .iter()
            .filter(|swap| swap.result == SwapResult::Followed)
            .find_map(|swap| Some((swap, swap.to.as_ref()?)));
        let fault = now.findings.iter().find(|finding| {
            // The faulty port may be a mere control now, under another name, while its own name
            // has gone to a port that was never in question.
            finding.is_fault() && !self.is_a_stranger(&finding.link)
                || finding.fault_on_control && self.was_found_before(finding)
        });
        let cannot_tell = |statement| {
            let next = say("next-measure", &[("needs", &self.needs.in_words())]);
            Answer::new(CannotTell, statement, next)
        };
        if let Some((swap, to)) = followed {
            Answer::new(
                NotFixed,
                swap.statement.clone(),
                say("next-replace", &[("serial", &swap.serial), ("to", to)]),
            )
        } else if let Some(fault) = fault {
            self.still_faulty(fault)
        } else if let Some(failed) = with(NotFixed) {
            if failed.rule == Figure::RULE { self.still_slow(failed) } else { self.unmet(failed) }
        } else if let Some(open) = with(CannotTell) {
            cannot_tell(say("cannot-tell", &[("criterion", &open.text), ("why", &open.why)]))
        } else if let Some(why) = &self.objection {
            cannot_tell(say("objection", &[("why", why)]))
        } else if let Some(unread) = self.trial.evidence.intake.unread().next() {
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

    /// It has an earlier link's name, and is none of the earlier links.
    fn is_a_stranger(&self, link: &Place) -> bool {
        let seen = || self.pairing.pairs().filter_map(|pair| pair.new);
        let is =
            |wanted| seen().any(|(identity, new)| identity == wanted && new.near.place() == *link);
        is(Identity::Other) && !is(Identity::Same)
    }

    fn was_found_before(&self, fault: &Finding) -> bool {
        self.diagnosis.assessment.findings.iter().filter(|old| old.is_fault()).any(|old| {
            let is_alike = old.rule == fault.rule
                || (old.hypothesis == fault.hypothesis && fault.suspect.is_some());
            let now = self.pairing.link_now(&old.link).map(|link| link.near.place());
            is_alike && now.as_ref().or(old.part.as_ref().map(|_| &old.link)) == Some(&fault.link)
        })
    }

    /// No fault shows in this window, but one did between the retests.
    fn unmet(&self, failed: &CriterionResult) -> Answer {
        let findings = || self.diagnosis.assessment.findings.iter();
        let own = findings().find(|finding| finding.rule == failed.rule);
        let steps = own.or_else(|| findings().next()).map_or(&[][..], |finding| &finding.steps);
        let statement = say("cannot-tell", &[("criterion", &failed.text), ("why", &failed.why)]);
        self.refuting(statement, steps, true)
    }

    fn still_faulty(&self, fault: &Finding) -> Answer {
        let verdict = &self.trial.assessment.verdict;
        let leads = fault.is_fault()
            && verdict.location.seen_at.as_ref().is_none_or(|at| !self.is_a_stranger(at));
        let finding = if leads { &verdict.statement } else { &fault.statement };
        let is_the_same = self.was_found_before(fault);
        let key = if is_the_same { "not-fixed" } else { "new-fault" };
        self.refuting(say(key, &[("finding", finding)]), &fault.steps, is_the_same)
    }

    fn refuting(&self, statement: String, steps: &[String], is_the_same: bool) -> Answer {
        let tried = if is_the_same { &self.attempts[..] } else { &[] };
        let next = remedy::next_step(steps, tried)
            .map_or_else(|| say("next-exhausted", &[]), str::to_owned);
        let mut changes = self.attempts.iter().map(|attempt| attempt.change);
        let change = changes.rfind(|change| !is_no_change(change)).unwrap_or(self.trial.change);
        Answer {
            refuted: is_the_same.then(|| say("refuted", &[("change", &change)])),
            ..Answer::new(RetestOutcome::NotFixed, statement, next)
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
