//! One end of a link in use is shut down.

use crate::rules::down_cause::DownCause;
use crate::rules::prelude::*;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let is_disabled =
        !subject.end.is_up()? && DownCause::at(subject.end) == Some(DownCause::Disabled);
    let outcome = Outcome::clear(Measure::holds(
        Metric::LinkAdminUp,
        !is_disabled,
        if is_disabled { "disabled" } else { "enabled" },
    ));
    Some(if is_disabled { outcome.fault(Reason::Disabled) } else { outcome })
}
