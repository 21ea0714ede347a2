//! The host's tasks wait for storage, as a starved data loader does.

use crate::rules::prelude::*;
use crate::rules::pressure;

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let stalled = pressure::stalled(host, Metric::HostIoStallUs, Metric::HostIoStallPct);
    let iowait = pressure::of_cpu_time(host, Metric::HostIowaitTicks);
    pressure::judge(
        host,
        &[
            (stalled, "host.io_stall_share", LimitName::IoPressure, Reason::Stalled),
            (iowait, "host.iowait_share", LimitName::LostCpuShare, Reason::Iowait),
        ],
    )
}
