//! The BER before FEC, over the window, against what this FEC is built for.

use crate::rules::prelude::*;
use crate::view::signal::Counted;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let raw = subject.raw_ber()?;
    let limit = subject.limit(LimitName::RawBer)?;
    let (lower, upper) = raw.counted.map_or((raw.ber, raw.ber), Counted::bounds);
    let worst_lane =
        raw.by_lane.iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0)).filter(|_| raw.by_lane.len() > 1);
    let lanes = worst_lane
        .map(|(lane, ber)| format!("; lane {lane} is worst, at {ber}"))
        .unwrap_or_default();
    let outcome =
        Outcome::clear(Measure::at_most(Metric::PhyRawBer, raw.ber.0, raw.ber, limit.value))
            .against(limit)
            .with("limit", Ber(limit.value))
            .with("lanes", lanes);
    let passes = |name| subject.limit(name).filter(|mark| lower.0 > mark.value);
    Some(if lower.0 > limit.value {
        outcome
            .fault(Reason::Over)
            .at_most(if raw.counted.is_some() { Confidence::High } else { Confidence::Medium })
            .placed()
    } else if upper.0 > limit.value {
        // Bounds close in with the square root of the time.
        let factor = ((upper.0 - lower.0)
            / (raw.ber.0 - limit.value).abs().max(limit.value * 0.01))
        .powi(2)
        .clamp(2.0, 1000.0);
        let window = raw.counted.and_then(|counted| counted.over).unwrap_or(Seconds(60.0));
        outcome.doubt(Reason::Undecided).with("needed", Seconds(window.0 * factor).as_flag())
    } else if let Some(mark) = passes(LimitName::RawBerThinMargin) {
        outcome.warning(Reason::Thin).against(mark).placed()
    } else if let Some(mark) = passes(LimitName::NotableRawBer) {
        outcome.note(Reason::Notable).against(mark)
    } else {
        outcome
    })
}
