//! Rules that support the host hypothesis.

pub(super) mod nic_not_draining;
pub(super) mod pcie_errors;
pub(super) mod pcie_stalls;
pub(super) mod pcie_too_slow;
