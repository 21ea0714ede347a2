//! `nv show interface P qos pfc-watchdog`: storms by traffic class, past and present.

use super::tree::Tree;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, number};

const NAME: &str = "nvue-pfc-watchdog";

pub(in crate::cumulus) const FORMAT: Format = Format {
    name: NAME,
    asked_by: |command| {
        matches!(super::shown(command)[..], ["interface", _, "qos", "pfc-watchdog", ..])
    },
    recognises: |text| {
        super::has_key(text, &["deadlock-count"]) && !super::interface::recognises(text)
    },
    parse: |text| super::read(NAME, text, read),
};

fn read(tree: &Tree, sheet: &mut Sheet) {
    for (queue, count) in tree.column("deadlock-count") {
        sheet.put_at(Metric::PfcStorms, Index::Queue(queue), number::count(count));
    }
    for (queue, status) in tree.column("status") {
        let active = match status.to_ascii_uppercase().as_str() {
            "DEADLOCK" => Some(true),
            "OK" => Some(false),
            _ => None,
        };
        sheet.put_at(Metric::PfcStormActive, Index::Queue(queue), active);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_past_storm_is_told_from_a_present_one() {
        let text = "traffic-class  status    deadlock-count\n-------------  --------  --------------\n\n\
            3              DEADLOCK  1\n4              OK        6\n";
        let json = r#"{"state": "enabled", "status": {"3": {"status": "DEADLOCK", "deadlock-count": "1"},
            "4": {"status": "OK", "deadlock-count": 6}}}"#;
        for output in [text, json] {
            read("nvue-pfc-watchdog", output).has(&[
                "pfc.storm_active[queue 3] = true",
                "pfc.storm_active[queue 4] = false",
                "pfc.storms[queue 4] = 6",
            ]);
        }
    }
}
