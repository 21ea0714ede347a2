//! Checks each exit criterion, and gathers what a retest that cannot tell would need.

use basics::{Seconds, counted, distinct};
use diagnose::{Criterion, EndSummary, LinkSummary};
use evidence::Place;
use runbooks::{Hypothesis, RuleId, Runbooks};

use super::RetestOutcome::{self, CannotTell, Fixed, NotFixed};
use super::flaps::{self, FlapsBetween};
use super::identity::Identity;
use super::{Pairing, Trial, remedy, say};
use crate::comparison::{CriterionResult, Needs, RetestNeed};
use crate::round::reassess;
use crate::{Figure, Round};

/// A retest, beside the rounds that came before it.
pub(super) struct RetestContext<'a> {
    pub diagnosis: &'a Round,
    /// Each earlier retest with its change, and where it found the diagnosis's links.
    pub earlier: Vec<(&'a str, &'a Round, Pairing<'a>)>,
    pub trial: &'a Trial<'a>,
    pub pairing: &'a Pairing<'a>,
}

impl RetestContext<'_> {
    pub fn check(&self) -> (Vec<CriterionResult>, Needs) {
        let mut needs = Needs::default();
        let mut results: Vec<_> =
            self.criteria().iter().map(|criterion| self.of_fault(criterion, &mut needs)).collect();
        results.extend(self.of_symptom(&mut needs));
        needs.readings = distinct(needs.readings);
        (results, needs)
    }

    fn criteria(&self) -> Vec<Criterion> {
        let diagnosis = self.diagnosis;
        let mut criteria = diagnosis.assessment.exit_criteria.clone();
        // Another build may have asked for less time than the link's own history calls for.
        if !diagnosis.is_of_this_build() {
            for afresh in
                reassess(diagnosis).0.exit_criteria.into_iter().filter(Criterion::is_of_flaps)
            {
                match criteria.iter_mut().find(|it| it.is_of_flaps() && it.link == afresh.link) {
                    Some(known) => known.duration = greater(known.duration, afresh.duration),
                    None => criteria.push(afresh),
                }
            }
        }
        criteria
    }

    fn of_symptom(&self, needs: &mut Needs) -> Option<CriterionResult> {
        let (criterion, before) = (self.diagnosis.symptom_criterion()?, self.diagnosis.figure()?);
        let run = self.trial.benchmark;
        let figure = run.and_then(|run| run.figure.as_ref());
        let is_the_old_run =
            run.zip(self.diagnosis.benchmark.as_ref()).is_some_and(|(new, old)| {
                new.capture.file.is_some() && new.capture.sha256 == old.capture.sha256
            });
        let (outcome, why) = match figure {
            None => (CannotTell, "no-benchmark"),
            Some(after) if !after.is_comparable_with(before) => (CannotTell, "other-benchmark"),
            Some(after) if !criterion.bound.admits(after.value) => (NotFixed, "benchmark-short"),
            Some(_) if is_the_old_run => (CannotTell, "old-benchmark"),
            Some(_) => (Fixed, "met"),
        };
        needs.benchmark = outcome == CannotTell;
        Some(result(&criterion, figure.map(Figure::to_string), outcome, say(why, &[])))
    }

    fn of_fault(&self, criterion: &Criterion, needs: &mut Needs) -> CriterionResult {
        let (retest, pairing) = (self.trial.assessment, self.pairing);
        let place = place_in(pairing, criterion);
        // It is measured once for the rack, and names a tray only while one is odd.
        let is_of_the_rack = criterion.rule == RuleId::CliqueDiffers
            && retest.trays.iter().any(|it| it.host == criterion.place.device);
        let is_meant = |rule: RuleId, at: &Place| {
            rule == criterion.rule
                && (Some(at) == place.as_ref()
                    || is_of_the_rack
                    || !is_at_a_port(pairing, criterion) && *at == criterion.place)
        };
        let measure = retest
            .checks
            .iter()
            .find(|check| is_meant(check.rule, &check.place))
            .map(|check| &check.measure);
        let done =
            |outcome, why| result(criterion, measure.map(|now| now.shown.clone()), outcome, why);
        if retest.findings.iter().any(|finding| {
            (finding.is_fault() || finding.fault_on_control)
                && is_meant(finding.rule, &finding.seen_at)
        }) {
            return done(NotFixed, say("still-faulty", &[]));
        }
        if let Some((need, why)) = self.objection(criterion, place.as_ref(), measure.is_some()) {
            needs.also.insert(need);
            return done(CannotTell, why);
        }
        let is_within = measure.map(|now| {
            if now.metric == criterion.metric { criterion.bound } else { now.bound }
                .admits(now.value)
        });
        let (outcome, why) = self.weigh(criterion, place.as_ref(), is_within, needs);
        done(outcome, why)
    }

    /// Whether the right port, where no fault showed, was watched well enough and for long enough.
    fn weigh(
        &self,
        criterion: &Criterion,
        place: Option<&Place>,
        is_within: Option<bool>,
        needs: &mut Needs,
    ) -> (RetestOutcome, String) {
        let retest = self.trial.assessment;
        let link = self
            .pairing
            .link_now(&criterion.link)
            .or_else(|| retest.links.iter().find(|link| Some(&link.near.place()) == place));
        // A host's parts are read over the same window as its links.
        let on_its_host =
            || retest.links.iter().find(|link| link.near.device == criterion.place.device);
        let link = link.or_else(|| criterion.part.as_ref().and_then(|_| on_its_host()));
        let (load, window) = (link.and_then(|link| link.load), link.and_then(|link| link.window));
        let meanwhile = link.map(|link| self.flaps_meanwhile(criterion, link)).unwrap_or_default();
        if let Some(&(change, FlapsBetween::Flapped(count))) = meanwhile.last() {
            // The work on a link brings it down too.
            if remedy::adds_nothing(self.trial.change, change) {
                let times = counted(usize::try_from(count).unwrap_or(usize::MAX), "time");
                let key =
                    if criterion.is_of_flaps() { "flapped-meanwhile" } else { "errors-meanwhile" };
                return (
                    NotFixed,
                    say(key, &[("times", &times), ("count", &basics::Delta(count))]),
                );
            }
            needs.also.insert(RetestNeed::Steadier);
        }
        let quiet_spans = meanwhile.iter().map(|(_, seen)| match seen {
            FlapsBetween::Quiet(span) => Some(*span),
            _ => None,
        });
        let quiet = quiet_spans.fold(window, greater);
        let more_load = criterion.load.filter(|needed| load.is_none_or(|load| load < *needed));
        let more_time = criterion.duration.filter(|needed| quiet < Some(*needed));
        let more_quiet = more_time.zip(quiet).filter(|_| !criterion.counted_by().is_empty());
        needs.load = greater(needs.load, more_load);
        needs.window = greater(needs.window, more_time);
        needs.wait = greater(needs.wait, more_quiet.map(|(all, quiet)| Seconds(all.0 - quiet.0)));
        if is_within == Some(false) && more_load.is_none() {
            needs.also.insert(RetestNeed::Steadier);
        }
        let shown = |figure: Option<String>| figure.unwrap_or_else(|| "unknown".to_owned());
        let is_down = |end: &EndSummary| end.up == Some(false);
        let is_silent = criterion.part.is_none()
            && link.is_some_and(|it| is_down(&it.near) || it.far.as_ref().is_some_and(is_down));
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
                needs.readings.push(place.unwrap_or(&criterion.place).clone());
                say("not-measured", &[])
            }
            (Some(false), ..) => say("near-bound", &[]),
            (Some(true), _, Some(needed)) => say(
                if more_quiet.is_some() { "short-quiet" } else { "short-window" },
                &[
                    ("window", &shown(quiet.map(|it| it.to_string()))),
                    ("needed", &needed.as_flag()),
                ],
            ),
            (Some(true), _, None) => match quiet.filter(|_| quiet > window) {
                Some(quiet) => return (Fixed, say("met-by-the-counter", &[("quiet", &quiet)])),
                None => return (Fixed, say("met", &[])),
            },
        };
        (CannotTell, why)
    }

    /// What the criterion's counter shows since each earlier retest that read it, with that one's change.
    fn flaps_meanwhile(
        &self,
        criterion: &Criterion,
        now: &LinkSummary,
    ) -> Vec<(&str, FlapsBetween)> {
        let earlier = self.earlier.iter();
        let seen = earlier.filter_map(|(change, round, pairing)| {
            let (Identity::Same, then) = pairing.pair(&criterion.link)?.new? else { return None };
            let is_stale = |needs: &Needs| needs.also.contains(&RetestNeed::NewReadings);
            round.comparison.as_ref().filter(|comparison| !is_stale(&comparison.needs))?;
            Some((*change, flaps::between((round, then), (self.trial, now), criterion)?))
        });
        seen.collect()
    }
}

pub(super) fn hypothesis_of(criterion: &Criterion) -> Option<Hypothesis> {
    Runbooks::built_in().rules.get(&criterion.rule).map(|page| page.hypothesis)
}

/// It is about a link's end or its NIC, and not about another part of a host.
pub(super) fn is_at_a_port(pairing: &Pairing<'_>, criterion: &Criterion) -> bool {
    criterion.part.is_none()
        || criterion.place == criterion.link && pairing.pair(&criterion.link).is_some()
}

/// Where the later round of this pairing measures it.
pub(super) fn place_in(pairing: &Pairing<'_>, criterion: &Criterion) -> Option<Place> {
    let at_a_port = || pairing.end_now(&criterion.link, &criterion.place);
    match &criterion.part {
        Some(part) if !is_at_a_port(pairing, criterion) => Some(part.measured_at(&criterion.place)),
        _ => at_a_port(),
    }
}

fn result(
    criterion: &Criterion,
    after: Option<String>,
    outcome: RetestOutcome,
    why: String,
) -> CriterionResult {
    CriterionResult {
        rule: criterion.rule,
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
