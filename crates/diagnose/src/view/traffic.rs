//! Load, pause time, drops and QoS settings at one end, from whichever counters it offers.

use std::collections::{BTreeMap, BTreeSet};

use basics::{Delta, PerSecond, Share};
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

use crate::view::end::End;
use crate::view::subject::Subject;
use crate::window::{Doubt, Rise};

/// A pause frame asks for at most 65,535 quanta of 512 bit times (IEEE 802.3 annex 31B).
const LONGEST_PAUSE_BITS: f64 = 65_535.0 * 512.0;
/// Far under one round trip on any cable. Frames that were timed at less were not all timed.
const SHORTEST_PAUSE_S: f64 = 1e-8;
/// A priority with less of the bytes than this carries control traffic only.
const DATA_PRIORITY_SHARE: f64 = 0.1;
/// Far more than control traffic moves in any window.
pub(crate) const BYTES_OF_REAL_TRAFFIC: f64 = 1e10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Rx,
    Tx,
}

impl Direction {
    pub fn pick<T>(self, rx: T, tx: T) -> T {
        if self == Self::Rx { rx } else { tx }
    }
}

/// How much of the window a transmitter was held back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Paused {
    pub share: Share,
    pub priority: Option<u16>,
    /// Only frames were counted, so the share is the most that they could have asked for.
    pub frames: Option<Rise>,
}

