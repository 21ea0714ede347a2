//! `show interfaces` and `show interfaces counters errors`.

use super::{count, each_port, port_table};
use crate::format::Format;
use crate::json::{self, Json};
use crate::sheet::Sheet;
use crate::spelling::{flag, mac, reported, speed_gbps};
use crate::switch::blocks::{self, capture};
use crate::switch::table::{Row, Table};
use crate::switch::{Outcome, elapsed, put_counts, switch_format};
use crate::{Metric, number, unmapped};

pub(super) const FORMAT: Format = switch_format!(
    "eos-interfaces",
    ["show interfaces !counters !status !transceiver !phy"],
    |text| json::has_keys(text, &["interfaces", "lineProtocolStatus", "interfaceStatus"])
        || (text.contains(", line protocol is ")
            && regex!(r"(?m)^[ \t]*(Ethernet MTU|IP MTU.*, BW|[0-9]+ link status changes)")
                .is_match(text)),
    read
);

pub(super) const ERRORS: Format = switch_format!(
    "eos-errors",
    ["show interfaces counters errors"],
    |text| json::has_keys(text, &["interfaceErrorCounters"]) || ERROR_TABLE.is_in(text),
    read_errors
);

/// A key under `interfaceCounters`, the words after its figure in text, and its metric.
const COUNTERS: [(&str, &str, Metric); 14] = [
    ("/linkStatusChanges", "link status changes since last clear", Metric::LinkTransitions),
    ("/inOctets", "", Metric::RxBytes),
    ("/outOctets", "", Metric::TxBytes),
    ("/inTotalPkts", "packets input", Metric::RxPackets),
    ("/outTotalPkts", "packets output", Metric::TxPackets),
    ("/totalInErrors", "input errors", Metric::RxErrors),
    ("/totalOutErrors", "output errors", Metric::TxErrors),
    ("/inDiscards", "input discards", Metric::RxDiscards),
    ("/outDiscards", "output discards", Metric::TxDiscards),
    ("/inputErrorsDetail/fcsErrors", "CRC", Metric::RxCrcErrors),
    ("/inputErrorsDetail/symbolErrors", "symbol", Metric::PhySymbolErrors),
    ("/inputErrorsDetail/giantFrames", "giants", Metric::RxOversize),
    ("/inputErrorsDetail/rxPause", "PAUSE input", Metric::PauseRxFrames),
    ("/outputErrorsDetail/txPause", "PAUSE output", Metric::PauseTxFrames),
];

const ERROR_TABLE: Table = port_table(
    &["Port", "FCS", "Symbol", "Rx", "Tx"],
    &["Port FCS Align Symbol Rx Runts Giants Tx"],
);

/// A key in JSON, its heading in text, and its metric.
const ERROR_COUNTERS: [(&str, &str, Metric); 5] = [
    ("/fcsErrors", "FCS", Metric::RxCrcErrors),
    ("/symbolErrors", "Symbol", Metric::PhySymbolErrors),
    ("/inErrors", "Rx", Metric::RxErrors),
    ("/outErrors", "Tx", Metric::TxErrors),
    ("/frameTooLongs", "Giants", Metric::RxOversize),
];

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        return each_port(FORMAT.name, text, "/interfaces", sheet, read_json);
    }
    let heading =
        regex!(r"(?m)^[ \t]*([!-~]+) is [a-z ]+, line protocol is [a-z]+(?: \(.*\))?[ \t]*$");
    let once = ["input errors", "output errors", "output discards", "link status changes", " MTU "];
    blocks::each_port(FORMAT.name, text, (heading, &once), sheet, |block, sheet| {
        read_text(block, sheet);
        Ok(())
    })
}

/// From the line protocol, and the status that gives the reason: `connected`, `errdisabled`.
pub(super) fn put_state(sheet: &mut Sheet, line_protocol: &str, status: &str) {
    let up = reported(line_protocol).map(|protocol| protocol == "up");
    sheet.put(Metric::LinkUp, up);
    sheet.put(Metric::LinkAdminUp, reported(status).map(|status| status != "disabled"));
    sheet.put(Metric::LinkDownReason, reported(status).filter(|_| up == Some(false)));
}

/// From `bandwidth`, in bit/s, which is 0 where it is not known.
pub(super) fn put_speed(sheet: &mut Sheet, port: &Json) {
    let bits = count(port, "/bandwidth").filter(|bits| *bits > 0);
    sheet.put(Metric::LinkSpeedGbps, bits.map(|bits| bits as f64 / 1e9));
}

