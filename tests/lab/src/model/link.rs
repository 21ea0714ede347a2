//! One link: who is at its ends, its state before and after mending, and its past.

use std::sync::OnceLock;

use super::counts::{Count, Counts};
use super::noise::{Seed, whole};
use super::physics::{Physics, Span};
use super::traffic::pause_frames;
use crate::scenario::Past;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Nic,
    Switch,
}

impl End {
    pub const BOTH: [Self; 2] = [Self::Nic, Self::Switch];

    pub fn far(self) -> Self {
        self.pick(Self::Switch, Self::Nic)
    }

    pub fn pick<T>(self, nic: T, switch: T) -> T {
        match self {
            Self::Nic => nic,
            Self::Switch => switch,
        }
    }
}

/// A NIC port with whatever it is cabled to.
#[derive(Debug)]
pub(crate) struct Link {
    /// Its place among the fabric's links.
    pub id: usize,
    /// Places among the fabric's devices.
    pub host: usize,
    pub switch: Option<usize>,
    /// Later members of a bond have none.
    pub rdma: Option<String>,
    pub netdev: String,
    /// For a virtual function, its NIC's place among the fabric's links.
    pub parent: Option<usize>,
    pub pci: String,
    pub switch_name: String,
    pub port: String,
    pub(super) seed: Seed,
    pub faulty: Physics,
    pub mended: Physics,
    /// By the end that counted, then by the end that received.
    pub(super) past: [OnceLock<[Counts; 2]>; 2],
}

impl Link {
    pub fn device(&self, end: End) -> Option<usize> {
        end.pick(Some(self.host), self.switch)
    }

    pub fn before_and_after(&self) -> (&Physics, &Physics) {
        (&self.faulty, &self.mended)
    }

    pub fn is_named(&self, end: End, name: &str) -> bool {
        end.pick(self.rdma.as_deref() == Some(name) || self.netdev == name, self.port == name)
    }

    /// What `end` had counted towards `receiver` at the start, over `age_s`.
    pub(super) fn past(&self, end: End, receiver: End, age_s: f64) -> &Counts {
        let history = &self.faulty.nic.history;
        let count = |receiver: End| {
            let trouble =
                old_trouble(receiver.pick(history.to_host, history.to_switch), &self.mended);
            let busy_s = age_s * self.mended.nic.rhythm.duty;
            let span = Span { seconds: age_s, busy_s, busy_before_s: 0.0 };
            self.mended.count(receiver, span, self.seed.with(10)).plus(&trouble)
        };
        &self.past[end as usize].get_or_init(|| End::BOTH.map(count))[receiver as usize]
    }
}

fn old_trouble(past: Past, physics: &Physics) -> Counts {
    let mut counts = Counts::default();
    let lost_bits = past.uncorrectable.saturating_mul(physics.bins().max(1) as u64);
    counts.bins[1] = past.corrected;
    counts.lanes[..physics.width]
        .fill(past.corrected.saturating_add(lost_bits) / physics.width as u64);
    counts[Count::Uncorrectable] = past.uncorrectable;
    counts[Count::EffectiveErrors] = lost_bits;
    counts[Count::CrcErrors] = past.crc_errors;
    counts[Count::QueueDrops] = past.drops;
    counts[Count::BufferDrops] = past.drops;
    counts[Count::PausedUs] = past.paused_s.saturating_mul(1_000_000);
    counts[Count::Pauses] =
        whole(pause_frames(0.5, physics.speed_gbps.into()) * 2.0 * past.paused_s as f64);
    counts[Count::EcnMarks] = past.ecn_marks;
    counts[Count::Cnps] = past.ecn_marks / 2;
    counts[Count::Gaps] = past.retransmits;
    counts
}
