//! What the rules that read the kernel's log have in common.

use std::fmt::Display;

use fabric_doctor_parsers::Index;

use super::prelude::*;

pub(super) fn none(metric: Metric) -> Outcome {
    Outcome::clear(Measure::at_most(metric, 0.0, "none logged", 0.0))
}

/// Fills `{what}` and `{when}`. History counts for nothing, so that a retest can pass.
pub(super) fn some(metric: Metric, event: &Event<'_>, what: impl Display) -> Outcome {
    let count = f64::from(u8::from(!event.when.is_history()));
    Outcome::clear(Measure::at_most(metric, count, format!("{what} {}", event.when), 0.0))
        .with("what", what)
        .with("when", event.when)
}

/// A failure that is `happening`, or one that `happened` and is a fault only as a symptom's cause.
/// To paste a log that ends in a failure is to report a symptom.
pub(super) fn failure(unit: Unit<'_>, event: &Event<'_>, outcome: Outcome) -> Outcome {
    match event.when {
        EventAge::InWindow => outcome.fault(Reason::Happening),
        EventAge::Lately(_) if !unit.host.has_symptom => outcome.doubt(Reason::Happened),
        _ => outcome.fault(Reason::Happened).at_most(Confidence::Medium),
    }
}

/// The link that an Xid's or SXid's own line names, and whether it calls the error fatal.
pub(super) fn nvlink_error(unit: Unit<'_>, event: &Event<'_>) -> Option<(u16, bool)> {
    let seen = unit.end.port.facts.samples(Metric::NvlinkErrorEvent).iter();
    let same_line = seen.map(|seen| seen.reading).filter(|it| it.time() == event.reading.time());
    let links = same_line.filter_map(|reading| match reading.index? {
        Index::Link(link) => Some((link, reading.value.as_text() == Some("fatal"))),
        _ => None,
    });
    links.max_by_key(|(_, is_fatal)| *is_fatal)
}
