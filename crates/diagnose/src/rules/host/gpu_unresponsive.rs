//! nvidia-smi hung. The hang is the evidence.

use evidence::{Entry, Problem};

use crate::rules::prelude::*;

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let entries = || host.end.device.entries.iter().copied();
    let is_ours = |entry: &Entry<'_>| entry.capture.command.starts_with("nvidia-smi");
    let hung = |entry: &Entry<'_>| entry.problem() == Some(&Problem::TimedOut);
    let answers = |does, shown| Outcome::clear(Measure::holds("gpu.driver_answers", does, shown));
    let Some(stalled) = entries().filter(is_ours).find(hung) else {
        entries().filter(is_ours).find(|entry| entry.problem().is_none())?;
        return Some(answers(true, "answers"));
    };
    // When the connection stalls, every command in flight hangs, and no one of them is to blame.
    let alongside = |entry: &Entry<'_>| {
        entry.capture.stage == stalled.capture.stage && entry.capture.is_about_the_host()
    };
    if entries().filter(alongside).all(|entry| hung(&entry)) {
        return None;
    }
    let capture = host.end.cite(stalled);
    let waited = capture.finished_at.zip(capture.started_at);
    let waited =
        waited.map(|(end, start)| format!(" after {}", Seconds((end - start).as_seconds_f64())));
    let outcome = answers(false, "hung")
        .with("command", &capture.command)
        .with("after", waited.unwrap_or_default());
    Some(if host.host.has_symptom {
        outcome.fault(Reason::Hung).at_most(Confidence::Low)
    } else {
        outcome.doubt(Reason::Hung)
    })
}
