//! Puts missing rails into words, and into the verdict's location.

use std::fmt::Display;

use runbooks::{Reason, Runbooks};

use crate::topology::{ComponentKind, ExpectedBy, MissingRail};
use crate::view::outcome::Outcome;
use crate::{Confidence, HostPart};

/// The figure that marks a rail which is there, and down.
pub(crate) const UNPLUGGED: &str = "unplugged";
/// The figure of a finding that names the first missing rail.
pub(crate) const RAIL: &str = "rail";

/// Adds the reason and its figures, if a rail is missing.
pub(crate) fn weigh(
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
        ExpectedBy::Inventory => (outcome, Reason::Planned),
        ExpectedBy::Diagnosis => (outcome, Reason::Earlier),
        ExpectedBy::Named => (outcome, Reason::Named),
        ExpectedBy::Hosts { example, count: 1 } => {
            (outcome.with("other", example), Reason::BesideAHost)
        }
        ExpectedBy::Hosts { example, count } => {
            (outcome.with("other", example).with("count", count), Reason::BesideTheFleet)
        }
        ExpectedBy::Gpu { name, pci, served, all } => {
            let gpu = part(ComponentKind::Gpu, name, pci.as_ref());
            (outcome.with("gpu", gpu).with("served", served).with("all", all), Reason::GpuAlone)
        }
    };
    // Only the site's word, or the NIC's own past, shows how this very host is built.
    let is_stated = matches!(first.witness, ExpectedBy::Inventory | ExpectedBy::Diagnosis);
    let outcome = outcome.at_most(if is_stated { Confidence::High } else { Confidence::Medium });
    if first.is_sure { outcome.fault(reason) } else { outcome.doubt(reason) }
}

fn in_words(rail: &MissingRail) -> Option<String> {
    let name = rail.name.as_ref()?;
    let address = rail.pci.as_ref().filter(|address| *address != name);
    Some(address.map_or_else(|| name.clone(), |address| format!("{name} ({address})")))
}

pub(crate) fn part(kind: ComponentKind, name: &str, pci: Option<&String>) -> HostPart {
    HostPart { kind, name: name.to_owned(), pci_address: pci.cloned(), nvlink: None }
}
