//! The receiver lost data that FEC could not correct.

use crate::rules::prelude::*;
use crate::view::signal::Counted;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let uncorrected = subject.uncorrected().filter(|uncorrected| uncorrected.rise.is_known())?;
    let rise = uncorrected.rise;
    let outcome = Outcome::clear(Measure::no_new(uncorrected.metric, rise))
        .counting(rise)
        .of_events(uncorrected.events)
        .with("unit", uncorrected.unit())
        .weighing(&[uncorrected.metric]);
    // The link's retries repair lost codewords, at the cost of one round trip each.
    let is_repaired =
        subject.retries_on_the_link() && uncorrected.metric == Metric::PhySymbolErrors;
    let before_retry = [Metric::PhyEffectiveErrors, Metric::FecUncorrectable];
    let outcome = if is_repaired { outcome.weighing(&before_retry) } else { outcome };
    if let Some(retried) =
        retried(subject, &before_retry).filter(|_| is_repaired && !rise.happened())
    {
        return Some(outcome.counting(retried).doubt(Reason::Retried));
    }
    if !rise.happened() {
        return Some(outcome);
    }
    // A port that is shut down, or a neighbour that reboots, garbles the last codewords in flight.
    if subject
        .both_ends()
        .any(|end| end.window.rebooted || end.flag(Metric::LinkAdminUp) == Some(false))
    {
        return None;
    }
    // Without FEC the standard allows a trickle of errors, so their rate decides.
    if let Some(bits) =
        subject.bits_received(rise).filter(|_| subject.line().fec == Some(Fec::None))
    {
        let limit = subject.limit(LimitName::BerAfterFec)?;
        let (lower, upper) = Counted { errors: rise.count, bits, over: rise.interval() }.bounds();
        let ber = Ber(rise.count.as_f64() / bits);
        let outcome = Outcome {
            measure: Measure::at_most(Metric::PhyEffectiveBer, ber.0, ber, limit.value),
            ..outcome
        };
        let outcome = outcome.against(limit).with("limit", Ber(limit.value)).placed();
        return Some(if lower.0 > limit.value {
            outcome.fault(Reason::NoFecOver)
        } else if upper.0 < limit.value {
            outcome.note(Reason::NoFecWithin)
        } else {
            outcome.doubt(Reason::NoFecNear)
        });
    }
    // A link that retries may have repaired these. Only its symbol errors would say.
    let may_be_repaired =
        subject.retries_on_the_link() && uncorrected.metric == Metric::PhyEffectiveErrors;
    Some(match uncorrected.events.0 {
        1 => outcome.doubt(Reason::Single).placed(),
        _ if may_be_repaired => outcome.fault(Reason::Repeated).at_most(Confidence::Low).placed(),
        2..=4 => outcome.fault(Reason::Repeated).at_most(Confidence::Medium).placed(),
        _ => outcome.fault(Reason::Repeated).placed(),
    })
}

/// More lost codewords than a link that retries should have to send again.
fn retried(subject: Subject<'_>, metrics: &[Metric]) -> Option<Rise> {
    let limit = subject.limit(LimitName::BerBeforeRetry)?;
    metrics.iter().filter_map(|metric| subject.end.rise(*metric)).find(|rise| {
        subject.bits_received(*rise).is_some_and(|bits| rise.count.as_f64() > bits * limit.value)
    })
}
