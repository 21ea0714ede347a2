//! One round of a record: its evidence, and all that follows from it.

use chrono::{DateTime, Utc};
use diagnose::{Assessment, Criterion, EndSummary, LinkSummary, Verdict};
use evidence::{Capture, Evidence, Ledger};
use runbooks::{Procedure, Runbooks};
use sources::judge::assess;

use super::{Comparison, Figure, Stored};
use crate::{Round, RoundKind, THIS_RELEASE};

impl Round {
    pub fn new(
        kind: RoundKind,
        started_at: DateTime<Utc>,
        mut evidence: Evidence,
        assessment: &Assessment,
    ) -> Self {
        let contacted = evidence.contacts.iter().map(|contact| contact.device.as_str());
        let linked = assessment.links.iter().map(|link| link.near.device.as_str());
        let swept = evidence.survey().into_iter().flat_map(|it| &it.devices).map(|it| &*it.name);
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
            assessment: as_stored(assessment),
            evidence,
        }
    }

    /// Notes whether a site's overlay changed any procedure, which `verify` could not recompute.
    pub fn worded_by(self, runbooks: &Runbooks) -> Self {
        let same = |(a, b): (&Procedure, &Procedure)| {
            (&a.steps, &a.refuted_if, &a.restore) == (&b.steps, &b.refuted_if, &b.restore)
        };
        let mut pairs = procedures(runbooks).zip(procedures(Runbooks::built_in()));
        Self { built_in_procedures: pairs.all(same), ..self }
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

    /// For a window in the past, that is before the round began.
    pub(super) fn measured_at(&self) -> DateTime<Utc> {
        self.captures().filter_map(|capture| capture.finished_at).max().unwrap_or(self.started_at)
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

/// What the round's evidence gives, and whether a site's wording had to be taken from the round.
pub(super) fn reassess(round: &Round) -> (Assessment, bool) {
    let mut assessment =
        as_stored(&assess(&Ledger::new(round.evidence.clone()), Runbooks::built_in()));
    let mut has_site_wording = false;
    let Assessment { findings, verdict, .. } = &mut assessment;
    for finding in findings.iter_mut().filter(|_| !round.built_in_procedures) {
        let stored =
            round.assessment.findings.iter().find(|stored| {
                (&stored.rule, &stored.seen_at) == (&finding.rule, &finding.seen_at)
            });
        let Some(stored) = stored else { continue };
        let wording = (stored.steps.clone(), stored.refuted_if.clone(), stored.restore.clone());
        has_site_wording |= (&wording.0, &wording.1, &wording.2)
            != (&finding.steps, &finding.refuted_if, &finding.restore);
        if verdict.rule.as_ref() == Some(&finding.rule)
            && verdict.location.seen_at.as_ref() == Some(&finding.seen_at)
        {
            if finding.steps.first() == Some(&verdict.next) {
                verdict.next = stored.steps.first().cloned().unwrap_or_default();
            }
            verdict.refuted_if.clone_from(&stored.refuted_if);
        }
        (finding.steps, finding.refuted_if, finding.restore) = wording;
    }
    (assessment, has_site_wording)
}

/// The link that a verdict names, if it names one.
pub fn link_named<'a>(verdict: &Verdict, links: &'a [LinkSummary]) -> Option<&'a LinkSummary> {
    let (device, port) = (verdict.location.device.as_ref()?, verdict.location.port.as_ref()?);
    let is_named = |end: &EndSummary| {
        end.device == *device && (end.port == *port || end.rdma_device.as_ref() == Some(port))
    };
    let by_far_end = || links.iter().find(|link| link.far.as_ref().is_some_and(is_named));
    links.iter().find(|link| is_named(&link.near)).or_else(by_far_end)
}
