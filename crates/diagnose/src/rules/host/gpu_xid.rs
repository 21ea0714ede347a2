//! The driver's Xid reports, by class. The classes are this tool's own reading of NVIDIA's catalogue.

use crate::rules::logged;
use crate::rules::prelude::*;

const OFF_THE_BUS: u64 = 79;

/// From the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Harmless,
    Consequence,
    Application,
    Recovery,
    Uncertain,
    /// Every peer of a GPU whose link fails logs one of these too.
    LinkPeer,
    Hardware,
}

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let mut events = gpu.events(Metric::GpuXid)?;
    // Where the log gives their details, the rules of NVLink judge these.
    let decoded = gpu.link_xids().into_iter().flatten();
    if let Some(is_recent) = decoded.map(|it| !it.event.when.is_history()).max() {
        events.retain(|it| {
            !matches!(it.reading.value.as_count(), Some(144..=150))
                || !(is_recent || it.when.is_history())
        });
    }
    let classed = events.iter().map(|event| (event, classify(gpu, event)));
    // A GPU that fell off the bus stays off until it is reset, however long ago that was.
    let may_last = |event: &Event<'_>| {
        event.reading.value.as_count() == Some(OFF_THE_BUS) && gpu.utilisation().is_none()
    };
    let worst = classed.max_by_key(|(event, (class, _))| {
        (!event.when.is_history() || may_last(event), *class, event.when.nearness())
    });
    let Some((event, (class, meaning))) = worst else { return Some(logged::none(Metric::GpuXid)) };
    let is_of_a_link = matches!(event.reading.value.as_count(), Some(74 | 144..=150 | 155));
    let outcome = logged::some(Metric::GpuXid, event, format!("Xid {}", event.reading.value))
        .with("meaning", meaning)
        .on_nvlink(logged::nvlink_error(gpu, event).filter(|_| is_of_a_link).map(|(link, _)| link));
    Some(match class {
        _ if event.when.is_history() && may_last(event) => outcome.doubt(Reason::Unrecovered),
        _ if event.when.is_history() => outcome.note(Reason::History),
        Class::Hardware => logged::failure(gpu, event, outcome),
        Class::LinkPeer => logged::failure(gpu, event, outcome).at_most(Confidence::Low),
        Class::Uncertain => outcome.doubt(Reason::Other),
        Class::Application => outcome.warning(Reason::Application),
        Class::Consequence => outcome.warning(Reason::Consequence),
        Class::Recovery => outcome.doubt(Reason::Consequence),
        Class::Harmless => outcome.note(Reason::Other),
    })
}

fn classify(gpu: Unit<'_>, event: &Event<'_>) -> (Class, &'static str) {
    let is_fatal = || logged::nvlink_error(gpu, event).map(|(_, is_fatal)| is_fatal);
    match event.reading.value.as_count().unwrap_or_default() {
        13 | 31 | 32 | 43 | 69 => (Class::Application, "a fault in a running program"),
        45 => (Class::Consequence, "clean-up after another error, or after a killed program"),
        154 => (Class::Recovery, "a new recovery action, after another error"),
        63 | 92 => (Class::Harmless, "memory errors that were repaired"),
        94 => (Class::Uncertain, "a contained memory error, after which the job must restart"),
        48 | 64 | 95 | 140 => (Class::Hardware, "an uncorrectable memory error"),
        54 => (Class::Hardware, "auxiliary power is not connected"),
        OFF_THE_BUS => (Class::Hardware, "the GPU fell off the bus"),
        62 | 109 | 119 | 120 | 143 => (Class::Hardware, "its firmware or driver stopped"),
        144..=150 if is_fatal() == Some(false) => (Class::Uncertain, "a non-fatal NVLink error"),
        145 => (Class::LinkPeer, "an NVLink error, which may have begun at another GPU"),
        74 | 144..=150 | 155 => (Class::Hardware, "an NVLink error"),
        _ => (Class::Uncertain, "a code that this release does not know"),
    }
}
