//! Puts missing rails into words, and into the verdict's location.

use std::fmt::Display;

use super::outcome::Outcome;
use super::{Confidence, Finding, HostPart, Location};
use crate::runbook::{Reason, RuleId, Runbooks};
use crate::topology::{ComponentKind, MissingRail, Topology, Witness};

/// The figure that marks a rail which is there, and down.
pub(super) const UNPLUGGED: &str = "unplugged";
/// The figure of a finding that names the first missing rail.
pub(super) const RAIL: &str = "rail";

/// Adds the reason and its figures, if a rail is missing.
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
    let (outcome, reason) = match &first.witness {
        Witness::Inventory => (outcome, Reason::Planned),
        Witness::Diagnosis => (outcome, Reason::Earlier),
        Witness::Named => (outcome, Reason::Named),
        Witness::Hosts { example, count: 1 } => {
            (outcome.with("other", example), Reason::BesideAHost)
        }
        Witness::Hosts { example, count } => {
            (outcome.with("other", example).with("count", count), Reason::BesideTheFleet)
        }
        Witness::Gpu { name, pci, served, all } => {
            let gpu = part(ComponentKind::Gpu, name, pci.as_ref());
            (outcome.with("gpu", gpu).with("served", served).with("all", all), Reason::GpuAlone)
        }
    };
    // Only the site's word, or the NIC's own past, shows how this very host is built.
    let is_stated = matches!(first.witness, Witness::Inventory | Witness::Diagnosis);
    let outcome = outcome.at_most(if is_stated { Confidence::High } else { Confidence::Medium });
    if first.is_sure { outcome.fault(reason) } else { outcome.doubt(reason) }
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
pub(super) fn location(finding: &Finding, topology: &Topology<'_>) -> Option<Location> {
    let host =
        topology.device(&finding.link.device).filter(|_| finding.rule == RuleId::RailMissing)?;
    let rail = host.roll.as_ref()?.missing.first()?;
    let part = match (&rail.name, &rail.witness) {
        (Some(name), _) => Some(part(ComponentKind::Nic, name, rail.pci.as_ref())),
        (None, Witness::Gpu { name, pci, .. }) => {
            Some(part(ComponentKind::Gpu, name, pci.as_ref()))
        }
        (None, _) => None,
    };
    Some(Location {
        device: Some(host.name.clone()),
        port: rail.name.clone(),
        part,
        ..Location::default()
    })
}
