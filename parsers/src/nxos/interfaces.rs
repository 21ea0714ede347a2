//! `show interface`.
//!
//! `CRC` is taken to include the stomped frames, which an earlier hop damaged (unverified).
//! `interface resets` seems to count the times that the link came up: it rises by one a flap,
//! and is 1 on a link that never went down.

use super::reply;
use crate::format::Format;
use crate::json::Json;
use crate::sheet::Sheet;
use crate::spelling::{self, flag, reported};
use crate::switch::blocks::{capture, each_port};
use crate::switch::table::Row;
use crate::switch::{Outcome, elapsed, switch_format};
use crate::{Metric, number, unmapped};

pub(super) const FORMAT: Format = switch_format!(
    "nxos-interfaces",
    ["show interface !counters !status !transceiver !priority-flow-control !queuing"],
    |text| reply::has_keys(text, &["ROW_interface", "admin_state"])
        || reply::has_keys(text, &["ROW_interface", "eth_mtu"])
        || (heading().is_match(text)
            && (text.contains("admin state is ") || text.contains(" Rx pause"))),
    read
);

/// A key in JSON, the words after its figure in text, and its metric.
const COUNTERS: [(&str, &str, Metric); 14] = [
    ("eth_reset_cntr", "interface resets", Metric::LinkDownCount),
    ("eth_inpkts", "input packets", Metric::RxPackets),
    ("eth_outpkts", "output packets", Metric::TxPackets),
    ("eth_inbytes", "", Metric::RxBytes),
    ("eth_outbytes", "", Metric::TxBytes),
    ("eth_inerr", "input error", Metric::RxErrors),
    ("eth_outerr", "output error", Metric::TxErrors),
    ("eth_indiscard", "input discard", Metric::RxDiscards),
    ("eth_outdiscard", "output discard", Metric::TxDiscards),
    ("eth_crc", "CRC", Metric::RxCrcErrors),
    ("eth_stomped_crc", "Stomped CRC", Metric::RxStompedCrc),
    ("eth_giants", "giants", Metric::RxOversize),
    ("eth_inpause", "Rx pause", Metric::PauseRxFrames),
    ("eth_outpause", "Tx pause", Metric::PauseTxFrames),
];

/// A name ends in a digit, so `admin state is up`, which also starts a line, is no heading.
fn heading() -> &'static regex::Regex {
    regex!(r"(?m)^[ \t]*([A-Za-z][A-Za-z-]*[0-9][0-9/.]*) is (?:up|down)")
}

/// What is printed of a port's state, in either form. What is not is empty.
struct Link<'a> {
    state: &'a str,
    reason: &'a str,
    admin: &'a str,
    speed: &'a str,
    mtu: &'a str,
    autoneg: &'a str,
    /// The mode in use. `FEC mode is Auto` is only the setting.
    fec: &'a str,
    mac: &'a str,
    lag: &'a str,
    cleared: &'a str,
}

impl Link<'_> {
    fn put(&self, sheet: &mut Sheet) {
        let up = flag(self.state);
        sheet.put(Metric::LinkUp, up);
        sheet.put(Metric::LinkAdminUp, flag(self.admin));
        sheet.put(Metric::LinkDownReason, reported(self.reason).filter(|_| up == Some(false)));
        sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(self.speed));
        sheet.put(Metric::LinkMtu, number::count(self.mtu));
        sheet.put(Metric::LinkAutoneg, flag(self.autoneg));
        let firecode = self.fec.eq_ignore_ascii_case("fc-fec").then_some("firecode");
        sheet.put(Metric::LinkFec, firecode.or(spelling::fec(self.fec)));
        sheet.put(Metric::PortMac, spelling::mac(self.mac));
        sheet.put(Metric::LagParent, reported(self.lag));
        sheet.add(elapsed::counters_age(self.cleared));
    }
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = reply::parse(FORMAT.name, text)? else {
        let once = [
            " giants",
            "Stomped CRC",
            "input error",
            "output error",
            " discard\n",
            "resets",
            "MTU ",
        ];
        return each_port(FORMAT.name, text, (heading(), &once), sheet, |block, sheet| {
            read_text(block, sheet);
            Ok(())
        });
    };
    for row in reply::rows(&reply, &["interface"]) {
        read_row(row, sheet);
    }
    Ok(())
}

fn read_row(row: &Json, sheet: &mut Sheet) {
    let text = |key| reply::text(row, key);
    sheet.on(text("interface"));
    let bundle = text("eth_bundle");
    let link = Link {
        state: &text("state"),
        reason: &text("state_rsn_desc"),
        admin: &text("admin_state"),
        speed: &text("eth_speed"),
        mtu: &text("eth_mtu"),
        autoneg: &text("eth_autoneg"),
        fec: &text("eth_oper_fec_state"),
        mac: &text("eth_hw_addr"),
        lag: &number::index(&bundle).map_or(bundle.clone(), |group| format!("Po{group}")),
        cleared: &text("eth_clear_counters"),
    };
    link.put(sheet);
    for (key, _, metric) in COUNTERS {
        sheet.put(metric, reply::count(row, key));
    }
    let all = Row::from_json("", row);
    let rest = all.counts().filter(|(name, _)| COUNTERS.iter().all(|(key, ..)| key != name));
    sheet.add(unmapped::reading(rest));
}

