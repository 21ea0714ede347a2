//! `show forwarding ipv4 route`: the ECMP groups. A further member is a row with no prefix.

use crate::format::Format;
use crate::switch::blocks::capture;
use crate::switch::routes::put_groups;
use crate::switch::switch_format;
use crate::text::blocks_opening_with;

pub(super) const FORMAT: Format = switch_format!(
    "nxos-routes",
    ["show forwarding route"],
    |text| text.contains("Next-hop") && regex!(r"Prefix +\| Next-hop +\| Interface").is_match(text),
    |text, sheet| {
        let has_a_prefix = |row: &str| regex!(r"^[ \t]*\*?[0-9.]+/[0-9]+").is_match(row);
        let port = |row| capture(row, regex!(r"[ \t]((?:Ethernet|port-channel)[0-9/]+)"));
        let routes = blocks_opening_with(text, has_a_prefix).into_iter();
        put_groups(sheet, routes.map(|rows| rows.into_iter().map(port)));
        Ok(())
    }
);
