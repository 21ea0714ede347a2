//! What each driver calls a counter in `ethtool -S`. The first name present gives the reading.
//!
//! `a+b` is a sum, of which only the first part must be present. `#` is a priority or a lane.

use crate::Metric;

pub(super) type Names = &'static [(Metric, &'static [&'static str])];

/// mlx5, bnxt_en, ionic and then Cumulus Linux's switch ports. `rx_bytes` is missing on purpose:
/// on mlx5 and ionic it counts the kernel's traffic alone, and misses RDMA.
pub(super) const PORT: Names = &[
    (Metric::RxBytes, &["rx_bytes_phy", "octets_rx_ok", "HwIfInOctets"]),
    (Metric::TxBytes, &["tx_bytes_phy", "octets_tx_ok", "HwIfOutOctets"]),
    (
        Metric::RxPackets,
        &[
            "rx_packets_phy",
            "rx_total_frames",
            "frames_rx_ok",
            "HwIfInUcastPkts+HwIfInMcastPkts+HwIfInBcastPkts",
        ],
    ),
    (
        Metric::TxPackets,
        &[
            "tx_packets_phy",
            "tx_total_frames",
            "frames_tx_ok",
            "HwIfOutUcastPkts+HwIfOutMcastPkts+HwIfOutBcastPkts",
        ],
    ),
    (Metric::RdmaRxBytes, &["rx_vport_rdma_unicast_bytes"]),
    (Metric::RdmaTxBytes, &["tx_vport_rdma_unicast_bytes"]),
    (Metric::RxErrors, &["HwIfInErrors"]),
    (Metric::TxErrors, &["tx_errors_phy", "tx_err", "frames_tx_bad", "HwIfOutErrors"]),
    (Metric::RxCrcErrors, &["rx_crc_errors_phy", "rx_fcs_err_frames", "frames_rx_bad_fcs"]),
    (Metric::RxStompedCrc, &["frames_rx_stomped_crc"]),
    // That the bnxt_en and ionic counters go by the MTU is unverified.
    (Metric::RxOversize, &["rx_oversize_pkts_phy", "rx_mtu_err_frames", "frames_rx_too_long"]),
    (
        Metric::RxDiscards,
        &["rx_discards_phy", "rx_stat_discard", "frames_rx_dropped", "HwIfInDiscards"],
    ),
    (Metric::TxDiscards, &["tx_discards_phy", "tx_stat_discard", "HwIfOutDiscards"]),
    (Metric::QueueDrops, &["HwIfOutQDrops"]),
    (
        Metric::PauseRxFrames,
        &[
            "rx_pause_ctrl_phy",
            "rx_global_pause",
            "rx_pause_frames+rx_pfc_frames",
            "frames_rx_pause+frames_rx_pripause",
            "HwIfInPausePkt",
        ],
    ),
    (
        Metric::PauseTxFrames,
        &[
            "tx_pause_ctrl_phy",
            "tx_global_pause",
            "tx_pause_frames+tx_pfc_frames",
            "frames_tx_pause+frames_tx_pripause",
            "HwIfOutPausePkt",
        ],
    ),
    (Metric::PauseRxUs, &["rx_global_pause_duration", "rx_pause_1us_count"]),
    (Metric::PauseTxUs, &["tx_global_pause_duration"]),
    (Metric::PauseStorms, &["tx_pause_storm_error_events"]),
    (Metric::LinkDownCount, &["link_down_events"]),
    // bnxt_en's `rx_bits` is only its bytes times eight, so it is no denominator for a BER.
    (Metric::PhyReceivedBits, &["rx_bits_phy"]),
    (Metric::PhyCorrectedBits, &["rx_corrected_bits_phy", "rx_corrected_bits"]),
    // mlx5's `rx_symbol_err_phy` counts packets, not bits.
    (Metric::PhySymbolErrors, &["rx_pcs_symbol_err_phy", "rx_pcs_symbol_err"]),
    (Metric::FecCorrected, &["rx_fec_corrected_blocks"]),
    (Metric::FecUncorrectable, &["rx_fec_uncorrectable_blocks"]),
    (Metric::PcieRxErrors, &["rx_pci_signal_integrity"]),
    (Metric::PcieTxErrors, &["tx_pci_signal_integrity"]),
    (Metric::PcieStallEvents, &["outbound_pci_stalled_wr_events"]),
    (Metric::PcieReadStallEvents, &["outbound_pci_stalled_rd_events"]),
];

pub(super) const PORT_32_BIT: Names = &[(Metric::LinkDownCount, &["link_down_events_phy"])];

/// On bnxt_en the plain names are the port's own counters.
pub(super) const BNXT_PORT: Names =
    &[(Metric::RxBytes, &["rx_bytes"]), (Metric::TxBytes, &["tx_bytes"])];

pub(super) const BY_PRIORITY: Names = &[
    (Metric::RxBytes, &["rx_prio#_bytes", "rx_bytes_pri#"]),
    (Metric::TxBytes, &["tx_prio#_bytes", "tx_bytes_pri#"]),
    (Metric::RxPackets, &["rx_prio#_packets", "rx_packets_pri#", "frames_rx_pri_#"]),
    (Metric::TxPackets, &["tx_prio#_packets", "tx_packets_pri#", "frames_tx_pri_#"]),
    (Metric::RxDiscards, &["rx_prio#_discards", "rx_prio#_buf_discard"]),
    (Metric::PfcRxFrames, &["rx_prio#_pause", "rx_pfc_ena_frames_pri#", "HwIfInPfc#Pkt"]),
    (Metric::PfcTxFrames, &["tx_prio#_pause", "tx_pfc_ena_frames_pri#", "HwIfOutPfc#Pkt"]),
    (
        Metric::PfcRxPauseUs,
        &["rx_prio#_pause_duration", "pfc_pri#_rx_duration_us", "rx_pripause_#_1us_count"],
    ),
    (
        Metric::PfcTxPauseUs,
        &["tx_prio#_pause_duration", "pfc_pri#_tx_duration_us", "tx_pripause_#_1us_count"],
    ),
];

pub(super) const BY_LANE: Names = &[(Metric::PhyRawErrors, &["rx_err_lane_#_phy"])];
