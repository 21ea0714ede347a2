//! The incident record. It grows by appended rounds, and its top level sums them up.

mod closure;
mod comparison;
mod digest;
mod disagreement;
mod port_reading;
mod redact;
mod retest;
mod rma;
mod round;
mod saved;
mod seal;
pub mod store;
mod summary;
pub mod trend;
mod verify;
pub mod wire;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use comparison::{
    Aspect, Comparison, CriterionResult, Difference, Needs, RetestNeed, RetestOutcome, Swap,
    SwapResult,
};
use diagnose::{Assessment, Criterion, Judgement, LinkSummary, Signature, Status, Verdict};
pub use disagreement::Disagreement;
use evidence::{Evidence, Gap, Symptom, short_name};
pub use port_reading::PortReading;
pub use retest::{Trial, retest_question, since_the_change, steps_to_restore};
pub use rma::{Rma, RmaEnd};
pub use round::link_named;
use runbooks::Hypothesis;
use sha2::{Digest, Sha256};
pub use sources::investigation::{Benchmark, Figure};
pub use summary::{Repeat, Summary, earlier_readings, repeats};
pub use verify::{Verification, VerifyStatus, verify};
pub use wire::{FORMAT, Stored, THIS_RELEASE};

const CHANGES_DO_NOT_MATCH: &str =
    "the record's changes do not match its rounds; `fabric-doctor verify` says where";

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub format: u32,
    pub id: String,
    pub status: RecordStatus,
    pub created_at: DateTime<Utc>,
    pub simulated: bool,
    pub redacted: bool,
    pub verdict: Verdict,
    pub hypotheses: BTreeMap<Hypothesis, Judgement>,
    pub symptom: MeasuredSymptom,
    pub links: Vec<LinkSummary>,
    pub gaps: Vec<Gap>,
    pub changes: Vec<Change>,
    pub exit_criteria: Vec<Criterion>,
    pub root_cause: Option<Closure>,
    pub rounds: Vec<Round>,
    saved: saved::SavedJson,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum RecordStatus {
    Open,
    Closed,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct MeasuredSymptom {
    pub reported: Symptom,
    pub before: Option<Figure>,
    pub after: Option<Figure>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub text: String,
    pub recorded_at: DateTime<Utc>,
    pub round: usize,
    pub outcome: Option<RetestOutcome>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Closure {
    pub cause: String,
    pub closed_at: DateTime<Utc>,
    pub proven: bool,
    pub signature: Signature,
    pub evidence: Vec<String>,
    pub rivals: Vec<Rival>,
    pub change: Option<String>,
    pub did_not_help: Vec<String>,
    pub before_and_after: Vec<CriterionResult>,
    pub caveats: Vec<String>,
    pub refuted_if: String,
    pub restore: Vec<String>,
    pub rests_on: Vec<usize>,
    pub tool_version: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rival {
    pub hypothesis: Hypothesis,
    pub status: Status,
    pub evidence: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Round {
    pub kind: RoundKind,
    pub outcome: Option<RetestOutcome>,
    pub comparison: Option<Comparison>,
    pub started_at: DateTime<Utc>,
    pub complete: bool,
    pub tool_version: String,
    pub seal: Option<String>,
    pub built_in_procedures: bool,
    pub benchmark: Option<Benchmark>,
    pub assessment: Assessment,
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoundKind {
    Diagnosis,
    Retest,
}

impl Record {
    pub fn new(diagnosis: Round) -> Self {
        let mut record = Self {
            format: FORMAT,
            id: id_for(&diagnosis),
            status: RecordStatus::Open,
            created_at: diagnosis.started_at,
            simulated: false,
            redacted: false,
            verdict: diagnosis.assessment.verdict.clone(),
            hypotheses: BTreeMap::new(),
            symptom: MeasuredSymptom::default(),
            links: Vec::new(),
            gaps: Vec::new(),
            changes: Vec::new(),
            exit_criteria: Vec::new(),
            root_cause: None,
            rounds: vec![diagnosis],
            saved: saved::SavedJson::default(),
        };
        record.seal(0);
        record.sum_up();
        record
    }

    /// Appends a round, or brings up to date the one that began at the same moment.
    pub fn put(&mut self, round: Round, change: Option<&str>) {
        let is_running = |known: &Round| !known.complete && known.started_at == round.started_at;
        let (kind, running) = (round.kind, self.rounds.iter().position(is_running));
        let position = running.unwrap_or(self.rounds.len());
        if running.is_some() {
            self.rounds[position] = round;
        } else {
            self.changes.extend(change.map(|text| Change {
                text: text.to_owned(),
                recorded_at: round.started_at,
                round: position,
                outcome: None,
            }));
            self.rounds.push(round);
        }
        self.seal(position);
        // What another build made of its own diagnosis stays in its words.
        if kind == RoundKind::Diagnosis {
            self.sum_up_diagnosis();
        }
        self.sum_up_retests();
    }

    /// Makes the top level agree with the rounds.
    fn sum_up(&mut self) {
        self.sum_up_diagnosis();
        self.sum_up_retests();
        self.status =
            if self.root_cause.is_some() { RecordStatus::Closed } else { RecordStatus::Open };
    }

    fn sum_up_diagnosis(&mut self) {
        let diagnosis = self.rounds.iter().rfind(|round| round.kind == RoundKind::Diagnosis);
        if let Some(round) = diagnosis {
            self.verdict.clone_from(&round.assessment.verdict);
            self.hypotheses.clone_from(&round.assessment.hypotheses);
            self.links = round.assessment.links.clone();
            self.gaps.clone_from(&round.assessment.gaps);
            self.exit_criteria.clone_from(&round.assessment.exit_criteria);
            self.exit_criteria.extend(round.symptom_criterion());
            self.symptom.reported.clone_from(&round.evidence.question.symptom);
            self.symptom.before = round.figure().cloned();
        }
    }

    fn sum_up_retests(&mut self) {
        self.symptom.after = self.latest_retest().and_then(|(_, retest)| retest.figure().cloned());
        for change in &mut self.changes {
            change.outcome = self.rounds.get(change.round).and_then(|round| round.outcome);
        }
    }

    pub fn latest_diagnosis(&self) -> Option<&Round> {
        self.rounds.get(*self.thread().first()?)
    }

    /// The positions of the latest diagnosis and of the finished retests since.
    pub fn thread(&self) -> Vec<usize> {
        let start = self.rounds.iter().rposition(|round| round.kind == RoundKind::Diagnosis);
        let rounds = self.rounds.iter().enumerate().skip(start.unwrap_or(usize::MAX));
        // A retest that was running when a new diagnosis came is of the old one.
        let is_its_retest =
            |it: &Comparison| it.compared_with.first().is_none_or(|of| Some(*of) == start);
        let counts = |round: &Round| {
            round.kind == RoundKind::Diagnosis
                || round.comparison.as_ref().is_some_and(is_its_retest)
        };
        rounds.filter(|(_, round)| counts(round)).map(|(position, _)| position).collect()
    }

    /// The retest that the record stands on, with its position: the last finished one of the latest
    /// diagnosis, unless that could measure nothing after one that passed.
    pub fn latest_retest(&self) -> Option<(usize, &Round)> {
        self.standing_among(self.thread())
    }

    fn standing_among(&self, positions: Vec<usize>) -> Option<(usize, &Round)> {
        retest::standing(positions.into_iter().filter_map(|position| {
            let round = self.rounds.get(position)?;
            Some(((position, round), round.outcome?, &round.comparison.as_ref()?.needs))
        }))
    }

    /// The change that the retest at this position tried.
    pub fn change_in(&self, round: usize) -> Option<&str> {
        self.changes.iter().find(|change| change.round == round).map(|change| change.text.as_str())
    }

    /// The diagnosis at the first of these positions, and each retest at the rest with its change.
    pub fn rounds_at(&self, positions: &[usize]) -> Option<(&Round, Vec<(&str, &Round)>)> {
        let (first, rest) = positions.split_first()?;
        let retest =
            |&position: &usize| Some((self.change_in(position)?, self.rounds.get(position)?));
        let diagnosis =
            self.rounds.get(*first).filter(|round| round.kind == RoundKind::Diagnosis)?;
        Some((diagnosis, rest.iter().map(retest).collect::<Option<_>>()?))
    }

    pub fn is_fixed(&self) -> bool {
        self.latest_retest().is_some_and(|(_, round)| round.outcome == Some(RetestOutcome::Fixed))
    }

    /// Its names are those of real devices, which can be read again.
    pub fn is_live(&self) -> bool {
        let was_saved = self.latest_diagnosis().is_none_or(|round| round.evidence.was_saved());
        !(self.simulated || self.redacted || was_saved)
    }

    pub fn is_a_sweep(&self) -> bool {
        self.latest_diagnosis().is_some_and(|round| round.evidence.coverage.is_brief())
    }

    /// Its window was cut short, or could not decide and no retest has passed since.
    pub fn awaits_a_diagnosis(&self) -> bool {
        let is_undecided = self.verdict.signature == Signature::Inconclusive && !self.is_fixed();
        let is_cut_short = self.latest_diagnosis().is_none_or(|round| !round.complete);
        self.status == RecordStatus::Open && (is_cut_short || is_undecided)
    }

    pub fn awaits_a_live_retest(&self) -> bool {
        self.status == RecordStatus::Open
            && self.is_live()
            && !self.exit_criteria.is_empty()
            && !self.is_fixed()
    }
}

/// A copy that can leave the site. It holds no field that this build does not know.
pub fn redact(original: &Record) -> anyhow::Result<Record> {
    let mut copy = redact::redact(original)?;
    copy.relabel(|copy| copy.redacted = true);
    Ok(copy)
}

fn is_a_fault(signature: Signature) -> bool {
    !matches!(signature, Signature::NoFaultFound | Signature::Inconclusive)
}

/// The date, the device, and enough of a hash to tell apart one day's runs: `20261225-gpu017-7f3a`.
fn id_for(round: &Round) -> String {
    let question = &round.evidence.question;
    let pasted = round
        .assessment
        .verdict
        .location
        .device
        .as_ref()
        .filter(|_| round.evidence.coverage.is_excerpt());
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
        match (&*device, round.evidence.survey()) {
            (_, Some(_)) if question.qualify => "qualify",
            (_, Some(_)) => "sweep",
            ("", None) => "paste",
            (device, None) => device,
        },
        hex::encode(&salt[..2])
    )
}
