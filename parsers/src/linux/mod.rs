//! The kernel's files and the tools that any Linux host has.

mod dcb;
mod ethtool;
mod identity;
mod ip_link;
mod ip_route;
mod lldpctl;
mod multipath;
mod netdev;
mod rdma_counters;
mod rdma_link;
mod rdma_rows;
mod rdma_state;
mod rdma_statistic;
mod sysfs;
pub(crate) mod traffic_samples;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[
        ethtool::settings::FORMAT,
        ethtool::stats::FORMAT,
        ethtool::module::FORMAT,
        ethtool::info::FORMAT,
        ethtool::fec::FORMAT,
        sysfs::files::FORMAT,
        sysfs::links::FORMAT,
        traffic_samples::FORMAT,
        multipath::FORMAT,
        rdma_link::FORMAT,
        rdma_statistic::FORMAT,
        dcb::FORMAT,
        ip_link::FORMAT,
        ip_route::FORMAT,
        lldpctl::FORMAT,
        identity::USER_ID,
        identity::BOOT_ID,
    ],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r#"^(netlink error: |Cannot get |No data available|no stats available|ethtool: |RTNETLINK answers: |Device ".*" does not exist|Wrong device name|Attribute read: |Object ".*" (is unknown|not found))|unable to connect to socket"#
    );
    text::line_matching(text, error)
}

/// Whether an iproute2 tool is run on this object, which may be shortened (`ip r`).
fn asks_for(command: &str, tool: &str, object: &str) -> bool {
    let arguments = text::arguments(command, tool).unwrap_or_default();
    let named = arguments.into_iter().find(|word| !word.starts_with('-'));
    named.is_some_and(|word| !word.is_empty() && object.starts_with(word))
}
