//! `ip link`, as text or JSON, with or without statistics. Its bytes and packets miss RDMA.

use super::netdev;
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, counter, number, spelling, text};

const NAME: &str = "ip-link";

pub(super) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        super::asks_for(command, "ip", "link") || super::asks_for(command, "ip", "address")
    },
    recognises: |text| {
        text.contains("> mtu ") && text.lines().any(|line| heading(line).is_some())
            || json::has_keys(text, &["ifname", "operstate"])
    },
    parse,
};

/// What both forms say about one interface. `""` is absent.
struct Interface<'a> {
    name: &'a str,
    flags: Vec<&'a str>,
    state: &'a str,
    mtu: &'a str,
    link_type: &'a str,
    address: &'a str,
    permanent_address: &'a str,
    master: &'a str,
    vlan: &'a str,
}

impl Interface<'_> {
    fn write(&self, sheet: &mut Sheet) {
        sheet.on(self.name);
        let has = |flag| (!self.flags.is_empty()).then(|| self.flags.contains(&flag));
        let up = netdev::operating(self.state).or(has("LOWER_UP"));
        netdev::put_state(sheet, self.link_type == "infiniband", up, has("UP"));
        sheet.put(Metric::LinkMtu, number::decimal(self.mtu));
        // A bond lends its address to every member; the permanent one tells them apart.
        sheet.put(Metric::PortMac, spelling::mac(self.permanent_address));
        sheet.put(Metric::PortMac, spelling::mac(self.address));
        let bonded =
            has("SLAVE") == Some(true) || text::contains_any(self.master, &["bond", "team"]);
        sheet.put(Metric::LagParent, spelling::lag_master(self.master).filter(|_| bonded));
        sheet.put(Metric::LinkVlan, spelling::reported(self.vlan));
    }
}

/// A statistic by its direction and its JSON key or column heading.
fn statistic(direction: &str, name: &str, value: &str) -> Option<Reading> {
    let count = number::count(value)?;
    let metric = match (direction, name) {
        ("rx", "bytes") => Metric::RxBytes,
        ("tx", "bytes") => Metric::TxBytes,
        ("rx", "packets") => Metric::RxPackets,
        ("tx", "packets") => Metric::TxPackets,
        ("rx", "errors") => Metric::RxErrors,
        ("tx", "errors") => Metric::TxErrors,
        ("rx", "dropped") => Metric::RxDiscards,
        ("tx", "dropped") => Metric::TxDiscards,
        ("rx", "crc" | "crc_errors") => Metric::RxCrcErrors,
        ("tx", "transns" | "carrier_changes") => {
            return Some(counter::wrapping_32(Metric::LinkTransitions, count));
        }
        _ => return None,
    };
    Some(Reading::new(metric, count))
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut sheet = Sheet::default();
    if json::is_json(text) {
        for item in json::items(&json::parse(NAME, text)?) {
            read_json(item, &mut sheet);
        }
    } else {
        // `-o` prints a backslash in place of each line break.
        let text = text.replace('\\', "\n");
        for block in text::blocks_opening_with(&text, |line| heading(line).is_some()) {
            read_text(&block, &mut sheet);
        }
    }
    Ok(sheet.finish())
}

fn read_json(item: &Json, sheet: &mut Sheet) {
    let get = |pointer| item.pointer(pointer).and_then(Json::as_str).unwrap_or_default();
    if get("/ifname").is_empty() {
        return;
    }
    let vlan = json::text(item, "/linkinfo/info_data/id");
    let flags = json::items(item.get("flags").unwrap_or(&Json::Null));
    Interface {
        name: get("/ifname"),
        flags: flags.iter().filter_map(Json::as_str).collect(),
        state: get("/operstate"),
        mtu: &json::text(item, "/mtu"),
        link_type: get("/link_type"),
        address: get("/address"),
        permanent_address: get("/permaddr"),
        master: get("/master"),
        vlan: if get("/linkinfo/info_kind") == "vlan" { &vlan } else { "" },
    }
    .write(sheet);
    for (direction, counters) in json::members(item.get("stats64").unwrap_or(&Json::Null)) {
        let counters = json::members(counters);
        sheet.add(
            counters.filter_map(|(name, value)| statistic(direction, name, &json::text(value, ""))),
        );
    }
}

