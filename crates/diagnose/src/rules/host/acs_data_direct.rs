//! On Grace with ConnectX-8, ACS must stay on, less one redirection at each of two switch ports.

use crate::rules::prelude::*;

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let machine = gpu.host.machine;
    let path = machine.data_direct(gpu.name.pci_address.as_deref()?)?;
    let redirects = |bridge: &str, metric| {
        let seen = machine.components.get(bridge)?.port.facts.best(metric)?;
        gpu.end.cite(seen.entry);
        seen.reading.value.as_flag()
    };
    let mut wrong = Vec::new();
    for (bridge, metric, what) in [
        (path.toward_function, Metric::PcieAcsRequestRedirect, "requests"),
        (path.toward_gpu, Metric::PcieAcsCompletionRedirect, "completions"),
    ] {
        if redirects(bridge, metric)? {
            wrong.push(format!("{what} at {bridge}"));
        }
    }
    let shown = if wrong.is_empty() { "direct" } else { "redirected" };
    let outcome = Outcome::clear(Measure::holds("pcie.peer_to_peer", wrong.is_empty(), shown));
    // A guest's bridges are the hypervisor's make-believe.
    if wrong.is_empty() || machine.is_bare_metal() == Some(false) {
        return Some(outcome);
    }
    let outcome = outcome.with("wrong", wrong.join(" and ")).with("function", path.function);
    Some(outcome.fault(Reason::Redirected).at_most(Confidence::Medium))
}