fn read_json(port: &Json, sheet: &mut Sheet) {
    let text = |pointer| json::text(port, pointer);
    put_state(sheet, &text("/lineProtocolStatus"), &text("/interfaceStatus"));
    put_speed(sheet, port);
    sheet.put(Metric::LinkMtu, count(port, "/mtu").filter(|mtu| *mtu > 0));
    let autoneg = text("/autoNegotiate");
    sheet.put(Metric::LinkAutoneg, (autoneg == "success").then_some(true).or(flag(&autoneg)));
    sheet.put(Metric::PortMac, mac(&text("/physicalAddress")));
    sheet.put(Metric::LagParent, text("/interfaceMembership").strip_prefix("Member of "));
    let Some(counters) = port.get("interfaceCounters") else { return };
    for (key, _, metric) in COUNTERS {
        sheet.put(metric, count(counters, key));
    }
    let details = ["inputErrorsDetail", "outputErrorsDetail"].map(|key| counters.get(key));
    let details: Vec<Row> =
        details.into_iter().flatten().map(|it| Row::from_json("", it)).collect();
    put_unmapped(sheet, details.iter().flat_map(Row::counts));
    put_counts(sheet, &[("in", Metric::RxPackets), ("out", Metric::TxPackets)], |way| {
        let kinds = ["Ucast", "Multicast", "Broadcast"];
        number::sum(kinds.map(|kind| count(counters, &format!("/{way}{kind}Pkts"))))
    });
    let time = |key| counters.get(key).and_then(Json::as_f64).filter(|time| *time > 0.0);
    let sampled = time("counterRefreshTime");
    sheet.put(Metric::CountersSampledAtS, sampled);
    let age = sampled.zip(time("lastClear")).map(|(sampled, cleared)| (sampled - cleared).max(0.0));
    sheet.put(Metric::CountersAgeS, age);
}

fn read_text(block: &str, sheet: &mut Sheet) {
    let find = |pattern| capture(block, pattern);
    let protocol = find(regex!(r"(?m), line protocol is ([a-z]+)(?: \(.*\))?[ \t]*$"));
    put_state(sheet, protocol, find(regex!(r", line protocol is [a-z]+ \((.*)\)")));
    let speed = find(regex!(r"[A-Z][a-z]+-duplex, ([0-9.]+[MGT]b/s)"));
    sheet.put(Metric::LinkSpeedGbps, speed_gbps(speed));
    sheet.put(Metric::LinkMtu, number::count(find(regex!(r"(?:IP|Ethernet) MTU ([0-9]+)"))));
    sheet.put(Metric::LinkAutoneg, flag(find(regex!(r"auto negotiation: ([a-z]+)"))));
    sheet.put(Metric::PortMac, mac(find(regex!(r"Hardware is .*, address is ([0-9a-f.]+)"))));
    sheet.put(Metric::LagParent, reported(find(regex!(r"Member of (Port-Channel[0-9]+)"))));
    sheet.add(elapsed::counters_age(find(regex!(
        r#"Last clearing of "show interface" counters (.*) ago"#
    ))));
    sheet.put(Metric::RxBytes, number::count(find(regex!(r"packets input, ([0-9]+) bytes"))));
    sheet.put(Metric::TxBytes, number::count(find(regex!(r"packets output, ([0-9]+) bytes"))));
    let items = || block.split([',', '\n']).filter_map(|item| item.trim().split_once(' '));
    let is_mapped = |words| words != "symbol" && COUNTERS.iter().any(|it| it.1 == words);
    let rest = items().filter(|(_, words)| !is_mapped(*words));
    put_unmapped(sheet, rest.filter_map(|(figure, words)| Some((words, number::count(figure)?))));
    for (figure, words) in items() {
        if let Some((_, _, metric)) = COUNTERS.iter().find(|(_, label, _)| *label == words) {
            sheet.put(*metric, number::count(figure));
        }
    }
}

fn read_errors(text: &str, sheet: &mut Sheet) -> Outcome {
    if json::is_json(text) {
        return each_port(ERRORS.name, text, "/interfaceErrorCounters", sheet, |port, sheet| {
            for (key, _, metric) in ERROR_COUNTERS {
                sheet.put(metric, count(port, key));
            }
            put_unmapped(sheet, Row::from_json("", port).counts());
        });
    }
    for row in ERROR_TABLE.rows(ERRORS.name, text)? {
        sheet.on(&row.key);
        for (_, heading, metric) in ERROR_COUNTERS {
            sheet.put(metric, row.count(heading));
        }
        put_unmapped(sheet, row.counts());
    }
    Ok(())
}

