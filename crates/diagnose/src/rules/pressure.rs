//! The share of the window for which a host's tasks waited for something.

use super::prelude::*;

/// The kernel's stall time, or from a single reading its own average over the last minute.
pub(super) fn stalled(host: Unit<'_>, total_us: Metric, average: Metric) -> Option<Share> {
    let timed = host.end.rise(total_us).and_then(crate::window::Rise::rate);
    let share = timed.map(|rate| rate.0 / 1e6).or_else(|| Some(host.end.number(average)? / 100.0));
    share.map(|share| Share(share.min(1.0)))
}

/// One state's share of all CPUs' time.
pub(super) fn of_cpu_time(host: Unit<'_>, ticks: Metric) -> Option<Share> {
    let all = host.end.rise(Metric::HostCpuTicks)?.exact().filter(|all| all.0 > 0)?;
    Some(Share(host.end.rise(ticks)?.exact()?.as_f64() / all.as_f64()))
}

/// The first of these shares that is over its limit. Each comes with its metric and its sentence.
pub(super) fn judge(
    host: Unit<'_>,
    shares: &[(Option<Share>, &str, LimitName, Reason)],
) -> Option<Outcome> {
    let outcomes = shares.iter().rev().filter_map(|&(share, metric, limit, case)| {
        let (share, limit) = (share?, host.limit(limit)?);
        let outcome = Outcome::of_share(metric, share, limit);
        let total = Metric::named(&metric.replace("_share", "_us"));
        let outcome = outcome.weighing(total.as_slice());
        Some(if share.0 >= limit.value { outcome.fault(case) } else { outcome })
    });
    let outcome = outcomes.max_by_key(|outcome| outcome.reason.is_some())?;
    // With the job stopped, nothing waits, whatever is wrong.
    let Some((_, case)) = outcome.reason else { return (!host.host.is_idle()).then_some(outcome) };
    // Any busy host shows pressure. It matters where a GPU or the other ranks are kept waiting.
    let least = host.host.least_utilisation();
    let is_under =
        |limit| least.zip(host.limit(limit)).is_some_and(|(it, limit)| it.0 < limit.value);
    let is_late = host.host.late_rank().is_some();
    let effect = match least.filter(|_| is_under(LimitName::GpuFed)) {
        Some(share) => format!(", while a GPU was busy for only {share} of the time"),
        None if is_late => ", and the other ranks wait for it".to_owned(),
        None => String::new(),
    };
    let is_all_there_is = least.is_none() && host.end.device.coverage.is_excerpt();
    let outcome = outcome.with("effect", &effect);
    Some(match () {
        () if is_late || is_under(LimitName::GpuStarved) => outcome.at_most(Confidence::Medium),
        () if !effect.is_empty() || is_all_there_is => outcome.at_most(Confidence::Low),
        () => outcome.warning(case),
    })
}
