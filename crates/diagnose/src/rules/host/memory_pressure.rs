//! The host's tasks wait for memory, or one was killed for want of it.

use crate::rules::prelude::*;
use crate::rules::{logged, pressure};

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let share = pressure::stalled(host, Metric::HostMemoryStallUs, Metric::HostMemoryStallPct);
    let limit = LimitName::MemoryPressure;
    let stalled =
        pressure::judge(host, &[(share, "host.memory_stall_share", limit, Reason::Stalled)]);
    let kills = host.events(Metric::HostOomKill).unwrap_or_default();
    match kills.last().filter(|kill| !kill.when.is_history()) {
        Some(kill) if stalled.as_ref().is_none_or(|outcome| outcome.reason.is_none()) => Some(
            logged::some(Metric::HostOomKill, kill, &kill.reading.value).warning(Reason::Killed),
        ),
        _ => stalled,
    }
}
