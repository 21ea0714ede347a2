//! `show interfaces extensive`: the structured forms, and what the text form shares with them.

use super::reply::{self, Node};
use super::{interfaces_text, queues};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::spelling::{self, flag};
use crate::switch::{Outcome, elapsed, put_counts, put_storms, switch_format};
use crate::{Index, Metric, Reading, counter, number, unmapped};

pub(super) const FORMAT: Format =
    switch_format!("junos-interfaces", ["show interfaces !queue !diagnostics"], recognises, read);

/// By path, because `input-bytes` recurs under IPv6, the MAC and each logical interface.
/// `input-discards` is left: it counts policed packets, not congestion.
const COUNTERS: [(&str, Metric); 15] = [
    ("traffic-statistics/input-bytes", Metric::RxBytes),
    ("traffic-statistics/output-bytes", Metric::TxBytes),
    ("traffic-statistics/input-packets", Metric::RxPackets),
    ("traffic-statistics/output-packets", Metric::TxPackets),
    ("input-error-list/input-errors", Metric::RxErrors),
    ("input-error-list/input-drops", Metric::RxDiscards),
    ("output-error-list/output-errors", Metric::TxErrors),
    ("output-error-list/output-drops", Metric::TxDiscards),
    ("output-error-list/carrier-transitions", Metric::LinkTransitions),
    ("ethernet-mac-statistics/input-crc-errors", Metric::RxCrcErrors),
    ("ethernet-mac-statistics/input-oversized-frames", Metric::RxOversize),
    ("ethernet-mac-statistics/input-mac-pause-frames", Metric::PauseRxFrames),
    ("ethernet-mac-statistics/output-mac-pause-frames", Metric::PauseTxFrames),
    ("ethernet-fec-statistics/fec_ccw_count", Metric::FecCorrected),
    ("ethernet-fec-statistics/fec_nccw_count", Metric::FecUncorrectable),
];

fn recognises(text: &str) -> bool {
    let has = |element| reply::has(text, element);
    let by_queue = queues::is_by_queue(text);
    (has("physical-interface") && has("oper-status") && !by_queue)
        || (text.contains("Physical link is") && text.contains("Physical interface:") && !by_queue)
}

fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let Some(reply) = Node::parse(FORMAT.name, text)? else {
        return interfaces_text::read(FORMAT.name, text, sheet);
    };
    reply.each_port(sheet, |port, sheet| {
        read_link(port, sheet);
        read_counters(port, sheet);
        queues::read_tree(port, sheet);
    });
    Ok(())
}

fn read_link(port: &Node, sheet: &mut Sheet) {
    sheet.put(Metric::LinkUp, flag(port.text("oper-status")));
    sheet.put(Metric::LinkAdminUp, flag(port.text("admin-status")));
    sheet.put(Metric::LinkSpeedGbps, spelling::speed_gbps(port.text("speed")));
    sheet.put(Metric::LinkMtu, port.count("mtu"));
    sheet.put(Metric::LinkAutoneg, flag(port.text("if-auto-negotiation")));
    let size = port.first_text(&["ethernet-fec-mode/fec_codeword_size", "fec_codeword_size"]);
    sheet.put(Metric::LinkFec, fec(port.text("ethernet-fec-mode/enabled_fec_mode"), size));
    sheet.put(Metric::PortMac, spelling::mac(port.text("current-physical-address")));
    sheet.put(Metric::LagParent, lag(port.text("logical-interface/address-family/ae-bundle-name")));
    sheet.add(counters_age(port.text("statistics-cleared")));
}

fn read_counters(port: &Node, sheet: &mut Sheet) {
    put_counts(sheet, &COUNTERS, |path| port.count(path));
    let lists = ["input-error-list", "output-error-list", "ethernet-mac-statistics"];
    let rest = lists.iter().flat_map(|list| port.children(list)).flat_map(Node::all_children);
    let is_mapped = |name| COUNTERS.iter().any(|(path, _)| path.rsplit('/').next() == Some(name));
    let rest = rest.filter(|counter| !is_mapped(counter.name()));
    sheet.add(unmapped::reading(rest.filter_map(|it| Some((it.name(), it.count("")?)))));
    sheet.put(Metric::PhyRawBer, number::ber(port.text("ethernet-fec-statistics/pre-fec-ber")));
    sheet.add(ecn_total(port.text("output-error-list/ecn-marked-packets")));
    for pfc in port.find("ethernet-mac-pfc-statistics") {
        if let Some(priority) = number::index(pfc.text("mac-pfc-dot1p")).map(Index::Priority) {
            sheet.put_at(Metric::PfcRxFrames, priority, pfc.count("input-mac-pfc-frames"));
            sheet.put_at(Metric::PfcTxFrames, priority, pfc.count("output-mac-pfc-frames"));
        }
    }
    for watchdog in port.find("ethernet-pfcwd-statistics") {
        if let Some(queue) = number::index(watchdog.text("queue-number")) {
            put_storms(sheet, queue, watchdog.count("detected"), watchdog.count("recovered"));
        }
    }
    for bin in port.find("ethernet-fechistogram-statistics") {
        // Unverified: Juniper does not define the two counts. Their sum is taken as the total.
        let parts = ["sym-live-err", "sym-harvest-err"].iter().filter_map(|key| bin.count(key));
        if let Some(index) = number::index(bin.text("bin-num")).map(Index::Bin) {
            sheet.put_at(Metric::FecHistogram, index, number::sum(parts.map(Some)));
        }
    }
}

