//! Where a technician finds the part at fault: rack, unit, slot, cage, cable and optic.

use evidence::{Cable, port_key, same_device};
use runbooks::{Hypothesis, RuleId};

use super::{Decision, Location};
use crate::{EndSummary, Finding};

impl Decision<'_, '_> {
    /// A line for each end of the link, or for the part of a host, of which anything is known.
    pub(super) fn whereabouts(&self, fault: &Finding, at: &Location) -> Vec<String> {
        let link = self.links.iter().find(|link| link.near.place() == fault.link);
        let Some(link) = link.filter(|_| fault.hypothesis != Hypothesis::Host) else {
            let Some(host) = &at.device else { return Vec::new() };
            let address = at.part.as_ref().and_then(|part| part.pci_address.as_deref());
            let address = address.or_else(|| link?.near.pci_address.as_deref());
            return Vec::from_iter(line(host, self.position(host, address)));
        };
        if fault.hypothesis == Hypothesis::Congestion {
            return Vec::new();
        }
        let cables = &self.fabric.evidence.inventory.cable;
        // A plan that LLDP contradicts would send the technician to another link's cage.
        let cable = cables.iter().find(|cable| {
            link.ends().any(|end| is_its_nic(cable, end))
                && link.ends().all(|end| is_its_nic(cable, end) || is_its_switch_port(cable, end))
        });
        let is_about_the_optics =
            fault.hypothesis == Hypothesis::SignalIntegrity || fault.rule == RuleId::ModuleRefused;
        let of_end = |end: &EndSummary| {
            let cage = cable.and_then(|cable| {
                if is_its_nic(cable, end) { &cable.cage } else { &cable.switch_cage }.as_ref()
            });
            let serial = end.optic.as_ref().and_then(|optic| optic.serial.as_ref());
            let mut marks = self.position(&end.device, end.pci_address.as_deref());
            marks.extend(cage.map(|cage| format!("cage {cage}")));
            marks.extend(
                serial.filter(|_| is_about_the_optics).map(|it| format!("module S/N {it}")),
            );
            line(&end.place().to_string(), marks)
        };
        let label = cable.and_then(|cable| cable.label.as_ref());
        link.ends().filter_map(of_end).chain(label.map(|it| format!("Cable label: {it}"))).collect()
    }

    fn position(&self, device: &str, pci_address: Option<&str>) -> Vec<String> {
        let entry = self.fabric.evidence.inventory.login(device).map(|(_, entry)| entry);
        let host = self.hosts.iter().find(|host| host.name() == device);
        let marks = [
            entry.and_then(|it| it.rack.as_ref()).map(|rack| format!("rack {rack}")),
            entry.and_then(|it| it.unit.as_ref()).map(|unit| format!("unit {unit}")),
            host.zip(pci_address).and_then(|(host, address)| host.machine.slot_of(address)),
        ];
        marks.into_iter().flatten().collect()
    }
}

fn line(what: &str, marks: Vec<String>) -> Option<String> {
    marks.into_iter().reduce(|all, mark| format!("{all}, {mark}")).map(|it| format!("{what}: {it}"))
}

fn is_its_nic(cable: &Cable, end: &EndSummary) -> bool {
    let names = [&end.rdma_device, &end.netdev, &end.pci_address].into_iter().flatten();
    same_device(&cable.host, &end.device)
        && names.chain([&end.port]).any(|name| port_key(name) == port_key(&cable.nic))
}

fn is_its_switch_port(cable: &Cable, end: &EndSummary) -> bool {
    same_device(&cable.switch, &end.device) && port_key(&cable.switch_port) == port_key(&end.port)
}
