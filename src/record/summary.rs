//! The top of a record, and the links and modules that keep coming back.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize};

use super::retest::{Needs, standing};
use super::{Change, RecordStatus, RetestOutcome, RoundKind, is_a_fault};
use crate::diagnose::{EndSummary, LinkSummary, Signature, Verdict};
use crate::names::is_unnamed;
use crate::names::{same_device, short_name};

/// The top of a record, which can be read without parsing its captures.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub status: RecordStatus,
    pub created_at: DateTime<Utc>,
    pub simulated: bool,
    #[serde(default)]
    pub redacted: bool,
    pub verdict: Verdict,
    pub changes: Vec<Change>,
    #[serde(skip_serializing)]
    pub links: Vec<LinkSummary>,
    /// The answer of the retest that the record stands on.
    #[serde(rename(deserialize = "rounds"), deserialize_with = "standing_outcome")]
    pub retest: Option<RetestOutcome>,
}

fn standing_outcome<'de, D: Deserializer<'de>>(
    rounds: D,
) -> Result<Option<RetestOutcome>, D::Error> {
    #[derive(Deserialize)]
    struct Round {
        kind: RoundKind,
        comparison: Option<Answer>,
    }
    #[derive(Deserialize)]
    struct Answer {
        outcome: RetestOutcome,
        #[serde(default)]
        needs: Needs,
        #[serde(default)]
        compared_with: Vec<usize>,
    }
    let rounds = Vec::<Round>::deserialize(rounds)?;
    let start = rounds.iter().rposition(|round| round.kind == RoundKind::Diagnosis);
    let answers = rounds.iter().skip(start.unwrap_or(0)).filter_map(|it| it.comparison.as_ref());
    let answers = answers.filter(|it| it.compared_with.first().is_none_or(|of| Some(*of) == start));
    Ok(standing(answers.map(|answer| (answer.outcome, answer.outcome, &answer.needs))))
}

/// A link or a module at fault in more than one record.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Repeat {
    pub kind: RepeatKind,
    /// The link's near end, or the module's serial number.
    pub name: String,
    pub records: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RepeatKind {
    Link,
    Optic,
}

impl Summary {
    /// Whether the device is at either end of a link that was read.
    pub fn is_about(&self, device: &str) -> bool {
        let ends = self.links.iter().flat_map(|link| std::iter::once(&link.near).chain(&link.far));
        ends.map(|end| &end.device)
            .chain(&self.verdict.location.device)
            .any(|name| same_device(name, device))
    }

    /// The serial numbers of the modules on the link that the verdict names.
    pub fn serials(&self) -> impl Iterator<Item = &String> {
        let link = link_named(&self.verdict, &self.links);
        let ends = link.into_iter().flat_map(|link| std::iter::once(&link.near).chain(&link.far));
        ends.filter_map(|end| end.optic.as_ref()?.serial.as_ref())
    }

    fn offenders(&self) -> Vec<(RepeatKind, String)> {
        let location = &self.verdict.location;
        let link = location.device.as_ref().zip(location.port.as_ref());
        // Pasted output that names no device says nothing of which link it was.
        let link = link.filter(|(device, _)| !is_unnamed(device));
        let link =
            link.map(|(device, port)| (RepeatKind::Link, format!("{} {port}", short_name(device))));
        let serials =
            self.serials().filter(|_| self.verdict.signature == Signature::SignalIntegrity);
        let mut offenders: Vec<_> = link
            .into_iter()
            .chain(serials.map(|serial| (RepeatKind::Optic, serial.clone())))
            .collect();
        offenders.dedup();
        offenders
    }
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

/// Most often first. Redacted copies share their stand-in names, so they are not counted.
pub fn repeats(records: &[Summary]) -> Vec<Repeat> {
    let mut seen: BTreeMap<(RepeatKind, String), Vec<String>> = BTreeMap::new();
    for record in
        records.iter().filter(|record| is_a_fault(record.verdict.signature) && !record.redacted)
    {
        for offender in record.offenders() {
            seen.entry(offender).or_default().push(record.id.clone());
        }
    }
    let repeated = seen.into_iter().filter(|(_, records)| records.len() > 1);
    let mut repeats: Vec<_> =
        repeated.map(|((kind, name), records)| Repeat { kind, name, records }).collect();
    repeats.sort_by_key(|repeat| std::cmp::Reverse(repeat.records.len()));
    repeats
}
