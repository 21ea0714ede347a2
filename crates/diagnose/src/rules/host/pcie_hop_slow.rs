//! A link between a PCIe switch and the CPU is too slow for the NIC or GPU below it.

use crate::rules::prelude::*;

pub(crate) fn check(bridge: Unit<'_>) -> Option<Outcome> {
    if bridge.name.kind != ComponentKind::Bridge {
        return None;
    }
    // Only an upstream port's link leads up. A downstream port shows that of the device below it.
    let is_its_uplink =
        |unit: &Unit<'_>| unit.above().into_iter().skip(1).step_by(2).any(|hop| hop.is(bridge));
    let own_best = PcieLink::best_possible(bridge.end)?;
    let pcie = PcieLink::active(bridge.end)?;
    let best = own_best.shared_with(PcieLink::best_possible(bridge.above().first()?.end)?);
    let is_degraded = pcie.capacity() < best.capacity();
    let against = |needed| {
        Outcome::clear(pcie.measured_against(needed))
            .with("pcie", pcie)
            .with("best", best)
            .with("capacity", pcie.capacity())
    };
    let nics = bridge.host.of_kind(ComponentKind::Nic).filter(is_its_uplink);
    let speeds = nics.filter_map(|nic| Some((nic.link?, nic.link?.near.speed()?)));
    if let Some((link, speed)) = speeds.max_by(|a, b| a.1.0.total_cmp(&b.1.0))
        && pcie.capacity() < speed
    {
        let outcome = against(speed).with("speed", speed).with("nic", &link.near.place.port);
        // GPUDirect traffic turns round inside the switch, and never meets this hop.
        let load = link.near_side(bridge.host.fabric).peak_load();
        let carried_more = load.is_some_and(|load| load.0 * speed.0 > pcie.capacity().0 * 1.05);
        return Some(if is_degraded && !carried_more {
            outcome.fault(Reason::Narrow)
        } else {
            outcome.warning(Reason::AsBuilt)
        });
    }
    let mut below = bridge.host.units().filter(|unit| unit.name.kind != ComponentKind::Bridge);
    below.find(is_its_uplink)?;
    let outcome = against(pcie.capacity());
    Some(if is_degraded { outcome.warning(Reason::Degraded) } else { outcome })
}
