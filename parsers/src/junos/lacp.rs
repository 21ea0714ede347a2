//! `show lacp interfaces`: each LAG's members. Unverified: no reply in XML has been seen.

use super::reply::{self, Node};
use crate::Metric;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::headed;
use crate::switch::{Outcome, switch_format};

pub(super) const FORMAT: Format = switch_format!(
    "junos-lacp",
    ["show lacp interfaces"],
    |text| reply::has(text, "lacp-interface-information-list")
        || (text.contains("Aggregated interface: ") && text.contains("LACP state:")),
    read
);

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let mut put = |member: &str, lag: &str| {
        sheet.on(member);
        sheet.put(Metric::LagParent, reported(lag).filter(|_| !member.is_empty()));
    };
    if let Some(reply) = Node::parse(FORMAT.name, text)? {
        for lag in reply.find("lacp-interface-information") {
            let name = lag.text("lag-lacp-header/aggregate-name");
            for member in lag.children("lag-lacp-state") {
                put(member.text("name"), name);
            }
        }
        return Ok(());
    }
    for (lag, block) in headed(text, regex!(r"Aggregated interface: ([!-~]+)")) {
        for member in regex!(r"[a-z]+-[0-9]+/[0-9/:]+").find_iter(block) {
            put(member.as_str(), lag);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn members_name_their_lag() {
        let text = "Aggregated interface: ae4\n    LACP state:       Role   Exp
      et-0/0/8:1     Actor    No\n      et-0/0/8:1   Partner    No\n";
        let xml = "<lacp-interface-information-list><lacp-interface-information>
<lag-lacp-header><aggregate-name>ae4</aggregate-name></lag-lacp-header>
<lag-lacp-state><name>et-0/0/8:1</name></lag-lacp-state>
</lacp-interface-information></lacp-interface-information-list>";
        for output in [text, xml] {
            read("junos-lacp", output).has(&["et-0/0/8:1 lag.parent = ae4"]);
        }
    }
}
