//! The host hypothesis overall, where no part of a host shows a sign.

use std::fmt::Display;

use fabric_doctor_parsers::Metric;

use crate::topology::ComponentKind;
use crate::view::machine::{Host, Unit};
use crate::{Judgement, Shortfall, Status};

/// The hardware can be cleared, but not the job's own code: a symptom keeps the host in question.
pub(super) fn without_a_sign<'a>(
    hosts: &'a [Host<'a>],
    shortfall: &Shortfall,
) -> Option<Judgement> {
    let first = hosts.first()?;
    let gpus = |host: &'a Host<'a>| {
        host.of_kind(ComponentKind::Gpu).filter(|gpu| gpu.utilisation().is_some())
    };
    let all = |holds: &dyn Fn(&'a Host<'a>) -> bool| hosts.iter().all(holds);
    let is_timed = |metric| {
        move |host: &'a Host<'a>| {
            host.whole().end.rise(metric).is_some_and(|rise| rise.interval().is_some())
        }
    };
    let is_busy = |gpu: Unit<'a>| !gpu.busy_samples(Metric::GpuUtilizationPct).is_empty();
    let topics = [
        ("GPUs", all(&|host| gpus(host).next().is_some())),
        (
            "host load",
            all(&is_timed(Metric::HostCpuTicks)) || all(&is_timed(Metric::HostIoStallUs)),
        ),
        (
            "kernel log",
            !shortfall.log_is_too_short
                && all(&|host| !host.whole().end.history(Metric::LogLines).is_empty()),
        ),
    ];
    let listed = |wanted: bool| {
        let names = topics.iter().filter(|(_, is_read)| *is_read == wanted);
        names.map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    };
    let (read, unread) = (listed(true), listed(false));
    let key = match () {
        () if read.is_empty() => return None,
        () if !unread.is_empty() => "host-partly-read",
        () if !all(&|host| gpus(host).any(is_busy)) => "host-gpus-idle",
        () if first.has_symptom || shortfall.is_cut_short => "host-unprofiled",
        () => "host",
    };
    let figures: [(&str, &dyn Display); 2] = [("read", &read), ("unread", &unread)];
    let say = |section| first.fabric.runbooks.say(&format!("{section}.{key}"), &figures);
    let (status, evidence, next) = match key {
        "host" => (Status::RuledOut, say("ruled-out"), None),
        _ => (Status::Undecided, say("undecided"), Some(say("next"))),
    };
    Some(Judgement { status, evidence, next, link: None })
}
