//! Each RDMA driver's counters, as sysfs and `rdma statistic` both give them.

use crate::model::{Count, Counts, Since};
use crate::render::PortView;
use crate::render::units::wrap32;
use crate::scenario::Driver;

type Rows = Vec<(&'static str, u64)>;

/// Received and sent, over all of a bond's members.
fn totals(port: &PortView) -> (Counts, Counts) {
    let members = port.counted_link().map(|link| link.members()).unwrap_or_default();
    let each = members.into_iter().map(|member| member.totals(Since::Boot));
    each.fold(Default::default(), |(rx, tx): (Counts, Counts), more| {
        (rx.plus(&more.rx.of_rdma()), tx.plus(&more.tx.of_rdma()))
    })
}

fn with_zeros(mut rows: Rows, zeros: &'static str) -> Rows {
    rows.extend(zeros.split_whitespace().map(|name| (name, 0)));
    rows
}

/// The `counters` folder. Data is counted in 4-byte words.
pub(super) fn standard(port: &PortView) -> Rows {
    let (rx, tx) = totals(port);
    let mut rows = vec![
        ("port_rcv_data", rx[Count::Bytes] / 4),
        ("port_rcv_packets", rx[Count::Packets]),
        ("port_xmit_data", tx[Count::Bytes] / 4),
        ("port_xmit_packets", tx[Count::Packets]),
        ("unicast_rcv_packets", rx[Count::Packets]),
        ("unicast_xmit_packets", tx[Count::Packets]),
    ];
    // These stop at their maximum, and RoCE leaves them at 0.
    let narrow = [
        ("link_downed", port.totals(Since::Boot).flaps, 8),
        ("port_rcv_errors", rx[Count::CrcErrors], 16),
        ("port_xmit_wait", port.waited_ticks(Since::Boot), 32),
        ("symbol_error", rx[Count::EffectiveErrors], 16),
    ];
    let counts = u64::from(port.physics.nic.infiniband);
    rows.extend(narrow.map(|(name, count, bits)| (name, counts * count.min((1 << bits) - 1))));
    with_zeros(
        rows,
        "VL15_dropped excessive_buffer_overrun_errors link_error_recovery \
         local_link_integrity_errors multicast_rcv_packets multicast_xmit_packets \
         port_rcv_constraint_errors port_rcv_remote_physical_errors \
         port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_discards",
    )
}

/// The `hw_counters` folder.
pub(super) fn hardware(port: &PortView) -> Rows {
    let (rx, tx) = totals(port);
    let marks = rx[Count::EcnMarks].wrapping_add(rx[Count::EarlierMarks]);
    let reacts = port.physics.nic.qos.ecn;
    match port.physics.nic.driver {
        Driver::Mlx5 => with_zeros(
            vec![
                ("rx_write_requests", wrap32(rx[Count::Packets] / 128)),
                ("out_of_sequence", wrap32(rx[Count::Gaps])),
                ("packet_seq_err", wrap32(tx[Count::Gaps])),
                ("local_ack_timeout_err", wrap32(tx[Count::Timeouts])),
                ("roce_adp_retrans", wrap32(tx[Count::Timeouts])),
                ("rp_cnp_ignored", if reacts { 0 } else { tx[Count::Cnps] }),
                ("rp_cnp_handled", if reacts { tx[Count::Cnps] } else { 0 }),
                ("np_ecn_marked_roce_packets", marks),
                ("np_cnp_sent", rx[Count::Cnps]),
            ],
            "rx_read_requests rx_atomic_requests rx_dct_connect out_of_buffer duplicate_request \
             rnr_nak_retry_err implied_nak_seq_err resp_local_length_error resp_cqe_error \
             req_cqe_error req_remote_invalid_request req_remote_access_errors \
             resp_remote_access_errors resp_cqe_flush_error req_cqe_flush_error roce_adp_retrans_to \
             roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans rx_icrc_encapsulated",
        ),
        Driver::BnxtEn => with_zeros(
            vec![
                ("rx_pkts", rx[Count::Packets]),
                ("rx_bytes", rx[Count::Bytes]),
                ("tx_pkts", tx[Count::Packets]),
                ("tx_bytes", tx[Count::Bytes]),
                ("to_retransmits", tx[Count::Timeouts]),
                ("seq_err_naks_rcvd", tx[Count::Gaps]),
                ("oos_drop_count", rx[Count::Gaps]),
                ("tx_cnp_pkts", rx[Count::Cnps]),
                ("rx_cnp_pkts", tx[Count::Cnps]),
                ("rx_ecn_marked_pkts", marks),
            ],
            "recoverable_errors max_retry_exceeded rnr_naks_rcvd missing_resp dup_req",
        ),
        Driver::Ionic => with_zeros(
            vec![
                ("tx_rdma_ucast_bytes", tx[Count::Bytes]),
                ("tx_rdma_ucast_pkts", tx[Count::Packets]),
                ("tx_rdma_cnp_pkts", rx[Count::Cnps]),
                ("rx_rdma_ucast_bytes", rx[Count::Bytes]),
                ("rx_rdma_ucast_pkts", rx[Count::Packets]),
                ("rx_rdma_cnp_pkts", tx[Count::Cnps]),
                ("rx_rdma_ecn_pkts", marks),
                ("req_rx_pkt_seq_err", tx[Count::Gaps]),
                ("resp_rx_outouf_seq", rx[Count::Gaps]),
                ("tx_rdma_ack_timeout", tx[Count::Timeouts]),
            ],
            "tx_rdma_mcast_bytes tx_rdma_mcast_pkts rx_rdma_mcast_bytes rx_rdma_mcast_pkts \
             req_rx_rnr_retry_err req_rx_cqe_err resp_rx_dup_request resp_rx_outof_buf resp_rx_cqe_err",
        ),
    }
}

/// In switchdev mode a port has only its virtual function's queue-pair counters, under other names.
pub(super) fn of_vport(function: Option<&PortView>, uplink: &PortView) -> Vec<(String, u64)> {
    let of_the_device =
        |name: &str| ["np_", "rp_", "rx_icrc"].iter().any(|it| name.starts_with(it));
    let rows = hardware(function.unwrap_or(uplink)).into_iter().filter(|row| !of_the_device(row.0));
    rows.map(|(name, count)| (format!("vport_{name}"), function.map_or(0, |_| count))).collect()
}
