//! Offered load against capacity: what is carried, marked, paused, dropped and sent again.
//!
//! A fluid model of the time inside a burst. The constants are this lab's own, of a plausible size.

use super::counts::Count;
use crate::scenario::{Direction, Recorded, SharedLoad};

/// The share of an overload that DCQCN takes away before a queue fills.
pub(crate) const ABSORBED_BY_ECN: f64 = 0.6;
/// Senders that obey marks keep them few: 1 to 8% in the ns-3 simulator of HPCC, at 2 to 5 times the time.
pub(super) const MARKED_AT_LEAST: f64 = 0.01;
pub(super) const MARKED_OF_EXCESS: f64 = 0.07;
const MARKED_OF_EXCESS_IF_IGNORED: f64 = 0.5;
/// Senders back off after a loss, so only this share of an overload is dropped.
const DROPPED_OF_EXCESS: f64 = 0.01;
/// 16 flows, each told at most once in 50 µs.
const MOST_CNPS_PER_S: f64 = 320_000.0;
/// A pause and its release are two frames.
const US_PER_PAUSE_FRAME: f64 = 0.9;
const MICROBURST_US: f64 = 300.0;
const MICROBURST_PACKETS: f64 = 200.0;
/// Go-back-N resends what was in flight.
pub(super) const RESENT_PER_LOSS: f64 = 300.0;
const WATCHDOG_PERIOD_S: f64 = 1.0;

