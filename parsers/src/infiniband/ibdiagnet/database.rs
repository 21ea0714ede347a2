//! `ibdiagnet2.db_csv`: tables between `START_NAME` and `END_NAME`. Four of them are read.

use std::collections::{HashMap, HashSet};

use crate::error::damaged;
use crate::format::Format;
use crate::infiniband::fabric::{End, PortNames};
use crate::infiniband::link;
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, number, spelling};

pub(in crate::infiniband) const FORMAT: Format = Format {
    name: "ibdiagnet-database",
    asked_by: |command| command.contains("ibdiagnet2.db_csv"),
    recognises: |text| {
        regex!(r"(?m)^START_(NODES|PORTS|LINKS|PM_INFO|INDEX_TABLE|RUN_INFO)\s*$").is_match(text)
    },
    parse,
};

const TABLES: [&str; 4] = ["NODES", "PORTS", "LINKS", "PM_INFO"];

/// A node's GUID, and a port's number.
type PortId<'a> = (&'a str, &'a str);

#[derive(Default)]
struct Table<'a> {
    heading: &'a str,
    columns: HashMap<String, usize>,
    lines: Vec<&'a str>,
}

struct Row<'t, 'a> {
    table: &'t Table<'a>,
    line: &'a str,
    cells: Vec<&'a str>,
}

impl<'a> Table<'a> {
    /// A table that is absent is empty. None for one that does not end.
    fn named(name: &str, text: &'a str) -> Option<Self> {
        let Some((_, rest)) = text.split_once(&format!("START_{name}\n")) else {
            return Some(Self::default());
        };
        let mut lines =
            rest.split_once(&format!("END_{name}"))?.0.lines().filter(|line| !line.is_empty());
        let heading = lines.next().unwrap_or_default();
        Some(Self {
            heading,
            columns: heading.split(',').map(str::to_lowercase).zip(0..).collect(),
            lines: lines.collect(),
        })
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_, 'a>> {
        self.lines.iter().map(|line| {
            // Only a node's description is quoted, and it comes first.
            let (quoted, rest) =
                line.strip_prefix('"').and_then(|it| it.rsplit_once("\",")).unzip();
            Row {
                table: self,
                line,
                cells: quoted.into_iter().chain(rest.unwrap_or(line).split(',')).collect(),
            }
        })
    }
}

impl<'a> Row<'_, 'a> {
    fn get(&self, column: &str) -> &'a str {
        self.table
            .columns
            .get(column)
            .and_then(|at| self.cells.get(*at).copied())
            .unwrap_or_default()
    }

    fn port(&self) -> PortId<'a> {
        (
            self.get("nodeguid"),
            [self.get("portnum"), self.get("portnumber")].into_iter().max().unwrap_or_default(),
        )
    }

    fn ends(&self) -> [PortId<'a>; 2] {
        [
            (self.get("nodeguid1"), self.get("portnum1")),
            (self.get("nodeguid2"), self.get("portnum2")),
        ]
    }

    /// The 64-bit one, where the port has it.
    fn counter(&self, name: &str) -> Option<u64> {
        let name = name.to_lowercase();
        ["extended", "ext", ""].into_iter().find_map(|ending| {
            let cell = self.get(&format!("{name}{ending}"));
            if cell.starts_with("0x") { number::hex(cell) } else { cell.parse().ok() }
        })
    }

    /// The lanes in a column that has a bit for each width, as in InfiniBand's PortInfo.
    fn lanes(&self, column: &str) -> Option<f64> {
        let bits: u8 = self.get(column).parse().ok()?;
        let widths = [(8, 12.0), (4, 8.0), (2, 4.0), (16, 2.0), (1, 1.0)];
        widths.into_iter().find(|(bit, _)| bits & bit != 0).map(|(_, lanes)| lanes)
    }

    /// The fastest lane in such a column. The second byte holds the extended speeds.
    fn lane_gbps(&self, column: &str) -> Option<f64> {
        let bits: u16 = self.get(column).parse().ok()?;
        let speeds = [
            (0x800, 100.0),
            (0x400, 50.0),
            (0x200, 25.0),
            (0x100, 14.0),
            (4, 10.0),
            (2, 5.0),
            (1, 2.5),
        ];
        speeds.into_iter().find(|(bit, _)| bits & bit != 0).map(|(_, gbps)| gbps)
    }

    fn state(&self) -> Option<&'static str> {
        ["down", "init", "armed", "active"]
            .get(self.get("portstate").parse::<usize>().ok()?.checked_sub(1)?)
            .copied()
    }
}

fn tables(text: &str) -> Option<[Table<'_>; 4]> {
    let [nodes, ports, links, counters] = TABLES.map(|name| Table::named(name, text));
    Some([nodes?, ports?, links?, counters?])
}

