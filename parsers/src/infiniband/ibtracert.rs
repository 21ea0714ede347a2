//! `ibtracert`: the static route between two LIDs.
//!
//! Each hop is the port that the route leaves by, in path order. Its `peer.*` readings give the
//! next node and the port that the route enters it by.

use super::fabric::{End, PortNames, group};
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "ibtracert",
    ["ibtracert"],
    |text| text.contains("From ") && text.contains("} portnum "),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let step = regex!(
        r#"(?m)^[ \t]*(?:From|\[(?<out>[0-9]+)\] ->) (?<kind>[a-z]+) (?:port )?\{(?<guid>0x[0-9a-f]+)\}(?: portnum |\[)(?<port>[0-9]+)\]? lid (?<lid>[0-9a-fx]+)-[0-9a-fx]+ "(?<name>.*)""#
    );
    let mut names = PortNames::default();
    let mut previous: Option<End> = None;
    for found in step.captures_iter(text) {
        let part = |name| group(&found, name);
        let node = End {
            description: part("name"),
            port: part("port"),
            guid: part("guid"),
            lid: part("lid"),
            is_switch: Some(part("kind") == "switch"),
        };
        if let Some(previous) = previous.filter(|_| !part("out").is_empty()) {
            names.open(sheet, &End { port: part("out"), ..previous });
            node.put_as_peer(sheet);
        }
        previous = Some(node);
    }
    if text.contains("} portnum ") && !text.lines().any(|line| line.trim_start().starts_with("To "))
    {
        return Err(damaged(FORMAT.name, "the route stops before its destination"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{Metric, ParseError, parse};

    const ROUTE: &str = r#"From ca {0x0002c90300aa0001} portnum 1 lid 40-40 "gpu07 mlx5_2"
[1] -> switch port {0x0002c90300bb0001}[9] lid 5-5 "Quantum"
[33] -> switch port {0x0002c90300bb0002}[4] lid 6-6 "Quantum"
[33] -> ca port {0x0002c90300aa0009}[1] lid 41-41 "gpu19 mlx5_2"
To ca {0x0002c90300aa0009} portnum 1 lid 41-41 "gpu19 mlx5_2"
"#;

    #[test]
    fn every_hop_is_kept_in_order_even_between_switches_of_one_name() {
        read("ibtracert", ROUTE)
            .has(&["gpu07 mlx5_2/1 peer.port = 9", "gpu07 mlx5_2/1 peer.is_switch = true"])
            .has(&["Quantum/33 ib.lid = 5", "Quantum/33 peer.guid = 0x0002c90300bb0002"])
            .has(&["Quantum 0x0002c90300bb0002/33 peer.name = gpu19 mlx5_2"]);
        let readings = parse(ROUTE, None).unwrap().readings;
        let lids = readings.iter().filter(|reading| reading.metric == Metric::PeerLid);
        assert_eq!(lids.filter_map(|lid| lid.value.as_count()).collect::<Vec<_>>(), [5, 6, 41]);
    }

    #[test]
    fn a_route_that_stops_short_is_damage() {
        let cut = ROUTE.split_once("[33] -> ca").unwrap().0;
        assert!(matches!(parse(cut, None), Err(ParseError::Damaged { .. })));
    }
}
