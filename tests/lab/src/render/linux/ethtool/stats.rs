//! `ethtool -S`, in each driver's own names. Most per-queue rows are left out.

use std::fmt::{Display, Write as _};

use crate::model::{Count, Counts, End, Since, Totals, whole};
use crate::render::units::wrap32;
use crate::render::{Answer, PortView};
use crate::scenario::Driver;

struct Rows(String);

impl Rows {
    fn add(&mut self, name: impl Display, count: u64) {
        let _ = writeln!(self.0, "     {name}: {count}");
    }

    fn zeros(&mut self, names: &str) {
        for name in names.split_whitespace() {
            self.add(name, 0);
        }
    }
}

/// What the drivers' rows are made from.
struct Stats<'a> {
    port: &'a PortView<'a>,
    totals: Totals,
    /// The little that the kernel's own stack has carried; RDMA bypasses it.
    kernel_packets: u64,
}

impl Stats<'_> {
    fn on(&self, priority: u8, count: u64) -> u64 {
        if priority == self.port.physics.priority(End::Nic) { count } else { 0 }
    }

    /// Bytes and packets. Storage has priority 0.
    fn carried(&self, priority: u8, counts: &Counts) -> [u64; 2] {
        counts.of_class(priority == self.port.physics.priority(End::Nic), priority == 0)
    }

    /// Pause frames and microseconds by direction: received ones slow what we send.
    fn pauses(&self) -> [(&'static str, u64, u64); 2] {
        let Totals { rx, tx, .. } = &self.totals;
        let obeyed =
            if self.port.physics.pauses_work(End::Switch) { tx[Count::PausedUs] } else { 0 };
        [("rx", tx[Count::Pauses], obeyed), ("tx", rx[Count::Pauses], rx[Count::PausedUs])]
    }

    fn ways(&self) -> [(&'static str, &Counts); 2] {
        [("rx", &self.totals.rx), ("tx", &self.totals.tx)]
    }
}

pub(super) fn print(port: &PortView) -> Answer {
    let stats = Stats {
        port,
        totals: port.totals(Since::Clear),
        kernel_packets: whole(port.call.uptime_s() / 15.0),
    };
    let mut rows = Rows("NIC statistics:\n".into());
    match port.physics.nic.driver {
        Driver::Mlx5 => mlx5(&mut rows, &stats),
        Driver::BnxtEn => bnxt(&mut rows, &stats),
        Driver::Ionic => ionic(&mut rows, &stats),
    }
    Answer::success(rows.0)
}

fn kernel(rows: &mut Rows, stats: &Stats, suffix: &str) {
    for way in ["rx", "tx"] {
        rows.add(format_args!("{way}{suffix}_packets"), stats.kernel_packets);
        rows.add(format_args!("{way}{suffix}_bytes"), stats.kernel_packets * 180);
    }
}

fn mlx5(rows: &mut Rows, stats: &Stats) {
    kernel(rows, stats, "");
    rows.zeros("tx_queue_stopped tx_queue_dropped rx_wqe_err rx_buff_alloc_err rx_out_of_buffer");
    let vport = stats.port.counted_link().map(|link| link.totals(Since::Boot));
    let (rx, tx) = vport.map(|totals| (totals.rx, totals.tx)).unwrap_or_default();
    for (way, counts) in [("rx", &rx), ("tx", &tx)] {
        let storage = counts[Count::StorageBytes];
        rows.add(format_args!("{way}_vport_unicast_bytes"), stats.kernel_packets * 180 + storage);
        let counts = counts.clone().of_rdma();
        rows.add(format_args!("{way}_vport_rdma_unicast_packets"), counts[Count::Packets]);
        rows.add(format_args!("{way}_vport_rdma_unicast_bytes"), counts[Count::Bytes]);
    }
    // The driver lists the port's rows on a virtual function too, which may not read them.
    let mut of_the_port = Rows(String::new());
    mlx5_port(&mut of_the_port, stats);
    mlx5_pcie(&mut of_the_port, stats, &stats.port.totals(Since::Boot));
    mlx5_priorities(&mut of_the_port, stats);
    if stats.port.is_virtual() {
        let names = of_the_port.0.lines().filter_map(|row| row.split(':').next());
        names.for_each(|name| rows.zeros(name));
    } else {
        rows.0 += &of_the_port.0;
    }
    kernel(rows, stats, "0");
}

fn mlx5_port(rows: &mut Rows, stats: &Stats) {
    let rx = &stats.totals.rx;
    for (way, counts) in stats.ways() {
        rows.add(format_args!("{way}_packets_phy"), counts[Count::Packets]);
        rows.add(format_args!("{way}_bytes_phy"), counts[Count::Bytes]);
    }
    rows.add("rx_crc_errors_phy", rx[Count::CrcErrors]);
    rows.add("rx_oversize_pkts_phy", rx[Count::Oversize]);
    rows.zeros("rx_in_range_len_errors_phy rx_out_of_range_len_phy rx_symbol_err_phy");
    for (way, frames, _) in stats.pauses() {
        rows.add(format_args!("{way}_mac_control_phy"), frames);
        rows.add(format_args!("{way}_pause_ctrl_phy"), frames);
    }
    rows.add("rx_discards_phy", rx[Count::BufferDrops]);
    rows.zeros(
        "tx_discards_phy tx_errors_phy rx_undersize_pkts_phy rx_fragments_phy rx_jabbers_phy",
    );
    rows.add("link_down_events_phy", wrap32(stats.totals.flaps));
    rows.add("rx_pcs_symbol_err_phy", rx[Count::EffectiveErrors]);
    rows.add("rx_corrected_bits_phy", rx.corrected_bits());
    // The driver has rows for four lanes, whatever the width.
    for (lane, errors) in rx.lanes.iter().take(4).enumerate() {
        rows.add(format_args!("rx_err_lane_{lane}_phy"), *errors);
    }
}

fn mlx5_pcie(rows: &mut Rows, stats: &Stats, since_boot: &Totals) {
    rows.add("rx_pci_signal_integrity", since_boot.rx[Count::PcieErrors]);
    rows.add("tx_pci_signal_integrity", 3);
    let stalls = [("rd", End::Switch, &since_boot.tx), ("wr", End::Nic, &since_boot.rx)];
    for (kind, receiver, _) in stalls {
        let share =
            f64::from(stats.port.is_up()) * stats.port.physics.towards(receiver).traffic.stalled;
        rows.add(format_args!("outbound_pci_stalled_{kind}"), whole(share * 100.0));
    }
    for (kind, _, counts) in stalls {
        rows.add(format_args!("outbound_pci_stalled_{kind}_events"), counts[Count::StalledSeconds]);
    }
}

/// Pause rows exist only for the priorities with PFC on.
fn mlx5_priorities(rows: &mut Rows, stats: &Stats) {
    let rx = &stats.totals.rx;
    for priority in 0..8 {
        for (way, counts) in stats.ways() {
            rows.add(
                format_args!("{way}_prio{priority}_bytes"),
                stats.carried(priority, counts)[0],
            );
            rows.add(
                format_args!("{way}_prio{priority}_packets"),
                stats.carried(priority, counts)[1],
            );
        }
        rows.add(
            format_args!("rx_prio{priority}_discards"),
            stats.on(priority, rx[Count::BufferDrops]),
        );
    }
    for &priority in &stats.port.physics.nic.qos.pfc {
        for (way, frames, micros) in stats.pauses() {
            rows.add(format_args!("{way}_prio{priority}_pause"), stats.on(priority, frames));
            rows.add(
                format_args!("{way}_prio{priority}_pause_duration"),
                stats.on(priority, micros),
            );
        }
        let transitions = stats.on(priority, stats.totals.tx[Count::Pauses] / 2);
        rows.add(format_args!("rx_prio{priority}_pause_transition"), transitions);
    }
    rows.add("tx_pause_storm_warning_events", rx[Count::Storms]);
    rows.add("tx_pause_storm_error_events", rx[Count::Storms]);
    rows.zeros("module_unplug module_bus_stuck module_high_temp module_bad_shorted");
}

fn bnxt(rows: &mut Rows, stats: &Stats) {
    let rx = &stats.totals.rx;
    rows.add("[0]: rx_ucast_packets", stats.kernel_packets);
    rows.add("[0]: tx_ucast_packets", stats.kernel_packets);
    rows.add("[0]: rx_discards", 0);
    for ((way, counts), (_, frames, micros)) in stats.ways().into_iter().zip(stats.pauses()) {
        rows.add(format_args!("{way}_total_frames"), counts[Count::Packets]);
        rows.add(format_args!("{way}_bytes"), counts[Count::Bytes]);
        rows.add(format_args!("{way}_pause_frames"), 0);
        rows.add(format_args!("{way}_pfc_frames"), frames);
        for priority in 0..8 {
            rows.add(
                format_args!("{way}_pfc_ena_frames_pri{priority}"),
                stats.on(priority, frames),
            );
            rows.add(
                format_args!("pfc_pri{priority}_{way}_duration_us"),
                stats.on(priority, micros),
            );
            rows.add(
                format_args!("pfc_pri{priority}_{way}_transitions"),
                stats.on(priority, frames / 2),
            );
            rows.add(format_args!("{way}_bytes_pri{priority}"), stats.carried(priority, counts)[0]);
        }
    }
    rows.add("rx_fcs_err_frames", rx[Count::CrcErrors]);
    rows.add("rx_mtu_err_frames", rx[Count::Oversize]);
    rows.add("rx_stat_discard", rx[Count::BufferDrops]);
    rows.zeros("rx_stat_err tx_fcs_err_frames tx_err tx_stat_discard tx_stat_error");
    rows.add("link_down_events", stats.totals.flaps);
    rows.add("continuous_pause_events", rx[Count::Storms]);
    rows.add("rx_bits", rx[Count::Bytes].wrapping_mul(8));
    rows.add("rx_pcs_symbol_err", rx[Count::EffectiveErrors]);
    rows.add("rx_corrected_bits", rx.corrected_bits());
    rows.add("rx_fec_corrected_blocks", rx.corrected_codewords());
    rows.add("rx_fec_uncorrectable_blocks", rx[Count::Uncorrectable]);
}

fn ionic(rows: &mut Rows, stats: &Stats) {
    let rx = &stats.totals.rx;
    kernel(rows, stats, "");
    rows.zeros("hw_tx_dropped hw_rx_dropped hw_rx_over_errors hw_rx_missed_errors");
    for ((way, counts), (_, frames, micros)) in stats.ways().into_iter().zip(stats.pauses()) {
        rows.add(format_args!("frames_{way}_ok"), counts[Count::Packets]);
        rows.add(format_args!("octets_{way}_ok"), counts[Count::Bytes]);
        rows.add(format_args!("frames_{way}_pause"), 0);
        rows.add(format_args!("frames_{way}_pripause"), frames);
        for priority in 0..8 {
            rows.add(
                format_args!("frames_{way}_pri_{priority}"),
                stats.carried(priority, counts)[1],
            );
            rows.add(
                format_args!("{way}_pripause_{priority}_1us_count"),
                stats.on(priority, micros),
            );
        }
    }
    rows.add("frames_rx_bad_fcs", rx[Count::CrcErrors]);
    rows.add("frames_rx_bad_all", rx[Count::CrcErrors]);
    rows.add("frames_rx_too_long", rx[Count::Oversize]);
    rows.add("frames_rx_dropped", rx[Count::BufferDrops]);
    rows.zeros("frames_rx_stomped_crc frames_tx_bad rx_pause_1us_count frames_tx_truncated");
}
