//! A rail that the host should have is not among its links.

use crate::rules::prelude::*;
use crate::view::rails;

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let (fabric, roll) = (host.host.fabric, host.end.device.roll.as_ref()?);
    fabric.trail.note(roll.captures.iter().copied());
    let (up, due) = (roll.up, roll.up + roll.missing.len());
    let shown = if up == due { format!("{up} up") } else { format!("{up} of {due} up") };
    let outcome = Outcome::clear(Measure::at_least("rails.up", up as f64, shown, due as f64));
    Some(rails::weigh(outcome, host.host.name(), &roll.missing, fabric.runbooks))
}
