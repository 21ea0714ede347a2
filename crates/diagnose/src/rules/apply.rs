//! Applies every rule to all that it can run on, and names the signs that none of them weighed.

use std::collections::BTreeSet;

use evidence::{Evidence, Place, Survey};
use fabric_doctor_parsers::Metric;
use runbooks::{RuleId, Runbooks};

use super::{RULES, Rule, Scope, advice, circumstances, costs, fan_in, job, order, rack, traffic};
use crate::finding::Site;
use crate::rules::signs::{Signs, Weighing};
use crate::rules::spread;
use crate::topology::{ComponentKind, LinkRole};
use crate::view::end::End;
use crate::view::host_part::HostPart;
use crate::view::machine::{Host, Unit, trays};
use crate::view::outcome::Outcome;
use crate::view::subject::{Fabric, Subject};
use crate::{CongestionTree, Finding, HarmlessSign, Measure};

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub rule: RuleId,
    pub place: Place,
    pub measure: Measure,
}

/// What the rules made of the evidence.
#[derive(Default)]
pub(crate) struct Applied {
    pub findings: Vec<Finding>,
    /// Every figure that was measured.
    pub checks: Vec<Check>,
    pub harmless: Vec<HarmlessSign>,
    pub congestion_trees: Vec<CongestionTree>,
}

/// Something that has samples of its own.
#[derive(Clone, Copy)]
enum Entity<'a> {
    End(Subject<'a>),
    Part(Unit<'a>),
}

impl Entity<'_> {
    fn checked_by(self, rule: &Rule) -> Option<Outcome> {
        let is = |unit: Unit<'_>, kind| unit.name.kind == kind;
        match (rule.scope, self) {
            (Scope::End(check), Self::End(end)) => check(end),
            (Scope::Link(check), Self::End(end)) if end.is_near() => check(end),
            (Scope::Host(check), Self::Part(unit)) if is(unit, ComponentKind::Host) => check(unit),
            (Scope::Gpu(check), Self::Part(unit)) if is(unit, ComponentKind::Gpu) => check(unit),
            (Scope::Nic(check), Self::Part(unit)) if is(unit, ComponentKind::Nic) => check(unit),
            (Scope::Part(check), Self::Part(unit)) => check(unit),
            _ => None,
        }
    }

    /// Adds when it began, where there are samples inside the window.
    fn date(self, finding: &mut Finding, signs: &[Metric], fabric: &Fabric<'_>) {
        let ends = match self {
            Self::End(end) => [Some(end.end), end.other],
            Self::Part(unit) => [Some(unit.end), None],
        };
        // A count of time tells more than a count of frames.
        let mut signs = signs.to_vec();
        signs.sort_by_key(|sign| !sign.name().ends_with("_us"));
        let metrics: Vec<_> =
            Metric::named(&finding.measure.metric).into_iter().chain(signs).collect();
        let mut ends = ends.into_iter().flatten().filter(|_| finding.is_trouble());
        if let Some((onset, words)) = ends.find_map(|end| crate::onset::of(end, &metrics, fabric)) {
            (finding.onset, finding.statement) =
                (Some(onset), format!("{} {words}", finding.statement));
        }
    }

    fn site(self, outcome: &Outcome) -> Site {
        match self {
            Self::End(end) => Site::of_end(end, outcome),
            Self::Part(unit) => Site::of_unit(unit, outcome),
        }
    }
}

