//! Applies the rules that are about a host's own parts, or about the job's logs.

use std::collections::BTreeSet;

use fabric_doctor_parsers::Metric;

use super::{Applied, HOST_RULES};
use crate::diagnose::finding::Site;
use crate::diagnose::machine::{Host, HostPart, Unit};
use crate::diagnose::outcome::Outcome;
use crate::diagnose::signs::{self, Signs, Weighing};
use crate::diagnose::subject::Fabric;
use crate::diagnose::{Check, Confidence, Finding, Severity, Status, hypotheses};
use crate::evidence::Place;
use crate::runbook::Hypothesis;
use crate::topology::{ComponentKind, Part};

pub(in crate::diagnose) struct HostRule {
    /// The file's name, which with hyphens is the rule's id.
    pub(super) module: &'static str,
    pub(super) scope: HostScope,
    /// The signs that any outcome of it has weighed.
    pub(super) weighs: &'static [Metric],
}

/// What a rule runs on.
#[derive(Clone, Copy)]
pub(super) enum HostScope {
    Host(fn(Unit<'_>) -> Option<Outcome>),
    Gpu(fn(Unit<'_>) -> Option<Outcome>),
    Nic(fn(Unit<'_>) -> Option<Outcome>),
    /// The host as a whole, and each of its components.
    Any(fn(Unit<'_>) -> Option<Outcome>),
    /// The job's logs, once. The rule names the host.
    Job(fn(&Fabric<'_>) -> Option<(String, Outcome)>),
}

impl HostRule {
    pub fn id(&self) -> String {
        self.module.replace('_', "-")
    }
}

pub(super) fn apply<'a>(hosts: &'a [Host<'a>], fabric: &'a Fabric<'a>, applied: &mut Applied) {
    let units = hosts.iter().flat_map(Host::units);
    let mut units: Vec<(Unit<'_>, Signs<'_>)> = units.map(|unit| (unit, Signs::of(unit))).collect();
    let Applied { findings, checks, harmless } = applied;
    for rule in HOST_RULES {
        let id = rule.id();
        let Some(page) = fabric.runbooks.rules.get(&id) else { continue };
        let mut keep = |outcome: Outcome, site: Site, signs: Option<&mut Signs<'_>>| {
            let (place, measure) = (site.seen_at.clone(), outcome.measure.clone());
            let weighed = [rule.weighs, &outcome.weighed].concat();
            let finding = Finding::at(&id, page, outcome, site, fabric);
            if let Some(signs) = signs {
                let by = Weighing { rule: &id, measure: &measure, finding: finding.as_ref() };
                signs.weigh(&weighed, &by, fabric.runbooks);
            }
            checks.push(Check { rule: id.as_str().into(), place, measure });
            findings.extend(finding);
        };
        let (check, kind) = match rule.scope {
            HostScope::Host(check) => (check, Some(ComponentKind::Host)),
            HostScope::Gpu(check) => (check, Some(ComponentKind::Gpu)),
            HostScope::Nic(check) => (check, Some(ComponentKind::Nic)),
            HostScope::Any(check) => (check, None),
            HostScope::Job(check) => {
                fabric.trail.clear();
                if let Some((device, outcome)) = check(fabric) {
                    let part = HostPart::whole();
                    let place = Place { device, port: part.name.clone() };
                    keep(outcome, Site::of_part(place.clone(), place, part), None);
                }
                continue;
            }
        };
        for (unit, signs) in &mut units {
            fabric.trail.clear();
            let outcome = kind.is_none_or(|kind| unit.name.kind == kind).then(|| check(*unit));
            if let Some(outcome) = outcome.flatten() {
                let site = site_of(*unit, outcome.nvlink);
                keep(outcome, site, Some(signs));
            }
        }
    }
    weigh_circumstances(findings, fabric);
    let open: BTreeSet<(Place, Hypothesis)> = findings
        .iter()
        .filter(|finding| finding.is_trouble())
        .map(|finding| (finding.seen_at.clone(), finding.hypothesis))
        .collect();
    let Some(page) = fabric.runbooks.rules.get(signs::UNEXPLAINED) else { return };
    for (unit, signs) in &units {
        fabric.trail.clear();
        let is_open = |hypothesis| open.contains(&(unit.end.place.clone(), hypothesis));
        for (hypothesis, outcome) in signs.unexplained(is_open) {
            let doubt =
                Finding::at(signs::UNEXPLAINED, page, outcome, site_of(*unit, None), fabric);
            findings.extend(doubt.map(|doubt| Finding { hypothesis, ..doubt }));
        }
        harmless.extend(signs.harmless());
    }
}

fn site_of(unit: Unit<'_>, nvlink: Option<u16>) -> Site {
    let link = unit.link.map_or(&unit.end.place, |link| &link.near.place).clone();
    let part = HostPart { nvlink, ..unit.name.clone() };
    let is_control = unit.link.is_some_and(|link| link.link.part == Part::Control);
    Site { is_control, ..Site::of_part(unit.end.place.clone(), link, part) }
}

/// A busy host or a BIOS setting is a fault only as the best account of a symptom. It yields to
/// any other fault and, unless something bears it out, to a fabric that is not known to be clean.
fn weigh_circumstances<'a>(findings: &mut [Finding], fabric: &'a Fabric<'a>) {
    let is_circumstantial = |finding: &Finding| {
        fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.circumstantial)
    };
    let (candidates, others): (Vec<_>, Vec<_>) =
        findings.iter_mut().partition(|it| it.is_fault() && is_circumstantial(it));
    if candidates.is_empty() {
        return;
    }
    let is_unexplained = fabric.has_symptom()
        && !others.iter().any(|finding| finding.is_fault() || finding.fault_on_control);
    let is_in_doubt = others
        .iter()
        .any(|finding| finding.settled_by.is_some() && finding.hypothesis != Hypothesis::Host);
    let is_all_that_is_left = is_unexplained && !is_in_doubt && is_clean(fabric);
    let retest_of = fabric.evidence.question.retest_of.as_ref();
    for finding in candidates {
        let stands = match retest_of {
            // The symptom may be gone by now, so only what was blamed for it can still be at fault.
            Some(rules) => rules.contains(&finding.rule),
            None => is_all_that_is_left || is_unexplained && finding.confidence > Confidence::Low,
        };
        if !stands {
            finding.severity = Severity::Warning;
        }
    }
}

/// Lost packets and CNPs show at the host whichever hop causes them, so an unread switch is no bar.
fn is_clean<'a>(fabric: &'a Fabric<'a>) -> bool {
    fabric.subjects().filter(|subject| subject.is_near()).all(|near| {
        let is_settled = |(hypothesis, judgement): (Hypothesis, crate::diagnose::Judgement)| {
            let is_seen_end_to_end = near.end.is_host() && hypothesis != Hypothesis::Congestion;
            hypothesis == Hypothesis::Host
                || is_seen_end_to_end
                || judgement.status == Status::RuledOut
        };
        hypotheses::of_link(near, &[]).into_iter().all(is_settled)
            && (!near.end.is_host() || matches!(hypotheses::end_to_end_sign(near), Ok(None)))
    })
}
