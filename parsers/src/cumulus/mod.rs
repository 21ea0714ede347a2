//! Cumulus Linux on Spectrum switches: NVUE's `nv show`, and `l1-show`.

mod all_ports;
mod l1_show;
pub(crate) mod nvue;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        nvue::system::FORMAT,
        nvue::interface::FORMAT,
        nvue::counters::FORMAT,
        nvue::phy::FORMAT,
        nvue::transceiver::FORMAT,
        nvue::roce_status::FORMAT,
        nvue::roce_counters::FORMAT,
        nvue::pfc_watchdog::FORMAT,
        nvue::adaptive_routing::FORMAT,
        all_ports::FORMAT,
        l1_show::FORMAT,
    ],
    error_in,
};

/// NVUE is closed source, and this wording of its errors is unverified.
fn error_in(text: &str) -> Option<String> {
    text::line_matching(
        text,
        regex!(r"^Error: |^Invalid Command|^The requested item does not exist"),
    )
}
