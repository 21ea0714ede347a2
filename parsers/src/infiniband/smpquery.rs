//! `smpquery`: what a node says of itself. Asked by the route `0,1`, that node is the neighbour.

use std::collections::BTreeSet;

use super::{dotted, expect_last_value, link};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::reported;
use crate::switch::blocks::{capture, expect_one_port};
use crate::switch::{Outcome, switch_format};
use crate::{Metric, number};

/// The bit of a partition key that marks full membership, which includes limited membership.
const FULL_MEMBER: u64 = 0x8000;

pub(super) const NODE_INFO: Format = switch_format!(
    "smpquery-nodeinfo",
    ["smpquery nodeinfo", "smpquery NodeInfo", "smpquery NI"],
    |text| text.contains("# Node info: "),
    read_node_info
);

pub(super) const NODE_DESCRIPTION: Format = switch_format!(
    "smpquery-nodedesc",
    ["smpquery nodedesc", "smpquery NodeDesc", "smpquery ND"],
    |text| text.lines().any(|line| line.trim_start().starts_with("Node Description:."))
        || text.trim().strip_prefix("Node Description:").is_some_and(fills_its_column),
    read_description
);

pub(super) const PORT_INFO: Format = switch_format!(
    "smpquery-portinfo",
    ["smpquery portinfo", "smpquery PortInfo", "smpquery PI", "ibportstate"],
    |text| text.contains("# Port info: "),
    read_port_info
);

pub(super) const PARTITION_KEYS: Format = switch_format!(
    "smpquery-pkeys",
    ["smpquery pkeys", "smpquery PKeyTable", "smpquery PKeys"],
    |text| text.contains(" pkeys capacity for this port"),
    |text, sheet| {
        sheet.put(Metric::IbPkey, partition_keys(text));
        Ok(())
    }
);

/// Dots pad a description to 32 characters, so a long one has none.
fn fills_its_column(description: &str) -> bool {
    description.len() >= 32 && !description.starts_with(' ') && !description.contains('\n')
}

fn read_node_info(text: &str, sheet: &mut Sheet) -> Outcome {
    expect_last_value(NODE_INFO.name, text)?;
    expect_one_port(NODE_INFO.name, text, &["LocalPort:"])?;
    // Asked by LID or with no hop, the node need not be anyone's neighbour.
    let address = capture(text, regex!(r"# Node info: (.*)"));
    if !address.is_empty() && !address.contains(',') {
        sheet.put(Metric::PortGuid, link::guid(dotted(text, "PortGuid")));
        return Ok(());
    }
    let port = number::count(dotted(text, "LocalPort"));
    sheet.put(Metric::PeerPort, port.map(|port| port.to_string()));
    sheet.put(Metric::PeerGuid, link::guid(dotted(text, "Guid")));
    let kind = reported(dotted(text, "NodeType"));
    sheet.put(Metric::PeerIsSwitch, kind.map(|kind| kind == "Switch"));
    sheet.put(Metric::PeerPortCount, number::count(dotted(text, "NumPorts")));
    Ok(())
}

fn read_description(text: &str, sheet: &mut Sheet) -> Outcome {
    expect_last_value(NODE_DESCRIPTION.name, text)?;
    expect_one_port(NODE_DESCRIPTION.name, text, &["Node Description:"])?;
    sheet.put(Metric::PeerName, reported(dotted(text, "Node Description")));
    Ok(())
}

fn read_port_info(text: &str, sheet: &mut Sheet) -> Outcome {
    expect_last_value(PORT_INFO.name, text)?;
    expect_one_port(PORT_INFO.name, text, &["PhysLinkState:"])?;
    let field = |key: &str| dotted(text, key);
    sheet.put(Metric::IbLid, link::lid(field("Lid")));
    // Port 0 of the neighbour is the switch's own, with no cable: its rate and MTU are no link's.
    if regex!(r"(?m)# Port info: DR path .*,[0-9]+ port 0[ \t]*$").is_match(text) {
        link::put_state(sheet, field("LinkState"), field("PhysLinkState"));
        return Ok(());
    }
    let enforces = ["PartEnforceInb", "PartEnforceOutb"].map(|key| number::count(field(key)));
    sheet.put(Metric::IbPkeyEnforced, enforces.into_iter().flatten().max().map(|on| on > 0));
    let enabled_widths = field("LinkWidthEnabled").split(" or ").filter_map(link::lanes);
    sheet.put(Metric::LinkMaxWidth, enabled_widths.reduce(f64::max));
    if !link::put_state(sheet, field("LinkState"), field("PhysLinkState")) {
        return Ok(());
    }
    // Each newer field overrides the older, which still reads 10 Gbps on an HDR link.
    let predates_extended = text.contains("RoundTrip:") && !text.contains("CapabilityMask2");
    let lane = |which: &str| {
        let [newest, extended, base] = [("Ext", "2"), ("Ext", ""), ("", "")]
            .map(|(ext, two)| field(&format!("LinkSpeed{ext}{which}{two}")));
        // Without the extended field, cut off or filtered out, the base one proves nothing.
        let base = if extended.is_empty() && !predates_extended { "" } else { base };
        [newest, extended, base].into_iter().find_map(link::lane_gbps)
    };
    let width = field("LinkWidthActive");
    link::put_rate(sheet, width, lane("Active"));
    let enabled = link::lanes(width).zip(lane("Enabled")).map(|(lanes, gbps)| lanes * gbps);
    sheet.put(Metric::LinkEnabledSpeedGbps, enabled);
    sheet.put(Metric::LinkMtu, number::count(field("NeighborMTU")));
    Ok(())
}

