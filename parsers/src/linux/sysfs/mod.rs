//! The kernel's own files about RDMA devices, netdevs and PCI functions.

pub(super) mod files;
pub(super) mod links;
mod path;
mod pci;
mod rdma;
