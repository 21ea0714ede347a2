//! `show lldp neighbors`, brief or in detail.

use super::{document, members, port_table};
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::switch::blocks::{capture, headed};
use crate::switch::neighbour::{self, Neighbour};
use crate::switch::table::{Spacing, Table};
use crate::switch::{Outcome, switch_format};

const TABLE: Table = Table {
    spacing: Spacing::Sparse,
    ..port_table(
        &["Neighbor Device ID", "Neighbor Port ID"],
        &["Port  Neighbor Device ID  Neighbor Port ID  TTL"],
    )
};

pub(super) const FORMAT: Format = switch_format!(
    "eos-lldp",
    ["show lldp neighbors"],
    |text| json::has_keys(text, &["lldpNeighbors"])
        || TABLE.is_in(text)
        || (text.contains(" detected ") && text.contains(" LLDP neighbors")),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let neighbours = if json::is_json(text) {
        from_json(&document(FORMAT.name, text)?)
    } else {
        let rows = TABLE.rows(FORMAT.name, text)?;
        let listed = rows.iter().map(|row| {
            brief(&row.key, row.cell("Neighbor Device ID"), row.cell("Neighbor Port ID"))
        });
        listed.chain(from_detail(text)).collect()
    };
    neighbour::put_all(sheet, neighbours);
    Ok(())
}

/// A neighbour that sent no name is listed by its chassis's MAC.
fn brief(local_port: &str, device: &str, port: &str) -> Neighbour {
    let (name, chassis) =
        if crate::spelling::mac(device).is_some() { ("", device) } else { (device, "") };
    let [local_port, name, port, chassis] = [local_port, name, port, chassis].map(str::to_owned);
    Neighbour { local_port, name, port, chassis, ..Neighbour::default() }
}

fn from_json(reply: &Json) -> Vec<Neighbour> {
    let listed =
        reply.get("lldpNeighbors").and_then(Json::as_array).into_iter().flatten().map(|entry| {
            let [local, device, port] =
                ["/port", "/neighborDevice", "/neighborPort"].map(|key| json::text(entry, key));
            brief(&local, &device, &port)
        });
    let detailed = members(reply, "/lldpNeighbors").flat_map(|(local_port, port)| {
        port.get("lldpNeighborInfo").map(json::items).unwrap_or_default().iter().map(move |entry| {
            let text = |pointer| json::text(entry, pointer).into_owned();
            Neighbour {
                local_port: local_port.to_owned(),
                name: text("/systemName"),
                port: text("/neighborInterfaceInfo/interfaceId"),
                chassis: text("/chassisId"),
                address: text("/managementAddresses/0/address"),
                frame_size: text("/neighborInterfaceInfo/maxFrameSize"),
            }
        })
    });
    listed.chain(detailed).collect()
}

fn from_detail(text: &str) -> impl Iterator<Item = Neighbour> {
    let ports = headed(text, regex!(r"Interface ([!-~]+) detected [0-9]+ LLDP neighbors"));
    ports.into_iter().flat_map(|(local_port, block)| {
        headed(block, regex!(r"(?m)^[ \t]*Neighbor (.*), age ")).into_iter().map(
            move |(_, entry)| {
                let find = |pattern| capture(entry, pattern).to_owned();
                Neighbour {
                    local_port: local_port.to_owned(),
                    name: find(regex!(r"System Name:(.*)")),
                    port: find(regex!(r"Port ID +:(.*)")),
                    chassis: find(regex!(r"Chassis ID +:(.*)")),
                    address: find(regex!(r"Management Address +:(.*)")),
                    frame_size: find(regex!(r"Maximum Frame Size:(.*)")),
                }
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn the_quotes_inside_a_port_id_are_dropped() {
        let json = r#"{"lldpNeighbors": {"Ethernet2/1": {"lldpNeighborInfo": []}, "Ethernet3/1": {"lldpNeighborInfo":
            [{"systemName": "gpu07", "neighborInterfaceInfo": {"interfaceId": "\"ens3np0\"", "maxFrameSize": 9022}}]}}}"#;
        let text = "Interface Ethernet2/1 detected 0 LLDP neighbors:\nInterface Ethernet3/1 detected 1 LLDP neighbors:
  Neighbor 0200.5e10.0007/\"ens3np0\", age 4 seconds\n    Port ID     : \"ens3np0\"\n  - System Name: \"gpu07\"
    Port ID                : 0\n  - IEEE802.3 Maximum Frame Size: 9022 bytes\n";
        for output in [json, text] {
            read_from("eos-lldp", "show lldp neighbors detail", output)
                .has(&["Ethernet3/1 peer.name = gpu07", "Ethernet3/1 peer.port = ens3np0"])
                .has(&["Ethernet3/1 peer.mtu = 9022"])
                .lacks(&["Ethernet2/1"]);
        }
    }

    #[test]
    fn a_mac_in_the_brief_table_is_no_name() {
        let text = "Port   Neighbor Device ID   Neighbor Port ID   TTL\nEt3/1  0200.5e10.0007       0200.5e10.0007     120\n";
        read("eos-lldp", text)
            .has(&["Et3/1 peer.mac = 02:00:5e:10:00:07"])
            .lacks(&["Et3/1 peer.name"]);
    }
}
