//! A record and its retests, on the virtual clock.

use std::time::Duration;

use anyhow::Context;
use evidence::{Inventory, Place, Question};
use fabric_doctor_lab::Scenario;
use record::{Comparison, Record, Round, RoundKind, Trial, retest_question, since_the_change};
use runbooks::Runbooks;
use sources::investigation::Investigation;

use crate::{LabFleet, question_for};

pub struct Incident {
    /// Mend it, let time pass on it, or put another in its place.
    pub fleet: LabFleet,
    pub record: Record,
}

impl Incident {
    pub fn of(scenario: &Scenario) -> anyhow::Result<Self> {
        Self::open(LabFleet::new(scenario)?, question_for(scenario), Inventory::default())
    }

    pub fn open(mut fleet: LabFleet, question: Question, site: Inventory) -> anyhow::Result<Self> {
        let diagnosis = round(RoundKind::Diagnosis, &mut fleet, question, site, &[])?;
        Ok(Self { fleet, record: Record::new(diagnosis.completed(None)) })
    }

    /// Without a window, over the diagnosis's.
    pub fn retest(&mut self, change: &str, window: Option<Duration>) -> anyhow::Result<Comparison> {
        let round = self.read_again(window)?;
        self.add(change, round)
    }

    pub fn read_again(&mut self, window: Option<Duration>) -> anyhow::Result<Round> {
        let diagnosis = self.record.latest_diagnosis().context("no diagnosis")?;
        let (evidence, assessment) = (&diagnosis.evidence, &diagnosis.assessment);
        let mut question = since_the_change(evidence.question.clone(), diagnosis);
        question.window = window.map(Into::into).or(question.window);
        let (question, site) = (retest_question(question, assessment), evidence.inventory.clone());
        round(RoundKind::Retest, &mut self.fleet, question, site, &assessment.suspects())
    }

    pub fn add(&mut self, change: &str, round: Round) -> anyhow::Result<Comparison> {
        let comparison = self.record.judge(&Trial::of(change, &round))?;
        self.record.put(round.completed(Some(comparison.clone())), Some(change));
        Ok(comparison)
    }
}

fn round(
    kind: RoundKind,
    fleet: &mut LabFleet,
    question: Question,
    site: Inventory,
    suspects: &[Place],
) -> anyhow::Result<Round> {
    let mut investigation = Investigation::new(question, site, Runbooks::built_in(), fleet);
    investigation.map();
    investigation.first_snapshot();
    investigation.read_settings();
    investigation.wait_out_window(|_| {});
    investigation.second_snapshot(suspects);
    let (assessment, evidence) = (investigation.assess(), investigation.into_evidence());
    let started_at = evidence.captures.iter().find_map(|capture| capture.started_at);
    let round = Round::new(kind, started_at.context("nothing was read")?, evidence, &assessment);
    Ok(round.worded_by(Runbooks::built_in()))
}
