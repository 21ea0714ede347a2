//! A host's samples stopped: it restarted, or it may be down.

use crate::rules::prelude::*;

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let measure =
        |time: Seconds| Outcome::clear(Measure::at_most(Metric::HostSilentS, time.0, time, 0.0));
    let Some(silence) = host.end.number(Metric::HostSilentS).map(Seconds) else {
        return host
            .host
            .fabric
            .evidence
            .question
            .retest_of
            .as_ref()
            .map(|_| measure(Seconds(0.0)));
    };
    // A scheduler may restart the hosts of a job that has failed.
    let failed_at = host.host.fabric.evidence.question.past.and_then(|past| past.job_failed_at);
    let last_heard = host.end.history(Metric::HostSilentS).first()?.entry.capture.started_at;
    let may_be_the_cause =
        host.host.has_symptom && failed_at.is_none_or(|at| last_heard <= Some(at));
    Some(match (host.end.window.rebooted, may_be_the_cause) {
        (true, true) => measure(silence).fault(Reason::Restarted).at_most(Confidence::Medium),
        (true, false) => measure(silence).doubt(Reason::Restarted),
        (false, _) => measure(silence).doubt(Reason::Silent),
    })
}
