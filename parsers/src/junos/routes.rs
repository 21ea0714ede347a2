//! `show route forwarding-table`: the ECMP groups. Unverified: the keys are those of Juniper's schema.

use super::reply::{self, Node};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::routes::put_groups;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "junos-routes",
    ["show route forwarding-table"],
    |text| reply::has(text, "rt-entry") && reply::has(text, "rt-destination"),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if let Some(reply) = Node::parse(FORMAT.name, text)? {
        let routes = reply.find("rt-entry").into_iter();
        put_groups(sheet, routes.map(|route| route.find("via").into_iter().map(|it| it.text(""))));
    }
    Ok(())
}
