//! A PCIe link's speed and width, and the payload that it can carry.

use std::fmt;

use basics::Gbps;
use fabric_doctor_parsers::Metric;
use runbooks::Limit;

use crate::view::end::End;
use crate::view::outcome::Outcome;
use crate::window::Rise;
use crate::{Bound, Measure};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct PcieLink {
    transfers_gts: f64,
    pub width: f64,
}

impl PcieLink {
    pub fn active(end: &End<'_>) -> Option<Self> {
        Self::read(end, Metric::PcieSpeedGts, Metric::PcieWidth)
    }

    pub fn best_possible(end: &End<'_>) -> Option<Self> {
        Self::read(end, Metric::PcieMaxSpeedGts, Metric::PcieMaxWidth)
    }

    fn read(end: &End<'_>, speed: Metric, width: Metric) -> Option<Self> {
        Self::new(end.number(speed)?, end.number(width)?)
    }

    pub fn new(transfers_gts: f64, width: f64) -> Option<Self> {
        let link = Self { transfers_gts, width };
        // A virtual function, and a device in a guest, report 0 or 255 lanes.
        (link.transfers_gts > 0.0 && (1.0..=32.0).contains(&link.width)).then_some(link)
    }

    /// After line coding, before packet headers: the most that it could ever carry.
    pub fn capacity(self) -> Gbps {
        let coding = match self.transfers_gts {
            gts if gts < 8.0 => 8.0 / 10.0,
            gts if gts < 64.0 => 128.0 / 130.0,
            _ => 242.0 / 256.0,
        };
        Gbps((self.transfers_gts * self.width * coding).round())
    }

    /// The most that two ends can train to.
    pub fn shared_with(self, other: Self) -> Self {
        let transfers_gts = self.transfers_gts.min(other.transfers_gts);
        Self { transfers_gts, width: self.width.min(other.width) }
    }

    pub(crate) fn measured_against(self, needed: Gbps) -> Measure {
        let shown = format!("{self} ({})", self.capacity());
        Measure::at_least("pcie.capacity_gbps", self.capacity().0, shown, needed.0)
    }

    pub(crate) fn raw_rate(self) -> Gbps {
        Gbps(self.transfers_gts * self.width)
    }
}

/// Repaired errors, and how many of them a link at the BER limit would have had.
pub(crate) fn repairs(
    rate: Gbps,
    metric: Metric,
    errors: Rise,
    limit: &Limit,
) -> Option<(Outcome, f64)> {
    let allowed = (rate.bits_in(errors.interval()?) * limit.value).ceil();
    let measure = Measure { bound: Bound::AtMost(allowed), ..Measure::no_new(metric, errors) };
    let outcome = Outcome::clear(measure).counting(errors).against(limit);
    Some((outcome.with("allowed", allowed), allowed))
}

impl fmt::Display for PcieLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} GT/s x{}", self.transfers_gts, self.width)
    }
}
