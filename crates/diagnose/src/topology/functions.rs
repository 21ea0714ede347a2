//! The RDMA devices and ports that share another port's wire, and so are no links of their own.

use fabric_doctor_parsers::Metric;

use super::{Device, Port, PortId, Topology};

const REPRESENTOR_DRIVER: &str = "mlx5e_rep";

/// It counts losses that its link's own port does not see.
#[derive(Debug, Clone, Copy)]
pub struct Function {
    pub port: PortId,
    pub kind: FunctionKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Virtual,
    /// In switchdev mode it counts for a virtual function, wherever that has gone.
    Representor,
    /// In switchdev mode the physical function's own counters are its device's, not its port's.
    Adapter,
}

impl Topology<'_> {
    pub(super) fn count_with(&mut self, link: PortId, function: Function) {
        self.functions.entry(link).or_default().push(function);
        // These are text, and no window measures them. Each names its own device.
        let unmapped = self.port(function.port).facts.samples(Metric::CountersUnmapped).to_vec();
        let facts = &mut self.devices[link.device].ports[link.port].facts;
        for sample in unmapped {
            facts.add(sample);
        }
    }

    pub(super) fn switchdev_adapter_of(&self, link: PortId) -> Option<PortId> {
        let (device, port) = (self.device_of(link), self.port(link));
        let is_switchdev = port.facts.was_ever(Metric::PortSwitchdev, true);
        let adapter = device.adapter_behind(port).filter(|_| is_switchdev)?;
        Some(PortId { port: device.position_of(adapter.name())?, ..link })
    }
}

impl<'a> Device<'a> {
    /// An RDMA device with several ports is listed itself too, and holds what they share.
    pub(super) fn adapter_behind(&self, port: &Port<'_>) -> Option<&Port<'a>> {
        self.port(port.rdma.as_deref()?.split_once('/')?.0)
    }

    pub(super) fn is_whole_adapter(&self, port: &Port<'_>) -> bool {
        port.rdma.iter().any(|name| self.port(&format!("{name}/1")).is_some())
    }

    pub(super) fn address_of<'p>(&'p self, port: &'p Port<'_>) -> Option<&'p str> {
        port.pci.as_deref().or_else(|| self.adapter_behind(port)?.pci.as_deref())
    }

    pub(super) fn is_virtual(&self, port: &Port<'_>) -> bool {
        self.adapter_behind(port).unwrap_or(port).facts.flag(Metric::PortVirtual) == Some(true)
    }

    /// A virtual machine that has only virtual functions, or EFA devices: its links are its provider's.
    pub fn is_a_guest(&self) -> bool {
        let is_lent = |port: &Port<'_>| {
            let facts = &self.adapter_behind(port).unwrap_or(port).facts;
            self.is_virtual(port) && facts.text(Metric::PortPhysicalFunction).is_none()
                || facts.text(Metric::DeviceDriver) == Some("efa")
                || !facts.samples(Metric::RdmaResendTimeouts).is_empty()
        };
        let mut nics = self.ports.iter().filter(|port| port.rdma.is_some()).peekable();
        nics.peek().is_some() && nics.all(is_lent)
    }

    /// A multi-plane InfiniBand adapter has a second device, for subnet management alone, with a
    /// port for each plane.
    pub(super) fn only_manages_planes(&self, port: &Port<'_>) -> bool {
        let adapter = self.adapter_behind(port);
        let name = adapter.unwrap_or(port).rdma.as_deref().unwrap_or_default();
        let shares_a_function = |adapter: &Port<'_>| {
            let mut others = self.ports.iter().filter(|it| it.pci == adapter.pci);
            let is_a_data_device =
                |other: &str| other.split('/').next().is_some_and(|device| device != name);
            adapter.pci.is_some()
                && others.any(|it| {
                    it.rdma.as_deref().is_some_and(is_a_data_device)
                        && self.adapter_behind(it).is_none()
                        && !self.is_whole_adapter(it)
                })
        };
        name.strip_prefix("smi").is_some_and(|number| number.parse::<u32>().is_ok())
            || port.is_infiniband() && adapter.is_some_and(shares_a_function)
    }

    /// The position among `nics` of the port whose wire this one uses.
    pub(super) fn parent_of(
        &self,
        port: &Port<'_>,
        nics: &[&Port<'_>],
    ) -> Option<(usize, FunctionKind)> {
        let (kind, address) = if is_a_representor(port) {
            (FunctionKind::Representor, self.address_of(port))
        } else if self.is_virtual(port) {
            let facts = &self.adapter_behind(port).unwrap_or(port).facts;
            (FunctionKind::Virtual, Some(facts.text(Metric::PortPhysicalFunction)?))
        } else {
            return None;
        };
        let is_its_adapter = |nic: &Port<'_>| match kind {
            FunctionKind::Representor => rdma_parts(nic).0 == rdma_parts(port).0,
            _ => self.address_of(nic) == address,
        };
        let physical = nics.iter().enumerate().filter(|(_, nic)| {
            is_its_adapter(nic) && !is_a_representor(nic) && !self.only_manages_planes(nic)
        });
        let (position, _) = physical.min_by_key(|(_, nic)| {
            (rdma_parts(nic).1 != rdma_parts(port).1, !nic.facts.was_ever(Metric::LinkUp, true))
        })?;
        Some((position, kind))
    }
}

/// The uplink's counters have a representor's names too, but only it counts the wire's bytes.
fn is_a_representor(port: &Port<'_>) -> bool {
    let mut bytes = port.facts.samples(Metric::RxBytes).iter();
    let sees_no_wire = port.facts.was_ever(Metric::PortSwitchdev, true)
        && !bytes.any(|seen| seen.entry.format() == "ethtool-stats");
    rdma_parts(port).1.is_some_and(|number| number != "1")
        && (sees_no_wire || port.facts.text(Metric::DeviceDriver) == Some(REPRESENTOR_DRIVER))
}

/// The device's name, and the port's number where it has several.
fn rdma_parts<'p>(port: &'p Port<'_>) -> (Option<&'p str>, Option<&'p str>) {
    let mut parts = port.rdma.iter().flat_map(|name| name.split('/'));
    (parts.next(), parts.next())
}
