//! The job's bus bandwidth against what the line rate allows. It measures the symptom, not a cause.

use crate::diagnose::rules::prelude::*;
use crate::diagnose::subject::Fabric;

pub(in crate::diagnose) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (rate, limit) = (fabric.line_rate()?, fabric.limit(LimitName::AtLineRate)?);
    let busbw = rate.run.busbw_gbytes_s;
    let measure =
        Measure::at_least("bench.share_of_line_rate", rate.share.0, rate.share, limit.value);
    let outcome = Outcome::clear(measure)
        .against(limit)
        .with("busbw", format!("{busbw:.1}"))
        .with("ceiling", format!("{:.0}", busbw / rate.share.0.max(f64::MIN_POSITIVE)))
        .with("nics", format!("{} x {}", rate.run.nics_per_host?, rate.nic_speed));
    let outcome = match () {
        () if rate.is_reached => outcome.note("at-line-rate"),
        () if rate.is_far_off => outcome.note("below"),
        () => outcome,
    };
    Some((fabric.evidence.question.host.clone().unwrap_or_default(), outcome))
}
