//! A port's performance counters. The narrow ones stop at all ones; none wraps.

use crate::sheet::Sheet;
use crate::{Counting, Metric, Reading, number};

/// Each key with its width in bits (rdma-core, `libibmad/fields.c`). A metric sums its keys.
const COUNTERS: [(Metric, &[&str], u32); 18] = [
    (Metric::PhySymbolErrors, &["SymbolErrorCounter"], 16),
    (Metric::LinkRecoveryCount, &["LinkErrorRecoveryCounter"], 8),
    (Metric::LinkDownCount, &["LinkDownedCounter"], 8),
    (Metric::RxErrors, &["PortRcvErrors"], 16),
    (Metric::IbRemoteErrors, &["PortRcvRemotePhysicalErrors"], 16),
    (Metric::IbRelayErrors, &["PortRcvSwitchRelayErrors"], 16),
    (Metric::TxDiscards, &["PortXmitDiscards"], 16),
    (Metric::IbConstraintErrors, &["PortXmitConstraintErrors", "PortRcvConstraintErrors"], 8),
    (Metric::IbIntegrityErrors, &["LocalLinkIntegrityErrors"], 4),
    (Metric::IbBufferOverruns, &["ExcessiveBufferOverrunErrors"], 4),
    (Metric::IbVl15Dropped, &["VL15Dropped"], 16),
    (Metric::TxBytes, &["PortXmitData"], 32),
    (Metric::RxBytes, &["PortRcvData"], 32),
    (Metric::TxPackets, &["PortXmitPkts"], 32),
    (Metric::RxPackets, &["PortRcvPkts"], 32),
    (Metric::IbXmitWait, &["PortXmitWait"], 32),
    (Metric::FecCorrected, &["PortFECCorrectableBlockCtr"], 32),
    (Metric::FecUncorrectable, &["PortFECUncorrectableBlockCtr"], 32),
];

/// Data is counted in words of this many bytes, for the whole port.
const WORD_BYTES: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Width {
    Extended,
    /// Narrow, or not stated: then a value past the narrow limit shows a 64-bit counter.
    MaybeNarrow,
}

pub(super) fn is_mapped(key: &str) -> bool {
    // Errors that FEC corrected, lane by lane, and a lane's loss of block lock are the PHY's detail.
    key.contains("Lane") || COUNTERS.iter().any(|(_, keys, _)| keys.contains(&key))
}

pub(super) fn put(sheet: &mut Sheet, width: Width, find: impl Fn(&str) -> Option<u64>) {
    for (metric, keys, bits) in COUNTERS {
        let parts: Vec<u64> = keys.iter().filter_map(|key| find(key)).collect();
        let unit = if matches!(metric, Metric::TxBytes | Metric::RxBytes) { WORD_BYTES } else { 1 };
        let total = number::sum(parts.iter().copied().map(Some));
        let Some(total) = total.and_then(|total| total.checked_mul(unit)) else { continue };
        let limit = (1_u64 << bits) - 1;
        // An adapter may copy its stopped narrow count of waits into the wide field.
        let is_copied = metric == Metric::IbXmitWait && total == limit;
        let counting =
            if width == Width::Extended && !is_copied || parts.iter().any(|part| *part > limit) {
                Counting::Wide
            } else if parts.contains(&limit) {
                // One stopped part is enough to make a sum's rise unknown.
                Counting::Saturates { at: total }
            } else {
                Counting::Saturates { at: limit * unit * keys.len() as u64 }
            };
        sheet.add([Reading::new(metric, total).counted(counting)]);
    }
}
