//! Which findings are effects of others, and which one leads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evidence::Place;
use runbooks::{LimitName, RuleId};

use crate::view::planes::PlaneState;
use crate::view::subject::Fabric;
use crate::{Bound, Cost, Finding, Severity};

pub(super) fn mark_effects(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let range = |finding: &Finding| finding.cost.as_ref().and_then(|cost| cost.range);
    let mut faults_by_link: BTreeMap<Place, Vec<(RuleId, f64)>> = BTreeMap::new();
    for fault in findings.iter().filter(|finding| finding.is_fault()) {
        let most = range(fault).map_or(0.0, |range| range.most.0);
        faults_by_link.entry(fault.link.clone()).or_default().push((fault.rule, most));
    }
    let of_a_plane = [RuleId::PlaneFailed];
    for finding in findings {
        let mut on_the_link = faults_by_link.get(&finding.link).cloned().unwrap_or_default();
        // Many faults lower the rate. It is laid to the costliest, and never to a few lost packets.
        if matches!(finding.rule, RuleId::SlowBursts | RuleId::RailHeld) {
            let least = range(finding).map_or(0.0, |range| range.least.0);
            on_the_link.retain(|(_, most)| *most == 0.0 || *most >= least / 10.0);
            on_the_link.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        let on_the_link = on_the_link.iter().map(|(rule, _)| rule);
        let mut failed = fabric.planes.iter().filter(|plane| plane.state == PlaneState::Failed);
        let is_in_failed_plane = failed.any(|plane| plane.holds(&finding.link));
        let explains = |rule: &&RuleId| {
            fabric
                .runbooks
                .rules
                .get(*rule)
                .is_some_and(|page| page.explains.contains(&finding.rule))
        };
        let mut causes = of_a_plane.iter().filter(|_| is_in_failed_plane).chain(on_the_link);
        finding.explained_by = causes.find(explains).copied();
    }
}

/// A cause before its effects, harm before mere risk, the costlier, the surer, then the registry's order.
pub(super) fn worst_first(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let positions: BTreeMap<RuleId, usize> = super::ids().zip(0..).collect();
    let is_latent = |finding: &Finding| {
        fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.latent)
    };
    let is_harm = |finding: &&Finding| {
        (finding.severity == Severity::Fault && !is_latent(finding)) || finding.settled_by.is_some()
    };
    let with_effects: BTreeSet<(RuleId, Place)> = findings
        .iter()
        .filter(is_harm)
        .filter_map(|effect| Some((effect.explained_by?, effect.link.clone())))
        .collect();
    // One hypothesis's faults on one link are one trouble. A cost that is not known may be real.
    let unknown = fabric.limit_value(LimitName::LostTimeShare).unwrap_or_default();
    let mut costs: BTreeMap<_, f64> = BTreeMap::new();
    let trouble = |it: &Finding| (it.link.clone(), it.hypothesis, it.severity);
    for finding in findings.iter().filter(|finding| finding.severity > Severity::Note) {
        let own = finding.cost.as_ref().and_then(Cost::likely).unwrap_or(unknown);
        costs.entry(trouble(finding)).and_modify(|most| *most = most.max(own)).or_insert(own);
    }
    findings.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    findings.sort_by_cached_key(|finding| {
        let does_harm =
            !is_latent(finding) || with_effects.contains(&(finding.rule, finding.link.clone()));
        let standing = (finding.severity, finding.fault_on_control, finding.settled_by.is_some());
        let cost = costs.get(&trouble(finding)).filter(|_| finding.is_fault()).map(|it| band(*it));
        let weight =
            (standing, finding.explained_by.is_none(), does_harm, cost, finding.confidence);
        (Reverse(weight), positions.get(&finding.rule).copied())
    });
}

/// Estimates are rough, so costs within a factor of about three count as equal.
fn band(cost: f64) -> usize {
    [1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3].partition_point(|edge| *edge <= cost)
}

/// Orders one rule's findings on several links: the furthest past the bound comes first.
fn excess(finding: &Finding) -> f64 {
    match finding.measure.bound {
        Bound::AtMost(most) => finding.measure.value - most,
        Bound::AtLeast(least) => least - finding.measure.value,
    }
}
