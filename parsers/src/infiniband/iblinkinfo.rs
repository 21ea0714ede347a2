//! `iblinkinfo`: every port's state, rate and neighbour, by node or one link a line (`-l`).

use super::fabric::{End, PortNames, group};
use super::link;
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "iblinkinfo",
    ["iblinkinfo"],
    |text| text.contains("] ==(") && !text.contains("Link info:"),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let heading = regex!(r"^(?:CA|Switch):? +(?<guid>0x[0-9a-f]+)? *(?<name>.*):$");
    let own_end = regex!(
        r#"^(?<guid>0x[0-9a-f]+)? *(?:"(?<name>.*)")? *(?<lid>[0-9]+) +(?<port>[0-9]+)\[[ 0-9]*\] ==\("#
    );
    let mut names = PortNames::default();
    let mut node = End::default();
    for line in text.lines().map(str::trim) {
        if let Some(found) = heading.captures(line) {
            node = End { description: group(&found, "name"), guid: group(&found, "guid"), ..node };
        } else if let Some(found) = own_end.captures(line) {
            let own = |name, or| found.name(name).map_or(or, |group| group.as_str());
            let end = End {
                description: own("name", node.description),
                guid: own("guid", node.guid),
                port: own("port", ""),
                lid: own("lid", ""),
                is_switch: None,
            };
            names.open(sheet, &end);
            read_link(FORMAT.name, line, sheet)?;
        }
    }
    Ok(())
}

/// Reads from the `==(` on. `ibqueryerrors` prints the same.
pub(super) fn read_link(format: &'static str, line: &str, sheet: &mut Sheet) -> Outcome {
    let pattern = regex!(
        r#"==\( *(?<width>[0-9]+X)?(?<speed>.*?)(?<state>[A-Za-z]+)/ *(?<physical>[A-Za-z]+).*?\)==> *(?<guid>0x[0-9a-f]+)? *(?:(?<lid>[0-9]+) +(?<port>[0-9]+))? *\[[ 0-9]*\] "(?<name>.*)""#
    );
    let found =
        pattern.captures(line).ok_or_else(|| damaged(format, "a link's line is cut short"))?;
    let field = |name| group(&found, name);
    if link::put_state(sheet, field("state"), field("physical")) {
        link::put_rate(sheet, field("width"), link::lane_gbps(field("speed")));
        let (description, port, guid, lid) =
            (field("name"), field("port"), field("guid"), field("lid"));
        End { description, port, guid, lid, is_switch: None }.put_as_peer(sheet);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    const SWITCHES: &str = r#"Switch: 0x0002c90300bb0001 Quantum-2 Mellanox Technologies:
   5    1[  ] ==( 2X        106.25 Gbps Initialize/  LinkUp)==>      40    1[  ] "gpu07 HCA-1 " ( )
   5    2[  ] ==(                Down/Disabled)==>             [  ] "" ( )
Switch: 0x0002c90300bb0002 Quantum-2 Mellanox Technologies:
   6    1[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>       9   12[  ] "MF0;s1:MQM9700/U1" ( )
"#;

    #[test]
    fn switches_that_share_a_description_stay_apart() {
        read("iblinkinfo", SWITCHES).has(&[
            "Quantum-2 Mellanox Technologies/1 link.speed_gbps = 200",
            "Quantum-2 Mellanox Technologies/1 ib.state = init",
            "Quantum-2 Mellanox Technologies/1 peer.name = gpu07 HCA-1",
            "Quantum-2 Mellanox Technologies/2 link.admin_up = false",
            "Quantum-2 Mellanox Technologies 0x0002c90300bb0002/1 peer.name = MF0;s1:MQM9700/U1",
        ]);
    }

    #[test]
    fn one_link_a_line_is_read() {
        let line = r#"0x0002c90300aa0001 "   gpu07 mlx5_0"  40  1[  ] ==( 4X  14.0625 Gbps Active/  LinkUp)==>  0x0002c90300bb0001   5  3[  ] "leaf" ( )"#;
        read("iblinkinfo", line)
            .has(&["gpu07 mlx5_0/1 link.speed_gbps = 56", "gpu07 mlx5_0/1 peer.port = 3"]);
    }

    #[test]
    fn a_cut_line_is_damage() {
        let cut = SWITCHES.split_once("  9   12").unwrap().0;
        assert!(matches!(parse(cut, None), Err(ParseError::Damaged { .. })));
    }
}
