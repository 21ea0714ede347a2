//! Each port's state: `intfutil`, `show interfaces flap` and `show interfaces portchannel`.

use super::{each_row, port_table};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::{fec, flag, reported, speed_gbps};
use crate::switch::table::{Row, Table};
use crate::switch::{lag, switch_format};
use crate::{Metric, json, number};

const STATUS_TABLE: Table = port_table(
    &["Lanes", "Alias", "Oper", "Admin"],
    &[
        "Interface  Lanes  Speed  MTU  FEC  Alias  Vlan  Oper  Admin  Type  Asym PFC",
        "Interface  Lanes  Speed  MTU  Alias  Vlan  Oper  Admin  Type  Asym PFC",
    ],
);
const FEC_TABLE: Table = port_table(&["FEC Oper"], &["Interface  FEC Oper  FEC Admin"]);
const FLAP_TABLE: Table =
    port_table(&["Flap Count"], &["Interface  Flap Count  Admin  Oper  Down  Up"]);

pub(super) const STATUS: Format = switch_format!(
    "sonic-interfaces-status",
    ["intfutil status", "show interfaces status !fec"],
    |text| STATUS_TABLE.is_in(text) || json::has_keys(text, STATUS_TABLE.marks),
    |text, sheet| each_row(STATUS.name, &STATUS_TABLE, text, sheet, read_status)
);

pub(super) const FEC: Format = switch_format!(
    "sonic-fec-status",
    ["intfutil fec", "show interfaces fec status"],
    |text| FEC_TABLE.is_in(text) || json::has_keys(text, FEC_TABLE.marks),
    |text, sheet| each_row(FEC.name, &FEC_TABLE, text, sheet, |row, sheet| {
        sheet.put(Metric::LinkFec, fec(row.cell("FEC Oper")));
    })
);

pub(super) const FLAPS: Format = switch_format!(
    "sonic-interfaces-flap",
    ["show interfaces flap"],
    |text| FLAP_TABLE.is_in(text) && text.contains("Link Down TimeStamp"),
    |text, sheet| each_row(FLAPS.name, &FLAP_TABLE, text, sheet, |row, sheet| {
        put_state(row, sheet);
        sheet.put(Metric::LinkTransitions, row.count("Flap Count"));
    })
);

pub(super) const LAGS: Format = switch_format!(
    "sonic-portchannel",
    ["show interfaces portchannel", "teamshow"],
    |text| text.contains("Team Dev") && text.contains("Protocol"),
    |text, sheet| {
        lag::put_members(text, sheet);
        Ok(())
    }
);

fn put_state(row: &Row, sheet: &mut Sheet) {
    sheet.put(Metric::LinkUp, flag(row.cell("Oper")));
    sheet.put(Metric::LinkAdminUp, flag(row.cell("Admin")));
}

fn read_status(row: &Row, sheet: &mut Sheet) {
    put_state(row, sheet);
    sheet.put(Metric::LinkSpeedGbps, speed_gbps(row.cell("Speed")));
    let lanes = reported(row.cell("Lanes"));
    sheet.put(Metric::LinkWidth, lanes.map(|lanes| lanes.split(',').count() as u64));
    sheet.put(Metric::LinkMtu, row.count("MTU"));
    // The mode that is configured. `auto` gives none.
    sheet.put(Metric::LinkFec, fec(row.cell("FEC")));
    sheet.put(Metric::PortAlias, reported(row.cell("Alias")).filter(|alias| *alias != row.key));
    let vlan = row.cell("Vlan");
    sheet.put(Metric::LagParent, vlan.starts_with("PortChannel").then_some(vlan));
    sheet.put(Metric::LinkVlan, number::index(vlan).map(|_| vlan));
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    const ROWS: &str = "\
Ethernet64  64,65,66,67  400G  9100  auto  etp9a  PortChannel07    up    up  QSFP-DD Double Density  off
Ethernet72        72,73  2.5G  1500    fc  etp10         routed  down  down                     N/A  off
";

    #[test]
    fn status_gives_aliases_lanes_and_lags() {
        let header = "Interface  Lanes  Speed  MTU  FEC  Alias  Vlan  Oper  Admin  Type  Asym PFC";
        read("sonic-interfaces-status", &format!("{header}\n{ROWS}"))
            .has(&["Ethernet64 port.alias = etp9a", "Ethernet64 link.width = 4"])
            .has(&["Ethernet64 lag.parent = PortChannel07", "Ethernet72 link.admin_up = false"])
            .has(&["Ethernet72 link.speed_gbps = 2.5", "Ethernet72 link.fec = firecode"])
            .lacks(&["Ethernet64 link.fec", "Ethernet72 lag.parent"]);
        read_from("sonic-interfaces-status", "show int status | grep Eth", ROWS)
            .has(&["Ethernet64 link.mtu = 9100"]);
    }

    #[test]
    fn json_is_keyed_by_the_headings() {
        let status =
            r#"{"Ethernet8": {"Lanes": "8,9", "Alias": "etp2", "Oper": "up", "Admin": "up"}}"#;
        read("sonic-interfaces-status", status).has(&["Ethernet8 link.width = 2"]);
        let fec = r#"{"Ethernet0": {"FEC Oper": "N/A", "FEC Admin": "rs"},
            "Ethernet8": {"FEC Oper": "none", "FEC Admin": "auto"}}"#;
        read("sonic-fec-status", fec).has(&["Ethernet8 link.fec = none"]).lacks(&["Ethernet0"]);
    }

    #[test]
    fn a_flap_count_of_never_is_no_reading() {
        let text =
            "Interface  Flap Count  Admin  Oper  Link Down TimeStamp(UTC)  Link Up TimeStamp(UTC)
etp1a  14  Up  Down  Mon Mar 02 10:00:00 2026  Mon Mar 02 09:00:00 2026
etp1b  Never  Unknown  Unknown  Never  Never\n";
        read("sonic-interfaces-flap", text).has(&["etp1a link.transitions = 14"]).lacks(&["etp1b"]);
    }

    #[test]
    fn lag_members_name_their_parent() {
        let text = "  No.  Team Dev       Protocol     Ports\n-----  -------------  -----------  -----
   07  PortChannel07  LACP(A)(Up)  Ethernet64(S) Ethernet68(D*)\n   08  PortChannel08  LACP(A)(Dw)  N/A\n";
        read("sonic-portchannel", text).has(&["Ethernet68 lag.parent = PortChannel07"]);
    }
}
