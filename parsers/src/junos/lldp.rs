//! `show lldp neighbors`, brief or in detail.

use super::reply::{self, Node};
use crate::ParseError;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::blocks::{headed, value};
use crate::switch::neighbour::{self, Neighbour};
use crate::switch::table::{Spacing, Table};
use crate::switch::{Outcome, switch_format};

const TABLE: Table = Table {
    marks: &["Local Interface", "Chassis Id", "Port info"],
    row: || regex!(r"^[a-z]+(-[0-9]+/|[0-9])[!-~]*([ \t]|$)"),
    spacing: Spacing::Sparse,
    assumed: &["Local Interface  Parent Interface  Chassis Id  Port info  System Name"],
};

pub(super) const FORMAT: Format = switch_format!(
    "junos-lldp",
    ["show lldp neighbors"],
    |text| reply::has(text, "lldp-neighbors-information")
        || TABLE.is_in(text)
        || (text.contains("LLDP Neighbor Information:") && text.contains("Local Interface")),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let neighbours = match Node::parse(FORMAT.name, text)? {
        Some(reply) => {
            reply.find("lldp-neighbor-information").into_iter().map(from_element).collect()
        }
        None => from_text(text)?,
    };
    neighbour::put_all(sheet, neighbours);
    Ok(())
}

fn from_element(element: &Node) -> Neighbour {
    let text = |keys: &[&str]| element.first_text(keys).to_owned();
    Neighbour {
        // In detail, the local port's id is a number.
        local_port: text(&["lldp-local-interface", "lldp-local-port-id"]),
        name: text(&["lldp-remote-system-name"]),
        port: text(&["lldp-remote-port-id", "lldp-remote-port-description"]),
        chassis: text(&["lldp-remote-chassis-id"]),
        address: text(&["lldp-remote-management-address"]),
        ..Neighbour::default()
    }
}

fn from_text(text: &str) -> Result<Vec<Neighbour>, ParseError> {
    let brief = TABLE.rows(FORMAT.name, text)?.into_iter().map(|row| Neighbour {
        name: row.cell("System Name").to_owned(),
        port: row.cell("Port info").to_owned(),
        chassis: row.cell("Chassis Id").to_owned(),
        local_port: row.key,
        ..Neighbour::default()
    });
    // Unverified: the detailed form has been seen only as JSON.
    let detailed = headed(text, regex!(r"Local Interface +: ([!-~]+)"));
    let detailed = detailed.into_iter().map(|(port, block)| Neighbour {
        local_port: port.to_owned(),
        name: value(block, "System name").to_owned(),
        port: value(block, "Port ID").to_owned(),
        chassis: value(block, "Chassis ID").to_owned(),
        ..Neighbour::default()
    });
    Ok(brief.chain(detailed).collect())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_local_port_is_named_and_the_description_stands_in_for_an_id() {
        let xml = "<lldp-neighbors-information><lldp-neighbor-information>
<lldp-local-interface>et-0/0/4</lldp-local-interface><lldp-local-port-id>612</lldp-local-port-id>
<lldp-remote-port-description>ens3np0</lldp-remote-port-description>
<lldp-remote-system-name>gpu07</lldp-remote-system-name></lldp-neighbor-information></lldp-neighbors-information>";
        read("junos-lldp", xml)
            .has(&["et-0/0/4 peer.name = gpu07", "et-0/0/4 peer.port = ens3np0"]);
        assert!(
            read("junos-lldp", "<rpc-reply><lldp-neighbors-information/></rpc-reply>").is_empty()
        );
    }

    #[test]
    fn the_table_copes_with_a_long_cell_and_a_missing_name() {
        let text = "\
Local Interface    Parent Interface    Chassis Id          Port info          System Name
et-0/0/4:0         -                   02:00:5e:10:00:07   02:00:5e:10:00:08
et-0/0/9           ae1                 02:00:5e:20:00:01   HundredGigabitEthernet0/1 spine-2
";
        read("junos-lldp", text)
            .has(&["et-0/0/4:0 peer.mac = 02:00:5e:10:00:08", "et-0/0/9 peer.name = spine-2"])
            .lacks(&["et-0/0/4:0 peer.name", "et-0/0/9 peer.mac"]);
    }
}
