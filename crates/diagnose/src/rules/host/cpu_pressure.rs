//! The host's tasks wait for a CPU, or the hypervisor gives its CPUs to another guest.

use crate::rules::prelude::*;
use crate::rules::pressure;

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let stolen = pressure::of_cpu_time(host, Metric::HostStealTicks);
    let stalled = pressure::stalled(host, Metric::HostCpuStallUs, Metric::HostCpuStallPct);
    pressure::judge(
        host,
        &[
            (stolen, "host.steal_share", LimitName::LostCpuShare, Reason::Stolen),
            (stalled, "host.cpu_stall_share", LimitName::CpuPressure, Reason::Stalled),
        ],
    )
}
