//! One end of a live link negotiates and the other is forced.

use crate::rules::down_cause::autoneg_differs;
use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = subject.end.flag(Metric::LinkAutoneg).filter(|_| !subject.end.is_down())?;
    subject.other?.flag(Metric::LinkAutoneg)?;
    let differs = autoneg_differs(subject);
    let outcome = Outcome::clear(Measure::holds(
        "link.autoneg_agrees",
        !differs,
        if differs { "differs" } else { "agrees" },
    ));
    let outcome = outcome.with("own", if own { "on" } else { "off" });
    // Optical links do not negotiate, whatever the setting says.
    Some(match (differs, subject.is_copper()) {
        (false, _) => outcome,
        (true, true) => outcome.warning(Reason::Differs),
        (true, false) => outcome.note(Reason::Differs),
    })
}
