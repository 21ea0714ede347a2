//! A raw BER far above the same port's in an earlier record.

use crate::rules::prelude::*;

/// Below this a BER rests on a handful of errors, and ratios between such figures are noise.
const FLOOR: f64 = 1e-12;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let (raw, mode) = (subject.raw_ber()?, subject.line().mode()?);
    let limit = subject.limit(LimitName::HistoryRatio)?;
    let same_port = subject
        .fabric
        .evidence
        .earlier_readings
        .iter()
        .filter(|earlier| earlier.place == subject.end.place && earlier.mode == mode);
    let best = same_port.min_by(|a, b| a.raw_ber.0.total_cmp(&b.raw_ber.0))?;
    let ratio = raw.ber.0 / best.raw_ber.0.max(FLOOR);
    let outcome = Outcome::clear(Measure::at_most(
        "phy.raw_ber_ratio",
        ratio,
        format!("{ratio:.0} times"),
        limit.value,
    ))
    .against(limit);
    if ratio < limit.value {
        return Some(outcome);
    }
    let outcome = outcome
        .with("ber", raw.ber)
        .with("then", Ber(best.raw_ber.0))
        .with("date", best.taken_at.format("%Y-%m-%d"));
    Some(outcome.with("record", &best.record).warning(Reason::Worse).placed())
}
