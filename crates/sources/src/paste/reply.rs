//! Adds pasted text to the evidence of an earlier round: a switch team's reply, or a second reading.

use std::collections::BTreeSet;
use std::fmt::Display;

use anyhow::bail;
use basics::{Seconds, hinted};
use chrono::{DateTime, Utc};
use evidence::{
    Capture, Evidence, Ledger, Place, RemarkKind, Stage, is_unnamed, port_key, same_device,
};
use fabric_doctor_parsers::Timestamp;
use runbooks::Runbooks;

use super::gather::Pasted;
use super::label::Label;
use super::output::PastedOutput;
use super::remarks::Remarks;
use super::unnamed::{Defaults, is_from_a_switch};

/// The text to add, and what the operator said of it.
pub struct LaterText<'a> {
    pub pasted: Pasted,
    /// The device that it came from, where it has no prompts.
    pub device: Option<&'a str>,
    pub interval: Option<Seconds>,
}

/// A link's near end, and its far end where that is known.
pub type Ends = (Place, Option<Place>);

/// The earlier evidence whole, with the reply after it. `links` are the earlier verdict's subjects.
pub fn add_later_text(
    mut evidence: Evidence,
    links: &[Ends],
    reply: LaterText<'_>,
    runbooks: &Runbooks,
) -> anyhow::Result<Ledger> {
    let mut gathered = reply.pasted.joined()?;
    let (pasted, live): (Vec<_>, Vec<_>) = std::mem::take(&mut evidence.captures)
        .into_iter()
        .partition(|capture| capture.origin.is_some());
    let is_repeated = |new: &PastedOutput| {
        new.report.is_err()
            || pasted
                .iter()
                .any(|old| (&old.sha256, &old.file) == (&new.capture.sha256, &new.capture.file))
    };
    if gathered.outputs.iter().all(is_repeated)
        && gathered.outputs.iter().any(|it| it.report.is_ok())
    {
        bail!(hinted(
            "the record already holds this output",
            "give a later reading, or another device's"
        ));
    }
    for output in &mut gathered.outputs {
        output.side += 1;
    }
    gathered.outputs.splice(..0, pasted.into_iter().map(already_pasted));

    let hosts: BTreeSet<&str> = links.iter().map(|(near, _)| near.device.as_str()).collect();
    let switches: BTreeSet<&str> =
        links.iter().filter_map(|(_, far)| Some(far.as_ref()?.device.as_str())).collect();
    let only = |names: &BTreeSet<&'_ str>| {
        names.first().filter(|_| names.len() == 1).map(|&name| name.to_owned())
    };
    let (host, switch) =
        (only(&hosts), evidence.question.switch.clone().or_else(|| only(&switches)));
    let defaults = Defaults {
        host: reply.device.or(host.as_deref()),
        given: reply.device,
        switch: reply.device.or(switch.as_deref()),
        known: hosts.iter().chain(&switches).copied().collect(),
    };
    let mut remarks = Remarks::new(runbooks);
    gathered.settle(&defaults, reply.interval, runbooks, &mut remarks);

    let mut ledger = Ledger::new(Evidence { captures: live, ..evidence });
    keep_live_windows(&mut gathered.outputs, &ledger, &mut remarks);
    tie_to_a_link(&gathered.outputs, links, &mut ledger, runbooks)?;
    note_overlap(&gathered.outputs, &ledger, &mut remarks);
    gathered.enter(&mut ledger);
    let made = remarks.finish();
    let intake = ledger.intake_mut();
    let is_stale =
        |kind| kind >= RemarkKind::WindowsOverlap || made.iter().any(|new| new.kind == kind);
    intake.remarks.retain(|old| !is_stale(old.kind));
    intake.remarks.extend(made);
    Ok(ledger)
}

fn already_pasted(mut capture: Capture) -> PastedOutput {
    if let Some(origin) = &mut capture.origin {
        origin.same_port.clear();
    }
    let named = |name: &String| Some(name.clone()).filter(|name| !is_unnamed(name));
    let label = Label {
        host: named(&capture.device),
        port: capture.about.as_ref().and_then(|about| named(&about.port)),
        turn: None,
    };
    let moment = capture.started_at.map(Timestamp::of_utc);
    let sitting = (0, usize::from(capture.stage > Stage::Before));
    let typed = capture.command.clone();
    let mut output =
        PastedOutput { label, sitting, typed, is_old: true, ..PastedOutput::of(capture) };
    output.timing.date_above = moment.map(|moment| super::timing::Dated { moment, line: 0 });
    output
}

