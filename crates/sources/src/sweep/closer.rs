//! A sweep's second half: the suspects' captures as one round, and what they still lack.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::bail;
use diagnose::shortlist;
use diagnose::topology::{LinkRole, Topology};
use evidence::{Capture, Coverage, Evidence, Ledger, Survey, SurveyedDevice, Via};
use runbooks::Runbooks;

use crate::collect::Fleet;
use crate::investigation::Investigation;

/// Gives a device's own evidence, once. None for a device that was not visited.
pub type DeviceEvidence<'s> = dyn FnMut(&str) -> anyhow::Result<Option<Evidence>> + 's;

/// Joins the survey and the raw output of the suspects, their controls and their switches.
pub fn shortlisted(
    blank: Evidence,
    devices: Vec<SurveyedDevice>,
    earlier: Option<&Survey>,
    runbooks: &Runbooks,
    source: &mut DeviceEvidence<'_>,
) -> anyhow::Result<Ledger> {
    let mut survey = Survey { devices, ..Survey::default() };
    shortlist(&mut survey, earlier, &blank, runbooks);
    if survey.kept.is_empty() {
        let first = survey.hosts().next();
        let name = first.map_or("", |host| &host.name);
        let why = first.and_then(|host| host.unread.as_deref()).unwrap_or_default();
        let how = first.and_then(|host| host.gaps.first()).map_or("", |gap| &gap.how);
        let cause =
            format!("none of the {} hosts could be read; {name}: {why}", survey.hosts().count());
        bail!(basics::hinted(cause, how));
    }
    if blank.question.via == Some(Via::Files) || blank.question.past.is_some() {
        (survey.suspects, survey.followed) = Default::default();
    }
    let mut wanted: Vec<String> = survey.suspects.iter().map(|link| link.device.clone()).collect();
    let evidence = Evidence { coverage: Coverage::Brief(survey), host_reads: true, ..blank };
    wanted.splice(..0, evidence.named_hosts().cloned());
    let (mut ledger, mut entered) = (Ledger::new(evidence), BTreeSet::new());
    while !wanted.is_empty() {
        for device in wanted.drain(..).filter(|device| entered.insert(device.clone())) {
            let Some(Evidence { contacts, captures, unsampled, .. }) = source(&device)? else {
                continue;
            };
            ledger.add_unsampled(unsampled);
            for contact in contacts {
                ledger.note_contact(contact);
            }
            // A qualified node comes with its switches and baselines, which an earlier one may have brought.
            let is_a_subject = ledger.evidence().subject_hosts().any(|host| *host == device);
            let is_new = |it: &Capture| {
                !ledger.evidence().question.qualify
                    || it.device == device
                    || is_a_subject && ledger.runs(&it.device, &it.command, it.stage).is_empty()
            };
            for capture in captures.into_iter().filter(is_new).collect::<Vec<_>>() {
                ledger.add(capture);
            }
        }
        let topology = Topology::build(&ledger, runbooks);
        let read = topology
            .links
            .iter()
            .filter(|link| link.part == LinkRole::Subject || link.joins_switches(&topology));
        let far_ends =
            read.filter_map(|link| link.far.as_ref()).map(|far| far.place.device.clone());
        wanted.extend(far_ends.filter(|device| !entered.contains(device)));
    }
    Ok(ledger)
}

/// Reads what the shared window left out, for the suspects alone, over a window of their own.
pub fn look_closer(
    ledger: Ledger,
    deadline: Option<Duration>,
    runbooks: &Runbooks,
    fleet: &mut dyn Fleet,
) -> Ledger {
    let suspects =
        ledger.evidence().survey().map(|survey| survey.suspects.clone()).unwrap_or_default();
    if suspects.is_empty() || ledger.evidence().question.qualify {
        return ledger;
    }
    let mut investigation =
        Investigation::resuming(ledger, runbooks, fleet).with_deadline(deadline);
    let has_new_counters = investigation.first_snapshot();
    investigation.read_settings();
    if has_new_counters {
        investigation.wait_out_window(|_| {});
    }
    investigation.second_snapshot(&suspects);
    investigation.into_ledger()
}
