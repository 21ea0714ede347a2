//! How each port is set up: `show interface status` and `show port-channel summary`.

use super::reply;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::{Outcome, lag, switch_format};
use crate::{Metric, number};

/// JSON only, for the access VLAN. Its keys are unverified against a capture.
pub(super) const STATUS: Format = switch_format!(
    "nxos-status",
    [],
    |text| reply::has_keys(text, &["ROW_interface", "vlan", "duplex"]),
    read_status
);

/// The keys of its JSON are unverified against a capture.
pub(super) const LAGS: Format = switch_format!(
    "nxos-port-channel",
    ["show port-channel summary"],
    |text| reply::has_keys(text, &["ROW_channel"])
        || (text.contains("Group Port-") && text.contains("Member Ports")),
    read_lags
);

fn read_status(text: &str, sheet: &mut Sheet) -> Outcome {
    let reply = reply::parse(STATUS.name, text)?.unwrap_or_default();
    for row in reply::rows(&reply, &["interface"]) {
        sheet.on(reply::text(row, "interface"));
        sheet.put(
            Metric::LinkUp,
            reported(&reply::text(row, "state")).map(|state| state == "connected"),
        );
        sheet.put(
            Metric::LinkVlan,
            Some(reply::text(row, "vlan")).filter(|vlan| number::index(vlan).is_some()),
        );
    }
    Ok(())
}

fn read_lags(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = reply::parse(LAGS.name, text)? else {
        lag::put_members(text, sheet);
        return Ok(());
    };
    for channel in reply::rows(&reply, &["channel"]) {
        for member in reply::rows(channel, &["member"]) {
            sheet.on(reply::text(member, "port"));
            sheet.put(Metric::LagParent, reported(&reply::text(channel, "port-channel")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn only_an_access_port_has_a_vlan() {
        let text = r#"{"TABLE_interface": {"ROW_interface": [
            {"interface": "Ethernet1/1", "state": "connected", "vlan": "120", "duplex": "full"},
            {"interface": "Ethernet1/2", "state": "notconnect", "vlan": "routed", "duplex": "auto"}]}}"#;
        read("nxos-status", text)
            .has(&["Ethernet1/1 link.vlan = 120"])
            .lacks(&["Ethernet1/2 link.vlan"]);
    }

    #[test]
    fn members_name_their_lag() {
        let json = r#"{"TABLE_channel": {"ROW_channel": {"port-channel": "port-channel7",
            "TABLE_member": {"ROW_member": {"port": "Ethernet1/9"}}}}}"#;
        read("nxos-port-channel", json).has(&["Ethernet1/9 lag.parent = port-channel7"]);
        let text = "Group Port-       Type     Protocol  Member Ports\n7     Po7(SU)     Eth      LACP      Eth1/9(P)\n";
        read("nxos-port-channel", text).has(&["Eth1/9 lag.parent = Po7"]);
    }
}
