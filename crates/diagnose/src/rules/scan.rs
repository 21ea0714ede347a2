//! What ibdiagnet found. The counters that rose while it ran go to the rules of those counters.

use super::prelude::*;

/// None where no scan was read.
fn reported(port: Subject<'_>, metric: Metric) -> Option<(Option<&str>, Outcome)> {
    let is_scanned = port.end.device.entries.iter().any(|entry| entry.format() == "ibdiagnet");
    let said = port.end.text(metric);
    (is_scanned || said.is_some()).then(|| {
        (said, Outcome::clear(Measure::holds(metric, said.is_none(), said.unwrap_or("nothing"))))
    })
}

pub(super) fn scan_signal(port: Subject<'_>) -> Option<Outcome> {
    let (said, outcome) = reported(port, Metric::ScanSignalError)?;
    let is_proof = |said: &str| {
        !said.starts_with("warning") && ["BER", "link width"].iter().any(|it| said.contains(it))
    };
    Some(match (said, port.end.text(Metric::ScanTotals)) {
        (Some(said), _) if is_proof(said) => {
            outcome.fault(Reason::Reported).at_most(Confidence::Medium)
        }
        (Some(_), _) => outcome.doubt(Reason::Reported),
        (None, Some(totals)) => outcome.with("totals", totals).doubt(Reason::History),
        (None, None) => outcome,
    })
}

pub(super) fn scan_set_up(port: Subject<'_>) -> Option<Outcome> {
    const PROOFS: [&str; 5] =
        ["link speed", "logical state is", "master subnet manager", "Credit loop", "uplicated"];
    let (said, outcome) = reported(port, Metric::ScanSetUpError)?;
    Some(match said {
        Some(said) if PROOFS.iter().any(|it| said.contains(it)) => {
            outcome.fault(Reason::Reported).at_most(Confidence::Medium)
        }
        Some(_) => outcome.doubt(Reason::Reported),
        None => outcome,
    })
}