impl Subject<'_> {
    /// The share of the line that this end received or sent, counted at either end.
    pub fn load(self, direction: Direction) -> Option<Share> {
        let share = |end: &End<'_>, metric| self.share_of_the_line(end.rise(metric)?.rate()?);
        let own = share(self.end, direction.pick(Metric::RxBytes, Metric::TxBytes));
        own.or_else(|| share(self.other?, direction.pick(Metric::TxBytes, Metric::RxBytes)))
    }

    pub fn share_of_the_line(self, bytes: PerSecond) -> Option<Share> {
        Some(Share((bytes.0 * 8.0 / (self.line().speed?.0 * 1e9)).min(1.0)))
    }

    /// The load in the busier direction.
    pub fn peak_load(self) -> Option<Share> {
        [Direction::Rx, Direction::Tx]
            .into_iter()
            .filter_map(|direction| self.load(direction))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// False when the share was not measured.
    pub fn reaches(self, share: Option<Share>, name: LimitName) -> bool {
        share.zip(self.limit(name)).is_some_and(|(share, least)| share.0 >= least.value)
    }

    /// The bytes in the busier direction, counted at either end.
    pub fn carried(self) -> Option<Delta> {
        let rises = |end: &End<'_>| [Metric::RxBytes, Metric::TxBytes].map(|it| end.rise(it));
        self.both_ends().flat_map(rises).filter_map(|rise| Some(rise?.count)).max()
    }

    /// Of the packets that an EFA device sent.
    pub fn resent_share(self) -> Option<Share> {
        let count = |metric| self.end.rise(metric)?.exact().map(Delta::as_f64);
        let (resent, sent) = (count(Metric::RdmaResentPackets)?, count(Metric::RdmaTxPackets)?);
        (sent > 0.0).then(|| Share(resent / sent))
    }

    /// Enough crossed the link, over a measured window, for quiet counters to mean something.
    pub fn is_loaded(self) -> bool {
        let least = self.limit(LimitName::CarriedBytes).filter(|_| self.peak_load().is_some());
        least.zip(self.carried()).is_some_and(|(least, bytes)| bytes.as_f64() >= least.value)
    }

    /// "91% load", for the end of a sentence.
    pub fn load_in_words(self, direction: Direction) -> String {
        self.load(direction)
            .map_or_else(|| "an unknown load".to_owned(), |load| format!("{load} load"))
    }

    /// How long this end was paused by the other. Either end may have timed it.
    pub fn paused(self) -> Option<Paused> {
        self.pause_frames_going(Direction::Rx, Direction::Tx)
    }

    /// How long this end paused the other.
    pub fn pausing(self) -> Option<Paused> {
        self.pause_frames_going(Direction::Tx, Direction::Rx)
    }

    fn pause_frames_going(self, here: Direction, there: Direction) -> Option<Paused> {
        let views =
            || std::iter::once((self.end, here)).chain(self.other.map(|other| (other, there)));
        // A lower bound can pass a limit, but cannot stay within one.
        let cleared = views()
            .filter_map(|(end, direction)| timed_pause(end, direction, Rise::least_rate))
            .filter(|paused| self.reaches(Some(paused.share), LimitName::PausedShare));
        let timed = views()
            .filter_map(|(end, direction)| timed_pause(end, direction, Rise::peak_rate))
            .chain(cleared)
            .max_by(|a, b| a.share.0.total_cmp(&b.share.0));
        let bounded = views()
            .filter_map(|(end, direction)| self.counted_pause(end, direction))
            .max_by(|a, b| a.share.0.total_cmp(&b.share.0));
        // A NIC times pauses only for the kinds that it obeys, so frames with no time still count.
        let covers_the_frames = |timed: &Paused| {
            let frames = bounded.and_then(|it| it.frames?.rate()).map_or(0.0, |rate| rate.0);
            timed.share.0 > frames * SHORTEST_PAUSE_S
        };
        timed.filter(covers_the_frames).or(bounded).or(timed)
    }

    fn counted_pause(self, end: &End<'_>, direction: Direction) -> Option<Paused> {
        let by_priority = end.rises(direction.pick(Metric::PfcRxFrames, Metric::PfcTxFrames));
        let whole = [
            direction.pick(Metric::PfcRxFrames, Metric::PfcTxFrames),
            direction.pick(Metric::PauseRxFrames, Metric::PauseTxFrames),
        ];
        let (priority, frames) =
            busiest(by_priority, whole.into_iter().filter_map(|metric| end.whole_rise(metric)))?;
        let asked_bits = frames.exact()?.as_f64() * LONGEST_PAUSE_BITS;
        let share = if frames.happened() {
            asked_bits / self.line().speed?.bits_in(frames.interval()?)
        } else {
            0.0
        };
        Some(Paused { share: Share(share.min(1.0)), priority, frames: Some(frames) })
    }

    /// The share of the window in which an InfiniBand port had data and no credit to send it.
    ///
    /// NVIDIA's ibdiagnet manual gives Tick + 1 bytes a tick: 8 on Quantum switches, and 32 a lane
    /// on older ones. None was found for adapters, so Quantum's stands in for an unread tick.
    pub fn stalled_share(self) -> Option<Share> {
        const QUANTUM_TICK: f64 = 7.0;
        let ticks = self.end.rise(Metric::IbXmitWait).filter(|_| self.is_infiniband())?.rate()?;
        let tick = self.end.number(Metric::IbTick).unwrap_or(QUANTUM_TICK);
        let lanes = self.line().width.filter(|_| tick > QUANTUM_TICK).map_or(1.0, f64::from);
        let bits_not_sent = ticks.0 * (tick + 1.0) * lanes * 8.0;
        Some(Share((bits_not_sent / (self.line().speed?.0 * 1e9)).min(1.0)))
    }

    /// The share of the time that the port was measured to be paused, or without credits.
    pub fn held_share(self) -> Option<Share> {
        let timed_pause = self.paused().filter(|paused| paused.frames.is_none());
        timed_pause.map(|paused| paused.share).or_else(|| self.stalled_share())
    }

    pub fn packets(self, direction: Direction) -> Option<f64> {
        let own = || self.end.rise(direction.pick(Metric::RxPackets, Metric::TxPackets))?.exact();
        let far =
            || self.other?.rise(direction.pick(Metric::TxPackets, Metric::RxPackets))?.exact();
        own().or_else(far).map(Delta::as_f64).filter(|packets| *packets > 0.0)
    }

    /// The share of the packets it sent that this switch port marked.
    pub fn marked_share(self) -> Option<Share> {
        let (_, marks) =
            busiest(self.end.rises(Metric::EcnMarked), self.end.whole_rise(Metric::EcnMarked))?;
        Some(Share((marks.exact()?.as_f64() / self.packets(Direction::Tx)?).min(1.0)))
    }

    /// Marks received, or CNPs handled for what it sent, as a share of this NIC's packets.
    pub fn congestion_signals(self, direction: Direction) -> Option<Share> {
        let signals =
            self.end.rise(direction.pick(Metric::RdmaEcnReceived, Metric::RdmaCnpHandled))?;
        self.share_of_packets(signals, direction)
    }

    /// A count as a share of this end's packets. After a clear it is the least that it can be.
    pub fn share_of_packets(self, counted: Rise, direction: Direction) -> Option<Share> {
        // At most, the line was full of such packets for the whole window.
        let at_line_rate = || {
            let since = self.end.rise(direction.pick(Metric::RxPackets, Metric::TxPackets))?;
            let load =
                self.least_load(direction).filter(|load| since.happened() && load.0 > 0.0)?;
            Some(since.count.as_f64() / load.0)
        };
        let packets = self.packets(direction).or_else(at_line_rate)?;
        matches!(counted.doubt, None | Some(Doubt::Cleared))
            .then(|| Share((counted.count.as_f64() / packets).min(1.0)))
    }

    /// The bytes since a clear, spread over the whole window.
    pub fn least_load(self, direction: Direction) -> Option<Share> {
        let bytes = self.end.rise(direction.pick(Metric::RxBytes, Metric::TxBytes))?;
        self.share_of_the_line(bytes.least_rate()?)
    }

    /// So few drops are what a port filters on any day: neighbour discovery, strays, multicast.
    pub fn is_stray(self, drops: Delta) -> bool {
        let window = self.end.window.counters().find_map(|counter| counter.rise().interval());
        self.limit(LimitName::StrayDropsASecond)
            .is_some_and(|limit| drops.as_f64() <= limit.value * window.map_or(1.0, |it| it.0))
    }

    /// The share of the bytes that each priority carried, on a loaded link. Where the NIC counts
    /// its RDMA bytes, and they fit in the lossless priorities, the rest is not the job's.
    pub fn traffic_by_priority(self) -> Option<BTreeMap<u16, Share>> {
        let mut bytes: BTreeMap<u16, f64> = BTreeMap::new();
        for (priority, rise) in
            [Metric::RxBytes, Metric::TxBytes].into_iter().flat_map(|metric| self.end.rises(metric))
        {
            *bytes.entry(priority).or_default() += rise.count.as_f64();
        }
        let rdma = [Metric::RdmaRxBytes, Metric::RdmaTxBytes].into_iter();
        let rdma: f64 = rdma.filter_map(|it| Some(self.end.rise(it)?.exact()?.as_f64())).sum();
        let lossless = self.end.lossless_priorities().unwrap_or_default();
        let carried: f64 = lossless.iter().filter_map(|priority| bytes.get(priority)).sum();
        if rdma > BYTES_OF_REAL_TRAFFIC && carried >= rdma * (1.0 - DATA_PRIORITY_SHARE) {
            bytes.retain(|priority, _| lossless.contains(priority));
        }
        let all: f64 = bytes.values().sum();
        // After a clear there is no rate, but the bytes since then still share out truly.
        let is_enough =
            self.peak_load().map_or(all > BYTES_OF_REAL_TRAFFIC, |_| all > 0.0 && self.is_loaded());
        is_enough.then(|| {
            bytes.into_iter().map(|(priority, bytes)| (priority, Share(bytes / all))).collect()
        })
    }

    /// Whether this end marks, or reacts to marks.
    pub fn has_ecn(self) -> Option<bool> {
        let (end, mut parts) = (self.end, self.end.values(Metric::EcnEnabled));
        // A NIC sets it by priority, and only the data's priority matters.
        if let Some(data) = self.data_priorities().filter(|_| end.is_host()) {
            parts.retain(|priority, _| data.contains(priority));
        }
        let by_profile = || Some(end.profile(Metric::EcnProfile, Metric::EcnProfiles)? == "on");
        if parts.is_empty() {
            end.flag(Metric::EcnEnabled).or_else(by_profile)
        } else {
            Some(parts.values().any(|on| on.as_flag() == Some(true)))
        }
    }

    /// Whether the data runs without PFC, so that a full queue drops by design.
    pub fn is_lossy(self) -> bool {
        self.end.lossless_priorities().is_some_and(|lossless| {
            self.data_priorities().map_or(lossless.is_empty(), |data| data.is_disjoint(&lossless))
        })
    }

    /// Whether so many lost packets take too little of the time spent communicating to matter.
    pub fn loses_little_to(self, lost: Rise, direction: Direction) -> bool {
        let waited = lost.rate().zip(self.limit(LimitName::LossSeconds));
        let waited = waited.map(|(rate, each)| Share((rate.0 * each.value).min(1.0)));
        let share = waited.map(|waited| self.while_communicating(direction, waited));
        self.is_loaded() && share.is_some() && !self.reaches(share, LimitName::LostTimeShare)
    }

    /// The priorities that RoCE data is seen, or else set, to use.
    pub fn data_priorities(self) -> Option<BTreeSet<u16>> {
        let seen = self.traffic_by_priority().or_else(|| self.reversed()?.traffic_by_priority());
        let carrying = seen.map(|shares| {
            shares
                .into_iter()
                .filter(|(_, share)| share.0 >= DATA_PRIORITY_SHARE)
                .map(|(priority, _)| priority)
                .collect()
        });
        carrying.or_else(|| {
            let set = self.both_ends().find_map(|end| end.whole(Metric::QosRocePriority))?;
            Some(BTreeSet::from([set]))
        })
    }
}

