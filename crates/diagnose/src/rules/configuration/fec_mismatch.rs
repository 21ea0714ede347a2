//! The FEC mode, across the two ends, the plan and the siblings.

use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = subject.end.stated_fec()?;
    let differs = |other: &Fec| !own.agrees_with(*other);
    let against = |other| {
        Outcome::clear(Measure::holds("link.fec_agrees", false, format!("{own} against {other}")))
            .with("own", own)
            .with("other", other)
    };
    if let Some(far) = subject.other.and_then(End::stated_fec).filter(differs) {
        return Some(against(far).fault(Reason::Ends));
    }
    if let Some(planned) = subject.link.link.expected.fec.filter(differs) {
        return Some(against(planned).fault(Reason::Plan));
    }
    let same_speed = subject.peers().filter(|peer| {
        peer.end.speed() == subject.end.speed() && peer.is_copper() == subject.is_copper()
    });
    let usual = majority(&same_speed.filter_map(|peer| peer.end.stated_fec()).collect::<Vec<_>>());
    let agreed = || Outcome::clear(Measure::holds("link.fec_agrees", true, own));
    Some(
        usual.filter(differs).map_or_else(agreed, |usual| against(usual).warning(Reason::Siblings)),
    )
}
