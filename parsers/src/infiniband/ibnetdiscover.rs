//! `ibnetdiscover`: the fabric's links, as a topology file or one port a line (`--ports`).

use super::fabric::{End, PortNames, group};
use super::link;
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::{Outcome, switch_format};
use crate::{Metric, spelling};

pub(super) const FORMAT: Format =
    switch_format!("ibnetdiscover", ["ibnetdiscover"], recognises, read);

fn port_line() -> &'static regex::Regex {
    regex!(
        r"(?m)^[ \t]*(?:CA|SW|RT) +(?<lid>[0-9]+) +(?<port>[0-9]+) +(?<guid>0x[0-9a-f]{16}) +(?<width>[!-~]+) +(?<speed>[!-~]+)"
    )
}

fn recognises(text: &str) -> bool {
    let has = |mark| text.contains(mark);
    has("switchguid=")
        || has("caguid=")
        || ((has("SW ") || has("CA ")) && port_line().is_match(text))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let heading = regex!(
        r#"^(?:Switch|Ca|Rt)[ \t]+[0-9]+ "[SHR]-(?<guid>[0-9a-f]+)"[ \t]+# "(?<name>.*)"(?:.* lid (?<lid>[0-9]+))?"#
    );
    let mut names = PortNames::default();
    let mut node = None;
    for line in text.lines().map(str::trim) {
        let whole = if let Some(found) = heading.captures(line) {
            node = Some(end(&found, "name", "", "guid", "lid"));
            true
        } else if let Some(node) = node.filter(|_| line.starts_with('[')) {
            read_topology_line(line, node, &mut names, sheet).is_some()
        } else {
            !port_line().is_match(line) || read_port_line(line, &mut names, sheet).is_some()
        };
        if !whole {
            return Err(damaged(FORMAT.name, "a link's line is cut short"));
        }
    }
    Ok(())
}

fn end<'a>(found: &regex::Captures<'a>, name: &str, port: &str, guid: &str, lid: &str) -> End<'a> {
    let [description, port, guid, lid] = [name, port, guid, lid].map(|name| group(found, name));
    End { description, port, guid, lid, is_switch: None }
}

fn read_topology_line(
    line: &str,
    node: End,
    names: &mut PortNames,
    sheet: &mut Sheet,
) -> Option<()> {
    let found = regex!(
        r#"^\[(?<own_port>[0-9]+)\](?:\[ext [0-9]+\])?(?:\((?<own_guid>[0-9a-f]+)\))?[ \t]*"(?<kind>[SHR])-(?<guid>[0-9a-f]+)"\[(?<port>[0-9]+)\][^#]*# *(?:lid (?<own_lid>[0-9]+) lmc [0-9]+ )?"(?<name>.*)" lid (?<lid>[0-9]+) (?<width>[0-9]+)x(?<speed>[!-~]+)"#
    )
    .captures(line)?;
    let own = |name, or| found.name(name).map_or(or, |group| group.as_str());
    let (port, guid, lid) =
        (own("own_port", ""), own("own_guid", node.guid), own("own_lid", node.lid));
    names.open(sheet, &End { port, guid, lid, ..node });
    put_link(sheet, &found, &found, "S");
    Some(())
}

fn read_port_line(line: &str, names: &mut PortNames, sheet: &mut Sheet) -> Option<()> {
    let own = port_line().captures(line)?;
    let own_end = end(&own, "", "port", "guid", "lid");
    let far = regex!(
        r" - (?<kind>CA|SW|RT) +(?<lid>[0-9]+) +(?<port>[0-9]+) +(?<guid>0x[0-9a-f]+) +\( '(?<own_name>.*)' - '(?<name>.*)' \)"
    );
    if let Some(far) = far.captures(line) {
        names.open(sheet, &End { description: group(&far, "own_name"), ..own_end });
        put_link(sheet, &own, &far, "SW");
    } else {
        // No neighbour answered. The rate printed is a default, and the state is not printed.
        let alone = regex!(r"^[^(']*'(?<name>.*)'$").captures(line)?;
        names.open(sheet, &End { description: group(&alone, "name"), ..own_end });
    }
    Some(())
}

fn put_link(sheet: &mut Sheet, rate: &regex::Captures, far: &regex::Captures, switch_kind: &str) {
    sheet.put(Metric::LinkUp, Some(true));
    link::put_rate(
        sheet,
        group(rate, "width"),
        spelling::infiniband_lane_gbps(group(rate, "speed")),
    );
    let is_switch = Some(group(far, "kind") == switch_kind);
    End { is_switch, ..end(far, "name", "port", "guid", "lid") }.put_as_peer(sheet);
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_topology_file_gives_both_ends() {
        let text = r#"switchguid=0x2c90300bb0001(2c90300bb0001)
Switch  64 "S-0002c90300bb0001"    # "MF0;leaf-7:MQM9700/U1" enhanced port 0 lid 5 lmc 0
[9]  "H-0002c90300aa0001"[1](2c90300aa0001)   # "gpu07 mlx5_2" lid 40 2xNDR

Ca  1 "H-0002c90300aa0001"    # "gpu07 mlx5_2"
[1](2c90300aa0001)  "S-0002c90300bb0001"[9]  # lid 40 lmc 0 "MF0;leaf-7:MQM9700/U1" lid 5 2xNDR
"#;
        read("ibnetdiscover", text)
            .has(&["MF0;leaf-7:MQM9700/U1/9 link.speed_gbps = 200"])
            .has(&["MF0;leaf-7:MQM9700/U1/9 ib.lid = 5", "gpu07 mlx5_2/1 ib.lid = 40"])
            .has(&["gpu07 mlx5_2/1 peer.port = 9", "gpu07 mlx5_2/1 peer.is_switch = true"]);
    }

    #[test]
    fn an_unconnected_port_has_no_rate() {
        let text = "\
SW     5  9 0x0002c90300bb0001 4x HDR - CA    40  1 0x0002c90300aa0001 ( 'leaf-7' - 'gpu07 HCA-2' )
SW     5 10 0x0002c90300bb0001 4x SDR                                    'leaf-7'
";
        read("ibnetdiscover", text)
            .has(&["leaf-7/9 link.speed_gbps = 200", "leaf-7/9 peer.name = gpu07 HCA-2"])
            .lacks(&["leaf-7/10 link", "leaf-7/10 peer"]);
    }
}
