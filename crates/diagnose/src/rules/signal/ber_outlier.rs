//! A raw BER far above that of like ports over the same window.

use crate::rules::prelude::*;
use crate::view::signal::BerSample;
use crate::view::statistics::{SMALLEST_GROUP, median, outlier_threshold};

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let BerSample { kind, decades: own } = subject.ber_sample()?;
    let own = *own;
    let samples = subject.peers().filter_map(Subject::ber_sample);
    let siblings: Vec<f64> =
        samples.filter(|sample| sample.kind == *kind).map(|sample| sample.decades).collect();
    if siblings.len() + 1 < SMALLEST_GROUP {
        return None;
    }
    let spread = subject.limit(LimitName::SiblingSpreadDecades)?;
    let threshold = outlier_threshold(&[&siblings[..], &[own]].concat(), spread.value);
    let [ber, most] = [own, threshold].map(|decades| 10f64.powf(decades));
    let outcome =
        Outcome::clear(Measure::at_most(Metric::PhyRawBer, ber, Ber(ber), most)).against(spread);
    if own <= threshold {
        return Some(outcome);
    }
    // The samples are kept, so their captures are consulted again for the finding to name them.
    for port in subject.peers().chain([subject]) {
        port.raw_ber();
    }
    Some(
        outcome
            .with("count", siblings.len())
            .with("typical", Ber(10f64.powf(median(siblings))))
            .warning(Reason::Outlier)
            .placed(),
    )
}