/// The MAC's symbol errors count here too: their 0 clears no link, but their rise is a sign.
fn put_unmapped<'a>(sheet: &mut Sheet, counts: impl Iterator<Item = (&'a str, u64)>) {
    let rest = counts.filter(|(key, _)| !["fcsErrors", "inErrors", "outErrors"].contains(key));
    sheet.add(unmapped::reading(rest));
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    #[test]
    fn json_gives_what_each_kind_of_port_has() {
        let text = r#"{"interfaces": {
"Ethernet3/1": {"lineProtocolStatus": "down", "interfaceStatus": "errdisabled", "bandwidth": 400000000000,
  "autoNegotiate": "unknown", "interfaceMembership": "Member of Port-Channel7",
  "interfaceCounters": {"counterRefreshTime": 1772445600.5, "lastClear": 1772445000.5, "outUcastPkts": 7,
    "outMulticastPkts": 2, "outBroadcastPkts": 1, "inputErrorsDetail": {"fcsErrors": 12, "giantFrames": 3}}},
"Port-Channel7": {"lineProtocolStatus": "up", "interfaceStatus": "connected", "bandwidth": 0,
  "interfaceCounters": {"inOctets": 64}},
"Ethernet4/1.10": {"lineProtocolStatus": "up", "interfaceStatus": "connected"}}}"#;
        read("eos-interfaces", text)
            .has(&[
                "Ethernet3/1 link.down_reason = errdisabled",
                "Ethernet3/1 link.admin_up = true",
            ])
            .has(&["Ethernet3/1 link.speed_gbps = 400", "Ethernet3/1 lag.parent = Port-Channel7"])
            .has(&[
                "Ethernet3/1 counters.sampled_at_s = 1772445600.5",
                "Ethernet3/1 counters.age_s = 600",
            ])
            .has(&["Ethernet3/1 tx.packets = 10", "Ethernet3/1 rx.oversize = 3"])
            .lacks(&[
                "Ethernet3/1 link.autoneg",
                "Port-Channel7 link.speed",
                "Port-Channel7 rx.crc",
            ])
            .lacks(&["Ethernet4/1.10 rx"]);
    }

    const ERRORS: &str = "     9 input errors, 8 CRC, 0 alignment, 1 symbol, 4 input discards\n";

    #[test]
    fn text_is_read_and_a_description_is_not() {
        let text = format!(
            "Ethernet3/1 is administratively down, line protocol is down (disabled)
  Description: replaced after, 500 CRC\n  Ethernet MTU 9214 bytes , BW 400000000 kbit
  Full-duplex, 400Gb/s, auto negotiation: off, uni-link: n/a\n     70 packets input, 9000 bytes\n{ERRORS}"
        );
        read("eos-interfaces", &text)
            .has(&["Ethernet3/1 link.admin_up = false", "Ethernet3/1 link.mtu = 9214"])
            .has(&["Ethernet3/1 rx.crc_errors = 8", "Ethernet3/1 rx.bytes = 9000"]);
    }

    #[test]
    fn filtered_lines_must_be_one_ports() {
        read_from("eos-interfaces", "sh int et3/1 | inc CRC", ERRORS).has(&["rx.discards = 4"]);
        let several = parse(&ERRORS.repeat(2), Some("show interfaces | include CRC"));
        assert!(matches!(several, Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn another_vendors_look_alike_is_not_claimed() {
        let ios = format!(
            "Ethernet0/1 is up, line protocol is up (connected)\n  MTU 1500 bytes\n{ERRORS}"
        );
        assert_eq!(parse(&ios, None), Err(ParseError::Unrecognised));
    }

    #[test]
    fn the_error_table_is_read_by_its_headings() {
        read(
            "eos-errors",
            "Port   FCS  Align  Symbol  Rx  Runts  Giants  Tx\nEt3/1  5  0  2  7  0  1  0\n",
        )
        .has(&[
            "Et3/1 rx.crc_errors = 5",
            "Et3/1 rx.errors = 7",
            "Et3/1 phy.symbol_errors = 2",
        ]);
    }
}
