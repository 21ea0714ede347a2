//! Chooses the few links that a sweep looks at closer, and the hosts to compare them with.

use std::collections::BTreeSet;

use evidence::{Evidence, KeptHost, Place, Survey, SurveyedDevice, SurveyedPort};
use runbooks::{Hypothesis, LimitName, LinkKind, RuleId, Runbooks, limit_for};

use super::causes;
use super::roster::Roster;
use crate::Severity;
use crate::rules::fleet::SETTINGS;
use crate::view::bursts::IN_USE;
use crate::view::roots::CLEARLY_MORE;

/// Links that stand for each suspect.
const EXAMPLES: usize = 2;
const MOST_SUSPECTS: usize = 12;
const CONTROLS: usize = 2;
/// A qualification of up to this many hosts keeps the proof of each.
const ALL_ARE_KEPT: usize = 8;

/// Completes a survey that has its devices. The links of `earlier` are looked at again, as in a retest.
pub fn shortlist(
    survey: &mut Survey,
    earlier: Option<&Survey>,
    evidence: &Evidence,
    runbooks: &Runbooks,
) {
    let roster = Roster::of(survey, evidence);
    let suspects = causes::gather(&roster.signs(evidence, runbooks), &roster);
    let first_few = || suspects.iter().take(MOST_SUSPECTS);
    // A second window is spent only on what could be, or hide, a fault.
    let is_worth_a_window = |suspect: &&causes::FleetSuspect| {
        let is_a_setting = suspect.hypothesis == Hypothesis::Configuration
            && suspect.rule != RuleId::FirmwareDiffers;
        suspect.severity == Severity::Fault || suspect.leaves_open || is_a_setting
    };
    let examples = |suspect: &causes::FleetSuspect| {
        suspect.links.iter().take(EXAMPLES).cloned().collect::<Vec<_>>()
    };
    let mut closer: Vec<Place> =
        earlier.map(|earlier| earlier.suspects.clone()).unwrap_or_default();
    closer.extend(first_few().filter(is_worth_a_window).flat_map(examples));
    let logged: Vec<_> = evidence.logs().flat_map(|logs| &logs.suspects).collect();
    let is_logged =
        |link: &&Place| logged.iter().any(|it| it.names_the_nic(&link.device, &link.port));
    closer.extend(
        roster.links.iter().map(|(link, _)| link).filter(is_logged).take(EXAMPLES).cloned(),
    );
    let lead = slowest(&roster, evidence).filter(|_| evidence.question.symptom.is_reported());
    let is_called_for = earlier.is_some_and(|earlier| earlier.followed)
        || evidence.question.follow
        || lead.is_some()
        || first_few()
            .filter(is_worth_a_window)
            .any(|suspect| suspect.hypothesis == Hypothesis::Congestion);
    let followed = is_called_for && !evidence.question.qualify;
    closer.extend(lead);
    let sinks = roster.links.iter().filter(|(_, port)| followed && is_a_sink(port, &roster));
    closer.extend(sinks.take(EXAMPLES).map(|(link, _)| link.clone()));
    if followed && closer.is_empty() {
        let first = roster.links.first().map(|(link, _)| &link.device);
        closer.extend(
            roster
                .links
                .iter()
                .map(|(link, _)| link)
                .filter(|link| Some(&link.device) == first)
                .cloned(),
        );
    }
    if closer.is_empty() {
        closer = only_receiving(&roster);
    }
    let mut seen = BTreeSet::new();
    closer.retain(|link| seen.insert(link.clone()));

    let shown: Vec<Place> = closer.iter().cloned().chain(first_few().flat_map(examples)).collect();
    // Node captures get no closer look, so only its kept hosts say what such a sweep found.
    let kept_before = earlier.iter().flat_map(|it| &it.kept).filter(|it| !it.controls.is_empty());
    let shown: BTreeSet<&String> =
        shown.iter().map(|link| &link.device).chain(kept_before.map(|kept| &kept.host)).collect();
    let with_signs: BTreeSet<&String> =
        suspects.iter().flat_map(|it| &it.links).map(|link| &link.device).collect();
    let is_shown = |host: &&SurveyedDevice| shown.contains(&host.name);
    let read = || survey.hosts().filter(|host| !(host.ports.is_empty() && host.signs.is_empty()));
    // No fault is looked for on a control's link.
    let sound: Vec<_> = read()
        .filter(|host| host.unread.is_none() && !with_signs.contains(&host.name) && !is_shown(host))
        .filter(|host| !(followed && host.ports.iter().any(|port| is_a_sink(port, &roster))))
        .collect();
    let keep = |host: &SurveyedDevice| KeptHost {
        host: host.name.clone(),
        controls: controls(host, &sound),
    };
    let mut kept: Vec<KeptHost> = read().filter(is_shown).map(keep).collect();
    if evidence.question.qualify && read().count() <= ALL_ARE_KEPT {
        let rest = read().filter(|host| !is_shown(host));
        kept.extend(rest.map(|host| KeptHost { host: host.name.clone(), controls: Vec::new() }));
    }
    if kept.is_empty() {
        // One host shows what was read of all.
        let example = read().find(|host| host.unread.is_none()).or_else(|| read().next());
        kept.extend(example.map(|host| KeptHost { host: host.name.clone(), controls: Vec::new() }));
    }
    (survey.kept, survey.suspects, survey.followed) = (kept, closer, followed);
}