fn parse<'a>(text: &'a str) -> Result<Vec<Reading>, ParseError> {
    let [nodes, ports, links, counters] =
        tables(text).ok_or_else(|| damaged(FORMAT.name, "a table is cut short"))?;
    let nodes: HashMap<_, _> = nodes
        .rows()
        .map(|row| (row.get("nodeguid"), (row.get("nodedesc"), row.get("nodetype"))))
        .collect();
    let end = |(guid, port): PortId<'a>| {
        let node = nodes.get(guid);
        let description = spelling::shortened(node.map_or("", |it| it.0));
        End { description, guid, port, lid: "", is_switch: node.map(|it| it.1 == "2") }
    };
    let far_ends: HashMap<_, _> =
        links.rows().map(|row| row.ends()).flat_map(|[a, b]| [(a, b), (b, a)]).collect();
    let (mut sheet, mut names) = (Sheet::default(), PortNames::default());
    let is_whole = !super::is_abridged(text, &mut sheet);
    let mut open = |sheet: &mut Sheet, id| {
        names.open(sheet, &end(id));
        if let Some(far) = far_ends.get(&id) {
            end(*far).put_as_peer(sheet);
        }
    };
    // Port 0 is the switch itself.
    for row in ports.rows().filter(|row| row.port().1 != "0") {
        open(&mut sheet, row.port());
        if link::put_state(&mut sheet, row.state().unwrap_or_default(), "") {
            let (lanes, lane_gbps) = (row.lanes("linkwidthactv"), row.lane_gbps("linkspeedactv"));
            sheet.put(Metric::LinkWidth, lanes);
            sheet
                .put(Metric::LinkSpeedGbps, lanes.zip(lane_gbps).map(|(lanes, gbps)| lanes * gbps));
        }
    }
    for row in counters.rows() {
        open(&mut sheet, row.port());
        super::put_counters(&mut sheet, is_whole, |_, name| row.counter(name));
    }
    Ok(sheet.finish())
}

/// Keeps the four tables and, of a large fabric, the ports that count errors or wait to be activated.
pub(super) fn abridged(text: &str) -> Option<(usize, String)> {
    let tables = tables(text)?;
    let [_, ports, links, counters] = &tables;
    let count = ports.lines.len().max(counters.lines.len());
    let waiting = ports.rows().filter(|row| matches!(row.state(), Some("init" | "armed")));
    let erring = counters.rows().filter(|row| super::counts_an_error(|_, name| row.counter(name)));
    let odd: HashSet<PortId<'_>> = waiting.chain(erring).map(|row| row.port()).collect();
    let has_an_odd_end = |row: &Row<'_, '_>| row.ends().iter().any(|end| odd.contains(end));
    let ends = links.rows().filter(has_an_odd_end).flat_map(|row| row.ends());
    let named: HashSet<&str> = ends.chain(odd.iter().copied()).map(|(node, _)| node).collect();
    let mut kept = String::new();
    for (name, table) in TABLES.into_iter().zip(&tables) {
        let is_kept = |row: &Row<'_, '_>| match name {
            _ if count <= super::FEW_PORTS => true,
            "NODES" => named.contains(row.get("nodeguid")),
            "LINKS" => has_an_odd_end(row),
            _ => odd.contains(&row.port()),
        };
        let rows: String = table.rows().filter(is_kept).flat_map(|row| [row.line, "\n"]).collect();
        kept.extend(["START_", name, "\n", table.heading, "\n", &rows, "END_", name, "\n"]);
    }
    Some((count, kept))
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, abridged_scan, parse};

    fn database(ports: u32) -> String {
        let rows = |row: fn(u32) -> String| (1..=ports).map(row).collect::<String>();
        format!(
            "START_NODES\nNodeDesc,NumPorts,NodeType,NodeGUID\n\"leaf7, row 2\",64,2,0xa1\n\"n3 mlx5_0\",1,1,0xb2\nEND_NODES\n\n\
             START_PORTS\nNodeGuid,PortNum,LinkWidthActv,LinkSpeedActv,PortState\n{}END_PORTS\n\n\
             START_LINKS\nNodeGuid1,PortNum1,NodeGuid2,PortNum2\n0xb2,1,0xa1,2\nEND_LINKS\n\n\
             START_PM_INFO\nNodeGUID,PortNumber,SymbolErrorCounter,SymbolErrorCounterExt,LinkDownedCounter,LinkDownedCounterExt\n{}END_PM_INFO\n",
            rows(|port| format!("0xa1,{port},2,2048,4\n")),
            rows(|port| if port == 2 {
                "0xa1,2,65535,0x11170,3,-1\n".to_owned()
            } else {
                format!("0xa1,{port},0,0x0,0,-1\n")
            }),
        )
    }

    #[test]
    fn the_tables_are_joined_and_a_large_fabric_keeps_its_ports_with_errors() {
        let small = read("ibdiagnet-database", &database(3));
        small.has(&["leaf7, row 2/1 link.speed_gbps = 400"]);
        let large = read("ibdiagnet-database", &abridged_scan(&database(300)).unwrap());
        large
            .has(&[
                "leaf7, row 2/2 phy.symbol_errors = 70000",
                "leaf7, row 2/2 link.down_count = 3",
            ])
            .has(&["leaf7, row 2/2 peer.name = n3 mlx5_0", "scan.ports = 300"])
            .lacks(&["leaf7, row 2/1"]);
        let whole = database(3);
        assert!(matches!(parse(&whole[..whole.len() - 20], None), Err(ParseError::Damaged { .. })));
    }
}