impl End<'_> {
    /// The priorities that PFC is on for.
    pub fn lossless_priorities(&self) -> Option<BTreeSet<u16>> {
        let stated = self.values(Metric::PfcEnabled);
        if stated.is_empty() {
            let listed = self.profile(Metric::PfcProfile, Metric::PfcProfiles);
            let listed = listed.map(|it| it.split(',').filter_map(|it| it.parse().ok()).collect());
            return listed.or_else(|| self.priorities_with_pause_counters());
        }
        let on = stated.into_iter().filter(|(_, on)| on.as_flag() == Some(true));
        Some(on.map(|(priority, _)| priority).collect())
    }

    /// mlx5 counts the bytes of all eight priorities, and the pauses only of those with PFC.
    fn priorities_with_pause_counters(&self) -> Option<BTreeSet<u16>> {
        let paused: BTreeSet<u16> = self.rises(Metric::PfcRxPauseUs).into_keys().collect();
        let is_whole = self.is_host() && self.rises(Metric::TxBytes).len() == 8;
        (is_whole && (1..8).contains(&paused.len())).then_some(paused)
    }
}

fn timed_pause(
    end: &End<'_>,
    direction: Direction,
    rate: fn(Rise) -> Option<PerSecond>,
) -> Option<Paused> {
    let by_priority = end.rises(direction.pick(Metric::PfcRxPauseUs, Metric::PfcTxPauseUs));
    let (priority, time) =
        busiest(by_priority, end.whole_rise(direction.pick(Metric::PauseRxUs, Metric::PauseTxUs)))?;
    Some(Paused { share: Share((rate(time)?.0 / 1e6).min(1.0)), priority, frames: None })
}

