//! Rules that support signal integrity.

pub(super) mod ber_outlier;
pub(super) mod ber_worsened;
pub(super) mod crc_errors;
pub(super) mod dead_lane;
pub(super) mod dim_lane;
pub(super) mod errors_after_fec;
pub(super) mod fec_margin_thin;
pub(super) mod firmware_bad_signal;
pub(super) mod flaps_since;
pub(super) mod frame_errors;
pub(super) mod light_out_of_range;
pub(super) mod link_down;
pub(super) mod link_flapping;
pub(super) mod link_recoveries;
pub(super) mod logged_flaps;
pub(super) mod logged_port;
pub(super) mod module_out_of_range;
pub(super) mod old_errors;
pub(super) mod old_flaps;
pub(super) mod plane_failed;
pub(super) mod raw_ber_high;
pub(super) mod unmapped_errors;
