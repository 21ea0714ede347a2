//! An adapter runs other firmware than its like.

use crate::rules::prelude::*;
use crate::view::end::firmware_version;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = version(subject)?;
    let usual = majority(&subject.peers().filter_map(version).collect::<Vec<_>>())?;
    let outcome = Outcome::clear(Measure::holds(Metric::DeviceFirmware, own == usual, own));
    Some(if own == usual { outcome } else { outcome.with("other", usual).warning(Reason::Differs) })
}

fn version(port: Subject<'_>) -> Option<&str> {
    firmware_version(port.end.text(Metric::DeviceFirmware)?)
}
