//! Rules that support the host hypothesis.

pub(super) mod acs_redirect;
pub(super) mod bus_bandwidth;
pub(super) mod cpu_pressure;
pub(super) mod gpu_clock_low;
pub(super) mod gpu_far_from_nic;
pub(super) mod gpu_lost;
pub(super) mod gpu_memory_errors;
pub(super) mod gpu_pcie_slow;
pub(super) mod gpu_throttled;
pub(super) mod gpu_underused;
pub(super) mod gpu_unresponsive;
pub(super) mod gpu_xid;
pub(super) mod io_pressure;
pub(super) mod memory_pressure;
pub(super) mod nic_messages;
pub(super) mod nic_not_draining;
pub(super) mod nvlink_down;
pub(super) mod nvlink_errors;
pub(super) mod nvlink_unregistered;
pub(super) mod nvswitch_sxid;
pub(super) mod pcie_errors;
pub(super) mod pcie_hop_slow;
pub(super) mod pcie_path_errors;
pub(super) mod pcie_stalls;
pub(super) mod pcie_too_slow;
