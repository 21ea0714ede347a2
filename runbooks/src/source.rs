//! How far to trust each tool's counters, where two tools count the same thing.

use std::time::Duration;

use fabric_doctor_parsers::Metric;
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a quirk of its own")]
pub struct Source {
    /// The lowest rank wins.
    #[serde(default = "middle_rank")]
    pub rank: u8,
    /// Metrics that this tool prints with another meaning than the rules give them.
    pub ignore: Vec<Metric>,
    /// Metrics that mean nothing on an Ethernet port.
    pub infiniband_only: Vec<Metric>,
    /// The tool reads a copy that the device refreshes this often.
    #[serde(with = "humantime_serde")]
    pub refresh: Option<Duration>,
    /// The device's own settings for that copy, which beat `refresh` where they were read.
    pub polling: Option<Polling>,
    /// A counter that rises on every live link. At 0 under a baseline, it shows the baseline stale.
    pub never_zero: Option<Metric>,
    /// The printed CRC errors leave out the stomped frames, which `rx.crc_errors` includes.
    pub crc_omits_stomped: bool,
    /// The port's total of ingress discards counts only those for want of buffer.
    pub discards_are_buffer_drops: bool,
    /// A counter is left out until its first event.
    pub absent_is_zero: bool,
    /// A counter's value is its rise while the tool ran, and no total.
    pub prints_rises: bool,
    /// What a whole report ends with. Without it, a port that is not listed may have been cut off.
    pub ends_with: Option<String>,
    /// The counters' age is good to a few seconds, however old they are.
    pub age_is_precise: bool,
    /// The printed raw BER is that of the last poll, not an average since the last clear.
    pub ber_is_current: bool,
    /// Bytes of Ethernet header that the printed MTU includes.
    pub mtu_header: u32,
}

/// The readings that say whether a group of counters is polled, and how often.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Polling {
    pub enabled: Metric,
    pub interval: Metric,
}

pub(super) fn middle_rank() -> u8 {
    50
}
