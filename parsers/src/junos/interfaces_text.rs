//! `show interfaces`, as text at any level of detail.

use super::interfaces::{counters_age, ecn_total, fec, lag};
use super::port_heading;
use crate::sheet::Sheet;
use crate::spelling::{self, flag};
use crate::switch::blocks::{capture, each_port, value};
use crate::switch::{Outcome, put_counts};
use crate::{Index, Metric, number};

/// The first line of each is the port's own; IPv6 repeats the labels below it.
const TRAFFIC: [(&str, Metric); 4] = [
    ("Input  bytes", Metric::RxBytes),
    ("Output bytes", Metric::TxBytes),
    ("Input  packets", Metric::RxPackets),
    ("Output packets", Metric::TxPackets),
];

/// A label, the column of the figure (0 receive, 1 transmit), and its metric.
const COLUMNS: [(&str, usize, Metric); 6] = [
    ("FEC Corrected Errors", 0, Metric::FecCorrected),
    ("FEC Uncorrected Errors", 0, Metric::FecUncorrectable),
    ("CRC/Align errors", 0, Metric::RxCrcErrors),
    ("Oversized frames", 0, Metric::RxOversize),
    ("MAC pause frames", 0, Metric::PauseRxFrames),
    ("MAC pause frames", 1, Metric::PauseTxFrames),
];

pub(super) fn read(format: &'static str, text: &str, sheet: &mut Sheet) -> Outcome {
    let once = ["Link-level type", "Carrier transitions", "CRC/Align", "FEC Uncorrected Errors  "];
    each_port(format, text, (port_heading(), &once), sheet, |block, sheet| {
        let physical = block.split("Logical interface").next().unwrap_or_default();
        read_link(physical, sheet);
        read_counters(physical, sheet);
        read_by_class(physical, sheet);
        sheet.put(Metric::LagParent, lag(capture(block, regex!(r"AE bundle: ([!-~]+)"))));
        Ok(())
    })
}

/// The value of a `Key: value` in a list that commas divide.
fn listed<'a>(text: &'a str, key: &str) -> &'a str {
    let mut items = text.split([',', '\n']).filter_map(crate::text::field);
    items.find(|(name, _)| *name == key).map_or("", |(_, value)| value)
}

fn read_link(block: &str, sheet: &mut Sheet) {
    sheet.put(Metric::LinkUp, flag(capture(block, regex!(r"Physical link is ([A-Za-z]+)"))));
    let admin = capture(block, regex!(r"Physical interface: [^,]+, ([A-Za-z ]+),"));
    sheet.put(Metric::LinkAdminUp, flag(admin.trim_start_matches("Administratively")));
    let settings = capture(block, regex!(r"(Link-level type:(?:.*, *\n)*.*)"));
    sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(listed(settings, "Speed")));
    sheet.put(Metric::LinkMtu, number::count(listed(settings, "MTU")));
    sheet.put(Metric::LinkAutoneg, flag(listed(settings, "Auto-negotiation")));
    let size = capture(block, regex!(r"FEC Codeword size[ :]+([0-9]+)"));
    sheet.put(Metric::LinkFec, fec(value(block, "Ethernet FEC Mode"), size));
    sheet.put(Metric::PortMac, spelling::mac(listed(block, "Current address")));
    sheet.add(counters_age(value(block, "Statistics last cleared")));
}

fn read_counters(block: &str, sheet: &mut Sheet) {
    put_counts(sheet, &TRAFFIC, |label| number::count(value(block, label)));
    // Each list runs on while its lines end in a comma.
    let input = capture(block, regex!(r"(Errors: [0-9]+, Drops: [0-9]+, Framing.*)"));
    let output = capture(block, regex!(r"(Carrier transitions:(?:.*, *\n)*.*)"));
    let input_counts = [("Errors", Metric::RxErrors), ("Drops", Metric::RxDiscards)];
    put_counts(sheet, &input_counts, |key| number::count(listed(input, key)));
    let output_counts = [
        ("Carrier transitions", Metric::LinkTransitions),
        ("Errors", Metric::TxErrors),
        ("Drops", Metric::TxDiscards),
    ];
    put_counts(sheet, &output_counts, |key| number::count(listed(output, key)));
    for (label, column, metric) in COLUMNS {
        // `FEC Corrected Errors` also starts the line of its rate, where a word follows.
        let mut rows = block.lines().filter_map(|line| line.trim_start().strip_prefix(label));
        sheet.put(metric, rows.find_map(|row| number::count(row.split_whitespace().nth(column)?)));
    }
    // Unverified: no text with these two lines has been seen, only their keys in XML.
    sheet.add(ecn_total(capture(block, regex!(r"ECN [Mm]arked packets: (-?[0-9]+)"))));
    let ber = capture(block, regex!(r"Pre[- ]FEC BER[ :]+([!-~]+)"));
    sheet.put(Metric::PhyRawBer, number::ber(ber));
}

