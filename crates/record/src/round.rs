//! One round of a record: its evidence, and all that follows from it.

use chrono::{DateTime, Utc};
use diagnose::{Assessment, Criterion};
use evidence::{Capture, Evidence};
use runbooks::{Procedure, Runbooks};

use super::{Benchmark, Comparison, Figure, RetestOutcome, Stored};

/// The version, and a fingerprint of the source: two builds of one version may judge differently.
pub const THIS_RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_FINGERPRINT"));

#[derive(Debug, Clone, PartialEq)]
pub struct Round {
    pub kind: RoundKind,
    /// A retest's answer.
    pub outcome: Option<RetestOutcome>,
    pub comparison: Option<Comparison>,
    pub started_at: DateTime<Utc>,
    /// False while it runs, and for good if it was interrupted.
    pub complete: bool,
    /// The release that wrote it and, after a `+`, the fingerprint of that build's source.
    pub tool_version: String,
    /// A hash of its position and its change, and of the record's `id`, `simulated` and `redacted`.
    pub seal: Option<String>,
    /// The findings' procedures are known to be the release's own, and not a site's.
    pub built_in_procedures: bool,
    /// The operator's load or saved benchmark. Its command is kept to be read, never to be run.
    pub benchmark: Option<Benchmark>,
    pub assessment: Assessment,
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
        let contacted = evidence.contacts.iter().map(|contact| contact.device.as_str());
        let linked = assessment.links.iter().map(|link| link.near.device.as_str());
        let swept = evidence
            .survey()
            .into_iter()
            .flat_map(|survey| &survey.devices)
            .map(|device| device.name.as_str());
        evidence.inventory =
            evidence.inventory.about(&contacted.chain(linked).chain(swept).collect::<Vec<_>>());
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
            assessment: as_stored(&assessment),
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

/// A retest must be judged on the figures that a record gives back, none of which is NaN.
pub(super) fn as_stored(assessment: &Assessment) -> Assessment {
    Assessment::from_wire(assessment.to_wire())
}