/// The keys in use, sorted so that two ends compare. An unused slot holds partition 0.
fn partition_keys(text: &str) -> Option<String> {
    let rows = crate::text::fields(text).filter(|(slot, _)| number::index(slot).is_some());
    let keys = rows.flat_map(|(_, keys)| keys.split_whitespace()).filter_map(number::hex);
    let keys: BTreeSet<u64> = keys.filter(|key| ![0, FULL_MEMBER].contains(key)).collect();
    let is_implied = |key: &u64| key & FULL_MEMBER == 0 && keys.contains(&(key | FULL_MEMBER));
    let keys: Vec<String> =
        keys.iter().filter(|key| !is_implied(key)).map(|key| format!("{key:#06x}")).collect();
    (!keys.is_empty()).then(|| keys.join(","))
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    const NODE: &str = "NodeType:........Switch\nSystemGuid:......0x0002c90300bb0000
Guid:............0x0002c90300bb0001\nPortGuid:........0x0002c90300bb0001\nLocalPort:.......27\n";

    const PORT: &str = "# Port info: DR path slid 65535; dlid 65535; 0,1 port 27
Lid:.............................0
LinkWidthEnabled:................1X or 4X or 2X
LinkWidthActive:.................2X
LinkState:.......................Active
PhysLinkState:...................LinkUp
LinkSpeedActive:.................10.0 Gbps
LinkSpeedEnabled:................2.5 Gbps or 5.0 Gbps or 10.0 Gbps
NeighborMTU:.....................4096
LinkSpeedExtActive:..............53.125 Gbps
LinkSpeedExtEnabled:.............25.78125 Gbps or 53.125 Gbps or 106.25 Gbps
";

    #[test]
    fn only_a_node_reached_by_a_hop_is_a_neighbour() {
        read(
            "smpquery-nodeinfo",
            &format!("# Node info: DR path slid 65535; dlid 65535; 0,2\n{NODE}"),
        )
        .has(&[
            "peer.port = 27",
            "peer.guid = 0x0002c90300bb0001",
            "peer.is_switch = true",
        ]);
        read("smpquery-nodeinfo", &format!("# Node info: Lid 5\n{NODE}")).lacks(&["peer"]);
    }

    #[test]
    fn a_description_keeps_its_punctuation_and_loses_its_padding() {
        read("smpquery-nodedesc", "Node Description:.......MF0;ib-leaf-7:MQM9700/U1 \n")
            .has(&["peer.name = MF0;ib-leaf-7:MQM9700/U1"]);
        read("smpquery-nodedesc", "Node Description:MF0;hall-2-row-14-leaf-07:MQM9700/U1\n")
            .has(&["peer.name = MF0;hall-2-row-14-leaf-07:MQM9700/U1"]);
    }

    #[test]
    fn the_extended_speed_wins_where_there_is_one() {
        read("smpquery-portinfo", PORT)
            .has(&["link.speed_gbps = 100", "link.enabled_speed_gbps = 200", "link.mtu = 4096"])
            .has(&["link.width = 2", "link.max_width = 4"])
            .lacks(&["ib.lid"]);
        let old = PORT.replace("....53.125 Gbps", "....No Extended Speed");
        read("smpquery-portinfo", &old).has(&["link.speed_gbps = 20"]);
        read("smpquery-portinfo", &format!("{PORT}LinkSpeedExtActive2:....212.5 Gbps\n"))
            .has(&["link.speed_gbps = 400"]);
    }

    #[test]
    fn the_base_speed_alone_is_no_slow_link() {
        let cut = PORT.split_once("LinkSpeedExtActive").unwrap().0;
        read("smpquery-portinfo", cut).has(&["link.width = 2"]).lacks(&["link.speed_gbps"]);
    }

    #[test]
    fn a_switchs_own_port_gives_its_lid_and_no_rate() {
        let own = PORT.replace("port 27", "port 0").replace("....0\n", "....5\n");
        read("smpquery-portinfo", &own).has(&["ib.lid = 5"]).lacks(&["link.speed", "link.mtu"]);
    }

    #[test]
    fn a_down_port_has_no_rate() {
        let down = PORT.replace(".Active", ".Down").replace("LinkUp", "Polling");
        read("smpquery-portinfo", &down)
            .has(&["link.up = false"])
            .lacks(&["link.speed", "link.width"]);
    }

    #[test]
    fn unused_partition_slots_are_left_out() {
        read(
            "smpquery-pkeys",
            "   0: 0x8012 0x7fff 0x0012 0x0000 0x8000\n4 pkeys capacity for this port\n",
        )
        .has(&["ib.pkey = 0x7fff,0x8012"]);
    }
}
