//! NVIDIA's (Mellanox's) own tools for ConnectX and BlueField adapters.

mod ibdev2netdev;
mod mlnx_qos;
mod mlxlink;
mod mst_status;

use crate::format::Vendor;
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[mlxlink::FORMAT, mlnx_qos::FORMAT, ibdev2netdev::FORMAT, mst_status::FORMAT],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    text::line_matching(text, regex!(r"^-E- |^Netlink error"))
}
