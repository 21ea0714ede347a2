//! Rules that support the congestion hypothesis.

pub(super) mod ack_timeouts;
pub(super) mod buffer_drops;
pub(super) mod credit_stalls;
pub(super) mod discards;
pub(super) mod ecn_marking;
pub(super) mod hash_collision;
pub(super) mod incast;
pub(super) mod other_traffic;
pub(super) mod paused_by_fabric;
pub(super) mod pfc_deadlock;
pub(super) mod pfc_storm;
pub(super) mod plane_slow;
pub(super) mod provider_loss;
pub(super) mod rail_held;
pub(super) mod rate_cuts;
pub(super) mod retransmits;
pub(super) mod slow_bursts;
pub(super) mod traffic_unseen;
pub(super) mod unmapped_drops;
