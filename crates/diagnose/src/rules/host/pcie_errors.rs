//! Errors on the NIC's PCIe link inside the window.

use crate::rules::prelude::*;
use crate::view::pcie_link::{self};

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let counted = |metric| Some((metric, subject.end.rise(metric).filter(|rise| rise.is_known())?));
    if let Some((metric, lost)) =
        counted(Metric::PcieUncorrectableErrors).filter(|(_, rise)| rise.happened())
    {
        return Some(
            Outcome::clear(Measure::no_new(metric, lost))
                .counting(lost)
                .fault(Reason::Uncorrectable)
                .at_most(Confidence::Medium),
        );
    }
    let repaired = [Metric::PcieCorrectableErrors, Metric::PcieRxErrors, Metric::PcieTxErrors]
        .into_iter()
        .filter_map(counted);
    let (metric, errors) = repaired.max_by_key(|(_, rise)| rise.count)?;
    let limit = subject.limit(LimitName::PcieBer)?;
    // A link that was not read is at least as fast as the port that it feeds.
    let rate = PcieLink::active(subject.end).map(PcieLink::raw_rate).or(subject.end.speed())?;
    let (outcome, allowed) = pcie_link::repairs(rate, metric, errors, limit)?;
    Some(if errors.count.as_f64() > allowed { outcome.doubt(Reason::Correctable) } else { outcome })
}
