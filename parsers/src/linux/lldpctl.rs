//! lldpd's neighbours, in its `plain`, `keyvalue`, `json` and `json0` forms.

use std::collections::BTreeMap;

use crate::format::Format;
use crate::json::{self, Json};
use crate::neighbour::{self, Neighbour};
use crate::sheet::Sheet;
use crate::{ParseError, Reading, spelling, text};

const NAME: &str = "lldpctl";

pub(super) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        text::runs(command, "lldpctl")
            || text::arguments(command, "lldpcli")
                .is_some_and(|words| words.iter().any(|w| w.starts_with("nei")))
    },
    recognises: |text| {
        text::contains_any(text, &[", via: LLDP", ".via=LLDP", ".via=CDP"])
            || regex!(r"(?m)^[ \t]*LLDP neighbors:[ \t]*$").is_match(text)
            || json::has_keys(text, &["lldp", "via", "chassis"])
            || regex!(r#"^\s*\{\s*"lldp":[\s\[\]{}]*$"#).is_match(text)
    },
    parse,
};

/// The neighbours heard on each local interface.
type Heard = BTreeMap<String, Vec<Neighbour>>;

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let heard = if text.lines().any(|line| line.trim_start().starts_with("lldp.")) {
        from_keyvalue(text)
    } else if !text.contains("Interface:") && json::is_json(text)
        || text.trim_start().starts_with('{')
    {
        from_json(&json::parse(NAME, text)?)
    } else {
        from_plain(text)
    };
    let mut sheet = Sheet::default();
    for (interface, neighbours) in heard {
        if !interface.is_empty() {
            sheet.on(interface);
        }
        neighbour::put_far_end(&mut sheet, &neighbours);
    }
    Ok(sheet.finish())
}

fn forwards(capability: &str, enabled: &str) -> bool {
    matches!(capability, "Bridge" | "Router") && spelling::flag(enabled) == Some(true)
}

fn from_plain(text: &str) -> Heard {
    let mut heard = Heard::new();
    for block in text::blocks_opening_with(text, |line| line.starts_with("Interface:")) {
        let get = |key| text::value_of(&block, key);
        let all =
            |key| block.iter().filter_map(|line| text::field(line)).filter(move |(k, _)| *k == key);
        // An id opens with its type: `ifname swp1`, `mac 0a:...`.
        let id = |key| get(key).split_once(' ').map_or("", |(_, id)| id.trim()).to_owned();
        let interface = get("Interface").split(',').next().unwrap_or_default();
        heard.entry(interface.to_owned()).or_default().push(Neighbour {
            name: get("SysName").to_owned(),
            chassis_id: id("ChassisID"),
            addresses: all("MgmtIP").map(|(_, address)| address.to_owned()).collect(),
            forwards: all("Capability")
                .filter_map(|(_, c)| c.split_once(','))
                .any(|(c, on)| forwards(c, on)),
            port_id: id("PortID"),
            port_description: get("PortDescr").to_owned(),
            frame_size: get("MFS").to_owned(),
        });
    }
    heard
}

fn from_keyvalue(text: &str) -> Heard {
    // An interface's name may hold dots, so it ends at the first known key.
    let row = regex!(r"^lldp\.([^=]+?)\.(via|chassis\.[^=]+|port\.[^=]+)=(.*)$");
    let mut heard = Heard::new();
    for found in text.lines().filter_map(|line| row.captures(line.trim())) {
        let (_, [interface, key, value]) = found.extract();
        let neighbours = heard.entry(interface.to_owned()).or_default();
        if key == "via" || neighbours.is_empty() {
            neighbours.push(Neighbour::default());
        }
        let Some(peer) = neighbours.last_mut() else { continue };
        match key.split('.').collect::<Vec<_>>()[..] {
            ["chassis", "name"] => value.clone_into(&mut peer.name),
            ["chassis", "mac"] => value.clone_into(&mut peer.chassis_id),
            ["chassis", "mgmt-ip"] => peer.addresses.push(value.to_owned()),
            ["chassis", capability, "enabled"] => peer.forwards |= forwards(capability, value),
            ["port", "ifname" | "ifalias" | "local" | "mac"] => value.clone_into(&mut peer.port_id),
            ["port", "descr"] => value.clone_into(&mut peer.port_description),
            ["port", "mfs"] => value.clone_into(&mut peer.frame_size),
            _ => {}
        }
    }
    heard
}

/// `json0` always has a list where `json` has one only for several items.
fn children<'a>(parent: &'a Json, key: &str) -> &'a [Json] {
    json::items(parent.get(key).unwrap_or(&Json::Null))
}

fn child<'a>(parent: &'a Json, key: &str) -> &'a Json {
    children(parent, key).first().unwrap_or(&Json::Null)
}

