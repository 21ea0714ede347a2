//! `ibdiagnet`: its log, which is also what it prints, and three of the files that it writes.
//!
//! A large fabric has tens of thousands of sound ports. Of those files, only the ports that show
//! something are then read, as ibqueryerrors would list them.

mod database;
mod log;
mod net_dump;
mod pm;

pub(super) use database::FORMAT as DATABASE;
pub(super) use log::FORMAT as LOG;
pub(super) use net_dump::FORMAT as LINKS;
pub(super) use pm::FORMAT as COUNTERS;

use super::counters::{self, Width};
use crate::sheet::Sheet;
use crate::{Metric, text};

/// A file with no more ports than this is read whole.
const FEW_PORTS: usize = 256;
/// Stands first in a file that was abridged, with the number of ports that it had.
const ABRIDGED: &str = "# Abridged by fabric-doctor. Ports:";

/// ibdiagnet's names of the error counters, with those of perfquery.
const ERRORS: [(&str, &str); 13] = [
    ("symbol_error_counter", "SymbolErrorCounter"),
    ("link_error_recovery_counter", "LinkErrorRecoveryCounter"),
    ("link_down_counter", "LinkDownedCounter"),
    ("port_rcv_errors", "PortRcvErrors"),
    ("port_rcv_remote_physical_errors", "PortRcvRemotePhysicalErrors"),
    ("port_rcv_switch_relay_errors", "PortRcvSwitchRelayErrors"),
    ("port_xmit_discard", "PortXmitDiscards"),
    ("port_xmit_constraint_errors", "PortXmitConstraintErrors"),
    ("port_rcv_constraint_errors", "PortRcvConstraintErrors"),
    ("local_link_integrity_errors", "LocalLinkIntegrityErrors"),
    ("excessive_buffer_errors", "ExcessiveBufferOverrunErrors"),
    ("vl15_dropped", "VL15Dropped"),
    ("port_fec_uncorrectable_block_counter", "PortFECUncorrectableBlockCtr"),
];
const TRAFFIC: [(&str, &str); 5] = [
    ("port_xmit_data", "PortXmitData"),
    ("port_rcv_data", "PortRcvData"),
    ("port_xmit_pkts", "PortXmitPkts"),
    ("port_rcv_pkts", "PortRcvPkts"),
    ("port_xmit_wait", "PortXmitWait"),
];

/// The text without the ports that show nothing. None for any other text, and for a small file.
pub fn abridged(text: &str) -> Option<String> {
    let start = text.get(..text.floor_char_boundary(1 << 16))?;
    let abridge = match () {
        () if start.contains(ABRIDGED) => return None,
        () if (DATABASE.recognises)(start) => database::abridged,
        () if (COUNTERS.recognises)(start) => pm::abridged,
        () if (LINKS.recognises)(start) => net_dump::abridged,
        () => return None,
    };
    let text = text::clean(text);
    // Another tool's output in the same file would be lost.
    if crate::registry::fitting(&text).nth(1).is_some() {
        return None;
    }
    let (ports, kept) = abridge(&text)?;
    Some(format!(
        "{}{kept}",
        if ports > FEW_PORTS { format!("{ABRIDGED} {ports}\n") } else { String::new() }
    ))
}

/// A port that was left out counted no error, but it did carry traffic. So an abridged file's
/// traffic is not read: it would seem to have risen from 0.
fn is_abridged(text: &str, sheet: &mut Sheet) -> bool {
    let ports =
        text.lines().find_map(|line| line.strip_prefix(ABRIDGED)?.trim().parse::<u32>().ok());
    sheet.put(Metric::ScanPorts, ports.map(f64::from));
    ports.is_some()
}

/// `find` gives a counter by ibdiagnet's name for it and by perfquery's.
fn put_counters(sheet: &mut Sheet, with_traffic: bool, find: impl Fn(&str, &str) -> Option<u64>) {
    sheet.put(Metric::LinkLayer, Some("infiniband"));
    counters::put(sheet, Width::MaybeNarrow, |key| {
        let mut known = ERRORS.iter().chain(TRAFFIC.iter().filter(|_| with_traffic));
        known.find(|(_, theirs)| *theirs == key).and_then(|(own, theirs)| find(own, theirs))
    });
}

/// Management packets are dropped in the normal course, and so are packets with no route yet.
fn counts_an_error(find: impl Fn(&str, &str) -> Option<u64>) -> bool {
    let mut telling = ERRORS
        .iter()
        .filter(|(own, _)| !["vl15_dropped", "port_rcv_switch_relay_errors"].contains(own));
    telling.any(|(own, theirs)| find(own, theirs).is_some_and(|count| count > 0))
}
