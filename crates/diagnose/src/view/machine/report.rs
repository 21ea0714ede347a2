//! The gaps and counters of a host's own parts.

use evidence::{Gap, GapKind};
use fabric_doctor_parsers::{Index, Metric};

use super::{Host, Unit};
use crate::PortCounter;
use crate::topology::ComponentKind;

/// Without root, lspci answers, but leaves out the very registers that it was asked for.
pub(crate) fn gaps<'a>(hosts: &'a [Host<'a>]) -> impl Iterator<Item = Gap> {
    let is_denied = |unit: Unit<'_>| unit.end.flag(Metric::PcieAccessDenied) == Some(true);
    hosts.iter().filter(move |host| host.of_kind(ComponentKind::Bridge).any(is_denied)).map(
        |host| {
            Gap::worded(
                GapKind::NotPermitted,
                host.name(),
                "lspci-denied",
                &[],
                host.fabric.runbooks,
            )
        },
    )
}

/// A host has hundreds of counters that never move, so only those that rose get a row.
pub(crate) fn counters<'a>(hosts: &'a [Host<'a>]) -> Vec<PortCounter> {
    let parts = hosts.iter().flat_map(Host::units).filter(|it| it.name.kind != ComponentKind::Nic);
    let rows = parts.flat_map(|unit| {
        let risen = unit.end.window.counters().filter(|counter| {
            counter.rise().happened() && matches!(counter.index, None | Some(Index::Link(_)))
        });
        risen.map(move |it| PortCounter { place: unit.end.place.clone(), counter: it.clone() })
    });
    rows.collect()
}
