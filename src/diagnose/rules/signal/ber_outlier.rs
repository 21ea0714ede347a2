//! A raw BER far above that of like ports over the same window.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::statistics::{median, outlier_threshold};
use crate::units::Ber;

/// With fewer ports the spread cannot be estimated.
const SMALLEST_GROUP: usize = 4;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    // Half an error is added so that a port with none has a logarithm.
    let decades = |port: Subject<'_>| {
        port.raw_ber()?
            .counted
            .map(|counted| ((counted.errors.as_f64() + 0.5) / counted.bits).log10())
    };
    let kind = |port: Subject<'_>| {
        (
            port.line().mode(),
            port.is_copper(),
            port.end.text(Metric::OpticPartNumber).map(str::to_owned),
        )
    };
    let own = decades(subject)?;
    let siblings: Vec<f64> =
        subject.peers().filter(|peer| kind(*peer) == kind(subject)).filter_map(decades).collect();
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
    Some(
        outcome
            .with("count", siblings.len())
            .with("typical", Ber(10f64.powf(median(siblings))))
            .warning("outlier")
            .placed(),
    )
}
