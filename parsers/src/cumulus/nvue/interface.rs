//! `nv show interface`: the listing, one port, or one port's `link`.

use super::tree::Tree;
use super::{counters, has_key};
use crate::format::Format;
use crate::neighbour::{self, Neighbour};
use crate::sheet::Sheet;
use crate::{Metric, number, spelling, text};

const NAME: &str = "nvue-interface";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        matches!(
            super::shown(command)[..],
            ["interface"] | ["interface", _] | ["interface", _, "link"]
        )
    },
    recognises,
    parse: |text| super::read(NAME, text, read),
};

pub(super) fn recognises(text: &str) -> bool {
    // Junos and NVOS have some of the same keys.
    if text::contains_any(text, &["interface-information", "physical-interface"])
        || crate::nvos::is_of_a_port(text)
    {
        return false;
    }
    has_key(text, &["auto-negotiate"])
        || has_key(text, &["oper-status"]) && has_key(text, &["mtu", "admin-status"])
        || text.lines().any(|line| line.contains("Remote Host") && line.contains("MTU"))
}

fn read(tree: &Tree, sheet: &mut Sheet) {
    let branches = tree.branches();
    let is_one_port = |(key, _): &(&str, Tree)| {
        matches!(*key, "link" | "mtu" | "oper-status" | "speed" | "fec" | "state")
    };
    if branches.iter().any(is_one_port) {
        return read_port(tree, sheet);
    }
    // The listing's continuation rows read as branches too, but have no MTU or state.
    for (name, port) in branches {
        if text::contains_any(name, &[" ", ":"]) {
            continue;
        }
        sheet.on(name);
        read_port(&port, sheet);
    }
}

/// A key of `link`, which is the top of the tree in its own output and in the listing's table.
fn link<'a>(port: &'a Tree, key: &str) -> &'a str {
    Some(port.get(&["link", key]))
        .filter(|value| !value.is_empty())
        .unwrap_or_else(|| port.at(&[key]))
}

fn is_up(port: &Tree) -> Option<bool> {
    if let Some(status) = Some(link(port, "oper-status")).filter(|status| !status.is_empty()) {
        return spelling::flag(status);
    }
    // Early releases have only `state`: a word in text, and a set in JSON.
    let sets = [port.under(&["link", "state"]), port.under(&["state"])];
    let mut members = sets.iter().flat_map(|set| &set.leaves);
    spelling::flag(link(port, "state"))
        .or_else(|| members.find_map(|member| spelling::flag(member.key())))
}

fn read_port(port: &Tree, sheet: &mut Sheet) {
    let up = is_up(port);
    sheet.put(Metric::LinkUp, up);
    sheet.put(Metric::LinkAdminUp, spelling::flag(link(port, "admin-status")));
    sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(link(port, "speed")));
    // A down port says `none` whatever it is set to.
    if up != Some(false) {
        sheet.put(Metric::LinkFec, spelling::fec(link(port, "fec")));
        sheet.put(
            Metric::LinkWidth,
            number::decimal(link(port, "lanes")).filter(|lanes| *lanes > 0.0),
        );
    }
    sheet.put(Metric::LinkMtu, number::decimal(link(port, "mtu")));
    sheet.put(Metric::LinkAutoneg, spelling::flag(link(port, "auto-negotiate")));
    sheet.put(Metric::LinkDownReason, protodown(port));
    for key in ["mac-address", "mac"] {
        sheet.put(Metric::PortMac, spelling::mac(link(port, key)));
    }

    let bridge = port.under(&["bridge"]);
    for key in ["access", "untagged"] {
        sheet.put(Metric::LinkVlan, number::count(bridge.get(&[key])).map(|vlan| vlan.to_string()));
    }
    // A bridged port's parent is its bridge.
    let parent = port.at(&["parent"]);
    let bridged = !bridge.under(&["domain", parent]).leaves.is_empty();
    sheet.put(Metric::LagParent, spelling::lag_master(parent).filter(|_| !bridged));

    counters::read_totals(port, sheet);
    neighbour::put_far_end(sheet, &neighbours(port));
}

/// Software is holding the port down.
fn protodown(port: &Tree) -> Option<String> {
    spelling::reported(link(port, "protodown"))
        .filter(|state| spelling::flag(state) != Some(false))?;
    let reason = spelling::reported(link(port, "protodown-reason"));
    Some(reason.map_or_else(|| "protodown".to_owned(), |reason| format!("protodown: {reason}")))
}

