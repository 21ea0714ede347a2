//! How far to trust each tool's counters, where two tools count the same thing.

use std::time::Duration;

use fabric_doctor_parsers::Metric;
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Source {
    /// The lowest rank wins.
    pub rank: u8,
    /// Metrics that this tool prints with another meaning than the rules give them.
    pub ignore: Vec<Metric>,
    /// Metrics that mean nothing on an Ethernet port.
    pub infiniband_only: Vec<Metric>,
    /// The tool reads a copy that the device refreshes this often.
    #[serde(with = "humantime_serde")]
    pub refresh: Option<Duration>,
    /// A counter is left out until its first event.
    pub absent_is_zero: bool,
    /// The printed raw BER is that of the last poll, not an average since the last clear.
    pub ber_is_current: bool,
    /// Bytes of Ethernet header that the printed MTU includes.
    pub mtu_header: u32,
}

impl Default for Source {
    fn default() -> Self {
        Self {
            rank: 50,
            ignore: Vec::new(),
            infiniband_only: Vec::new(),
            refresh: None,
            absent_is_zero: false,
            ber_is_current: false,
            mtu_header: 0,
        }
    }
}
