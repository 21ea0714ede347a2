//! The job's bus bandwidth against what the line rate allows. It measures the symptom, not a cause.

use crate::rules::prelude::*;

pub(crate) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let outcome = of_a_collective(fabric).or_else(|| of_a_stream(fabric))?;
    Some((fabric.evidence.question.host.clone().unwrap_or_default(), outcome))
}

fn of_a_stream(fabric: &Fabric<'_>) -> Option<Outcome> {
    let ((stream, speed, share), limit) =
        (fabric.stream_rate()?, fabric.limit(LimitName::AtLineRate)?);
    let measure = Measure::at_least("bench.share_of_line_rate", share.0, share, limit.value);
    let outcome = Outcome::clear(measure).against(limit).with("speed", speed);
    let outcome = outcome.with("stream", format!("{:.1}", stream.0));
    Some(if fabric.is_far_off(share) { outcome.note(Reason::SlowStream) } else { outcome })
}

fn of_a_collective(fabric: &Fabric<'_>) -> Option<Outcome> {
    let (rate, limit) = (fabric.line_rate()?, fabric.limit(LimitName::AtLineRate)?);
    let busbw = rate.run.busbw_gbytes_s;
    let measure =
        Measure::at_least("bench.share_of_line_rate", rate.share.0, rate.share, limit.value);
    let outcome = Outcome::clear(measure)
        .against(limit)
        .with("busbw", format!("{busbw:.1}"))
        .with("ceiling", format!("{:.0}", busbw / rate.share.0.max(f64::MIN_POSITIVE)))
        .with("nics", format!("{} x {}", rate.run.nics_per_host?, rate.nic_speed));
    Some(match () {
        () if rate.is_reached => outcome.note(Reason::AtLineRate),
        () if rate.is_far_off => outcome.note(Reason::Below),
        () => outcome,
    })
}
