//! `ip route`: the interfaces that the default route leaves by.

use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, text};

const NAME: &str = "ip-route";

pub(super) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| super::asks_for(command, "ip", "route"),
    recognises: |text| {
        let is_a_table = text.contains(" dev ")
            && text.lines().any(|line| line.trim_start().starts_with("default "))
            || text.contains("proto kernel scope link")
            || json::has_keys(text, &["dst", "dev", "flags"]);
        is_a_table && !super::multipath::recognises(text)
    },
    parse,
};

/// A rail often has a default route in a table of its own, which is not the host's way out.
fn is_main_default(destination: &str, table: &str) -> bool {
    matches!(destination, "default" | "0.0.0.0/0" | "::/0") && matches!(table, "" | "main")
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    let mut leaves_by = |interface: &str| {
        let named = !interface.is_empty();
        sheet.add(named.then(|| Reading::new(Metric::PortDefaultRoute, true).on(interface)));
    };
    if json::is_json(text) {
        for route in json::items(&json::parse(NAME, text)?) {
            if is_main_default(&json::text(route, "/dst"), &json::text(route, "/table")) {
                let hops = json::items(route.get("nexthops").unwrap_or(&Json::Null));
                hops.iter().chain([route]).for_each(|hop| leaves_by(&json::text(hop, "/dev")));
            }
        }
    } else {
        for route in text::blocks_opening_with(text, |line| !line.starts_with("nexthop")) {
            let route = route.join(" ");
            let destination = route.split_whitespace().next().unwrap_or_default();
            if is_main_default(destination, text::word_after(&route, "table")) {
                route.split("nexthop").for_each(|hop| leaves_by(text::word_after(hop, "dev")));
            }
        }
    }
    Ok(sheet.finish())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn every_hop_of_the_main_default_route_is_given() {
        let text = "default proto static\n\tnexthop via 192.0.2.1 dev eno1 weight 1\n\
            \tnexthop via 192.0.2.5 dev eno2 weight 1\ndefault via 198.51.100.1 dev rail0 table 101\n\
            198.51.100.0/24 dev rail1 proto kernel scope link\n";
        read("ip-route", text)
            .has(&["eno1 port.default_route = true", "eno2 port.default_route = true"])
            .lacks(&["rail"]);
    }

    #[test]
    fn json_is_read() {
        read("ip-route", r#"[{"dst":"default","dev":"eno1","flags":[]}]"#)
            .has(&["eno1 port.default_route = true"]);
    }
}