fn read_by_class(block: &str, sheet: &mut Sheet) {
    let mut put_pair = |found: regex::Captures, index: fn(u16) -> Index, metrics: [Metric; 2]| {
        let (_, [class, first, second]) = found.extract();
        if let Some(class) = number::index(class) {
            for (metric, figure) in metrics.into_iter().zip([first, second]) {
                sheet.put_at(metric, index(class), number::count(figure));
            }
        }
    };
    for found in regex!(r"Priority *: *([0-7])[ \t]+([0-9]+)[ \t]+([0-9]+)").captures_iter(block) {
        put_pair(found, Index::Priority, [Metric::PfcRxFrames, Metric::PfcTxFrames]);
    }
    // Some routers list ingress queues first, under the same heading.
    let queues = block.rsplit_once("Queue counters:").map_or("", |(_, rows)| rows);
    let rows = queues.lines().skip(1).filter(|line| !line.trim().is_empty());
    let row = regex!(r"^[ \t]*([0-9]+)[ \t].*?[0-9]+[ \t]+([0-9]+)[ \t]+([0-9]+)[ \t]*$");
    for found in rows.map_while(|line| row.captures(line)) {
        put_pair(found, Index::Queue, [Metric::QueuePackets, Metric::QueueDrops]);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};
    use crate::{ParseError, parse};

    const TEXT: &str = "\
Physical interface: et-0/0/3, Administratively down, Physical link is Down
  Description: was MTU: 1, Carrier transitions: 99
  Link-level type: Ethernet, MTU: 9216, LAN-PHY mode, Speed: 800Gbps,
  Flow control: Disabled, Auto-negotiation: Enabled
  Traffic statistics:
   Input  bytes  :        5100        0 bps
   IPv6 transit statistics:
   Input  bytes  :           7
  Input errors:
    Errors: 6, Drops: 2, Framing errors: 6, Runts: 0, Policed discards: 80,
    L2 channel errors: 0
  Output errors:
    Carrier transitions: 8, Errors: 1,
    Drops: 44, Collisions: 0
  Queue counters:       Queued packets  Transmitted packets      Dropped packets
    0 best-effort                  100                   90                   10
---(more 40%)---
    4                              700                  666                   34
  Ethernet FEC Mode  :                 FEC91
    FEC Corrected Errors Rate               3
    FEC Corrected Errors                  512
    MAC pause frames                        1               20
    Priority :  3                          15               16
  Logical interface et-0/0/3.0 (Index 70)
     Output bytes  :          12
    Protocol aenet, AE bundle: ae2.0
";

    #[test]
    fn the_ports_own_figures_are_taken() {
        read("junos-interfaces", TEXT)
            .has(&["et-0/0/3 link.admin_up = false", "et-0/0/3 link.speed_gbps = 800"])
            .has(&["et-0/0/3 link.mtu = 9216", "et-0/0/3 link.autoneg = true"])
            .has(&[
                "et-0/0/3 rx.bytes = 5100",
                "et-0/0/3 rx.discards = 2",
                "et-0/0/3 tx.discards = 44",
            ])
            .has(&["et-0/0/3 link.transitions = 8", "et-0/0/3 fec.corrected = 512"])
            .has(&["et-0/0/3 queue.packets[queue 0] = 90", "et-0/0/3 queue.drops[queue 4] = 34"])
            .has(&["et-0/0/3 pause.tx_frames = 20", "et-0/0/3 pfc.tx_frames[priority 3] = 16"])
            .has(&["et-0/0/3 lag.parent = ae2", "et-0/0/3 link.fec = rs"])
            .lacks(&["et-0/0/3 tx.bytes"]);
    }

    #[test]
    fn output_that_stops_at_the_pager_is_damage() {
        let page = TEXT.split_once("    4   ").unwrap().0;
        assert!(matches!(parse(page, None), Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn matched_lines_are_read_with_their_command() {
        let lines = "    FEC Uncorrected Errors     19\n    FEC Uncorrected Errors Rate    0\n";
        read_from("junos-interfaces", "show interfaces et-0/0/3 | match Uncorr", lines)
            .has(&["fec.uncorrectable = 19"]);
    }
}
