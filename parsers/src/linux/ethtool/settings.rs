//! Plain `ethtool IF`: link state, speed and the modes on offer.

use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading, number, spelling, text};

pub(in crate::linux) const FORMAT: Format = Format {
    name: "ethtool",
    asked_by: |command| {
        text::arguments(command, "ethtool")
            .is_some_and(|words| !words.iter().any(|w| w.starts_with('-')))
    },
    recognises: |text| {
        text::contains_any(text, &["Link detected:", "Supported link modes:"])
            || text.lines().any(|line| interface(line).is_some())
    },
    parse: |text| Ok(parse(text)),
};

fn interface(line: &str) -> Option<&str> {
    super::interface_in(line, "Settings for ")
}

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    for block in text::blocks_opening_with(text, |line| interface(line).is_some()) {
        if let Some(name) = block.first().and_then(|line| interface(line)) {
            sheet.on(name);
        }
        read_interface(&block, &mut sheet);
    }
    sheet.finish()
}

fn read_interface(block: &[&str], sheet: &mut Sheet) {
    let get = |key| text::value_of(block, key);
    let up = spelling::flag(get("Link detected"));
    sheet.put(Metric::LinkUp, up);
    if up == Some(false) {
        let reason = get("Link detected").split_once('(').map(|(_, why)| why.trim_end_matches(')'));
        sheet.put(Metric::LinkDownReason, reason);
        sheet.put(Metric::OpticPresent, reason.filter(|why| *why == "No cable").map(|_| false));
    } else {
        sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(get("Speed")));
        sheet.put(Metric::LinkWidth, number::decimal(get("Lanes")).filter(|lanes| *lanes > 0.0));
    }
    sheet.put(Metric::LinkAutoneg, spelling::flag(get("Auto-negotiation")));
    sheet.put(Metric::LinkMaxSpeedGbps, fastest_mode(block, "Supported link modes:"));
    sheet.put(Metric::LinkEnabledSpeedGbps, fastest_mode(block, "Advertised link modes:"));
}

/// A list of modes such as `100000baseCR4/Full` runs on until the next key.
fn fastest_mode(block: &[&str], key: &str) -> Option<f64> {
    let mut lines = block.iter().copied().skip_while(|line| !line.starts_with(key));
    let list = lines.next().into_iter().chain(lines.take_while(|line| !line.contains(':')));
    list.flat_map(str::split_whitespace)
        .filter_map(|mode| number::decimal(mode.split_once("base")?.0))
        .map(|mbps| mbps / 1000.0)
        .reduce(f64::max)
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from, tool_error};

    #[test]
    fn the_partners_modes_are_not_ours() {
        let text = "Settings for rail0:\n\tSupported link modes:   100000baseCR4/Full\n\
            \t   400000baseCR4/Full\n\t   25000baseCR/Full\n\tSupported FEC modes: RS\n\
            \tAdvertised link modes:  200000baseCR2/Full\n\
            \tLink partner advertised link modes:  800000baseCR8/Full\n\
            \tSpeed: 200000Mb/s\n\tLanes: 2\n\tAuto-negotiation: off\n\tLink detected: yes\n";
        read("ethtool", text)
            .has(&["rail0 link.max_speed_gbps = 400", "rail0 link.enabled_speed_gbps = 200"])
            .has(&[
                "rail0 link.speed_gbps = 200",
                "rail0 link.width = 2",
                "rail0 link.autoneg = false",
            ])
            .lacks(&["rail0 link.fec"]);
    }

    #[test]
    fn a_down_link_gives_its_reason_and_no_speed() {
        let text = "Settings for a:\nSpeed: 100000Mb/s\nLink detected: no (No cable)\n\
            Settings for b:\nLink detected: no (Autoneg, No partner detected)\n";
        read("ethtool", text)
            .has(&["a optic.present = false", "b link.down_reason = Autoneg, No partner detected"])
            .lacks(&["a link.speed", "b optic"]);
    }

    #[test]
    fn the_options_of_grep_do_not_pick_the_report() {
        read_from("ethtool", "ethtool rail0 | grep -i speed", "Speed: 50000Mb/s")
            .has(&["link.speed_gbps = 50"]);
    }

    #[test]
    fn a_heading_above_an_error_is_an_error() {
        assert_eq!(
            tool_error("ethtool x", "Settings for x:\nNo data available\n"),
            "No data available"
        );
    }
}
