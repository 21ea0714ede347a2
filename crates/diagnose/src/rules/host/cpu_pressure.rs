//! The host's tasks wait for a CPU, or the hypervisor gives its CPUs to another guest.

use crate::rules::prelude::*;
use crate::rules::pressure;

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let stolen = pressure::of_cpu_time(host, Metric::HostStealTicks);
    let stalled = pressure::stalled(host, Metric::HostCpuStallUs, Metric::HostCpuStallPct)
        .or_else(|| queued(host));
    pressure::judge(
        host,
        &[
            (stolen, "host.steal_share", LimitName::LostCpuShare, Reason::Stolen),
            (stalled, "host.cpu_stall_share", LimitName::CpuPressure, Reason::Stalled),
        ],
    )
}

/// Like the kernel's own figure for pressure, this is a share of the time that the CPUs were busy.
fn queued(host: Unit<'_>) -> Option<Share> {
    let ran = host.end.rise(Metric::HostRunUs)?.exact().filter(|ran| ran.0 > 0)?;
    let waited = host.end.rise(Metric::HostRunQueueWaitUs)?.exact()?;
    Some(Share((waited.as_f64() / ran.as_f64()).min(1.0)))
}