/// The name and flags in `4: eth0@if9: <BROADCAST,UP> mtu 1500`.
fn heading(line: &str) -> Option<(&str, &str)> {
    let found = regex!(r"^[ \t]*[0-9]+: +([^@: ]+)(?:@[^: ]+)?: +<([^>]*)>").captures(line)?;
    let (_, [name, flags]) = found.extract();
    Some((name, flags))
}

fn read_text(block: &[&str], sheet: &mut Sheet) {
    let Some((first, (name, flags))) = block.first().and_then(|line| Some((line, heading(line)?)))
    else {
        return;
    };
    let line_after =
        |start| block.iter().find_map(|line| line.strip_prefix(start)).unwrap_or_default();
    let link = line_after("link/");
    let link_type = link.split_whitespace().next().unwrap_or_default();
    Interface {
        name,
        flags: flags.split(',').collect(),
        state: text::word_after(first, "state"),
        mtu: text::word_after(first, "mtu"),
        link_type,
        address: text::word_after(link, link_type),
        permanent_address: text::word_after(link, "permaddr"),
        master: text::word_after(first, "master"),
        vlan: text::word_after(line_after("vlan "), "id"),
    }
    .write(sheet);

    // The columns vary with the release, and each virtual function repeats them for itself.
    let own = || block.iter().take_while(|line| !line.starts_with("vf "));
    for (header, values) in own().zip(own().skip(1)) {
        let (direction, columns) = match text::field(header) {
            Some(("RX" | "RX errors", columns)) => ("rx", columns),
            Some(("TX" | "TX errors", columns)) => ("tx", columns),
            _ => continue,
        };
        let cells = columns.split_whitespace().zip(values.split_whitespace());
        sheet.add(cells.filter_map(|(column, value)| statistic(direction, column, value)));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn text_is_read_by_its_column_headings() {
        let text = "\
4: rail0: <NO-CARRIER,BROADCAST,SLAVE,UP> mtu 9000 qdisc mq master uplink state DOWN mode DEFAULT
    link/ether 0a:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff permaddr 0a:00:00:00:00:02
    RX: bytes  packets  errors  dropped overrun mcast
    900        9        1       2       0       0
    TX errors: aborted  fifo   window heartbeat transns
               0        0      0      0         7
5: rail0.20@rail0: <BROADCAST,UP,LOWER_UP> mtu 1500 master blue state UNKNOWN
    vlan protocol 802.1Q id 20 <REORDER_HDR>
";
        read("ip-link", text)
            .has(&[
                "rail0 link.up = false",
                "rail0 link.admin_up = true",
                "rail0 lag.parent = uplink",
            ])
            .has(&[
                "rail0 port.mac = 0a:00:00:00:00:02",
                "rail0 rx.discards = 2",
                "rail0 link.transitions = 7",
            ])
            .has(&["rail0.20 link.vlan = 20", "rail0.20 link.up = true"])
            .lacks(&["rail0.20 lag"]);
    }

    #[test]
    fn json_leaves_out_ipoib_being_down() {
        let text = r#"[{"ifname":"ibp9s0","flags":["BROADCAST"],"mtu":2044,"operstate":"DOWN","link_type":"infiniband"},
            {"ifname":"rail1","flags":["BROADCAST"],"mtu":4200,"operstate":"DOWN","master":"bond0",
             "stats64":{"tx":{"bytes":80,"carrier_errors":3}}}, {}]"#;
        read("ip-link", text)
            .has(&[
                "rail1 link.admin_up = false",
                "rail1 link.mtu = 4200",
                "rail1 lag.parent = bond0",
                "rail1 tx.bytes = 80",
            ])
            .lacks(&["ibp9s0 link.up", "ibp9s0 link.admin"]);
    }
}