fn read_text(block: &str, sheet: &mut Sheet) {
    let find = |pattern| capture(block, pattern);
    let link = Link {
        state: find(regex!(r"\A\s*[!-~]+[0-9] is ([a-z]+)")),
        reason: find(regex!(r"\A\s*[!-~]+ is down \((.*)\)")),
        admin: find(regex!(r"admin state is ([a-z]+)")),
        speed: find(regex!(r"-duplex, ([^,\n]+)")),
        mtu: find(regex!(r"MTU ([0-9]+) bytes")),
        autoneg: find(regex!(r"Auto-Negotiation is turned ([a-z]+)")),
        fec: find(regex!(r"oper fec state is (.+)")),
        mac: find(regex!(r"Hardware: .* address: ([0-9a-f.]+)")),
        lag: find(regex!(r"Belongs to ([!-~]+)")),
        cleared: find(regex!(r#"Last clearing of "show interface" counters(.*)"#)),
    };
    link.put(sheet);
    sheet.put(Metric::RxBytes, number::count(find(regex!(r"input packets +([0-9]+) bytes"))));
    sheet.put(Metric::TxBytes, number::count(find(regex!(r"output packets +([0-9]+) bytes"))));
    let mut rest = Vec::new();
    for found in regex!(r"([0-9]+) ([A-Za-z]+(?: [A-Za-z]+)*)").captures_iter(block) {
        let (_, [figure, words]) = found.extract();
        let is_label = |label: &str| label == words || Some(label) == words.strip_suffix('s');
        if let Some((_, _, metric)) =
            COUNTERS.iter().find(|(_, label, _)| !label.is_empty() && is_label(label))
        {
            sheet.put(*metric, number::count(figure));
        } else {
            rest.extend(number::count(figure).map(|count| (words, count)));
        }
    }
    sheet.add(unmapped::reading(rest));
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    const ROW: &str = r#"{"interface": "Ethernet1/9/2", "state": "down", "state_rsn_desc": "Link not connected",
"admin_state": "up", "eth_speed": "auto-speed", "eth_bw": 400000000, "eth_mtu": "9216", "eth_crc": "70",
"eth_stomped_crc": 68, "eth_inerr": null, "eth_oper_fec_state": "auto", "eth_clear_counters": "00:02:10"}"#;

    fn reply(rows: &str) -> String {
        format!(r#"{{"TABLE_interface": {{"ROW_interface": {rows}}}}}"#)
    }

    #[test]
    fn one_row_is_an_object_and_several_are_an_array() {
        for rows in [ROW.to_owned(), format!("[{}, {ROW}]", ROW.replace("1/9/2", "1/9/1"))] {
            read("nxos-interfaces", &reply(&rows))
                .has(&["Ethernet1/9/2 link.down_reason = Link not connected"])
                .has(&["Ethernet1/9/2 rx.crc_errors = 70", "Ethernet1/9/2 rx.stomped_crc = 68"])
                .has(&["Ethernet1/9/2 counters.age_s = 130", "Ethernet1/9/2 link.mtu = 9216"])
                .lacks(&[
                    "Ethernet1/9/2 link.speed",
                    "Ethernet1/9/2 link.fec",
                    "Ethernet1/9/2 rx.errors",
                ])
                .lacks(&["Ethernet1/9/2 fec"]);
        }
    }

    #[test]
    fn json_that_a_terminal_wrapped_is_read_and_cut_json_is_not() {
        let whole = reply(ROW);
        let wrapped = whole.replace("admin_state", "admin_st\nate").replace("9216", "92\n16");
        read("nxos-interfaces", &wrapped).has(&["Ethernet1/9/2 link.mtu = 9216"]);
        assert!(matches!(parse(&whole[..200], None), Err(ParseError::Damaged { .. })));
    }

    const ERRORS: &str = "    0 runts  2 giants  70 CRC  0 no buffer\n    68 Stomped CRC\n";

    #[test]
    fn text_gives_the_fec_in_use_and_no_port_named_admin() {
        let text = format!(
            "Ethernet1/9 is up\nadmin state is up, Dedicated Interface\n  Belongs to Po7
  full-duplex, 400 Gb/s, media type is 400G\n  Auto-Negotiation is turned on  FEC mode is Auto
    admin fec state is auto, oper fec state is Fc-fec\n  3 interface resets
    90 input packets  8100 bytes\n    4 jumbo packets  5 storm suppression bytes\n{ERRORS}"
        );
        read("nxos-interfaces", &text)
            .has(&["Ethernet1/9 link.fec = firecode", "Ethernet1/9 link.speed_gbps = 400"])
            .has(&["Ethernet1/9 lag.parent = Po7", "Ethernet1/9 link.down_count = 3"])
            .has(&["Ethernet1/9 rx.bytes = 8100", "Ethernet1/9 rx.stomped_crc = 68"])
            .lacks(&["admin", "state"]);
    }

    #[test]
    fn filtered_lines_keep_their_stomped_count() {
        read_from("nxos-interfaces", "show int e1/9 | include CRC", ERRORS).has(&[
            "rx.crc_errors = 70",
            "rx.stomped_crc = 68",
            "rx.oversize = 2",
        ]);
    }
}
