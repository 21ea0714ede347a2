//! Which findings are effects of others, and which one leads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::diagnose::subject::Fabric;
use crate::diagnose::{Bound, Finding, Severity};
use crate::evidence::Place;

pub(super) fn mark_effects(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let mut faults_by_link: BTreeMap<Place, Vec<String>> = BTreeMap::new();
    let mut links_by_device: BTreeMap<(String, String), Vec<Place>> = BTreeMap::new();
    for fault in findings.iter().filter(|finding| finding.is_fault()) {
        faults_by_link.entry(fault.link.clone()).or_default().push(fault.rule.clone());
        links_by_device
            .entry((fault.rule.clone(), fault.seen_at.device.clone()))
            .or_default()
            .push(fault.link.clone());
    }
    let page = |rule: &String| fabric.runbooks.rules.get(rule);
    for finding in findings {
        let mut on_the_link = faults_by_link.get(&finding.link).into_iter().flatten();
        let cause = on_the_link
            .find(|rule| page(rule).is_some_and(|page| page.explains.contains(&finding.rule)));
        let goes_on_downstream = || {
            let next_hop = fabric
                .subjects()
                .find(|side| side.end.place == finding.seen_at)?
                .other
                .filter(|next| !next.is_host())?;
            let links =
                links_by_device.get(&(finding.rule.clone(), next_hop.place.device.clone()))?;
            links.iter().any(|link| *link != finding.link).then_some(&finding.rule)
        };
        let spreads = page(&finding.rule).is_some_and(|page| page.spreads_upstream);
        finding.explained_by =
            cause.or_else(|| spreads.then(goes_on_downstream).flatten()).cloned();
    }
}

/// A cause before its effects, harm before mere risk, then the surer, then the registry's order.
pub(super) fn worst_first(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let positions: BTreeMap<String, usize> = super::ids().zip(0..).collect();
    let is_latent = |finding: &Finding| {
        fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.latent)
    };
    let is_harm = |finding: &&Finding| {
        (finding.severity == Severity::Fault && !is_latent(finding)) || finding.settled_by.is_some()
    };
    let with_effects: BTreeSet<(String, Place)> = findings
        .iter()
        .filter(is_harm)
        .filter_map(|effect| Some((effect.explained_by.clone()?, effect.link.clone())))
        .collect();
    findings.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    findings.sort_by_cached_key(|finding| {
        let does_harm = !is_latent(finding)
            || with_effects.contains(&(finding.rule.clone(), finding.link.clone()));
        let standing = (finding.severity, finding.fault_on_control, finding.settled_by.is_some());
        let weight = (standing, finding.explained_by.is_none(), does_harm, finding.confidence);
        (Reverse(weight), positions.get(&finding.rule).copied())
    });
}

/// Orders one rule's findings on several links: the furthest past the bound comes first.
fn excess(finding: &Finding) -> f64 {
    match finding.measure.bound {
        Bound::AtMost(most) => finding.measure.value - most,
        Bound::AtLeast(least) => least - finding.measure.value,
    }
}
