//! `show interfaces`, and its `extensive`, `queue` and `buffer-occupancy` forms.

use super::{counts, leaf, node};
use crate::model::{Count, Since, Totals};
use crate::render::PortView;
use crate::render::switch::{clock, input_errors, only};
use crate::render::units::joined;
use crate::scenario::Fec;

const ETHERNET_HEADER: u32 = 14;
/// Only the queues in use are listed.
const QUEUES: [(u8, &str); 5] =
    [(0, "best-effort"), (3, "CNP"), (4, "NO-LOSS"), (7, "network-control"), (8, "mcast")];

/// As in Juniper's design for AI clusters, priority 3 goes to queue 4, and CNPs have queue 3.
fn roce_queue(port: &PortView) -> u8 {
    if port.roce_priority() == 3 { 4 } else { 0 }
}

fn state(port: &PortView) -> Vec<String> {
    vec![leaf("admin-status", "up"), leaf("oper-status", if port.is_up() { "up" } else { "down" })]
}

/// The speed is printed while the link is down too.
pub(super) fn brief(port: &PortView) -> Vec<String> {
    let mut elements = state(port);
    elements.extend([
        leaf("mtu", port.ip_mtu().saturating_add(ETHERNET_HEADER)),
        leaf("speed", format!("{}Gbps", port.physics.speed_gbps)),
        leaf("if-auto-negotiation", if port.negotiates() { "enabled" } else { "disabled" }),
        leaf("current-physical-address", port.mac(port.end())),
    ]);
    elements
}

pub(super) fn extensive(port: &PortView) -> Vec<String> {
    let Totals { rx, tx, .. } = &port.totals(Since::Clear);
    let cleared =
        port.cleared_ago_s().map(|ago| format!("2026-03-03 09:00:00 UTC ({} ago)", clock(ago)));
    let traffic = [
        ("input-bytes", rx[Count::Bytes]),
        ("output-bytes", tx[Count::Bytes]),
        ("input-packets", rx[Count::Packets]),
        ("output-packets", tx[Count::Packets]),
    ];
    let input = [
        ("input-errors", input_errors(rx)),
        ("input-drops", rx[Count::BufferDrops]),
        ("input-discards", rx[Count::Filtered]),
    ];
    let output = [
        ("carrier-transitions", port.transitions(Since::Clear) + u64::from(cleared.is_none())),
        ("output-errors", 0),
        ("output-drops", tx[Count::QueueDrops]),
    ];
    let mac = [
        ("input-crc-errors", rx[Count::CrcErrors]),
        ("input-mac-pause-frames", 0),
        ("output-mac-pause-frames", 0),
        ("input-oversized-frames", rx[Count::Oversize]),
    ];
    let (detected, recovered) = port.storms(Since::Clear);
    let watchdog = [
        ("queue-number", roce_queue(port).into()),
        ("detected", detected),
        ("recovered", recovered),
    ];
    let mut elements = brief(port);
    elements.extend([
        leaf("statistics-cleared", cleared.as_deref().unwrap_or("Never")),
        counts("traffic-statistics", traffic),
        counts("input-error-list", input),
        counts("output-error-list", output),
        queue_counters(port, false),
        counts("ethernet-mac-statistics", mac),
        counts("ethernet-pfcwd-statistics", watchdog),
        logical_interface(port),
    ]);
    elements.extend(fec(port));
    elements.extend((0..8).map(|priority| {
        let (received, sent) = port.pfc_frames(Since::Clear, priority);
        let frames = [
            ("mac-pfc-dot1p", priority.into()),
            ("input-mac-pfc-frames", received),
            ("output-mac-pfc-frames", sent),
        ];
        counts("ethernet-mac-pfc-statistics", frames)
    }));
    elements
}

/// It has `input-bytes` of its own, which count only what reached the switch's CPU.
fn logical_interface(port: &PortView) -> String {
    let bundle = port.lag().map(|lag| leaf("ae-bundle-name", format!("ae{lag}.0")));
    let elements = [
        leaf("name", format!("{}.0", port.name())),
        counts("traffic-statistics", [("input-bytes", 48_120), ("output-bytes", 51_300)]),
        node("address-family", bundle),
    ];
    node("logical-interface", elements)
}

/// Zeros are printed with FEC off.
fn fec(port: &PortView) -> Vec<String> {
    let rx = port.totals(Since::Clear).rx;
    let mode = match port.physics.fec {
        Fec::None => "NONE",
        Fec::Firecode => "FEC74",
        Fec::Rs528 | Fec::Rs272 => "FEC91",
        Fec::Rs544 => "FEC119",
    };
    let statistics = [
        leaf("fec_ccw_count", rx.corrected_codewords()),
        leaf("fec_nccw_count", rx[Count::Uncorrectable]),
        leaf("pre-fec-ber", format!("{:.2e}", port.recent_ber())),
    ];
    let bins = (0..).zip(rx.bins).take(port.physics.bins()).map(|(bin, count)| {
        let fields = [("bin-num", bin), ("sym-live-err", 0), ("sym-harvest-err", count)];
        counts("ethernet-fechistogram-statistics", fields)
    });
    let mode = node("ethernet-fec-mode", [leaf("enabled_fec_mode", mode)]);
    [mode, node("ethernet-fec-statistics", statistics)].into_iter().chain(bins).collect()
}

pub(super) fn queues(port: &PortView) -> Vec<String> {
    [state(port), vec![queue_counters(port, true)]].concat()
}

fn queue_counters(port: &PortView, in_detail: bool) -> String {
    let tx = port.totals(Since::Clear).tx;
    let keys = [
        ("trans-packets", Count::Packets),
        ("total-drop-packets", Count::QueueDrops),
        ("tail-drop-packets", Count::QueueDrops),
        ("ecn-ce-packets", Count::EcnMarks),
    ];
    let queue = |(number, class): (u8, &str)| {
        let figures =
            keys.iter().take(if in_detail { keys.len() } else { 2 }).map(|&(key, count)| {
                leaf(&format!("queue-counters-{key}"), only(number == roce_queue(port), tx[count]))
            });
        let names = [leaf("queue-number", number), leaf("forwarding-class-name", class)];
        node("queue", names.into_iter().chain(figures))
    };
    node("queue-counters", QUEUES.map(queue))
}

pub(super) fn peaks(port: &PortView) -> String {
    let queue = |(number, class): (u8, &str)| {
        let peak = only(number == roce_queue(port), port.queued_bytes());
        format!(
            "{0:12}Queue: {number}, Forwarding classes: {class}\n\
             {0:16}Queue-depth bytes  :\n{0:16}Peak               : {peak}\n",
            ""
        )
    };
    format!(
        "Physical interface: {}, Enabled, Physical link is {}\n\
         Egress queues: 12 supported, {} in use\n{}",
        port.name(),
        if port.is_up() { "Up" } else { "Down" },
        QUEUES.len(),
        joined(QUEUES.map(queue), "")
    )
}
