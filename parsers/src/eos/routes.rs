//! `show ip route | json`: the ECMP groups. The keys are those that Arista's ANTA reads.

use super::{document, members};
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::switch::routes::put_groups;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "eos-routes",
    ["show ip route"],
    |text| json::has_keys(text, &["vrfs", "routes", "vias"]),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let reply = document(FORMAT.name, text)?;
    let routes = members(&reply, "/vrfs").flat_map(|(_, vrf)| members(vrf, "/routes"));
    put_groups(sheet, routes.map(|(_, route)| ports(route)));
    Ok(())
}

fn ports(route: &Json) -> impl Iterator<Item = &str> {
    let vias = route.pointer("/vias").map_or(&[][..], json::items);
    vias.iter().filter_map(|via| via.pointer("/interface")?.as_str())
}
