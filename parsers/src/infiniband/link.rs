//! A link's state and rate, which every InfiniBand tool prints in its own words.

use crate::sheet::Sheet;
use crate::{Metric, number, spelling};

/// Puts the logical and physical state, and says whether the link is known to be up.
/// A port in `init` is up: it has trained, and only waits for a subnet manager.
pub(super) fn put_state(sheet: &mut Sheet, logical: &str, physical: &str) -> bool {
    let state = spelling::infiniband_state(logical);
    let physical = spelling::reported(physical).map(|state| state.to_lowercase().replace('_', ""));
    let trained = physical.as_ref().map(|state| state.contains("linkup"));
    let up = state.map(|state| state != "down").or(trained);
    let enabled = physical.as_ref().map(|state| !state.contains("disabled"));
    sheet.put(Metric::IbState, state);
    sheet.put(Metric::LinkUp, up);
    sheet.put(Metric::LinkTrained, trained.filter(|trained| *trained && up == Some(false)));
    sheet.put(Metric::LinkAdminUp, enabled.or(up.filter(|up| *up)));
    if up == Some(false) {
        let reason = physical.as_deref().and_then(|state| state.split_whitespace().next());
        sheet.put(Metric::LinkDownReason, reason.filter(|reason| *reason != "linkup"));
    }
    up == Some(true)
}

/// Only for a link that is up: a down port prints a default rate, which is no slow link.
pub(super) fn put_rate(sheet: &mut Sheet, width: &str, lane_gbps: Option<f64>) {
    let lanes = lanes(width);
    sheet.put(Metric::LinkWidth, lanes);
    sheet.put(Metric::LinkSpeedGbps, lanes.zip(lane_gbps).map(|(lanes, gbps)| lanes * gbps));
}

/// From a width such as `4X`. The widest that InfiniBand defines is `12X`.
pub(super) fn lanes(width: &str) -> Option<f64> {
    number::decimal(width).filter(|lanes| (1.0..=12.0).contains(lanes))
}

/// The nominal rate of the fastest lane named, from signalling rates such as `53.125 Gbps`.
pub(super) fn lane_gbps(text: &str) -> Option<f64> {
    const NOMINAL: [f64; 8] = [200.0, 100.0, 50.0, 25.0, 14.0, 10.0, 5.0, 2.5];
    let rates = regex!(r"[0-9.]+ *Gbps").find_iter(text);
    let fastest = rates.filter_map(|rate| number::decimal(rate.as_str())).reduce(f64::max)?;
    NOMINAL.into_iter().find(|nominal| (*nominal..nominal * 1.1).contains(&fastest))
}

/// A unicast LID. A port that no subnet manager has configured prints 0 or 65535.
pub(super) fn lid(text: &str) -> Option<u64> {
    let lid = if text.starts_with("0x") { number::hex(text) } else { number::count(text) };
    lid.filter(|lid| (1..0xffff).contains(lid))
}

/// A GUID, which some tools print without its leading zeros.
pub(super) fn guid(text: &str) -> Option<String> {
    spelling::guid(&format!("{:016x}", number::hex(text)?))
}
