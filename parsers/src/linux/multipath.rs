//! `ip nexthop` and `ip route show table all`: the ECMP groups of Cumulus Linux and SONiC.

use std::collections::HashMap;

use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::routes::put_groups;
use crate::switch::{Outcome, switch_format};
use crate::text::{blocks_opening_with, word_after};

pub(super) const FORMAT: Format =
    switch_format!("ip-multipath", ["ip nexthop", "ip route table all"], recognises, read);

pub(super) fn recognises(text: &str) -> bool {
    (text.contains(" group ") && regex!(r"(?m)^id [0-9]+ group [0-9]").is_match(text))
        || (text.contains("nexthop via ") && text.contains(" table local "))
}

#[expect(clippy::unnecessary_wraps, reason = "every switch format's reader has this type")]
fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let objects = || text.lines().filter(|line| line.starts_with("id "));
    let hops: HashMap<&str, &str> =
        objects().map(|line| (word_after(line, "id"), word_after(line, "dev"))).collect();
    // A member is an id, with a weight after a comma unless that is 1.
    let members = |line| -> Vec<&str> {
        let ids = word_after(line, "group").split('/').filter_map(|it| it.split(',').next());
        ids.filter_map(|id| hops.get(id).copied()).collect()
    };
    let is_a_hop = |line: &str| line.trim_start().starts_with("nexthop ");
    let routes = blocks_opening_with(text, |line| !is_a_hop(line)).into_iter().map(|route| {
        let live = route.into_iter().filter(|line| is_a_hop(line) && !line.contains(" dead"));
        live.map(|line| word_after(line, "dev")).collect()
    });
    put_groups(sheet, objects().map(members).chain(routes));
    Ok(())
}