fn neighbours(port: &Tree) -> Vec<Neighbour> {
    let in_table = Neighbour {
        name: port.at(&["remote-host"]).to_owned(),
        port_id: port.at(&["remote-port"]).to_owned(),
        ..Neighbour::default()
    };
    let heard = port.under(&["lldp", "neighbor"]);
    let in_json = heard.branches().into_iter().map(|(_, peer)| {
        let get = |part, key| peer.at(&[part, key]).to_owned();
        let forwards = peer.under(&["chassis", "capability"]).leaves.iter().any(|capability| {
            text::contains_any(capability.key(), &["bridge", "router"])
                && spelling::flag(&capability.value) != Some(false)
        });
        Neighbour {
            name: get("chassis", "system-name"),
            chassis_id: get("chassis", "chassis-id"),
            addresses: vec![
                get("chassis", "management-address-ipv4"),
                get("chassis", "management-address-ipv6"),
            ],
            forwards,
            port_id: get("port", "name"),
            port_description: get("port", "description"),
            frame_size: get("port", "mtu"),
        }
    });
    in_json.chain([in_table]).collect()
}

#[cfg(test)]
mod tests {
    use crate::Counting;
    use crate::testing::read;

    #[test]
    fn the_listing_names_its_ports_and_a_down_one_has_no_fec() {
        let json = r#"{
          "swp1": {"link": {"oper-status": "up", "admin-status": "up", "speed": "400G", "lanes": "4", "fec": "rs",
              "mtu": 9216, "protodown": "disabled"},
            "counters": {"link": {"carrier-down-count": 3}}, "parent": "fabric",
            "bridge": {"domain": {"fabric": {"access": 30}}},
            "lldp": {"neighbor": {"gpu7": {"chassis": {"system-name": "gpu7"},
              "port": {"name": "0a:00:00:00:00:07", "description": "rail0", "mtu": 9000}}}}},
          "swp2s1": {"link": {"oper-status": "down", "fec": "none", "protodown": "enabled"}, "parent": "uplink"}}"#;
        read("nvue-interface", json)
            .has(&["swp1 link.speed_gbps = 400", "swp1 link.width = 4", "swp1 link.mtu = 9216"])
            .has(&["swp1 link.down_count = 3", "swp1 link.vlan = 30", "swp1 peer.name = gpu7"])
            .has(&[
                "swp1 peer.port = rail0",
                "swp1 peer.mac = 0a:00:00:00:00:07",
                "swp1 peer.mtu = 9000",
            ])
            .has(&["swp2s1 link.down_reason = protodown", "swp2s1 lag.parent = uplink"])
            .lacks(&["swp1 lag", "swp1 link.down_reason", "swp2s1 link.fec", "swp2s1 peer"]);
    }

    #[test]
    fn an_early_releases_link_object_names_no_port() {
        let json = r#"{"auto-negotiate": "off", "fec": "off", "mtu": 1500, "state": {"up": {}},
            "stats": {"carrier-transitions": 6, "in-bytes": 4000}}"#;
        read("nvue-interface", json)
            .has(&["link.up = true", "link.fec = none", "link.autoneg = false"])
            .has(&["link.transitions = 6", "rx.bytes = 4000"]);
    }

    #[test]
    fn one_ports_text_is_read_from_the_operational_column() {
        let text = "                  operational  applied
----------------  -----------  -------
lldp
  state           disabled
link
  auto-negotiate  on           on
  speed           200G         auto
  fec                          rs
  state           up           up
  stats
    in-bytes      2.00 KB
";
        let sample = read("nvue-interface", text);
        sample
            .has(&["link.up = true", "link.speed_gbps = 200", "rx.bytes = 2048"])
            .lacks(&["link.fec"]);
        assert_eq!(sample.counting("rx.bytes"), Counting::Rounded);
    }

    #[test]
    fn the_listings_table_is_read() {
        let text = "\
Interface  Admin Status  Oper Status  Speed  MTU   Type  Remote Host  Remote Port  Summary
---------  ------------  -----------  -----  ----  ----  -----------  -----------  ----------------------
swp1       up            up           400G   9216  swp   gpu7         rail0        IP Address: 192.0.2.0
                                                                                   IP Address:  fe80::1/64
swp2       down          down                1500  swp
";
        read("nvue-interface", text)
            .has(&["swp1 peer.name = gpu7", "swp2 link.admin_up = false", "swp2 link.mtu = 1500"])
            .lacks(&["swp2 link.speed", "IP"]);
    }
}
