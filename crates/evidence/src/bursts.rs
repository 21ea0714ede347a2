//! How a NIC's traffic comes and goes, from samples of its byte counters.

use basics::{Seconds, Share};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bursts {
    pub sampled: Seconds,
    pub tx: Option<BurstRate>,
    pub rx: Option<BurstRate>,
}

/// One direction that carried traffic while it was sampled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BurstRate {
    pub rate: Share,
    pub resolved: bool,
    pub duty: Share,
    pub period: Option<Seconds>,
    pub step: Seconds,
}

impl BurstRate {
    /// The share of the time that it sends, beyond what the same bytes take at this share of its speed.
    pub fn time_lost(self, sound: Share) -> Share {
        Share(self.duty.0 * (1.0 - self.rate.0 / sound.0).max(0.0))
    }
}
