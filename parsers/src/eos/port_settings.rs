//! How each port is set up: `show interfaces status`, `... error-correction`, `show port-channel`.

use super::interfaces::{put_speed, put_state};
use super::{count, document, each_port, members};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::fec;
use crate::switch::{Outcome, lag, switch_format};
use crate::{Metric, json};

/// JSON only: in text a port's name is free text that runs into the other columns.
/// Unverified: no reply has been seen.
pub(super) const STATUS: Format = switch_format!(
    "eos-status",
    [],
    |text| json::has_keys(text, &["interfaceStatuses", "linkStatus"]),
    |text, sheet| each_port(STATUS.name, text, "/interfaceStatuses", sheet, |port, sheet| {
        put_state(
            sheet,
            &json::text(port, "/lineProtocolStatus"),
            &json::text(port, "/linkStatus"),
        );
        put_speed(sheet, port);
        let vlan = count(port, "/vlanInformation/vlanId");
        sheet.put(Metric::LinkVlan, vlan.map(|vlan| vlan.to_string()));
    })
);

pub(super) const FEC: Format = switch_format!(
    "eos-error-correction",
    [],
    |text| json::has_keys(text, &["interfaceErrCorrStatuses"]),
    |text, sheet| each_port(FEC.name, text, "/interfaceErrCorrStatuses", sheet, |port, sheet| {
        sheet.put(Metric::LinkFec, fec_mode(&json::text(port, "/errCorrEncodingStatus"), ""));
    })
);

pub(super) const LAGS: Format = switch_format!(
    "eos-port-channel",
    ["show port-channel dense"],
    |text| json::has_keys(text, &["portChannels"]) || text.contains("Number of channels in use:"),
    read_lags
);

/// From `reedSolomon` or `Reed-Solomon`, and the codeword's size where it is printed apart.
pub(super) fn fec_mode(encoding: &str, codeword_size: &str) -> Option<&'static str> {
    let encoding = encoding.replace("reedSolomon", "reed-solomon");
    if encoding.to_lowercase().starts_with("reed") {
        fec(&format!("{encoding} {codeword_size}"))
    } else {
        fec(&encoding)
    }
}

fn read_lags(text: &str, sheet: &mut Sheet) -> Outcome {
    if !json::is_json(text) {
        lag::put_members(text, sheet);
        return Ok(());
    }
    for (name, lag) in members(&document(LAGS.name, text)?, "/portChannels") {
        for (port, _) in ["/ports", "/activePorts", "/inactivePorts"]
            .into_iter()
            .flat_map(|key| members(lag, key))
        {
            sheet.on(port);
            sheet.put(Metric::LagParent, Some(name));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn status_gives_the_access_vlan() {
        let text = r#"{"interfaceStatuses": {"Ethernet3/1": {"linkStatus": "connected",
            "lineProtocolStatus": "up", "vlanInformation": {"vlanId": 120}}}}"#;
        read("eos-status", text)
            .has(&["Ethernet3/1 link.vlan = 120", "Ethernet3/1 link.up = true"]);
    }

    #[test]
    fn the_fec_in_use_is_taken_and_not_what_is_allowed() {
        let text = r#"{"interfaceErrCorrStatuses": {
            "Ethernet1/1": {"errCorrEncodingStatus": "reedSolomon", "fecEncodingConfigReedSolomon544Enabled": true},
            "Ethernet2/1": {"errCorrEncodingStatus": "fireCode"}, "Ethernet3/1": {"errCorrEncodingStatus": "disabled"}}}"#;
        read("eos-error-correction", text).has(&[
            "Ethernet1/1 link.fec = rs",
            "Ethernet2/1 link.fec = firecode",
            "Ethernet3/1 link.fec = none",
        ]);
    }

    #[test]
    fn members_name_their_lag() {
        read(
            "eos-port-channel",
            r#"{"portChannels": {"Port-Channel7": {"ports": {"Ethernet3/1": {}}}}}"#,
        )
        .has(&["Ethernet3/1 lag.parent = Port-Channel7"]);
        read(
            "eos-port-channel",
            "Number of channels in use: 1\n Po7(U)  LACP(a)  Et3/1(PG+)\n   Et4/1(D)\n",
        )
        .has(&["Et3/1 lag.parent = Po7", "Et4/1 lag.parent = Po7"]);
    }
}
