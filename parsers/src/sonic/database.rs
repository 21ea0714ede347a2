//! `sonic-db-cli`: counters free of any baseline, a port's flaps and its QoS settings.
//!
//! `HGETALL` prints a Python dictionary, which is not JSON. The counters'
//! names are those of sonic-swss, `orchagent/portsorch.cpp`.

use std::collections::HashMap;

use super::fec_histogram::put_bins;
use super::pfc::put_priority_list;
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::{Outcome, put_counts, switch_format};
use crate::{Index, Metric, ParseError, number, unmapped};

pub(super) const COUNTER_ID: Format = switch_format!(
    "sonic-counter-id",
    ["COUNTERS_PORT_NAME_MAP"],
    |text| text.contains("oid:0x")
        && regex!(r#"\A\s*(oid:0x[0-9a-f]+\s*\z|\{['"]Ethernet[^:'"]+['"]: ['"]oid:0x)"#)
            .is_match(text),
    read_counter_ids
);

pub(super) const COUNTERS: Format = Format {
    asked_by: |command| command.contains("COUNTERS:oid:"),
    ..switch_format!("sonic-counters-db", [], |text| text.contains("SAI_PORT_STAT_"), read_counters)
};

pub(super) const QOS: Format = switch_format!(
    "sonic-port-qos",
    ["PORT_QOS_MAP"],
    |text| ["'pfc_enable':", "'dscp_to_tc_map':", "'dot1p_to_tc_map':"]
        .iter()
        .any(|key| text.contains(key)),
    read_qos
);

/// Orchagent keeps the count from release 202311, a year before `show interfaces flap`.
pub(super) const PORT: Format = Format {
    asked_by: |command| command.contains("PORT_TABLE:"),
    ..switch_format!(
        "sonic-port-table",
        [],
        |text| text.contains("'flap_count':"),
        |text, sheet| {
            let flaps = fields(PORT.name, text)?.into_iter().find(|(key, _)| *key == "flap_count");
            sheet.put(Metric::LinkTransitions, flaps.and_then(|(_, count)| number::count(count)));
            Ok(())
        }
    )
};

/// The FCS errors are polled only from release 202605. Before, they show only in `IF_IN_ERRORS`.
const PORT_STATS: [(&str, Metric); 13] = [
    ("IF_IN_OCTETS", Metric::RxBytes),
    ("IF_OUT_OCTETS", Metric::TxBytes),
    ("IF_IN_ERRORS", Metric::RxErrors),
    ("IF_OUT_ERRORS", Metric::TxErrors),
    ("IF_IN_DISCARDS", Metric::RxDiscards),
    ("IF_OUT_DISCARDS", Metric::TxDiscards),
    ("DOT3_STATS_FCS_ERRORS", Metric::RxCrcErrors),
    ("ETHER_RX_OVERSIZE_PKTS", Metric::RxOversize),
    ("IF_IN_FEC_CORRECTABLE_FRAMES", Metric::FecCorrected),
    ("IF_IN_FEC_NOT_CORRECTABLE_FRAMES", Metric::FecUncorrectable),
    ("IF_IN_FEC_CORRECTED_BITS", Metric::PhyCorrectedBits),
    ("PAUSE_RX_PKTS", Metric::PauseRxFrames),
    ("PAUSE_TX_PKTS", Metric::PauseTxFrames),
];

/// A duration without `_US` is left: its unit is the ASIC's own.
const PRIORITY_STATS: [(&str, Metric); 4] = [
    ("RX_PKTS", Metric::PfcRxFrames),
    ("TX_PKTS", Metric::PfcTxFrames),
    ("RX_PAUSE_DURATION_US", Metric::PfcRxPauseUs),
    ("TX_PAUSE_DURATION_US", Metric::PfcTxPauseUs),
];

/// The fields of a dictionary, of its JSON form, or of the numbered list that `redis-cli` prints.
fn fields<'a>(format: &'static str, text: &'a str) -> Result<Vec<(&'a str, &'a str)>, ParseError> {
    if text.contains('{') && !text.contains('}') {
        return Err(damaged(format, "its closing brace is missing"));
    }
    let field =
        regex!(r#"['"]([^'"\n]+)['"](?::[ \t]*|[ \t]*\n[ \t]*[0-9]+\) )['"]([^'"\n]*)['"]"#);
    Ok(field.captures_iter(text).map(|found| found.extract::<2>().1.into()).collect())
}

fn read_counter_ids(text: &str, sheet: &mut Sheet) -> Outcome {
    let is_id = |text: &&str| {
        text.strip_prefix("oid:0x").is_some_and(|id| u64::from_str_radix(id, 16).is_ok())
    };
    sheet.put(Metric::PortCounterId, Some(text.trim()).filter(is_id));
    for (port, id) in fields(COUNTER_ID.name, text)? {
        sheet.on(port);
        sheet.put(Metric::PortCounterId, Some(id).filter(is_id));
    }
    Ok(())
}

fn read_counters(text: &str, sheet: &mut Sheet) -> Outcome {
    let stats: HashMap<&str, &str> = fields(COUNTERS.name, text)?.into_iter().collect();
    let stat = |key: &str| number::count(stats.get(format!("SAI_PORT_STAT_{key}").as_str())?);
    put_counts(sheet, &PORT_STATS, stat);
    put_counts(sheet, &[("IN", Metric::RxPackets), ("OUT", Metric::TxPackets)], |way| {
        number::sum(["UCAST", "NON_UCAST"].map(|kind| stat(&format!("IF_{way}_{kind}_PKTS"))))
    });
    for priority in 0..8 {
        for (key, metric) in PRIORITY_STATS {
            sheet.put_at(metric, Index::Priority(priority), stat(&format!("PFC_{priority}_{key}")));
        }
    }
    let rest = stats.iter().filter_map(|(key, count)| {
        let name = key.strip_prefix("SAI_PORT_STAT_")?;
        Some((name, number::count(count)?)).filter(|_| PORT_STATS.iter().all(|it| it.0 != name))
    });
    sheet.add(unmapped::reading(rest));
    put_bins(sheet, (0..16).map(|bin| (bin, stat(&format!("IF_IN_FEC_CODEWORD_ERRORS_S{bin}")))));
    Ok(())
}

/// There is no trust setting: the port classifies by whichever map it is given.
fn read_qos(text: &str, sheet: &mut Sheet) -> Outcome {
    let settings: HashMap<&str, &str> = fields(QOS.name, text)?.into_iter().collect();
    if let Some(list) = settings.get("pfc_enable") {
        put_priority_list(sheet, list);
    }
    for (map, trust) in [("dscp_to_tc_map", "dscp"), ("dot1p_to_tc_map", "pcp")] {
        sheet.put(Metric::QosTrust, settings.contains_key(map).then_some(trust));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    const COUNTERS: &str = "{'SAI_PORT_STAT_IF_IN_OCTETS': '9007199254740993', \
        'SAI_PORT_STAT_IF_IN_UCAST_PKTS': '70', 'SAI_PORT_STAT_IF_IN_NON_UCAST_PKTS': '5', \
        'SAI_PORT_STAT_IF_OUT_UCAST_PKTS': '9', 'SAI_PORT_STAT_PFC_3_RX_PKTS': '41', \
        'SAI_PORT_STAT_PFC_3_RX_PKTS_last': '40', 'SAI_PORT_STAT_PFC_4_RX_PAUSE_DURATION': '8', \
        'SAI_PORT_STAT_IF_IN_FEC_CODEWORD_ERRORS_S0': '800', \
        'SAI_PORT_STAT_IF_IN_FEC_CODEWORD_ERRORS_S11': '2'}\n";

    #[test]
    fn a_counter_that_the_asic_lacks_gives_no_reading() {
        read("sonic-counters-db", COUNTERS)
            .has(&["rx.bytes = 9007199254740993", "rx.packets = 75", "fec.histogram[bin 11] = 2"])
            .has(&["pfc.rx_frames[priority 3] = 41"])
            .lacks(&["tx.packets", "pfc.rx_pause_us", "rx.crc_errors"]);
        read("sonic-counters-db", " 1) \"SAI_PORT_STAT_IF_IN_ERRORS\"\n 2) \"6\"\n")
            .has(&["rx.errors = 6"]);
    }

    #[test]
    fn the_port_table_gives_its_flaps() {
        read("sonic-port-table", "{'alias': 'etp2', 'oper_status': 'up', 'flap_count': '7'}")
            .has(&["link.transitions = 7"]);
    }

    #[test]
    fn a_cut_dictionary_is_damage() {
        assert!(matches!(parse(&COUNTERS[..120], None), Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn the_name_map_is_read_for_one_port_or_for_all() {
        read("sonic-counter-id", "oid:0x100000000001c\n")
            .has(&["port.counter_id = oid:0x100000000001c"]);
        read("sonic-counter-id", "{'Ethernet8': 'oid:0x1000000000003'}\n")
            .has(&["Ethernet8 port.counter_id = oid:0x1000000000003"]);
    }

    #[test]
    fn qos_settings_give_trust_and_every_priority() {
        read(
            "sonic-port-qos",
            "{'dscp_to_tc_map': 'ROCE', 'pfc_enable': '3', 'pfcwd_sw_enable': '3,4'}",
        )
        .has(&["qos.trust = dscp", "pfc.enabled[priority 3] = true"])
        .has(&["pfc.enabled[priority 4] = false"]);
    }
}
