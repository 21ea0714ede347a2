//! The part of a host that a finding is about.

use std::fmt;

use evidence::{Place, is_unnamed};

use crate::topology::ComponentKind;

#[derive(Debug, Clone, PartialEq)]
pub struct HostPart {
    pub kind: ComponentKind,
    pub name: String,
    pub pci_address: Option<String>,
    pub nvlink: Option<u16>,
}

impl HostPart {
    pub(crate) fn whole() -> Self {
        Self { kind: ComponentKind::Host, name: "host".to_owned(), pci_address: None, nvlink: None }
    }

    /// Where a later round measures it. An NVSwitch that logs nothing is not seen at all.
    pub fn measured_at(&self, earlier: &Place) -> Place {
        match self.kind {
            ComponentKind::Nvswitch => Place { port: Self::whole().name, ..earlier.clone() },
            _ => earlier.clone(),
        }
    }

    /// Such as `GPU 3 (0000:9b:00.0) of gpu017`.
    pub fn on(&self, host: &str) -> String {
        match self.kind {
            ComponentKind::Host if is_unnamed(host) => "the host".to_owned(),
            ComponentKind::Path => self.to_string(),
            _ if is_unnamed(host) => self.to_string(),
            ComponentKind::Host => host.to_owned(),
            ComponentKind::Nic => format!("{host} {}", self.name),
            _ => format!("{self} of {host}"),
        }
    }
}

impl fmt::Display for HostPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match (self.kind, name.strip_prefix("gpu"), &self.pci_address) {
            (ComponentKind::Gpu, Some(""), _) => f.write_str("a GPU"),
            (ComponentKind::Gpu, Some(index), Some(address)) => {
                write!(f, "GPU {index} ({address})")
            }
            (ComponentKind::Gpu, index, _) => write!(f, "GPU {}", index.unwrap_or(name)),
            (ComponentKind::Nvswitch, ..) => write!(f, "NVSwitch {name}"),
            (ComponentKind::Bridge, ..) => write!(f, "PCIe bridge {name}"),
            (ComponentKind::Device, ..) => write!(f, "PCI device {name}"),
            (ComponentKind::Process, ..) => f.write_str("the job's process"),
            (ComponentKind::Path, ..) => write!(f, "the path {name}"),
            (ComponentKind::Host | ComponentKind::Nic, ..) => f.write_str(name),
        }
    }
}
