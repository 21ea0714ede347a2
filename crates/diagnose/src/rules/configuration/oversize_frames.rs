//! Frames arrived that are longer than the port's MTU.

use crate::rules::prelude::*;

/// The longest frame of IEEE 802.3, with a VLAN tag.
const STANDARD_FRAME_BYTES: f64 = 1522.0;
const JUMBO_FRAME_BYTES: f64 = 9216.0;
/// Jumbo frames are at least this share of the packets of a link whose mean frame is one.
const JUMBO_SHARE: f64 = 0.25;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let frames = subject.end.rise(Metric::RxOversize).filter(|rise| rise.is_known())?;
    let limit = subject.limit(LimitName::Drops)?;
    let outcome =
        Outcome::clear(Measure::no_new(Metric::RxOversize, frames)).counting(frames).against(limit);
    Some(match frames.count.as_f64() {
        0.0 => outcome,
        count if !subject.end.is_host() && are_jumbo_frames(subject, count) => {
            outcome.note(Reason::Jumbo)
        }
        count
            if subject.end.is_host() && count >= limit.value && !subject.is_stray(frames.count) =>
        {
            outcome.fault(Reason::Dropped).at_most(Confidence::Medium)
        }
        _ => outcome.doubt(Reason::Some),
    })
}

/// Some switches call every frame over the standard size oversize, and forward it all the same.
/// Such a switch has always done so: a count that starts only now is something else.
fn are_jumbo_frames(subject: Subject<'_>, count: f64) -> bool {
    let bytes = subject.end.rise(Metric::RxBytes).and_then(Rise::exact);
    let total = |metric| subject.end.total(metric).map(|total| total.0 as f64);
    let ever = total(Metric::RxOversize).zip(total(Metric::RxBytes));
    !subject.end.rise(Metric::RxErrors).is_some_and(Rise::happened)
        && ever.is_some_and(|(frames, bytes)| frames >= bytes / JUMBO_FRAME_BYTES * JUMBO_SHARE)
        && subject.packets(Direction::Rx).zip(bytes).is_some_and(|(packets, bytes)| {
            bytes.as_f64() > packets * STANDARD_FRAME_BYTES && count >= packets * JUMBO_SHARE
        })
}