/// The part that rose most, or a port-wide counter that rose more than all parts together.
pub(crate) fn busiest(
    parts: BTreeMap<u16, Rise>,
    whole: impl IntoIterator<Item = Rise>,
) -> Option<(Option<u16>, Rise)> {
    let in_parts = parts.values().copied().reduce(Rise::plus);
    let beyond_parts = whole
        .into_iter()
        .filter(|whole| in_parts.is_none_or(|parts| whole.count.0 / 2 > parts.count.0));
    let part = parts
        .into_iter()
        .max_by_key(|(_, rise)| rise.count)
        .map(|(number, rise)| (rise.happened().then_some(number), rise));
    beyond_parts.max_by_key(|whole| whole.count).map(|whole| (None, whole)).or(part)
}

pub(crate) fn priorities_in_words(priorities: &BTreeSet<u16>) -> String {
    match priorities.iter().map(u16::to_string).collect::<Vec<_>>()[..] {
        [] => "no priority".to_owned(),
        [ref one] => format!("priority {one}"),
        ref several => format!("priorities {}", several.join(", ")),
    }
}

/// " on priority 3", or nothing when the part is not known.
pub(crate) fn on_part(kind: &str, number: Option<u16>) -> String {
    number.map(|number| format!(" on {kind} {number}")).unwrap_or_default()
}
