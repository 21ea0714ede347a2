//! How close the worst codewords of the window came to what FEC can correct.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let correctable = subject.line().correctable_symbols()?;
    let limit = subject.limit(LimitName::FecBinsLeft)?;
    let bins = subject.end.rises(Metric::FecHistogram);
    let (&top, rise) = bins
        .iter()
        .rfind(|(bin, rise)| **bin <= correctable && rise.exact().is_some() && rise.happened())?;
    let left = correctable - top;
    let outcome = Outcome::clear(Measure::at_least(
        "fec.bins_left",
        left.into(),
        format!("{left} of {correctable}"),
        limit.value,
    ));
    if f64::from(left) >= limit.value {
        return Some(outcome);
    }
    Some(
        outcome
            .against(limit)
            .with("count", rise)
            .with("top", top)
            .with("most", correctable)
            .warning(Reason::Thin)
            .placed(),
    )
}
