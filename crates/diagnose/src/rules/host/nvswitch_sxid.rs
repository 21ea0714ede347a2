//! An NVSwitch's own reports. They are numbered apart from Xids, and say whether they are fatal.

use crate::rules::logged;
use crate::rules::prelude::*;

pub(crate) fn check(switch: Unit<'_>) -> Option<Outcome> {
    // A switch is known only by its errors, so a log with none clears the host as a whole.
    if !matches!(switch.name.kind, ComponentKind::Nvswitch | ComponentKind::Host) {
        return None;
    }
    let events = switch.events(Metric::GpuSxid)?;
    let is_fatal = |event| logged::nvlink_error(switch, event).is_some_and(|(_, fatal)| fatal);
    let worst =
        events.iter().max_by_key(|it| (!it.when.is_history(), is_fatal(it), it.when.nearness()));
    let Some(event) = worst else { return Some(logged::none(Metric::GpuSxid)) };
    let outcome = logged::some(Metric::GpuSxid, event, format!("SXid {}", event.reading.value))
        .on_nvlink(logged::nvlink_error(switch, event).map(|(link, _)| link));
    Some(match () {
        () if event.when.is_history() => outcome.note(Reason::History),
        // A switch also reports the links that a failing GPU dropped.
        () if is_fatal(event) => {
            logged::failure(switch, event, outcome).at_most(Confidence::Medium)
        }
        () => outcome.doubt(Reason::NonFatal),
    })
}
