//! A switch held this port's transmitter back.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::traffic::{Direction, on_part};
use crate::units::Share;

pub(in crate::diagnose) fn check(subject: Subject<'_>) -> Option<Outcome> {
    // Pauses that a NIC sends mean a host that is not draining, which is another rule's.
    let paused = subject.paused().filter(|_| !subject.faces_a_host())?;
    let limit = subject.limit(LimitName::PausedShare)?;
    let outcome = Outcome::clear(Measure::at_most(
        "pfc.paused_share",
        paused.share.0,
        paused.share,
        limit.value,
    ))
    .against(limit)
    .with("limit", Share(limit.value))
    .with("priority", on_part("priority", paused.priority))
    .with("load", subject.load_in_words(Direction::Tx));
    Some(match paused.frames {
        _ if paused.share.0 < limit.value => outcome,
        Some(frames) => {
            outcome.with("count", frames).with("span", frames.span()).doubt("frames-only")
        }
        None if paused.share.0 < limit.value * 2.0 => {
            outcome.fault("paused").at_most(Confidence::Medium)
        }
        None => outcome.fault("paused"),
    })
}
