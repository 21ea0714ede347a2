//! The time of day for captures, on a clock that does not step during a run.
//!
//! A switch with no shell has its counters' interval from these times alone.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

/// A time of day, and the seconds since some machine booted at that time.
pub(super) type Epoch = (DateTime<Utc>, f64);

/// The time at the first call, plus the time since.
pub(super) fn now() -> DateTime<Utc> {
    static EPOCH: LazyLock<Option<Epoch>> = LazyLock::new(|| Some((Utc::now(), own_uptime()?)));
    EPOCH.and_then(|epoch| time_at(own_uptime()?, epoch)).unwrap_or_else(Utc::now)
}

/// Unlike `Instant`, it goes on while a laptop sleeps, as the devices' counters do.
fn own_uptime() -> Option<f64> {
    uptime(std::fs::read_to_string("/proc/uptime").ok()?.split_whitespace().next())
}

/// Reads the first word of a `/proc/uptime`.
pub(super) fn uptime(word: Option<&str>) -> Option<f64> {
    word?.parse().ok().filter(|seconds: &f64| seconds.is_finite())
}

pub(super) fn time_at(uptime_s: f64, (epoch_at, epoch_s): Epoch) -> Option<DateTime<Utc>> {
    let offset = Duration::try_from_secs_f64(uptime_s - epoch_s).ok()?;
    epoch_at.checked_add_signed(TimeDelta::from_std(offset).ok()?)
}