/// Junos names a code by its clause of IEEE 802.3. Clauses 91, 108 and 161 leave the size open.
pub(super) fn fec(mode: &str, codeword_size: &str) -> Option<&'static str> {
    let mode = mode.to_ascii_uppercase();
    if mode.starts_with("FEC74") {
        Some("firecode")
    } else if mode.starts_with("FEC119") {
        Some("rs544")
    } else if ["FEC91", "FEC108", "FEC161"].iter().any(|clause| mode.starts_with(clause)) {
        spelling::fec(&format!("rs {mode} {codeword_size}"))
    } else {
        spelling::fec(&mode)
    }
}

/// The LAG of a bundle's unit, such as `ae1.0`.
pub(super) fn lag(unit: &str) -> Option<&str> {
    spelling::reported(unit.split('.').next()?)
}

/// From `Never`, or a date and `(00:23:45 ago)`.
pub(super) fn counters_age(cleared: &str) -> Option<Reading> {
    elapsed::counters_age(cleared.split_once('(')?.1)
}

/// The schema declares the port's total as a signed 32-bit number, so it wraps through negatives.
pub(super) fn ecn_total(text: &str) -> Option<Reading> {
    let negative = || text.parse::<i32>().ok().map(|total| u64::from(total.cast_unsigned()));
    Some(counter::wrapping_32(Metric::EcnMarked, number::count(text).or_else(negative)?))
}

#[cfg(test)]
mod tests {
    use super::fec;
    use crate::Counting;
    use crate::testing::read;

    const XML: &str = r#"<rpc-reply xmlns:junos="http://xml.juniper.net/junos/24.4R1/junos">
<interface-information xmlns="http://xml.juniper.net/junos/24.4R1/junos-interface">
<physical-interface><name>
et-0/0/7:1
</name><admin-status>up</admin-status><oper-status>up</oper-status><mtu>9216</mtu><speed>400Gbps</speed>
<statistics-cleared>2026-03-02 10:00:00 UTC (00:20:05 ago)</statistics-cleared>
<traffic-statistics><ipv6-transit-statistics><input-bytes>1</input-bytes></ipv6-transit-statistics>
<input-bytes>7700</input-bytes></traffic-statistics>
<input-error-list><input-drops>4</input-drops><input-discards>900</input-discards></input-error-list>
<output-error-list><ecn-marked-packets>-2</ecn-marked-packets></output-error-list>
<queue-counters><queue><queue-number>4</queue-number>
<queue-counters-total-drop-packets>31</queue-counters-total-drop-packets></queue></queue-counters>
<ethernet-fec-statistics><fec_ccw_count>88</fec_ccw_count><fec_ccw_error_rate>1</fec_ccw_error_rate>
<pre-fec-ber>2.5e-08</pre-fec-ber></ethernet-fec-statistics>
<ethernet-fechistogram-statistics><bin-num>2</bin-num><sym-live-err>5</sym-live-err>
<sym-harvest-err>60</sym-harvest-err></ethernet-fechistogram-statistics>
<ethernet-mac-pfc-statistics><mac-pfc-dot1p>3</mac-pfc-dot1p>
<input-mac-pfc-frames>640</input-mac-pfc-frames></ethernet-mac-pfc-statistics>
<ethernet-pfcwd-statistics><queue-number>4</queue-number><detected>3</detected>
<recovered>2</recovered></ethernet-pfcwd-statistics>
<logical-interface><traffic-statistics><output-bytes>2</output-bytes></traffic-statistics>
<address-family><ae-bundle-name>ae7.0</ae-bundle-name></address-family></logical-interface>
</physical-interface></interface-information><cli><banner>{master:0}</banner></cli></rpc-reply>"#;

    #[test]
    fn counters_are_found_by_path() {
        read("junos-interfaces", XML)
            .has(&["et-0/0/7:1 rx.bytes = 7700", "et-0/0/7:1 rx.discards = 4"])
            .has(&["et-0/0/7:1 link.mtu = 9216", "et-0/0/7:1 lag.parent = ae7"])
            .has(&["et-0/0/7:1 counters.age_s = 1205", "et-0/0/7:1 phy.raw_ber = 2.5e-8"])
            .has(&["et-0/0/7:1 fec.histogram[bin 2] = 65", "et-0/0/7:1 fec.corrected = 88"])
            .lacks(&["et-0/0/7:1 tx.bytes", "et-0/0/7:1 link.fec"]);
    }

    #[test]
    fn a_priority_is_not_a_queue() {
        read("junos-interfaces", XML).has(&[
            "et-0/0/7:1 pfc.rx_frames[priority 3] = 640",
            "et-0/0/7:1 queue.drops[queue 4] = 31",
            "et-0/0/7:1 pfc.storm_active[queue 4] = true",
        ]);
    }

    #[test]
    fn the_ecn_total_wraps_at_32_bits() {
        let port = read("junos-interfaces", XML);
        port.has(&["et-0/0/7:1 ecn.marked = 4294967294"]);
        assert_eq!(port.counting("et-0/0/7:1 ecn.marked"), Counting::Wraps { bits: 32 });
    }

    #[test]
    fn json_gives_the_same_readings() {
        let json = r#"{"interface-information": [{"physical-interface": [{"name": [{"data": "et-0/0/2"}],
            "oper-status": [{"data": "down"}], "speed": [{"data": "1000mbps"}], "mtu": [{"data": "Unlimited"}]}]}]}"#;
        read("junos-interfaces", json)
            .has(&["et-0/0/2 link.up = false", "et-0/0/2 link.speed_gbps = 1"])
            .lacks(&["et-0/0/2 link.mtu"]);
    }

    #[test]
    fn fec_goes_by_clause_and_size() {
        let modes = [("NONE", ""), ("FEC74", ""), ("FEC91", ""), ("FEC91", "528"), ("FEC119", "")];
        let names = modes.map(|(mode, size)| fec(mode, size).unwrap());
        assert_eq!(names, ["none", "firecode", "rs", "rs528", "rs544"]);
    }
}
