//! The root-cause statement that closes a record. Only the cause is the operator's own wording.

use anyhow::{Context, bail};
use chrono::{DateTime, Utc};
use diagnose::Signature;
use runbooks::Runbooks;

use super::retest::is_no_change;
use super::{
    CHANGES_DO_NOT_MATCH, Closure, Record, RecordStatus, RetestOutcome, Rival, Round, THIS_RELEASE,
    steps_to_restore,
};

impl Record {
    /// Refuses without a passed retest, unless `even_if_unproven`.
    pub fn close(
        &mut self,
        cause: &str,
        even_if_unproven: bool,
        now: DateTime<Utc>,
    ) -> anyhow::Result<()> {
        if let Some(closure) = &self.root_cause {
            bail!(
                "it was closed on {}, with the cause {:?}",
                closure.closed_at.date_naive(),
                closure.cause
            );
        }
        if !self.is_fixed() && !even_if_unproven {
            let why = match self.latest_retest().and_then(|(_, round)| round.outcome) {
                None => "no change has been retested".to_owned(),
                Some(outcome) => format!("the last retest said \"{outcome}\""),
            };
            bail!(
                "{why}\nRetest until it passes, or close with --unproven, which the record will say."
            );
        }
        let closure = Closure::of(self, self.thread(), cause, now);
        self.root_cause = Some(closure.context(CHANGES_DO_NOT_MATCH)?);
        self.status = RecordStatus::Closed;
        self.saved.outdate(None);
        Ok(())
    }
}

impl Closure {
    /// None unless `rests_on` holds positions of rounds.
    pub(super) fn of(
        record: &Record,
        rests_on: Vec<usize>,
        cause: &str,
        closed_at: DateTime<Utc>,
    ) -> Option<Self> {
        let (diagnosis, mut retests) = record.rounds_at(&rests_on)?;
        let stands = record.standing_among(rests_on.clone()).map(|(position, _)| position);
        let counted = rests_on.iter().position(|position| Some(*position) == stands);
        let unmeasured = retests.split_off(counted.unwrap_or(retests.len()));
        let unmeasured = unmeasured.iter().map(|(change, _)| {
            Runbooks::built_in().say("retest.later-unmeasured", &[("change", change)])
        });
        let assessment = &diagnosis.assessment;
        let verdict = &assessment.verdict;
        let comparisons = || retests.iter().filter_map(|(_, round)| round.comparison.as_ref());
        let last = comparisons().next_back();
        let proven = last.is_some_and(|last| last.outcome == RetestOutcome::Fixed);
        let changes = |wanted: fn(&Round) -> bool| {
            retests
                .iter()
                .filter(move |(_, round)| wanted(round))
                .map(|(change, _)| (*change).to_owned())
        };

        // A change that first could not be judged is part of what the passing retest tried.
        let failed = |round: &Round| round.outcome == Some(RetestOutcome::NotFixed);
        let since_last_failure =
            retests.iter().rposition(|(_, round)| failed(round)).map_or(0, |last| last + 1);
        let mut cure: Vec<&str> =
            retests.iter().skip(since_last_failure).map(|(change, _)| *change).collect();
        if !cure.iter().all(|change| is_no_change(change)) {
            cure.retain(|change| !is_no_change(change));
        }
        cure.dedup();

        let other_faults = assessment.findings.iter().filter(|finding| {
            finding.is_fault() && !verdict.statement.contains(&finding.statement)
        });
        let swaps =
            comparisons().flat_map(|comparison| &comparison.swaps).map(|swap| &swap.statement);
        let evidence = std::iter::once(&verdict.statement)
            .chain(other_faults.map(|fault| &fault.statement))
            .chain(swaps);
        let rivals = assessment
            .hypotheses
            .iter()
            .filter(|(rival, _)| Signature::from(**rival) != verdict.signature);
        Some(Self {
            cause: cause.to_owned(),
            closed_at,
            proven,
            signature: verdict.signature,
            evidence: evidence.cloned().collect(),
            rivals: rivals
                .map(|(rival, judgement)| Rival {
                    hypothesis: *rival,
                    status: judgement.status,
                    evidence: judgement.evidence.clone(),
                })
                .collect(),
            change: Some(cure.join("; then ")).filter(|cure| !cure.is_empty()),
            did_not_help: changes(failed).collect(),
            before_and_after: last.map(|last| last.criteria.clone()).unwrap_or_default(),
            caveats: last.iter().flat_map(|last| last.warnings.clone()).chain(unmeasured).collect(),
            refuted_if: verdict.refuted_if.clone(),
            restore: steps_to_restore(assessment),
            rests_on,
            tool_version: Some(THIS_RELEASE.to_owned()),
        })
    }
}
