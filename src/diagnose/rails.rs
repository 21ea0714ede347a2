//! Puts missing rails into words, and into the verdict's location.

use std::fmt::Display;

use super::outcome::Outcome;
use super::{Confidence, Finding, HostPart, Measure, Severity, Signature, Verdict};
use crate::evidence::{Evidence, Place, Sign, Survey};
use crate::runbook::Runbooks;
use crate::topology::{
    Absence, ComponentKind, Layout, MissingRail, RAIL_MISSING, Topology, Witness, shortfalls,
};

/// The figure of a finding that names the first missing rail.
pub(super) const RAIL: &str = "rail";

/// Adds the case and its figures, if a rail is missing.
pub(super) fn weigh(
    outcome: Outcome,
    host: &str,
    missing: &[MissingRail],
    runbooks: &Runbooks,
) -> Outcome {
    let Some(first) = missing.first() else { return outcome };
    let alike = missing.iter().filter(|rail| rail.absence == first.absence);
    let names: Vec<String> = alike.filter_map(in_words).collect();
    let key = if names.is_empty() { "nameless".to_owned() } else { first.absence.to_string() };
    let figures: [(&str, &dyn Display); 2] = [("host", &host), ("rails", &names.join(" or "))];
    let mut outcome = outcome.with("lack", runbooks.say(&format!("rails.{key}"), &figures));
    if let Some(name) = &first.name {
        outcome = outcome.with(RAIL, name);
    }
    let (outcome, case) = match &first.witness {
        Witness::Inventory => (outcome, "planned"),
        Witness::Diagnosis => (outcome, "earlier"),
        Witness::Named => (outcome, "named"),
        Witness::Hosts { example, count: 1 } => (outcome.with("other", example), "beside-a-host"),
        Witness::Hosts { example, count } => {
            (outcome.with("other", example).with("count", count), "beside-the-fleet")
        }
        Witness::Gpu { name, pci, served, all } => {
            let gpu = part(ComponentKind::Gpu, name, pci.as_ref());
            (outcome.with("gpu", gpu).with("served", served).with("all", all), "gpu-alone")
        }
    };
    // Only the site's word, or the NIC's own past, shows how this very host is built.
    let is_stated = matches!(first.witness, Witness::Inventory | Witness::Diagnosis);
    let outcome = outcome.at_most(if is_stated { Confidence::High } else { Confidence::Medium });
    if first.is_sure { outcome.fault(case) } else { outcome.doubt(case) }
}

fn in_words(rail: &MissingRail) -> Option<String> {
    let name = rail.name.as_ref()?;
    let address = rail.pci.as_ref().filter(|address| *address != name);
    Some(address.map_or_else(|| name.clone(), |address| format!("{name} ({address})")))
}

fn part(kind: ComponentKind, name: &str, pci: Option<&String>) -> HostPart {
    HostPart { kind, name: name.to_owned(), pci_address: pci.cloned(), nvlink: None }
}

/// The finding is about its host, where a retest counts the rails. The verdict names the rail.
pub(super) fn locate(verdict: &mut Verdict, findings: &[Finding], topology: &Topology<'_>) {
    let leads = |finding: &&Finding| match &verdict.rule {
        Some(rule) => {
            rule == RAIL_MISSING && verdict.location.seen_at.as_ref() == Some(&finding.seen_at)
        }
        None => {
            verdict.signature == Signature::Inconclusive
                && verdict.statement.contains(finding.statement.trim_end_matches('.'))
        }
    };
    let finding = findings.iter().filter(|finding| finding.rule == RAIL_MISSING).find(leads);
    let Some(host) = finding.and_then(|finding| topology.device(&finding.link.device)) else {
        return;
    };
    let Some(rail) = host.roll.as_ref().and_then(|roll| roll.missing.first()) else { return };
    let location = &mut verdict.location;
    (location.device, location.port) = (Some(host.name.clone()), rail.name.clone());
    (location.netdev, location.far) = (None, None);
    location.part = match (&rail.name, &rail.witness) {
        (Some(name), _) => Some(part(ComponentKind::Nic, name, rail.pci.as_ref())),
        (None, Witness::Gpu { name, pci, .. }) => {
            Some(part(ComponentKind::Gpu, name, pci.as_ref()))
        }
        (None, _) => None,
    };
}

/// What the swept hosts lack beside one another.
pub(super) fn in_the_fleet(survey: &Survey, evidence: &Evidence, runbooks: &Runbooks) -> Vec<Sign> {
    let layouts = Layout::of_survey(survey, &evidence.inventory);
    let sign = |host: &str, rail: MissingRail| {
        // The closer look judges an unplugged rail as the link that it is.
        let is_a_link = rail.absence == Absence::Down && rail.is_sure;
        let (rule, port) = (if is_a_link { "link-down" } else { RAIL_MISSING }, rail.name.clone()?);
        let unmeasured = Outcome::clear(Measure::holds(rule, false, ""));
        let Outcome { case, figures, .. } = weigh(unmeasured, host, &[rail], runbooks);
        let (severity, case) = case?;
        let says = runbooks.rules.get(RAIL_MISSING)?.says.get(case)?;
        Some(Sign {
            rule: rule.to_owned(),
            hypothesis: runbooks.rules.get(rule)?.hypothesis,
            severity: if is_a_link { Severity::Warning } else { severity },
            link: Place { device: host.to_owned(), port },
            statement: says.fill(|blank| figures.get(blank).cloned()),
            leaves_open: true,
        })
    };
    let short = shortfalls(&layouts).into_iter();
    short.flat_map(|(host, rails)| rails.into_iter().filter_map(move |it| sign(host, it))).collect()
}
