//! `nv show qos roce` and `nv show interface P qos roce status`: the RoCE profile.

use super::tree::Tree;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, number, spelling};

const NAME: &str = "nvue-roce-status";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        matches!(
            super::shown(command)[..],
            ["qos", "roce"] | ["interface", _, "qos", "roce", "status"]
        )
    },
    recognises: |text| {
        super::has_key(text, &["congestion-mode", "trust-mode", "enabled-tc"])
            && !super::interface::recognises(text)
    },
    parse: |text| super::read(NAME, text, read),
};

/// A list such as `0,3` or `3-4`.
fn members(list: &str) -> Vec<u16> {
    let range = |item: &str| {
        let (low, high) = item.split_once('-').unwrap_or((item, item));
        Some(number::index(low)?..=number::index(high)?.min(7))
    };
    list.split(',').filter_map(range).flatten().collect()
}

fn read(tree: &Tree, sheet: &mut Sheet) {
    let get = |key| tree.get(&[key]);
    let lossless = members(get("pfc-priority"));
    let lossy =
        tree.leaves.iter().any(|leaf| leaf.key() == "mode" && leaf.value.starts_with("lossy"));
    if lossy || !get("pfc-priority").is_empty() {
        let off =
            ["rx-enabled", "tx-enabled"].iter().all(|key| spelling::flag(get(key)) == Some(false));
        for priority in 0..8 {
            sheet.put_at(
                Metric::PfcEnabled,
                Index::Priority(priority),
                Some(!off && lossless.contains(&priority)),
            );
        }
    }
    if !get("enabled-tc").is_empty() {
        let mode = get("congestion-mode").to_ascii_lowercase();
        let marking = members(get("enabled-tc"));
        for queue in 0..8 {
            let marks = marking.contains(&queue) && (mode.is_empty() || mode.contains("ecn"));
            sheet.put_at(Metric::EcnEnabled, Index::Queue(queue), Some(marks));
        }
    }
    // With `pcp,dscp` an IP packet, as all RoCEv2 is, goes by its DSCP.
    sheet.put(
        Metric::QosTrust,
        ["dscp", "pcp"].into_iter().find(|trust| get("trust-mode").contains(trust)),
    );

    let priority = [["roce", "switch-prio"], ["lldp-app-tlv", "priority"]]
        .iter()
        .find_map(|keys| number::index(tree.get(keys)))
        .or(lossless.first().copied().filter(|_| lossless.len() == 1));
    sheet.put(Metric::QosRocePriority, priority.map(f64::from));
    let queue =
        number::index(tree.get(&["roce", "traffic-class"])).or_else(|| queue_of(tree, priority?));
    sheet.put(Metric::QosRoceQueue, queue.map(f64::from));
}

/// The table of pools has a `traffic-class` column too, so the map is picked by its name.
fn queue_of(tree: &Tree, priority: u16) -> Option<u16> {
    let (_, map) = tree
        .branches()
        .into_iter()
        .find(|(name, _)| *name == "tc-map" || name.contains("SP->TC"))?;
    let (_, queue) = map.column("traffic-class").find(|(row, _)| *row == priority)?;
    number::index(queue)
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_priority_is_not_its_queue() {
        let json = r#"{"congestion-control": {"congestion-mode": "ECN", "enabled-tc": "0,2"}, "mode": "lossless",
          "pfc": {"pfc-priority": "4", "rx-enabled": "enabled"}, "pool-map": {"4": {"traffic-class": "7"}},
          "tc-map": {"4": {"traffic-class": 2}}, "trust": {"trust-mode": "pcp,dscp"}}"#;
        read("nvue-roce-status", json)
            .has(&[
                "pfc.enabled[priority 4] = true",
                "pfc.enabled[priority 3] = false",
                "qos.trust = dscp",
            ])
            .has(&["qos.roce_priority = 4", "qos.roce_queue = 2"])
            .has(&["ecn.enabled[queue 2] = true", "ecn.enabled[queue 4] = false"]);
    }

    #[test]
    fn a_lossy_profile_pauses_nothing() {
        let text = "              operational  description
------------  -----------  -----------
trust
  trust-mode  pcp          Trust
mode          lossy        Mode

RoCE SP->TC mapping and ETS configurations
==========================================
          switch-prio  traffic-class
    ----  -----------  -------------
    roce  5            1
";
        read("nvue-roce-status", text)
            .has(&["pfc.enabled[priority 5] = false", "qos.trust = pcp"])
            .has(&["qos.roce_priority = 5", "qos.roce_queue = 1"])
            .lacks(&["ecn."]);
    }
}