/// `json0` wraps each value as `{"value": ...}`.
fn value(item: &Json) -> String {
    json::text(item.get("value").unwrap_or(item), "").into_owned()
}

/// `json` files an item under its name, where `json0` gives it a `name`. Only the item has `mark`.
fn named<'a>(item: &'a Json, mark: &str) -> Vec<(String, &'a Json)> {
    let filed = json::members(item).filter(|(_, inner)| inner.get(mark).is_some());
    let filed: Vec<_> = filed.map(|(name, inner)| (name.to_owned(), inner)).collect();
    if filed.is_empty() { vec![(value(child(item, "name")), item)] } else { filed }
}

fn from_json(root: &Json) -> Heard {
    let mut heard = Heard::new();
    let interfaces = children(child(root, "lldp"), "interface").iter();
    for (interface, item) in interfaces.flat_map(|item| named(item, "chassis")) {
        let port = child(item, "port");
        for (name, chassis) in named(child(item, "chassis"), "id") {
            let mut capabilities = children(chassis, "capability").iter();
            heard.entry(interface.clone()).or_default().push(Neighbour {
                name,
                chassis_id: value(child(chassis, "id")),
                addresses: children(chassis, "mgmt-ip").iter().map(value).collect(),
                forwards: capabilities
                    .any(|c| forwards(&json::text(c, "/type"), &json::text(c, "/enabled"))),
                port_id: value(child(port, "id")),
                port_description: value(child(port, "descr")),
                frame_size: value(child(port, "mfs")),
            });
        }
    }
    heard
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_switch_is_preferred_and_its_name_is_kept_as_sent() {
        let text = "lldp.rail0.7.via=LLDP\nlldp.rail0.7.chassis.name=adapter\nlldp.rail0.7.port.ifname=p0\n\
            lldp.rail0.7.via=LLDP\nlldp.rail0.7.chassis.name=-x; $(reboot) a=b\n\
            lldp.rail0.7.chassis.mgmt-ip=2001:db8::1\nlldp.rail0.7.chassis.mgmt-ip=192.0.2.9\n\
            lldp.rail0.7.chassis.Bridge.enabled=on\nlldp.rail0.7.port.ifname=swp3s1\n\
            lldp.rail0.7.port.descr=to gpu\nlldp.rail0.7.port.mfs=9216\nlldp.rail0.7.vlan.vlan-id=30\n";
        read("lldpctl", text)
            .has(&["rail0.7 peer.name = -x; $(reboot) a=b", "rail0.7 peer.port = swp3s1"])
            .has(&["rail0.7 peer.address = 192.0.2.9", "rail0.7 peer.mtu = 9216"])
            .lacks(&["rail0.7 link."]);
    }

    #[test]
    fn a_numeric_port_id_gives_way_to_the_description() {
        let text = "LLDP neighbors:\nInterface:    rail1, via: LLDP, RID: 2\n  ChassisID:    mac 0A:00:00:00:00:05\n\
            SysName:  leaf9\n MgmtIP: fe80::5\n PortID:  local 612\n PortDescr: et-0/0/4\n";
        read("lldpctl", text)
            .has(&["rail1 peer.port = et-0/0/4", "rail1 peer.mac = 0a:00:00:00:00:05"])
            .lacks(&["rail1 peer.address"]);
    }

    #[test]
    fn json_changes_shape_with_its_contents() {
        let several = r#"{"lldp":{"interface":[
            {"a":{"via":"LLDP","chassis":{"id":{"id":{"type":"mac","value":"0a:00:00:00:00:01"}}},"port":{"id":{"value":"swp1"}}}},
            {"b":{"via":"LLDP","chassis":{"id":{"type":"mac","value":"0a:00:00:00:00:02"}},"port":{"id":{"value":"swp2"}}}}]}}"#;
        read("lldpctl", several)
            .has(&["a peer.name = id", "b peer.port = swp2", "b peer.mac = 0a:00:00:00:00:02"])
            .lacks(&["b peer.name"]);
        let json0 = r#"{"lldp":[{"interface":[{"name":"a","via":"LLDP","chassis":[{"name":[{"value":"leaf2"}]}],
            "port":[{"id":[{"type":"mac","value":"0a:00:00:00:00:03"}],"descr":[{"value":"swp8"}]}]}]}]}"#;
        read("lldpctl", json0).has(&["a peer.name = leaf2", "a peer.port = swp8"]);
    }

    #[test]
    fn no_neighbours_is_a_report_of_nothing() {
        for text in
            ["-----\nLLDP neighbors:\n-----\n", "{\n \"lldp\": {\n }\n}", r#"{"lldp": [{}]}"#]
        {
            assert!(read("lldpctl", text).is_empty());
        }
    }
}
