//! NVIDIA's (Mellanox's) own tools for ConnectX and BlueField adapters.

mod ibdev2netdev;
mod mlnx_qos;
mod mlxlink;
mod mst_status;

use crate::format::{Format, Vendor};
use crate::text;

pub(crate) const VENDOR: Vendor = Vendor {
    formats: &[mlxlink::FORMAT, mlnx_qos::FORMAT, ibdev2netdev::FORMAT, mst_status::FORMAT],
    error_in,
};

fn error_in(text: &str) -> Option<String> {
    text::line_matching(text, regex!(r"^-E- |^Netlink error"))
}

pub(crate) fn evident_format(text: &str) -> Option<&'static Format> {
    let opening = regex!(r#"\A\s*\{\s*"result"\s*:\s*\{\s*"output"\s*:"#);
    (opening.is_match(text) && text.contains("\"Operational Info\"")).then_some(&mlxlink::FORMAT)
}
