//! `show lldp table`.

use super::port_table;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::neighbour::{self, Neighbour};
use crate::switch::table::{Spacing, Table};
use crate::switch::{Outcome, switch_format};

const TABLE: Table = Table {
    spacing: Spacing::Sparse,
    ..port_table(
        &["LocalPort", "RemoteDevice", "RemotePortID"],
        &["LocalPort  RemoteDevice  RemotePortID  Capability  RemotePortDescr"],
    )
};

pub(super) const FORMAT: Format = switch_format!(
    "sonic-lldp-table",
    ["show lldp table", "lldpshow"],
    |text| TABLE.is_in(text),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let neighbours = TABLE.rows(FORMAT.name, text)?.into_iter().map(|row| Neighbour {
        name: row.cell("RemoteDevice").to_owned(),
        port: row.cell("RemotePortID").to_owned(),
        local_port: row.key,
        ..Neighbour::default()
    });
    neighbour::put_all(sheet, neighbours.collect());
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn cells_may_be_empty_and_a_port_may_have_two_neighbours() {
        let text = "\
LocalPort    RemoteDevice    RemotePortID       Capability    RemotePortDescr
-----------  --------------  -----------------  ------------  ---------------
Ethernet0                    02:00:5E:10:00:07                ConnectX-7
Ethernet0    gpu07           ens1np0            R             ens1np0
Ethernet8    spine-2         Ethernet 1/9       BR
--------------------------------------------------
Total entries displayed:  3
";
        read("sonic-lldp-table", text)
            .has(&["Ethernet0 peer.name = gpu07", "Ethernet0 peer.port = ens1np0"])
            .has(&["Ethernet0 peer.mac = 02:00:5e:10:00:07", "Ethernet8 peer.port = Ethernet 1/9"]);
    }
}
