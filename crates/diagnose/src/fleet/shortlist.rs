//! Chooses the few links that a sweep looks at closer, and the hosts to compare them with.

use std::collections::BTreeSet;

use evidence::{Evidence, KeptHost, Place, Survey, SurveyedDevice};
use runbooks::{Hypothesis, LimitName, LinkKind, RuleId, Runbooks, limit_for};

use super::causes;
use super::roster::Roster;
use crate::Severity;
use crate::rules::fleet::SETTINGS;

/// Links that stand for each suspect.
const EXAMPLES: usize = 2;
const MOST_SUSPECTS: usize = 12;
const CONTROLS: usize = 2;

/// Completes a survey that has its devices. The links of `earlier` are looked at again, as in a retest.
pub fn shortlist(
    survey: &mut Survey,
    earlier: Option<&Survey>,
    evidence: &Evidence,
    runbooks: &Runbooks,
) {
    let roster = Roster::of(survey);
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
    let lead =
        most_throttled(&roster, evidence).filter(|_| evidence.question.symptom.is_reported());
    let followed = earlier.is_some_and(|earlier| earlier.followed)
        || evidence.question.follow
        || lead.is_some()
        || first_few()
            .filter(is_worth_a_window)
            .any(|suspect| suspect.hypothesis == Hypothesis::Congestion);
    closer.extend(lead);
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
    let sound: Vec<_> = read()
        .filter(|host| host.unread.is_none() && !with_signs.contains(&host.name) && !is_shown(host))
        .collect();
    let keep = |host: &SurveyedDevice| KeptHost {
        host: host.name.clone(),
        controls: controls(host, &sound),
    };
    let mut kept: Vec<KeptHost> = read().filter(is_shown).map(keep).collect();
    if kept.is_empty() {
        // One host shows what was read of all.
        let example = read().find(|host| host.unread.is_none()).or_else(|| read().next());
        kept.extend(example.map(|host| KeptHost { host: host.name.clone(), controls: Vec::new() }));
    }
    (survey.kept, survey.suspects, survey.followed) = (kept, closer, followed);
}

/// CNPs alone are no finding, but beside a symptom they are the one lead to a distant queue.
fn most_throttled(roster: &Roster<'_>, evidence: &Evidence) -> Option<Place> {
    let least = limit_for(&evidence.limits, LimitName::ThrottledShare, LinkKind::default)?.value;
    let shares = roster.links.iter().filter_map(|(link, port)| Some((link, port.throttled?.0)));
    let (link, _) =
        shares.filter(|(_, share)| *share >= least).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(link.clone())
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