pub(crate) fn apply<'a>(fabric: &'a Fabric<'a>, hosts: &'a [Host<'a>]) -> Applied {
    let links = fabric.links.iter().filter(|link| link.link.part != LinkRole::Baseline);
    let ends =
        links.flat_map(|link| link.sides(fabric)).map(|it| (Entity::End(it), Signs::at(it.end)));
    let parts = hosts.iter().flat_map(Host::units).map(|it| (Entity::Part(it), Signs::of(it)));
    let (entities, mut signs): (Vec<_>, Vec<_>) = ends.chain(parts).unzip();
    let mut applied = Applied::default();
    for rule in RULES.iter() {
        fabric.trail.clear();
        let of_the_whole = match rule.scope {
            Scope::Job(check) => check(fabric),
            Scope::Rack(check) => check(&trays(hosts, fabric), fabric),
            _ => None,
        };
        if let Some((device, outcome)) = of_the_whole {
            let site = Site::at(Place { device, port: HostPart::whole().name });
            let part = outcome.part.clone().unwrap_or_else(HostPart::whole);
            applied.keep(rule.id, &outcome, Site { part: Some(part), ..site }, fabric);
        }
        for (own, entity) in entities.iter().enumerate() {
            fabric.trail.clear();
            let Some(mut outcome) = entity.checked_by(rule) else { continue };
            if let Entity::End(end) = entity
                && fabric.runbooks.rules.get(&rule.id).is_some_and(|page| page.fan_in_shows_it)
            {
                outcome = fan_in::weigh(*end, outcome);
            }
            if let Some((_, reason)) = outcome.reason.filter(|_| fabric.evidence.question.qualify)
                && fabric
                    .runbooks
                    .rules
                    .get(&rule.id)
                    .is_some_and(|page| page.unfit.contains(&reason))
            {
                outcome = Outcome { leaves_open: false, ..outcome.fault(reason) };
            }
            let finding = applied.keep(rule.id, &outcome, entity.site(&outcome), fabric);
            let finding = finding.map(|finding| {
                entity.date(finding, &[rule.weighs, &outcome.weighed].concat(), fabric);
                &*finding
            });
            let by = Weighing { rule: rule.id, measure: &outcome.measure, finding };
            signs[own].weigh(&[rule.weighs, &outcome.weighed].concat(), &by, fabric.runbooks);
            if let Entity::End(end @ Subject { other: Some(_), .. }) = entity {
                // A link's two ends stand side by side, the near one first.
                let far = if end.is_near() { own + 1 } else { own - 1 };
                let both = if matches!(rule.scope, Scope::Link(_)) { rule.weighs } else { &[] };
                signs[far].weigh(&[both, &outcome.weighed_far].concat(), &by, fabric.runbooks);
            }
        }
    }
    // A doubt about a link makes a busy host no fault, and then no longer weighs its signs.
    let (ends, parts): (Vec<_>, Vec<_>) =
        entities.into_iter().zip(&signs).partition(|(it, _)| matches!(it, Entity::End(_)));
    applied.name_the_unweighed(&ends, fabric);
    traffic::weigh_its_own_effects(&mut applied.findings, fabric);
    circumstances::weigh(&mut applied.findings, fabric);
    applied.name_the_unweighed(&parts, fabric);

    order::mark_effects(&mut applied.findings, fabric);
    job::mark_effects(&mut applied.findings, fabric);
    traffic::mark_effects(&mut applied.findings, fabric);
    rack::mark_effects(&mut applied.findings, fabric);
    advice::fit(&mut applied.findings, fabric);
    order::worst_first(&mut applied.findings, fabric);
    applied.congestion_trees = spread::trace(&mut applied.findings, fabric);
    costs::pass_to_causes(&mut applied.findings, fabric);
    order::worst_first(&mut applied.findings, fabric);
    applied
}

/// What stands out among a sweep's hosts, whose samples are gone.
pub(crate) fn apply_to_the_fleet(
    survey: &Survey,
    evidence: &Evidence,
    runbooks: &Runbooks,
) -> Vec<Finding> {
    let findings = RULES.iter().flat_map(|rule| {
        let found = if let Scope::Fleet(check) = rule.scope {
            check(survey, evidence, runbooks)
        } else {
            Vec::new()
        };
        let word = |(link, outcome)| Finding::of(rule.id, &outcome, Site::at(link), runbooks);
        found.into_iter().filter_map(word)
    });
    findings.collect()
}

impl Applied {
    fn keep(
        &mut self,
        rule: RuleId,
        outcome: &Outcome,
        site: Site,
        fabric: &Fabric<'_>,
    ) -> Option<&mut Finding> {
        self.checks.push(Check {
            rule,
            place: site.seen_at.clone(),
            measure: outcome.measure.clone(),
        });
        let finding = Finding::of(rule, outcome, site, fabric.runbooks)?;
        let link = fabric.link(&finding.link).map(|link| link.near_side(fabric));
        let cost = costs::estimate(fabric.runbooks.rules.get(&rule)?.cost, outcome, link, fabric);
        self.findings.push(Finding { captures: fabric.trail.take(), cost: Some(cost), ..finding });
        self.findings.last_mut()
    }

    fn name_the_unweighed(&mut self, entities: &[(Entity<'_>, &Signs<'_>)], fabric: &Fabric<'_>) {
        // A link answers for the signs at both its ends, and a host's part for its own.
        let of_parts = matches!(entities.first(), Some((Entity::Part(_), _)));
        let key = |it: &Finding| {
            let of_a_link = it.part.is_none().then_some(&it.link);
            Some((if of_parts { &it.seen_at } else { of_a_link? }.clone(), it.hypothesis))
        };
        let mut open: BTreeSet<_> =
            self.findings.iter().filter(|it| it.is_trouble()).filter_map(key).collect();
        for &(entity, signs) in entities {
            let place = match entity {
                // A control is not in question, and a link that is down leaves every hypothesis open.
                Entity::End(end) if end.link.link.part == LinkRole::Control => continue,
                Entity::End(end) if end.both_ends().any(End::is_down) => continue,
                Entity::End(end) => &end.link.near.place,
                Entity::Part(unit) => &unit.end.place,
            };
            fabric.trail.clear();
            let doubts = signs.unexplained(|it| open.contains(&(place.clone(), it)));
            let doubts = doubts.filter_map(|(hypothesis, outcome)| {
                let site = entity.site(&outcome);
                let doubt = Finding::of(RuleId::UnexplainedSign, &outcome, site, fabric.runbooks)?;
                Some(Finding { hypothesis, captures: fabric.trail.take(), ..doubt })
            });
            let doubts: Vec<Finding> = doubts.collect();
            open.extend(doubts.iter().filter_map(key));
            self.findings.extend(doubts);
            self.harmless.extend(signs.harmless());
        }
    }
}
