//! `show lldp neighbors`, brief or in detail. The local port has its short name, `Eth1/1`.

use super::reply;
use crate::format::Format;
use crate::json::Json;
use crate::sheet::Sheet;
use crate::switch::blocks::{headed, value};
use crate::switch::neighbour::{self, Neighbour};
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-lldp",
    ["show lldp neighbors"],
    // Cisco IOS has the same table, over ports with other names.
    |text| reply::has_keys(text, &["l_port_id"])
        || text.contains("Local Port id:")
        || (text.contains("Local Intf")
            && text.contains("Hold-time")
            && brief_row().is_match(text)),
    read
);

/// A long name has a line to itself, or runs into the local port.
fn brief_row() -> &'static regex::Regex {
    regex!(r"(?m)^[ \t]*([!-~]+?)\s*(Eth[0-9]+/[0-9/]+|mgmt0) +[0-9]+ +(?:[A-Z]+ +)?([!-~].*)$")
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let neighbours = match reply::parse(FORMAT.name, text)? {
        Some(reply) => {
            let detailed = reply::rows(&reply, &["nbor_detail"])
                .into_iter()
                .map(|row| from_row(row, "sys_name"));
            detailed
                .chain(
                    reply::rows(&reply, &["nbor"])
                        .into_iter()
                        .map(|row| from_row(row, "chassis_id")),
                )
                .collect()
        }
        None => from_text(text),
    };
    neighbour::put_all(sheet, neighbours);
    Ok(())
}

/// The brief forms list a neighbour by its name, or by its MAC if it sent none.
fn name_unless_mac(device: &str) -> String {
    if crate::spelling::mac(device).is_some() { String::new() } else { device.to_owned() }
}

fn from_row(row: &Json, name_key: &str) -> Neighbour {
    let text = |key| reply::text(row, key);
    Neighbour {
        local_port: text("l_port_id"),
        name: name_unless_mac(&text(name_key)),
        port: text("port_id"),
        chassis: text("chassis_id"),
        address: text("mgmt_addr"),
        ..Neighbour::default()
    }
}

fn from_text(text: &str) -> Vec<Neighbour> {
    // An entry names its local port only after the neighbour's.
    let detailed =
        headed(text, regex!(r"(?m)^[ \t]*Chassis id:(.*)")).into_iter().map(|(chassis, entry)| {
            let field = |key| value(entry, key).to_owned();
            Neighbour {
                local_port: field("Local Port id"),
                name: field("System Name"),
                port: field("Port id"),
                chassis: chassis.to_owned(),
                address: field("Management Address"),
                frame_size: field("Max Frame Size"),
            }
        });
    let brief = brief_row().captures_iter(text).map(|found| {
        let [chassis, local_port, port] = found.extract().1.map(str::to_owned);
        Neighbour {
            local_port,
            name: name_unless_mac(&chassis),
            port,
            chassis,
            ..Neighbour::default()
        }
    });
    detailed.chain(brief).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_nic_that_speaks_from_firmware_has_a_mac_and_no_name() {
        let text = "Chassis id: 0200.5e10.0007\nPort id: 0200.5e10.0008\nLocal Port id: Eth1/9\nSystem Name: null
Management Address: not advertised\n\nChassis id: 0200.5e20.0001\nPort id: Ethernet1/3\nLocal Port id: Eth1/33
System Name: spine-2\n";
        let json = r#"{"TABLE_nbor_detail": {"ROW_nbor_detail": [
            {"chassis_id": "0200.5e10.0007", "port_id": "0200.5e10.0008", "l_port_id": "Eth1/9", "sys_name": "null"},
            {"port_id": "Ethernet1/3", "l_port_id": "Eth1/33", "sys_name": "spine-2"}]}}"#;
        let brief = "Device ID            Local Intf      Hold-time  Capability  Port ID
0200.5e10.0007       Eth1/9          120                    0200.5e10.0008
spine-2\n                     Eth1/33         120        BR          Ethernet1/3   \n";
        for output in [text, json, brief] {
            read("nxos-lldp", output)
                .has(&["Eth1/9 peer.mac = 02:00:5e:10:00:08", "Eth1/33 peer.name = spine-2"])
                .has(&["Eth1/33 peer.port = Ethernet1/3"])
                .lacks(&["Eth1/9 peer.name", "Eth1/9 peer.address"]);
        }
    }
}
