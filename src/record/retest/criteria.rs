//! Checks each exit criterion, and gathers what a retest that cannot tell would need.

use serde::{Deserialize, Serialize};

use super::RetestOutcome::{self, CannotTell, Fixed, NotFixed};
use super::{Pairing, say};
use crate::diagnose::{Criterion, EndSummary};
use crate::evidence::Place;
use crate::lists::distinct;
use crate::record::{Figure, Round};
use crate::units::{Seconds, Share};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct CriterionResult {
    #[serde(default)]
    pub rule: String,
    pub text: String,
    pub before: String,
    pub after: Option<String>,
    pub outcome: RetestOutcome,
    pub why: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Needs {
    /// The least share of the line rate.
    pub load: Option<Share>,
    #[serde(rename = "window_s")]
    pub window: Option<Seconds>,
    pub benchmark: bool,
    /// A host's part can be judged only while the job runs, or from its new logs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub job: bool,
    /// A link that is down counts no errors, which shows nothing mended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub link: bool,
    /// The ports where a criterion could not be measured.
    pub readings: Vec<Place>,
}

impl Needs {
    pub(super) fn in_words(&self) -> String {
        let places: Vec<String> = self.readings.iter().map(Place::to_string).collect();
        let needs = [
            self.link.then(|| say("needs-link", &[])),
            (!places.is_empty()).then(|| say("needs-reading", &[("place", &places.join(" and "))])),
            self.load.map(|load| say("needs-load", &[("load", &load)])),
            self.window.map(|window| say("needs-window", &[("window", &window.as_flag())])),
            self.job.then(|| say("needs-job", &[])),
            self.benchmark.then(|| say("needs-benchmark", &[])),
        ];
        let needs: Vec<String> = needs.into_iter().flatten().collect();
        if needs.is_empty() { say("needs-steadier", &[]) } else { needs.join(", and ") }
    }
}

pub(super) fn check(
    diagnosis: &Round,
    pairing: Pairing<'_>,
    figure: Option<&Figure>,
) -> (Vec<CriterionResult>, Needs) {
    let is_asked = |criterion: &&Criterion| {
        let mut findings = diagnosis.assessment.findings.iter();
        findings
            .find(|finding| finding.rule == criterion.rule)
            .is_none_or(|finding| diagnosis.evidence.question.asks_about(finding.hypothesis))
    };
    let mut needs = Needs::default();
    let criteria = diagnosis.assessment.exit_criteria.iter().filter(is_asked);
    let mut results: Vec<_> =
        criteria.map(|criterion| of_fault(criterion, pairing, &mut needs)).collect();
    if let (Some(criterion), Some(before)) = (diagnosis.symptom_criterion(), diagnosis.figure()) {
        let (outcome, why) = match figure {
            None => (CannotTell, "no-benchmark"),
            Some(after) if !after.is_comparable_with(before) => (CannotTell, "other-benchmark"),
            Some(after) if criterion.bound.admits(after.value) => (Fixed, "met"),
            Some(_) => (NotFixed, "benchmark-short"),
        };
        needs.benchmark = outcome == CannotTell;
        results.push(result(&criterion, figure.map(Figure::to_string), outcome, say(why, &[])));
    }
    needs.readings = distinct(needs.readings);
    (results, needs)
}

fn of_fault(criterion: &Criterion, pairing: Pairing<'_>, needs: &mut Needs) -> CriterionResult {
    let retest = pairing.after;
    let place = match &criterion.part {
        Some(part) => Some(part.measured_at(&criterion.place)),
        None => pairing.end_now(&criterion.link, &criterion.place),
    };
    let is_meant = |rule: &str, at: &Place| {
        rule == criterion.rule
            && (Some(at) == place.as_ref() || criterion.part.is_some() && *at == criterion.place)
    };
    let measure = retest
        .checks
        .iter()
        .find(|check| is_meant(&check.rule, &check.place))
        .map(|check| &check.measure);
    let done = |outcome, why| result(criterion, measure.map(|now| now.shown.clone()), outcome, why);
    if retest
        .findings
        .iter()
        .any(|finding| finding.is_fault() && is_meant(&finding.rule, &finding.seen_at))
    {
        return done(NotFixed, say("still-faulty", &[]));
    }

    let link = pairing
        .link_now(&criterion.link)
        .or_else(|| retest.links.iter().find(|link| Some(link.near.place()) == place));
    // A host's parts are read over the same window as its links.
    let on_its_host =
        || retest.links.iter().find(|link| link.near.device == criterion.place.device);
    let link = link.or_else(|| criterion.part.as_ref().and_then(|_| on_its_host()));
    let (load, window) = (link.and_then(|link| link.load), link.and_then(|link| link.window));
    let more_load = criterion.load.filter(|needed| load.is_none_or(|load| load < *needed));
    let more_time =
        criterion.duration.filter(|needed| window.is_none_or(|window| window < *needed));
    needs.load = greater(needs.load, more_load);
    needs.window = greater(needs.window, more_time);
    let is_within = measure.map(|now| {
        if now.metric == criterion.metric { criterion.bound } else { now.bound }.admits(now.value)
    });
    let shown = |figure: Option<String>| figure.unwrap_or_else(|| "unknown".to_owned());
    let is_down = |end: &EndSummary| end.up == Some(false);
    let is_silent = criterion.part.is_none()
        && link.is_some_and(|link| is_down(&link.near) || link.far.as_ref().is_some_and(is_down));
    needs.link |= is_silent;
    let why = match (is_within, more_load, more_time) {
        _ if is_silent => say("link-down", &[]),
        // Some rules measure nothing on an idle link, and then the load is what is missing.
        (measured, Some(needed), _) if measured.is_some() || load.is_some() => say(
            "low-load",
            &[("load", &shown(load.map(|load| load.to_string()))), ("needed", &needed)],
        ),
        (None, ..) if criterion.part.is_some() => {
            needs.job = true;
            say("not-measured", &[])
        }
        (None, ..) => {
            needs.readings.push(place.clone().unwrap_or_else(|| criterion.place.clone()));
            say("not-measured", &[])
        }
        (Some(false), ..) => say("near-bound", &[]),
        (Some(true), _, Some(needed)) => say(
            "short-window",
            &[
                ("window", &shown(window.map(|window| window.to_string()))),
                ("needed", &needed.as_flag()),
            ],
        ),
        (Some(true), _, None) => return done(Fixed, say("met", &[])),
    };
    done(CannotTell, why)
}

fn result(
    criterion: &Criterion,
    after: Option<String>,
    outcome: RetestOutcome,
    why: String,
) -> CriterionResult {
    CriterionResult {
        rule: criterion.rule.clone(),
        text: criterion.text.clone(),
        before: criterion.before.clone(),
        after,
        outcome,
        why,
    }
}

fn greater<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    if b > a { b } else { a }
}
