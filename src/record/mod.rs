//! The incident record. It grows by appended rounds, and its top level sums them up.

mod history;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use history::earlier_readings;

use crate::collect::Gap;
use crate::diagnose::{Assessment, Criterion, Judgement, LinkSummary, Verdict};
use crate::evidence::{Evidence, Symptom};
use crate::investigation::{Comparison, RetestOutcome};
use crate::names::short_name;
use crate::runbook::Hypothesis;

/// Raised when a record can no longer be read the old way.
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Record {
    pub format: u32,
    pub id: String,
    pub status: RecordStatus,
    pub created_at: DateTime<Utc>,
    /// The captures come from the lab, not from real devices.
    pub simulated: bool,
    /// That of the latest diagnosis, as are the hypotheses, links, gaps and exit criteria.
    pub verdict: Verdict,
    pub hypotheses: BTreeMap<Hypothesis, Judgement>,
    pub symptom: Symptom,
    pub links: Vec<LinkSummary>,
    pub gaps: Vec<Gap>,
    pub changes: Vec<Change>,
    pub exit_criteria: Vec<Criterion>,
    pub rounds: Vec<Round>,
}

/// The top of a record, which can be read without holding its captures in memory.
#[derive(Debug, Clone, Deserialize)]
pub struct Summary {
    pub id: String,
    pub created_at: DateTime<Utc>,
    pub simulated: bool,
    pub links: Vec<LinkSummary>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RecordStatus {
    Open,
    Closed,
}

/// What was really done, kept apart from what was suspected.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Change {
    pub text: String,
    pub recorded_at: DateTime<Utc>,
    /// The position in `rounds` of the retest that tried it.
    pub round: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Round {
    pub kind: RoundKind,
    /// A retest's answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<RetestOutcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    pub started_at: DateTime<Utc>,
    /// False while it runs, and for good if it was interrupted.
    pub complete: bool,
    pub tool_version: String,
    #[serde(flatten)]
    pub assessment: Assessment,
    #[serde(flatten)]
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RoundKind {
    Diagnosis,
    Retest,
}

impl Round {
    pub fn new(
        kind: RoundKind,
        started_at: DateTime<Utc>,
        mut evidence: Evidence,
        assessment: Assessment,
    ) -> Self {
        let contacted: Vec<&str> =
            evidence.contacts.iter().map(|contact| contact.device.as_str()).collect();
        let linked = assessment.links.iter().map(|link| link.near.device.as_str());
        evidence.inventory =
            evidence.inventory.about(&contacted.into_iter().chain(linked).collect::<Vec<_>>());
        let tool_version = env!("CARGO_PKG_VERSION").to_owned();
        Self {
            kind,
            outcome: None,
            comparison: None,
            started_at,
            complete: false,
            tool_version,
            assessment,
            evidence,
        }
    }

    pub fn completed(self, comparison: Option<Comparison>) -> Self {
        Self {
            complete: true,
            outcome: comparison.as_ref().map(|comparison| comparison.outcome),
            comparison,
            ..self
        }
    }
}

impl Record {
    pub fn new(diagnosis: Round) -> Self {
        let Assessment { verdict, hypotheses, links, gaps, exit_criteria, .. } =
            &diagnosis.assessment;
        Self {
            format: FORMAT,
            id: id_for(&diagnosis),
            status: RecordStatus::Open,
            created_at: diagnosis.started_at,
            simulated: false,
            verdict: verdict.clone(),
            hypotheses: hypotheses.clone(),
            symptom: diagnosis.evidence.question.symptom.clone(),
            links: links.clone(),
            gaps: gaps.clone(),
            changes: Vec::new(),
            exit_criteria: exit_criteria.clone(),
            rounds: vec![diagnosis],
        }
    }

    /// Appends a round, or brings up to date the one that began at the same moment.
    pub fn put(&mut self, round: Round, change: Option<&str>) {
        if round.kind == RoundKind::Diagnosis {
            let Assessment { verdict, hypotheses, links, gaps, exit_criteria, .. } =
                &round.assessment;
            self.verdict.clone_from(verdict);
            self.hypotheses.clone_from(hypotheses);
            self.links.clone_from(links);
            self.gaps.clone_from(gaps);
            self.exit_criteria.clone_from(exit_criteria);
            self.symptom.clone_from(&round.evidence.question.symptom);
        }
        if let Some(running) = self
            .rounds
            .iter_mut()
            .find(|known| !known.complete && known.started_at == round.started_at)
        {
            *running = round;
            return;
        }
        let recorded_at = round.started_at;
        self.changes.extend(change.map(|text| Change {
            text: text.to_owned(),
            recorded_at,
            round: self.rounds.len(),
        }));
        self.rounds.push(round);
    }

    pub fn latest_diagnosis(&self) -> Option<&Round> {
        self.rounds.iter().rfind(|round| round.kind == RoundKind::Diagnosis)
    }

    pub fn failed_retests(&self) -> usize {
        self.rounds.iter().filter(|round| round.outcome == Some(RetestOutcome::NotFixed)).count()
    }
}

/// The date, the device, and enough of a hash to tell apart one day's runs: `20261225-gpu017-7f3a`.
fn id_for(round: &Round) -> String {
    let question = &round.evidence.question;
    let pasted = round.assessment.verdict.location.device.as_ref().filter(|_| question.pasted);
    let device = question
        .host
        .as_ref()
        .or(question.switch.as_ref())
        .or(pasted)
        .map_or("", |device| short_name(device));
    let device: String = device
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c))
        .take(40)
        .collect();
    let salt = Sha256::digest(format!("{:?} {}", round.started_at, std::process::id()));
    format!(
        "{}-{}-{}",
        round.started_at.format("%Y%m%d"),
        if device.is_empty() { "paste" } else { &device },
        hex::encode(&salt[..2])
    )
}