/// A live window has its own clock. A pasted reading of the same counters would stretch it.
fn keep_live_windows(outputs: &mut [PastedOutput], live: &Ledger, remarks: &mut Remarks<'_>) {
    let measured: BTreeSet<(&str, &str)> = live
        .entries()
        .filter(|entry| entry.capture.stage == Stage::After)
        .map(|entry| (entry.capture.device.as_str(), entry.format()))
        .collect();
    for output in
        outputs.iter_mut().filter(|output| !output.is_old && output.counters().next().is_some())
    {
        if measured.contains(&(output.capture.device.as_str(), output.format())) {
            output.capture.stage = Stage::Settings;
            remarks.make(RemarkKind::LiveWindowKept, &[("first", &output.place())]);
        }
    }
}

/// A switch's reply counts only at the far end of a link. Where no link is known to end at its
/// port, one port and one link can only mean each other.
fn tie_to_a_link(
    outputs: &[PastedOutput],
    links: &[Ends],
    ledger: &mut Ledger,
    runbooks: &Runbooks,
) -> anyhow::Result<()> {
    let replies =
        || outputs.iter().filter(|output| !output.is_old && is_from_a_switch(output, runbooks));
    let ports: BTreeSet<(&str, &str)> = replies()
        .flat_map(|output| {
            output
                .counters()
                .filter_map(|reading| Some((output.device(), output.port_of(reading)?)))
        })
        .collect();
    let ends = || links.iter().flat_map(|(near, far)| std::iter::once(near).chain(far));
    let is_an_end = |(device, port): &(&str, &str)| {
        ends().any(|end| same_device(&end.device, device) && port_key(&end.port) == port_key(port))
    };
    let tells_neighbours = replies().any(|output| output.format().contains("lldp"));
    let is_all_pasted = ledger.evidence().coverage.is_excerpt();
    let question = ledger.question_mut();
    let Some(&(device, port)) = ports.first() else { return Ok(()) };
    if ports.iter().any(is_an_end) || tells_neighbours {
        return Ok(());
    }
    let is_open = links.iter().any(|(_, far)| far.is_none());
    if question.switch_port.is_none() && is_open && ports.len() == 1 && !is_unnamed(port) {
        question.switch_port = Some(port.to_owned());
    }
    if question.switch_port.is_some() {
        question.switch.get_or_insert_with(|| device.to_owned());
    } else if !is_all_pasted {
        bail!(
            "the reply is about {device} {port}, and no link of the record is known to end there\nIf it is the far end, say so with --switch {device} --switch-port PORT."
        );
    }
    Ok(())
}

type Window = (DateTime<Utc>, DateTime<Utc>);

fn window_of<'a>(captures: impl Iterator<Item = &'a Capture>) -> Option<Window> {
    let readings = captures.filter(|capture| matches!(capture.stage, Stage::Before | Stage::After));
    let times: Vec<_> = readings.filter_map(|capture| capture.started_at).collect();
    Some((*times.iter().min()?, *times.iter().max()?))
}

fn note_overlap(outputs: &[PastedOutput], live: &Ledger, remarks: &mut Remarks<'_>) {
    let old = outputs.iter().filter(|output| output.is_old).map(|output| &output.capture);
    let earlier: Vec<&Capture> = live.evidence().captures.iter().chain(old).collect();
    let read: BTreeSet<&str> = earlier.iter().map(|capture| capture.device.as_str()).collect();
    let new = || {
        outputs
            .iter()
            .filter(|output| !output.is_old && output.report.is_ok())
            .map(|output| &output.capture)
    };
    if new().all(|capture| read.contains(capture.device.as_str()))
        && live.evidence().coverage.is_excerpt()
    {
        return;
    }
    let Some((own, theirs)) = window_of(earlier.into_iter()).zip(window_of(new())) else {
        return remarks.make(RemarkKind::WindowUndated, &[]);
    };
    let shown = |(start, end): Window| {
        format!("{} to {}", start.format("%Y-%m-%d %H:%M:%S"), end.format("%H:%M:%S UTC"))
    };
    let figures: [(&str, &dyn Display); 2] = [("own", &shown(own)), ("theirs", &shown(theirs))];
    let overlaps = theirs.0 <= own.1 && own.0 <= theirs.1;
    remarks.make(
        if overlaps { RemarkKind::WindowsOverlap } else { RemarkKind::WindowsApart },
        &figures,
    );
}
