//! One round of a record: its evidence, and all that follows from it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::finite::keep_finite;
use super::{Benchmark, Comparison, Figure, RetestOutcome};
use crate::diagnose::{Assessment, Bound, Check, Criterion, PortCounter};
use crate::evidence::{Capture, Evidence};
use crate::parallel;
use crate::runbook::{Procedure, Runbooks};

/// The version, and a fingerprint of the source: two builds of one version may judge differently.
pub const THIS_RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_FINGERPRINT"));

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
    /// The release that wrote it and, after a `+`, the fingerprint of that build's source.
    pub tool_version: String,
    /// A hash of its position and its change, and of the record's `id`, `simulated` and `redacted`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
    /// The findings' procedures are known to be the release's own, and not a site's.
    #[serde(default)]
    pub built_in_procedures: bool,
    /// The operator's load or saved benchmark. Its command is kept to be read, never to be run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub benchmark: Option<Benchmark>,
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
        mut assessment: Assessment,
    ) -> Self {
        let contacted = evidence.contacts.iter().map(|contact| contact.device.as_str());
        let linked = assessment.links.iter().map(|link| link.near.device.as_str());
        let swept = evidence
            .survey
            .iter()
            .flat_map(|survey| &survey.devices)
            .map(|device| device.name.as_str());
        evidence.inventory =
            evidence.inventory.about(&contacted.chain(linked).chain(swept).collect::<Vec<_>>());
        evidence.captures.iter_mut().map(|capture| &mut capture.device_clock).for_each(keep_finite);
        keep_figures_finite(&mut assessment);
        Self {
            kind,
            outcome: None,
            comparison: None,
            started_at,
            complete: false,
            tool_version: THIS_RELEASE.to_owned(),
            seal: None,
            built_in_procedures: false,
            benchmark: None,
            assessment,
            evidence,
        }
    }

    /// Notes whether a site's overlay changed any procedure, which `verify` could not recompute.
    pub fn worded_by(self, runbooks: &Runbooks) -> Self {
        let same = |(a, b): (&Procedure, &Procedure)| {
            (&a.steps, &a.refuted_if, &a.restore) == (&b.steps, &b.refuted_if, &b.restore)
        };
        Self {
            built_in_procedures: procedures(runbooks)
                .zip(procedures(Runbooks::built_in()))
                .all(same),
            ..self
        }
    }

    pub fn completed(self, comparison: Option<Comparison>) -> Self {
        let outcome = comparison.as_ref().map(|comparison| comparison.outcome);
        Self { complete: true, outcome, comparison, ..self }
    }

    /// A build that knows no seals drops them when it saves, with whatever else it does not know.
    pub(super) fn is_of_this_build(&self) -> bool {
        self.tool_version == THIS_RELEASE && self.seal.is_some()
    }

    pub(super) fn ended_at(&self) -> DateTime<Utc> {
        self.captures()
            .filter_map(|capture| capture.finished_at)
            .fold(self.started_at, DateTime::max)
    }

    pub fn figure(&self) -> Option<&Figure> {
        self.benchmark.as_ref()?.figure.as_ref()
    }

    /// What a retest's benchmark must reach, where this round has one to compare with.
    pub fn symptom_criterion(&self) -> Option<Criterion> {
        Some(self.figure()?.criterion(&self.assessment, &self.evidence))
    }

    /// Every raw output, the benchmark's included.
    pub fn captures(&self) -> impl Iterator<Item = &Capture> {
        self.evidence
            .captures
            .iter()
            .chain(self.benchmark.iter().map(|benchmark| &benchmark.capture))
    }
}

fn procedures(runbooks: &Runbooks) -> impl Iterator<Item = &Procedure> {
    let of_rules = runbooks.rules.values().map(|page| &page.procedure);
    of_rules.chain(runbooks.suspects.values().map(|suspect| &suspect.procedure))
}

/// Row by row, so that a large fabric's figures are never all copied at once.
pub(super) fn keep_figures_finite(assessment: &mut Assessment) {
    let is_finite = |figures: &[Option<f64>]| figures.iter().flatten().all(|it| it.is_finite());
    parallel::for_each(&mut assessment.counters, |PortCounter { counter, .. }| {
        let (interval, ago) = (counter.interval, counter.reset.and_then(|reset| reset.ago));
        let times =
            [interval.map(|it| it.length.0), ago.map(|it| it.0), counter.rate.map(|it| it.0)];
        if !is_finite(&times) {
            keep_finite(counter);
        }
    });
    parallel::for_each(&mut assessment.checks, |Check { measure, .. }| {
        let (Bound::AtMost(bound) | Bound::AtLeast(bound)) = measure.bound;
        if !is_finite(&[Some(measure.value), Some(bound)]) {
            keep_finite(measure);
        }
    });
    parallel::for_each(&mut assessment.links, |link| {
        if !is_finite(&link.figures()) {
            keep_finite(link);
        }
    });
    parallel::for_each(&mut assessment.findings, keep_finite);
    assessment.exit_criteria.iter_mut().for_each(keep_finite);
    keep_finite(&mut assessment.planes);
    keep_finite(&mut assessment.congestion_trees);
}
