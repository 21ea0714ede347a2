//! ACS sends GPUDirect traffic up to the CPU, where a PCIe switch could have passed it straight on.

use crate::rules::prelude::*;

pub(crate) fn check(unit: Unit<'_>) -> Option<Outcome> {
    let (host, machine) = (unit.host, unit.host.machine);
    let redirects = unit.end.flag(Metric::PcieAcsRedirect)?;
    let shown = if redirects { "redirected" } else { "direct" };
    let outcome = Outcome::clear(Measure::holds("pcie.peer_to_peer", !redirects, shown));
    // A virtual machine cannot do without it.
    if !redirects || machine.is_bare_metal() == Some(false) {
        return Some(outcome);
    }
    let Some(address) = unit.name.pci_address.as_deref() else {
        return Some(outcome.warning(Reason::Unplaced));
    };
    let placed =
        |kind| host.of_kind(kind).filter_map(|it| Some((it, it.name.pci_address.as_deref()?)));
    let mut pairs = placed(ComponentKind::Gpu)
        .flat_map(|gpu| placed(ComponentKind::Nic).map(move |nic| (gpu, nic)));
    let between = pairs
        .find(|((_, gpu), (_, nic))| machine.switch_ports_between(gpu, nic).contains(&address));
    let Some(((gpu, _), (nic, _))) = between else { return Some(outcome) };
    let outcome = outcome.with("gpu", gpu.name).with("nic", nic.name);
    Some(match machine.is_bare_metal() {
        Some(_) => outcome.fault(Reason::Redirected).at_most(Confidence::Medium),
        None => outcome.warning(Reason::MaybeVirtual),
    })
}
