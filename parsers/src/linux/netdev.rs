//! A netdev's state, as sysfs and `ip link` both give it.

use crate::Metric;
use crate::sheet::Sheet;

/// Whether an operational state means that the link is up. `unknown` and `dormant` do not say.
pub(super) fn operating(state: &str) -> Option<bool> {
    match state.to_ascii_lowercase().as_str() {
        "up" => Some(true),
        "down" | "lowerlayerdown" | "notpresent" => Some(false),
        _ => None,
    }
}

/// IPoIB is often left down on a healthy port, so only its being up tells anything.
pub(super) fn put_state(sheet: &mut Sheet, ipoib: bool, up: Option<bool>, admin_up: Option<bool>) {
    sheet.put(Metric::LinkUp, up.filter(|up| *up || !ipoib));
    sheet.put(Metric::LinkAdminUp, admin_up.filter(|up| *up || !ipoib));
}