/// The conditions that one direction's traffic meets.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Path<'a> {
    pub direction: &'a Direction,
    pub to_host: bool,
    pub load: f64,
    /// The share of the link that storage traffic leaves.
    pub room: f64,
    /// The most of any one second that the job communicates.
    pub busiest_second: f64,
    pub speed_gbps: f64,
    pub pcie_gbps: f64,
    pub frame_bytes: f64,
    pub frame_loss: f64,
    pub pfc: Pfc,
    pub ecn: Ecn,
    /// Why the receiver throws away every data frame, if it does.
    pub refusal: Option<Count>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pfc {
    Off,
    /// The receiver pauses a priority that the sender does not stop.
    Ignored,
    Lossless,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ecn {
    Off,
    /// The switch marks, and the NIC does not slow down.
    Ignored,
    On,
}

#[derive(Debug, Clone)]
pub(crate) struct Traffic {
    pub rates: Vec<(Count, f64)>,
    /// Shares of the link's speed.
    pub offered: f64,
    pub goodput: f64,
    /// The share of time that PCIe holds this direction up.
    pub stalled: f64,
    /// How full the sender's queue is, from 0 to 1.
    pub queue: f64,
}

impl Traffic {
    pub fn new(path: &Path) -> Self {
        let Path { direction, to_host, load, room, .. } = *path;
        if let Some(recorded) = &direction.recorded {
            return Self::replayed(path, recorded);
        }
        if let Some([shared, _]) = direction.shared {
            return Self::imposed(path, shared);
        }
        let unmet = |wanted: f64, room: f64| if wanted > room { 1.0 - room / wanted } else { 0.0 };
        let (pcie, incast) = (path.pcie_gbps / path.speed_gbps, direction.incast.max(1.0));
        // Towards the host the wire comes before PCIe; towards the switch, after it.
        let offered = if to_host { load * incast } else { load };
        let stalled = unmet(offered.min(room), pcie);
        let (queue_excess, receiver_excess, mut carried) = if to_host {
            (unmet(offered, room), stalled, offered.min(room).min(pcie))
        } else {
            let sent = offered.min(room).min(pcie);
            (0.0, unmet(sent, 1.0 / incast), sent.min(1.0 / incast))
        };
        if direction.storm || path.refusal.is_some() {
            carried *= 1e-3;
        }
        let bytes = carried * path.speed_gbps * 1e9 / 8.0;
        let packets = bytes / path.frame_bytes;

        let left = if path.ecn == Ecn::On { 1.0 - direction.absorbed } else { 1.0 };
        // A NIC marks nothing, so what its PCIe cannot take is all paused or dropped.
        let receiver_left = receiver_excess * if to_host { 1.0 } else { left };
        let (bursts, lossless) = (direction.microbursts_per_s, path.pfc == Pfc::Lossless);
        let burst_pause = if to_host { 0.0 } else { bursts * MICROBURST_US / 1e6 };
        let paused = match path.pfc {
            Pfc::Off => 0.0,
            _ if direction.storm => 0.999,
            _ => (receiver_left + burst_pause + direction.pause_share * carried).min(0.999),
        };
        let dropped = |excess: f64, hit_by_bursts: bool| {
            let in_bursts = f64::from(hit_by_bursts) * bursts * MICROBURST_PACKETS;
            f64::from(!lossless) * (packets * excess * DROPPED_OF_EXCESS + in_bursts)
        };
        let queue_drops = dropped(queue_excess * left, to_host);
        let buffer_drops = dropped(receiver_left, !to_host);

        let queue = if direction.storm { 1.0 } else { queue_excess.max(receiver_excess) };
        let for_the_queue = match path.ecn {
            _ if queue <= 0.0 => 0.0,
            Ecn::On if !direction.storm => MARKED_AT_LEAST.min(queue) + MARKED_OF_EXCESS * queue,
            _ => MARKED_OF_EXCESS_IF_IGNORED * queue,
        };
        let marked_share = (direction.ecn_share * carried + for_the_queue).min(1.0);
        let marks = f64::from(path.ecn != Ecn::Off)
            * (packets * marked_share + bursts * MICROBURST_PACKETS);
        let corrupt = packets * (path.frame_loss + direction.corrupt_share).min(1.0);
        let refused = f64::from(path.refusal.is_some()) * packets;
        let lost = queue_drops + buffer_drops + corrupt + refused;
        let lost_share = if packets > 0.0 { (lost / packets).min(1.0) } else { 0.0 };
        let useful = (1.0 - lost_share) / (1.0 + lost_share * RESENT_PER_LOSS);

        let mut rates = vec![
            (Count::Bytes, bytes),
            (Count::Packets, packets),
            (Count::CrcErrors, corrupt),
            (Count::QueueDrops, queue_drops),
            (Count::BufferDrops, buffer_drops),
            (Count::PausedUs, paused * 1e6),
            (Count::Pauses, pause_frames(paused, path.speed_gbps)),
            (Count::Storms, f64::from(direction.storm) / WATCHDOG_PERIOD_S),
            (Count::EcnMarks, marks),
            (Count::Cnps, cnps(marks)),
            (Count::Gaps, lost * useful),
            (Count::Timeouts, lost * 0.01),
            (Count::StalledSeconds, f64::from(stalled * path.busiest_second > 0.3)),
        ];
        rates.extend(path.refusal.map(|reason| (reason, refused)));
        // Fan-in can ask no more of a host's link than its speed.
        let offered = offered.min(load.max(1.0));
        Self { rates, offered, goodput: carried * useful, stalled, queue }
    }

    fn replayed(path: &Path, recorded: &Recorded) -> Self {
        let rates = vec![
            (Count::Bytes, recorded.bytes),
            (Count::Packets, recorded.packets),
            (Count::Pauses, recorded.pauses),
            (Count::PausedUs, recorded.paused_us),
            (Count::EcnMarks, recorded.marks),
            (Count::EarlierMarks, recorded.earlier_marks),
            (Count::Cnps, recorded.cnps),
            (Count::Gaps, recorded.gaps),
            (Count::QueueDrops, recorded.drops),
            // With FEC on, a frame is damaged only by a codeword that FEC gave up on.
            (Count::CrcErrors, recorded.crc_errors),
            (Count::Uncorrectable, recorded.crc_errors),
            (Count::EffectiveErrors, recorded.crc_errors),
        ];
        let offered = recorded.bytes * 8.0 / (path.speed_gbps * 1e9);
        Self { rates, offered, goodput: offered, stalled: 0.0, queue: 0.0 }
    }

    fn imposed(path: &Path, shared: SharedLoad) -> Self {
        let bytes = shared.carried * path.speed_gbps * 1e9 / 8.0;
        let packets = bytes / path.frame_bytes;
        let paused = shared.paused.max(path.direction.pause_share * shared.carried);
        let rates = vec![
            (Count::Bytes, bytes),
            (Count::Packets, packets),
            (Count::CrcErrors, packets * path.frame_loss.min(1.0)),
            (Count::PausedUs, paused * 1e6),
            (Count::Pauses, pause_frames(paused, path.speed_gbps)),
            (Count::EcnMarks, packets * shared.marked),
            (Count::EarlierMarks, packets * shared.marked_earlier),
            (Count::Cnps, cnps(packets * shared.answered)),
        ];
        let (offered, queue) = (shared.carried, shared.marked.max(shared.paused));
        Self { rates, offered, goodput: offered, stalled: 0.0, queue }
    }
}

/// Short pauses while they are rare; a long one is renewed at half of its 65535 quanta of 512 bits.
pub(super) fn pause_frames(paused: f64, speed_gbps: f64) -> f64 {
    let renewal_us = 65535.0 * 512.0 / (speed_gbps * 1e3) / 2.0;
    paused * 1e6 / (US_PER_PAUSE_FRAME + paused * renewal_us)
}

fn cnps(marks_per_s: f64) -> f64 {
    MOST_CNPS_PER_S * -(-marks_per_s / MOST_CNPS_PER_S).exp_m1()
}
