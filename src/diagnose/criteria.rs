//! Exit criteria: what a retest must measure, where, under what load and for how long.

use serde::{Deserialize, Serialize};

use super::subject::Fabric;
use super::{Finding, HostPart};
use crate::evidence::Place;
use crate::runbook::LimitName;
use crate::units::{Seconds, Share};

/// A retest at this share of the first round's load counts as comparable. This tool's own figure.
const COMPARABLE_LOAD: f64 = 0.7;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

impl Bound {
    pub fn admits(self, value: f64) -> bool {
        match self {
            Self::AtMost(most) => value <= most,
            Self::AtLeast(least) => value >= least,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Criterion {
    pub rule: String,
    pub text: String,
    pub metric: String,
    pub place: Place,
    /// The link, by its near end.
    pub link: Place,
    /// The part of a host that `place` names, where it names no end of a link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<HostPart>,
    pub bound: Bound,
    /// The least share of the line rate. None where the fault shows on an idle link too.
    pub load: Option<Share>,
    /// The shortest window. None where one reading decides.
    #[serde(rename = "duration_s")]
    pub duration: Option<Seconds>,
    /// The figure when the fault was found.
    pub before: String,
}

pub(super) fn of<'a>(findings: &[Finding], fabric: &'a Fabric<'a>) -> Vec<Criterion> {
    let criterion = |finding: &Finding| {
        let needs_load =
            fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.needs_load);
        let link = fabric.link(&finding.link).map(|link| link.near_side(fabric));
        let load = link.filter(|_| needs_load).and_then(|link| {
            let least = link.limit(LimitName::Load)?.value;
            // A link that was paused or starved carried less than it will once it is mended.
            Some(Share(
                link.peak_load().map_or(least, |load| (load.0 * COMPARABLE_LOAD).max(least)),
            ))
        });
        Criterion {
            rule: finding.rule.clone(),
            text: finding.exit.clone(),
            metric: finding.measure.metric.clone(),
            place: finding.seen_at.clone(),
            link: finding.link.clone(),
            part: finding.part.clone(),
            bound: finding.measure.bound,
            load,
            // An effect needs no window of its own once its cause has one.
            duration: finding.clean_time_needed.filter(|_| finding.explained_by.is_none()),
            before: finding.measure.shown.clone(),
        }
    };
    findings.iter().filter(|finding| finding.is_fault()).map(criterion).collect()
}
