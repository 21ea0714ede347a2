//! `ibqueryerrors`: the counters that are not zero, for every port of the fabric.

use super::counters::{self, Width};
use super::fabric::{End, PortNames, group};
use super::iblinkinfo::read_link;
use crate::error::damaged;
use crate::format::Format;
use crate::number;
use crate::sheet::Sheet;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format =
    switch_format!("ibqueryerrors", ["ibqueryerrors"], recognises, read);

fn recognises(text: &str) -> bool {
    let has = |mark| text.contains(mark);
    (has("GUID 0x") && has(" == ")) || (has("## Summary: ") && has(" nodes checked"))
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let heading = regex!(r#"^(?:Errors|Data Counters) for (?:0x[0-9a-f]+ )?"(?<name>.*)""#);
    // `port ALL` repeats the sum of a switch's ports.
    let port_line = regex!(r"^GUID (?<guid>0x[0-9a-f]+) port (?<port>[0-9]+):");
    let mut names = PortNames::default();
    let mut description = "";
    let mut follows_port = false;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let port = port_line.captures(line);
        if let Some(found) = heading.captures(line) {
            description = group(&found, "name");
        } else if let Some(found) = &port {
            if !line.ends_with(']') {
                return Err(damaged(FORMAT.name, "a port's line is cut short"));
            }
            let (port, guid) = (group(found, "port"), group(found, "guid"));
            names.open(sheet, &End { description, port, guid, ..End::default() });
            counters::put(sheet, Width::MaybeNarrow, |key| {
                number::count(line.split_once(&format!("[{key} == "))?.1.split(']').next()?)
            });
        } else if follows_port && line.starts_with("Link info:") {
            read_link(FORMAT.name, line, sheet)?;
        }
        follows_port = port.is_some();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::Counting;
    use crate::testing::{read, tool_error};

    #[test]
    fn the_integer_is_taken_and_the_sum_of_all_ports_is_not() {
        let errors = read(
            "ibqueryerrors",
            r#"Errors for 0x2c90300bb0001 "leaf-7"
   GUID 0x2c90300bb0001 port ALL: [PortXmitDiscards == 3100 (3.027K)]
   GUID 0x2c90300bb0001 port 9: [LinkDownedCounter == 255] [PortXmitDiscards == 3100 (3.027K)] [PortXmitWait == 9000000000 (8.382G)]
       Link info:      5   9[  ] ==( 4X   53.125 Gbps Active/  LinkUp)==>  0x0002c90300aa0001  40    1[  ] "gpu07 mlx5_2" ( )
"#,
        );
        errors.has(&["leaf-7/9 tx.discards = 3100", "leaf-7/9 peer.name = gpu07 mlx5_2"]);
        errors.lacks(&["leaf-7/ALL", "leaf-7/9 phy.symbol_errors"]);
        assert_eq!(errors.counting("leaf-7/9 link.down_count"), Counting::Saturates { at: 255 });
        assert_eq!(errors.counting("leaf-7/9 ib.xmit_wait"), Counting::Wide);
    }

    #[test]
    fn a_clean_fabric_differs_from_one_that_was_not_read() {
        assert!(
            read("ibqueryerrors", "## Summary: 9 nodes checked, 0 bad nodes found\n").is_empty()
        );
        assert!(tool_error("ibqueryerrors", "Query SA failed: timed out\n").contains("SA"));
    }
}
