//! An RDMA port's counters, which sysfs and `rdma statistic` call by the same names.

use crate::{Metric, Reading, counter};

/// In switchdev mode, mlx5 puts this before the name of each port's counters.
const OF_A_VPORT: &str = "vport_";

/// Says so, if these are the names of a port in switchdev mode.
pub(super) fn switchdev<N: AsRef<str>>(
    mut counts: impl Iterator<Item = (N, u64)>,
) -> Option<Reading> {
    let is_switchdev = counts.any(|(name, _)| name.as_ref().starts_with(OF_A_VPORT));
    is_switchdev.then(|| Reading::new(Metric::PortSwitchdev, true))
}

/// The driver's counters (`hw_counters`). That ionic's and bnxt_re's match mlx5's is unverified.
pub(super) fn driver_counter(name: &str, count: u64) -> Option<Reading> {
    let wide = |metric| Reading::new(metric, count);
    let narrow = |metric| counter::wrapping_32(metric, count);
    Some(match name.strip_prefix(OF_A_VPORT).unwrap_or(name) {
        "np_ecn_marked_roce_packets" | "rx_rdma_ecn_pkts" | "rx_ecn_marked_pkts" => {
            wide(Metric::RdmaEcnReceived)
        }
        "np_cnp_sent" | "tx_rdma_cnp_pkts" | "tx_cnp_pkts" => wide(Metric::RdmaCnpSent),
        "rp_cnp_handled" | "rx_rdma_cnp_pkts" | "rx_cnp_pkts" => wide(Metric::RdmaCnpHandled),
        "rp_cnp_ignored" => wide(Metric::RdmaCnpIgnored),
        "rx_icrc_encapsulated" => wide(Metric::RdmaIcrcErrors),
        "out_of_sequence" => narrow(Metric::RdmaOutOfSequence),
        "packet_seq_err" => narrow(Metric::RdmaSeqErrors),
        "local_ack_timeout_err" => narrow(Metric::RdmaAckTimeouts),
        "roce_adp_retrans" => narrow(Metric::RdmaAdaptiveRetrans),
        "roce_slow_restart" => narrow(Metric::RdmaSlowRestarts),
        "out_of_buffer" => narrow(Metric::RdmaOutOfBuffer),
        "resp_rx_outouf_seq" | "oos_drop_count" | "out_of_seq_request" => {
            wide(Metric::RdmaOutOfSequence)
        }
        "req_rx_pkt_seq_err" | "seq_err_naks_rcvd" | "rcvd_seq_err" => wide(Metric::RdmaSeqErrors),
        // Soft-RoCE's also counts the retries after a NAK.
        "tx_rdma_ack_timeout" | "to_retransmits" | "completer_retry_err" => {
            wide(Metric::RdmaAckTimeouts)
        }
        "resp_rx_outof_buf" => wide(Metric::RdmaOutOfBuffer),
        // EFA's, from amzn-drivers' `efa_verbs.c`. bnxt_re has the first too.
        "tx_pkts" => wide(Metric::RdmaTxPackets),
        "retrans_pkts" => wide(Metric::RdmaResentPackets),
        "retrans_timeout_events" => wide(Metric::RdmaResendTimeouts),
        "impaired_remote_conn_events" => wide(Metric::RdmaImpairedPeers),
        "unresponsive_remote_events" => wide(Metric::RdmaUnresponsivePeers),
        "rcvd_pkts" => wide(Metric::RxPackets),
        "sent_pkts" => wide(Metric::TxPackets),
        "rx_bytes" => wide(Metric::RdmaRxBytes),
        "tx_bytes" => wide(Metric::RdmaTxBytes),
        "rx_rdma_ucast_bytes" => wide(Metric::RxBytes),
        "tx_rdma_ucast_bytes" => wide(Metric::TxBytes),
        _ => return None,
    })
}

/// The standard traffic counters. Data is counted in words of four bytes.
pub(super) fn traffic_counter(name: &str, count: u64) -> Option<Reading> {
    let (metric, unit) = match name {
        "port_rcv_data" => (Metric::RxBytes, 4),
        "port_xmit_data" => (Metric::TxBytes, 4),
        "port_rcv_packets" => (Metric::RxPackets, 1),
        "port_xmit_packets" => (Metric::TxPackets, 1),
        _ => return None,
    };
    let total = count.checked_mul(unit)?;
    // An adapter without the extended counters sticks at 32 bits.
    let stuck = count == u64::from(u32::MAX);
    Some(if stuck {
        counter::saturating(metric, total, total)
    } else {
        Reading::new(metric, total)
    })
}

/// InfiniBand's error counters, with the widths that the kernel's `core/sysfs.c` reads.
pub(super) fn infiniband_counter(name: &str, count: u64) -> Option<Reading> {
    let (metric, bits) = match name {
        "symbol_error" => (Metric::PhySymbolErrors, 16),
        "link_error_recovery" => (Metric::LinkRecoveryCount, 8),
        "link_downed" => (Metric::LinkDownCount, 8),
        "port_rcv_errors" => (Metric::RxErrors, 16),
        "port_rcv_remote_physical_errors" => (Metric::IbRemoteErrors, 16),
        "port_rcv_switch_relay_errors" => (Metric::IbRelayErrors, 16),
        "port_xmit_discards" => (Metric::TxDiscards, 16),
        "port_rcv_constraint_errors" => (Metric::IbConstraintErrors, 8),
        "local_link_integrity_errors" => (Metric::IbIntegrityErrors, 4),
        "excessive_buffer_overrun_errors" => (Metric::IbBufferOverruns, 4),
        "VL15_dropped" => (Metric::IbVl15Dropped, 16),
        "port_xmit_wait" => (Metric::IbXmitWait, 32),
        _ => return None,
    };
    Some(counter::saturating(metric, count, (1_u64 << bits) - 1))
}
