//! What an NVLink switch says of its rack, and the links that the fabric has taken out by itself.

use super::advice::ACCESS_PORT;
use super::prelude::*;

/// The firmware's status of a port that was closed by command.
const CLOSED: u64 = 1;

/// Each switch that gave this reading, with the latest.
fn said<'a>(fabric: &'a Fabric<'_>, metric: Metric) -> impl Iterator<Item = (String, &'a str)> {
    fabric.topology.devices.iter().filter_map(move |device| {
        let facts =
            std::iter::once(&device.facts).chain(device.ports.iter().map(|port| &port.facts));
        let sample = facts.filter_map(|facts| facts.samples(metric).last()).next_back()?;
        fabric.trail.note([sample.entry.capture.id]);
        Some((device.name.clone(), sample.reading.value.as_text()?))
    })
}

fn unwell_partitions(all: &str) -> Vec<String> {
    let unwell = all
        .split(';')
        .filter_map(|it| it.split_once('='))
        .filter(|(_, health)| *health != "healthy");
    unwell.map(|(id, health)| format!("partition {id} is {health}")).collect()
}

pub(super) fn nvlink_controller(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (switch, state) =
        said(fabric, Metric::NvosController).min_by_key(|(_, state)| *state == "ok")?;
    let outcome = Outcome::clear(Measure::holds(Metric::NvosController, state == "ok", state));
    Some((
        switch,
        if state == "ok" {
            outcome
        } else {
            outcome.fault(Reason::Unhealthy).at_most(Confidence::Medium)
        },
    ))
}

pub(super) fn nvlink_partition(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (switch, unwell) = said(fabric, Metric::NvosPartitions)
        .map(|(switch, all)| (switch, unwell_partitions(all)))
        .max_by_key(|it| it.1.len())?;
    let shown =
        if unwell.is_empty() { "all are healthy".to_owned() } else { basics::first_of(&unwell, 3) };
    let outcome = Outcome::clear(Measure::holds(Metric::NvosPartitions, unwell.is_empty(), shown));
    Some((
        switch,
        if unwell.is_empty() {
            outcome
        } else {
            outcome.fault(Reason::Degraded).at_most(Confidence::Low)
        },
    ))
}

pub(super) fn switch_health(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (switch, state) =
        said(fabric, Metric::NvosHealth).min_by_key(|(_, state)| *state == "ok")?;
    let outcome = Outcome::clear(Measure::holds(Metric::NvosHealth, state == "ok", state));
    Some((switch, if state == "ok" { outcome } else { outcome.doubt(Reason::Unhealthy) }))
}

/// No field of the CLI says "contained". A closed port with errors behind it is taken for one.
pub(super) fn link_contained(port: Subject<'_>) -> Option<Outcome> {
    let end = port.end;
    let status = end
        .port
        .facts
        .value(Metric::PhyStatusOpcode)
        .and_then(fabric_doctor_parsers::Value::as_count);
    let is_open = end
        .flag(Metric::LinkAdminUp)
        .or(status.map(|it| it != CLOSED))
        .filter(|_| end.place.port.starts_with(ACCESS_PORT))?;
    let errors = [
        (Metric::PhySymbolErrors, "symbol errors"),
        (Metric::LinkRecoveryCount, "recoveries"),
        (Metric::IbIntegrityErrors, "link integrity errors"),
    ];
    let counted = errors.into_iter().filter_map(|(metric, kind)| {
        Some(format!("{} {kind}", end.total(metric).filter(|it| it.0 > 0)?))
    });
    let causes: Vec<String> = counted.filter(|_| !is_open || status == Some(CLOSED)).collect();
    let outcome = Outcome::clear(Measure::holds(
        "nvlink.in_service",
        causes.is_empty(),
        if causes.is_empty() { "not contained" } else { "closed" },
    ));
    Some(if causes.is_empty() {
        outcome
    } else {
        outcome
            .with("cause", causes.join(" and "))
            .weighing(&[Metric::PhyStatusOpcode])
            .fault(Reason::Contained)
            .at_most(Confidence::Medium)
    })
}
