//! Rules that support the configuration hypothesis.

pub(super) mod adaptive_routing_partial;
pub(super) mod autoneg_mismatch;
pub(super) mod ecn_off;
pub(super) mod fec_mismatch;
pub(super) mod firmware_differs;
pub(super) mod marks_without_cnps;
pub(super) mod miscabled;
pub(super) mod module_refused;
pub(super) mod mtu_mismatch;
pub(super) mod nccl_fewer_nics;
pub(super) mod nccl_no_gpudirect;
pub(super) mod nccl_on_sockets;
pub(super) mod negotiation_failed;
pub(super) mod no_subnet_manager;
pub(super) mod oversize_frames;
pub(super) mod pfc_before_ecn;
pub(super) mod pfc_mismatch;
pub(super) mod port_disabled;
pub(super) mod rdma_mtu_mismatch;
pub(super) mod roce_on_lossy_priority;
pub(super) mod slow_uplink;
pub(super) mod speed_low;
pub(super) mod speed_mismatch;
pub(super) mod trust_mismatch;
pub(super) mod vlan_mismatch;