/// A rate a little under the link's speed is no finding, but beside a symptom it is the one lead.
fn slowest(roster: &Roster<'_>, evidence: &Evidence) -> Option<Place> {
    let least = limit_for(&evidence.limits, LimitName::AtSpeed, LinkKind::default)?.value;
    let (link, _) = roster.pace.slowest.as_ref().filter(|(_, bursts)| bursts.rate.0 < least)?;
    Some(link.clone())
}

/// A full link into a host is no sign, but the queue before it may be what holds the others back.
fn is_a_sink(port: &SurveyedPort, roster: &Roster<'_>) -> bool {
    port.rx_load.zip(roster.pace.busiest).is_some_and(|(own, most)| own.0 > most.0 * CLEARLY_MORE)
}

/// Links that send too little to vouch for the switch's receiver, where a few reads can clear them all.
fn only_receiving(roster: &Roster<'_>) -> Vec<Place> {
    let is_open = |port: &SurveyedPort| {
        port.open.iter().any(|it| it.hypothesis == Hypothesis::SignalIntegrity)
    };
    let can_be_cleared = |port: &SurveyedPort| {
        let is_its_switch =
            |it: &SurveyedDevice| port.far.as_ref().is_some_and(|far| far.device == it.name);
        port.tx_load.zip(port.rx_load).is_some_and(|(sent, received)| sent.0 < received.0 * IN_USE)
            && roster.survey.devices.iter().any(|it| is_its_switch(it) && it.unread.is_none())
    };
    let open: Vec<_> = roster.links.iter().filter(|(_, port)| is_open(port)).collect();
    let is_worth_it =
        open.len() <= MOST_SUSPECTS && open.iter().all(|(_, port)| can_be_cleared(port));
    open.into_iter().filter(|_| is_worth_it).map(|(link, _)| link.clone()).collect()
}

/// The sound hosts that are most like this one, so that a second design is not held to the first.
fn controls(host: &SurveyedDevice, sound: &[&SurveyedDevice]) -> Vec<String> {
    let settings = |host: &SurveyedDevice| -> BTreeSet<_> {
        let ports = host.ports.iter();
        ports
            .flat_map(|port| {
                SETTINGS.iter().map(|it| (port.port.clone(), port.model.clone(), it(port)))
            })
            .collect()
    };
    let own = settings(host);
    let mut likeness: Vec<_> = sound
        .iter()
        .map(|other| (settings(other).symmetric_difference(&own).count(), &other.name))
        .collect();
    likeness.sort_by_key(|(differences, _)| *differences);
    likeness.into_iter().take(CONTROLS).map(|(_, name)| name.clone()).collect()
}
