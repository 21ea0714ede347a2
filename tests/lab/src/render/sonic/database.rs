//! `sonic-db-cli`. The database holds the ASIC's own totals, which no `sonic-clear` touches.

use super::{settings, usage};
use crate::model::{Count, Since, Totals};
use crate::render::switch::{input_discards, input_errors, only};
use crate::render::units::joined;
use crate::render::{Answer, Call, Effect, PortView};
use crate::scenario::Trust;

const NAMES: &str = "COUNTERS_PORT_NAME_MAP";

type Fields = Vec<(String, String)>;

pub(super) fn cli(call: &Call, args: &[&str]) -> Answer {
    let fields = match args {
        ["COUNTERS_DB", "HGET", NAMES, name] => {
            return Answer::lines([call.port(name).map(|port| oid(&port)).unwrap_or_default()]);
        }
        ["COUNTERS_DB", "HGETALL", NAMES] => {
            Some(call.ports().map(|port| (port.name().to_owned(), oid(&port))).collect())
        }
        ["COUNTERS_DB", "HGETALL", key] => call
            .ports()
            .find(|port| key.strip_prefix("COUNTERS:") == Some(&oid(port)))
            .map(|port| counters(&port.polled_every(settings(call).port_poll_s))),
        ["CONFIG_DB", "HGETALL", key] => key
            .strip_prefix("PORT_QOS_MAP|")
            .and_then(|name| call.port(name))
            .map(|port| qos(&port)),
        ["APPL_DB", "HGETALL", key] => key
            .strip_prefix("PORT_TABLE:")
            .and_then(|name| call.port(name))
            .map(|port| state(&port)),
        [_, "HSET" | "HDEL" | "DEL" | "FLUSHDB", ..] => {
            return Answer::default().with_effect(Effect::Setting);
        }
        _ => return usage("sonic-db-cli", args),
    };
    let fields = fields.unwrap_or_default().into_iter();
    let quoted = fields.map(|(key, value)| format!("'{key}': '{value}'"));
    Answer::lines([format!("{{{}}}", joined(quoted, ", "))])
}

fn oid(port: &PortView) -> String {
    format!("oid:0x1{:012x}", port.link.id + 2)
}

fn counters(port: &PortView) -> Fields {
    let Totals { rx, tx, .. } = port.totals(Since::Boot);
    let plain = [
        ("IF_IN_OCTETS", rx[Count::Bytes]),
        ("IF_IN_UCAST_PKTS", rx[Count::Packets]),
        ("IF_IN_NON_UCAST_PKTS", 0),
        ("IF_IN_DISCARDS", input_discards(&rx)),
        ("IF_IN_ERRORS", input_errors(&rx)),
        ("IF_OUT_OCTETS", tx[Count::Bytes]),
        ("IF_OUT_UCAST_PKTS", tx[Count::Packets]),
        ("IF_OUT_NON_UCAST_PKTS", 0),
        ("IF_OUT_DISCARDS", tx[Count::QueueDrops]),
        ("IF_OUT_ERRORS", 0),
        ("DOT3_STATS_FCS_ERRORS", rx[Count::CrcErrors]),
        ("ETHER_RX_OVERSIZE_PKTS", rx[Count::Oversize]),
        ("PAUSE_RX_PKTS", 0),
        ("PAUSE_TX_PKTS", 0),
        ("IF_IN_FEC_CORRECTABLE_FRAMES", rx.corrected_codewords()),
        ("IF_IN_FEC_NOT_CORRECTABLE_FRAMES", rx[Count::Uncorrectable]),
        ("IF_IN_FEC_CORRECTED_BITS", rx.corrected_bits()),
    ];
    let bins = rx.bins.into_iter().enumerate();
    let bins = bins.map(|(bin, count)| (format!("IF_IN_FEC_CODEWORD_ERRORS_S{bin}"), count));
    let by_priority = (0..8).flat_map(|priority| {
        let (received, sent) = port.pfc_frames(Since::Boot, priority);
        let obeyed = priority == port.roce_priority() && port.physics.pauses_work(port.end().far());
        let paused_us = only(obeyed, tx[Count::PausedUs]);
        [("RX_PKTS", received), ("TX_PKTS", sent), ("RX_PAUSE_DURATION_US", paused_us)]
            .map(|(key, count)| (format!("PFC_{priority}_{key}"), count))
    });
    let is_polled =
        |key: &str| !key.starts_with("DOT3_") || settings(&port.call).release >= 202_605;
    let all = plain.map(|(key, count)| (key.to_owned(), count)).into_iter();
    let all = all.filter(|(key, _)| is_polled(key));
    let all = all.chain(bins).chain(by_priority);
    all.map(|(key, count)| (format!("SAI_PORT_STAT_{key}"), count.to_string())).collect()
}

/// The first link-up counts as a flap.
fn state(port: &PortView) -> Fields {
    let state = ("oper_status", if port.is_up() { "up" } else { "down" }.to_owned());
    let flaps = ("flap_count", port.transitions(Since::Boot).saturating_add(1).to_string());
    let flaps = (settings(&port.call).release >= 202_311).then_some(flaps);
    [state].into_iter().chain(flaps).map(|(key, value)| (key.to_owned(), value)).collect()
}

fn qos(port: &PortView) -> Fields {
    let qos = port.own_qos();
    let classifier = if qos.trust == Trust::Dscp { "dscp_to_tc_map" } else { "dot1p_to_tc_map" };
    let lossless = joined(&qos.pfc, ",");
    let fields = [(classifier, "LAB"), ("pfc_enable", &lossless), ("tc_to_queue_map", "LAB")];
    fields.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}
