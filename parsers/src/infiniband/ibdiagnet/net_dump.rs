//! `ibdiagnet2.net_dump`: each switch port's state, width, speed and neighbour.

use std::collections::HashMap;

use crate::format::Format;
use crate::infiniband::fabric::{End, PortNames};
use crate::infiniband::link;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number};

pub(in crate::infiniband) const FORMAT: Format = Format {
    name: "ibdiagnet-net-dump",
    asked_by: |command| command.contains("ibdiagnet2.net_dump"),
    recognises: |text| regex!(r"# *: IB# *: Sta *: PhysSta").is_match(text),
    parse: |text| Ok(parse(text)),
};

/// A description may hold colons, and comes last.
fn row(line: &str) -> Option<[&str; 13]> {
    let cells: [&str; 13] =
        line.splitn(13, ':').map(str::trim).collect::<Vec<_>>().try_into().ok()?;
    number::index(cells[1]).and(Some(cells))
}

fn switch(line: &str) -> Option<[&str; 3]> {
    Some(regex!(r#"^\s*"(.*)", .*\b(0x[[:xdigit:]]+), LID ([0-9]+)"#).captures(line)?.extract().1)
}

fn parse(text: &str) -> Vec<Reading> {
    let (mut sheet, mut names, mut node) = (Sheet::default(), PortNames::default(), End::default());
    super::is_abridged(text, &mut sheet);
    for line in text.lines() {
        if let Some([description, guid, lid]) = switch(line) {
            node = End { description, guid, lid, ..node };
        } else if let Some(
            [_, port, state, physical, _, width, speed, _, _, guid, far_port, lid, far],
        ) = row(line)
        {
            names.open(&mut sheet, &End { port, ..node });
            sheet.put(Metric::LinkLayer, Some("infiniband"));
            let state = match state {
                "ACT" => "active",
                "INI" => "init",
                "ARM" => "armed",
                _ => "down",
            };
            if link::put_state(&mut sheet, state, &physical.replace(' ', "")) {
                link::put_rate(&mut sheet, width, number::decimal(speed));
                let description = far.trim_matches('"');
                End { description, port: far_port, guid, lid, is_switch: None }
                    .put_as_peer(&mut sheet);
            }
        }
    }
    sheet.finish()
}

/// Keeps the ports that are trained and not active, and the switches that have one whose rate is
/// under the usual. The rest of such a switch is what that port is compared with.
pub(super) fn abridged(text: &str) -> Option<(usize, String)> {
    let rate = |cells: [&str; 13]| {
        let gbps = link::lanes(cells[5])? * number::decimal(cells[6])?;
        // A switch's own aggregation node is no cable.
        (cells[2] == "ACT" && !cells[12].contains("Aggregation Node")).then_some(gbps.to_bits())
    };
    let (mut ports, mut rates) = (0, HashMap::<u64, usize>::new());
    for cells in text.lines().filter_map(row) {
        ports += 1;
        if let Some(rate) = rate(cells) {
            *rates.entry(rate).or_default() += 1;
        }
    }
    let usual = rates.into_iter().max_by_key(|(rate, count)| (*count, *rate)).map(|(rate, _)| rate);
    let is_odd = |line: &&str| {
        row(line).is_some_and(|it| {
            ["INI", "ARM"].contains(&it[2]) || rate(it).is_some_and(|own| Some(own) < usual)
        })
    };
    let switches = crate::text::blocks_opening_with(text, |line| switch(line).is_some());
    let mut kept: Vec<_> = switches.iter().filter(|lines| lines.iter().any(is_odd)).collect();
    kept.extend(switches.last().filter(|_| kept.is_empty()));
    (ports > super::FEW_PORTS)
        .then(|| (ports, kept.into_iter().flatten().flat_map(|line| [line, "\n"]).collect()))
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_row_gives_the_rate_and_a_neighbour_whose_name_has_colons() {
        let text = r#""leaf7", Mellanox, 0xa1, LID 9
  #     : IB# : Sta  : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid : N#    : NLID : Neighbor Description
  1/1/1 : 1   : ACT  : LINK UP : 5   : 2x  : 100 : RS       : NO-RTR : 0xb2          : 1/4/1 : 3    : "MF0;spine2:MQM9700/U1"
  1/1/2 : 2   : DOWN : POLL    : N/A : N/A : N/A : N/A      : N/A    :               :       :      :
"#;
        read("ibdiagnet-net-dump", text)
            .has(&["leaf7/1 link.speed_gbps = 200", "leaf7/1 peer.name = MF0;spine2:MQM9700/U1"])
            .has(&["leaf7/2 link.up = false"]);
    }
}
