//! Works out which device a sysfs path belongs to.

use crate::sheet::Sheet;
use crate::{rdma_port, spelling};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner<'a> {
    Rdma(&'a str),
    Netdev(&'a str),
    Pci(String),
    /// The path is relative to the device's folder.
    Unnamed,
}

impl Owner<'_> {
    /// Makes this the port of the readings that follow.
    pub fn enter(&self, sheet: &mut Sheet) {
        match self {
            Self::Rdma(device) => rdma_port::enter_device(sheet, device),
            Self::Netdev(name) => sheet.on(*name),
            Self::Pci(address) => sheet.on(address),
            Self::Unnamed => sheet.on_no_port(),
        }
    }
}

/// The last device that a path names, and the rest of the path below it.
pub(super) fn locate(path: &str) -> (Owner<'_>, Vec<&str>) {
    let mut owner = Owner::Unnamed;
    let mut below = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let named = match below.last() {
            Some(&"infiniband") => Some(Owner::Rdma(part)),
            Some(&"net") => Some(Owner::Netdev(part)),
            _ if part.contains(':') => spelling::pci_address(part).map(Owner::Pci),
            _ => None,
        };
        if let Some(named) = named {
            owner = named;
            below.clear();
        } else {
            below.push(part);
        }
    }
    (owner, below)
}
