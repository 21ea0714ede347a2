//! PFC is on for the data's priority at one end only, or on the other rails only.

use std::collections::BTreeSet;

use crate::rules::prelude::*;
use crate::view::traffic::priorities_in_words;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = subject.end.lossless_priorities().filter(|_| !subject.end.is_down())?;
    let data = subject.data_priorities();
    // A switch may keep more priorities lossless than its hosts use.
    let clashes = |other: &BTreeSet<u16>| match &data {
        Some(data) => (&own & data) != (other & data),
        None => own != *other && own.is_disjoint(other),
    };
    let against = |other: &BTreeSet<u16>| {
        let [own, others] = [&own, other].map(priorities_in_words);
        Outcome::clear(Measure::holds(
            "pfc.agrees",
            !clashes(other),
            format!("{own} against {others}"),
        ))
        .with("own", own)
        .with("other", others)
    };
    if let Some(far) = subject.other.and_then(End::lossless_priorities) {
        return Some(if clashes(&far) { against(&far).fault(Reason::Ends) } else { against(&far) });
    }
    let usual = majority(
        &subject.peers().filter_map(|peer| peer.end.lossless_priorities()).collect::<Vec<_>>(),
    )?;
    Some(if clashes(&usual) && !usual.is_empty() && own.is_disjoint(&usual) {
        against(&usual).fault(Reason::Siblings).at_most(Confidence::Medium)
    } else {
        against(&own)
    })
}
