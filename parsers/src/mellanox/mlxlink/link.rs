//! The link's state and speeds, and the firmware's verdict on it.

use super::report::Report;
use crate::sheet::Sheet;
use crate::{Metric, number, spelling};

const CLOSED_BY_COMMAND: u64 = 1;
/// This opcode and those above it are about the module.
const CABLE_UNPLUGGED: u64 = 1024;

pub(super) fn read(report: &Report, sheet: &mut Sheet) {
    let state = spelling::reported(report.get("State"));
    let opcode = number::count(report.get("Status Opcode"));
    let up = state.map(|state| state == "Active");
    sheet.put(Metric::LinkUp, up);
    sheet.put(Metric::LinkAdminUp, admin_up(state, opcode));
    sheet.put(Metric::LinkLayer, layer(report));
    let negotiation = report.get("Auto Negotiation");
    let forced = negotiation.starts_with("FORCE").then_some(false);
    sheet.put(Metric::LinkAutoneg, forced.or_else(|| spelling::flag(negotiation)));

    let width =
        number::decimal(report.get("Width")).filter(|lanes| *lanes > 0.0 && up != Some(false));
    if up != Some(false) {
        sheet.put(Metric::LinkSpeedGbps, gbps(report.get("Speed"), width));
        sheet.put(Metric::LinkWidth, width);
        let fec = spelling::fec(report.get("FEC"));
        sheet.put(Metric::LinkFec, fec);
        sheet.put(Metric::LinkRetry, fec.map(|_| report.get("FEC").contains("PLR")));
    }
    if layer(report) != Some("nvlink") {
        let fastest = |list| speeds(report, list).filter_map(|s| gbps(s, width)).reduce(f64::max);
        sheet.put(Metric::LinkEnabledSpeedGbps, fastest("Enabled Link Speed"));
        sheet.put(Metric::LinkCableSpeedGbps, fastest("Supported Cable Speed"));
    }

    sheet.put(Metric::PhyStatusOpcode, opcode);
    let recommendation = spelling::reported(report.get("Recommendation"));
    sheet.put(Metric::PhyRecommendation, recommendation.map(|text| text.trim_end_matches('.')));
    sheet.put(Metric::OpticPresent, (opcode == Some(CABLE_UNPLUGGED)).then_some(false));
    sheet.put(Metric::DeviceFirmware, spelling::reported(report.get("Firmware Version")));
}

fn admin_up(state: Option<&str>, opcode: Option<u64>) -> Option<bool> {
    match (state, opcode) {
        (_, Some(CLOSED_BY_COMMAND)) => Some(false),
        // The firmware also disables a port whose module is missing, too hot or over budget.
        (Some("Disable"), Some(CABLE_UNPLUGGED..)) | (None, _) => None,
        (Some(state), _) => Some(!matches!(state, "Disable" | "Close port")),
    }
}

/// A down link has no speed, but the speeds that it offers still tell its layer.
pub(super) fn layer(report: &Report) -> Option<&'static str> {
    let mut names =
        std::iter::once(report.get("Speed")).chain(speeds(report, "Enabled Link Speed"));
    names.find_map(|name| {
        if name.starts_with("NVLink") {
            Some("nvlink")
        } else if lane_gbps(name).is_some() {
            Some("infiniband")
        } else {
            spelling::speed_gbps(name).map(|_| "ethernet")
        }
    })
}

/// The names in a list such as `0x00000052 (25G,10G,1G)`. Newer adapters add `(Ext.)` to the key.
fn speeds<'a>(report: &'a Report<'a>, list: &'a str) -> impl Iterator<Item = &'a str> {
    let lists = report.rows().filter(move |(key, _)| key.starts_with(list));
    lists.flat_map(|(_, names)| names.split([',', '(', ')']).map(str::trim))
}

fn lane_gbps(name: &str) -> Option<f64> {
    spelling::infiniband_lane_gbps(name.trim_start_matches("IB-"))
}

/// An Ethernet name gives the whole port's speed, an InfiniBand name only one lane's.
fn gbps(name: &str, width: Option<f64>) -> Option<f64> {
    spelling::speed_gbps(name).or_else(|| Some(lane_gbps(name)? * width?))
}
