//! Every port of a record with what became of it, for the heat map and the spreadsheet.

use std::borrow::Cow;
use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use diagnose::topology::LinkRole;
use diagnose::{BranchRole, Severity, survey_port};
use evidence::{Place, SurveyedPort};
use record::Round;
use runbooks::{Hypothesis, Role, RuleId};

/// Worst last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum PortStatus {
    /// Signal integrity and congestion are ruled out.
    Clean,
    Undecided,
    Unread,
    Warning,
    Victim,
    SenderOrVictim,
    Sender,
    Fault,
}

pub(super) struct PortRow<'a> {
    /// When the window began.
    pub time: DateTime<Utc>,
    pub device: &'a str,
    pub role: Option<Role>,
    /// Blank for a device that gave no ports.
    pub port: Cow<'a, SurveyedPort>,
    pub standing: PortStatus,
    pub rules: Vec<&'a str>,
    /// Why it is unread or undecided.
    pub note: &'a str,
}

pub(super) fn of(round: &Round) -> Vec<PortRow<'_>> {
    let (marks, time) = (marks(round), time_of(round));
    let judge = |device: &str, port: &SurveyedPort| {
        let place = Place { device: device.to_owned(), port: port.port.clone() };
        let own = marks.get(&place).map_or(&[][..], Vec::as_slice);
        let is_clean =
            Hypothesis::COUNTED.iter().all(|hypothesis| port.ruled_out.contains(hypothesis));
        let unmarked = if is_clean { PortStatus::Clean } else { PortStatus::Undecided };
        let standing = own.iter().map(|(standing, _)| *standing).max().unwrap_or(unmarked);
        let mut rules: Vec<&str> = own.iter().map(|(_, rule)| *rule).collect();
        rules.dedup();
        (standing, rules)
    };
    let mut rows = Vec::new();
    let Some(survey) = round.evidence.survey() else {
        let figures_at = round.assessment.figures();
        for link in round.assessment.links.iter().filter(|link| link.part != LinkRole::Baseline) {
            let device = &link.near.device;
            let port = SurveyedPort { readings: figures_at(&link.near), ..survey_port(link) };
            let (standing, rules) = judge(device, &port);
            rows.push(PortRow {
                time,
                device,
                role: link.near.role,
                port: Cow::Owned(port),
                standing,
                rules,
                note: "",
            });
        }
        return rows;
    };
    for device in &survey.devices {
        let (name, role) = (device.name.as_str(), Some(device.role));
        if let Some(note) = device.unread.as_deref().filter(|_| device.ports.is_empty()) {
            rows.push(PortRow {
                time,
                device: name,
                role,
                port: Cow::default(),
                standing: PortStatus::Unread,
                rules: Vec::new(),
                note,
            });
        }
        for port in &device.ports {
            let (standing, rules) = judge(name, port);
            let note = port
                .open
                .first()
                .filter(|_| standing == PortStatus::Undecided)
                .map_or("", |open| &open.why);
            rows.push(PortRow {
                time,
                device: name,
                role,
                port: Cow::Borrowed(port),
                standing,
                rules,
                note,
            });
        }
    }
    rows.extend(missing_rails(round));
    rows
}

fn time_of(round: &Round) -> DateTime<Utc> {
    round.evidence.question.past.map_or(round.started_at, |past| past.from)
}

/// A rail that is gone is among no device's ports, and would leave its host looking clean.
fn missing_rails(round: &Round) -> Vec<PortRow<'_>> {
    let suspects = round.assessment.fleet.iter().flat_map(|fleet| &fleet.suspects);
    let missing = suspects.filter(|suspect| suspect.rule == RuleId::RailMissing);
    let rows = missing.flat_map(|suspect| {
        suspect.links.iter().map(move |link| PortRow {
            time: time_of(round),
            device: &link.device,
            role: Some(Role::Host),
            port: Cow::Owned(SurveyedPort { port: link.port.clone(), ..SurveyedPort::default() }),
            standing: suspect.severity.into(),
            rules: vec![suspect.rule.name()],
            note: "",
        })
    });
    rows.collect()
}

impl From<Severity> for PortStatus {
    fn from(severity: Severity) -> Self {
        if severity == Severity::Fault { Self::Fault } else { Self::Warning }
    }
}

/// What was found on each link, by its near end.
fn marks(round: &Round) -> BTreeMap<&Place, Vec<(PortStatus, &str)>> {
    let mut marks: BTreeMap<&Place, Vec<(PortStatus, &str)>> = BTreeMap::new();
    if let Some(fleet) = &round.assessment.fleet {
        for suspect in &fleet.suspects {
            let links = suspect.links.iter().map(|link| (link, suspect.severity.into()));
            let victims = suspect.victims.iter().map(|link| (link, PortStatus::Victim));
            let senders = suspect.senders.iter().map(|link| (link, PortStatus::Sender));
            let either =
                suspect.senders_or_victims.iter().map(|link| (link, PortStatus::SenderOrVictim));
            for (link, standing) in links.chain(victims).chain(either).chain(senders) {
                marks.entry(link).or_default().push((standing, suspect.rule.name()));
            }
        }
        return marks;
    }
    for finding in
        round.assessment.findings.iter().filter(|finding| finding.severity > Severity::Note)
    {
        let branches = round.assessment.congestion_trees.iter().flat_map(|tree| &tree.branches);
        let role = branches.filter(|it| it.port == finding.link).map(|it| it.role).next();
        let standing = match role {
            _ if finding.victim_of.is_none() => finding.severity.into(),
            Some(BranchRole::Sender) => PortStatus::Sender,
            Some(BranchRole::Victim) => PortStatus::Victim,
            _ if finding.explained_by == Some(RuleId::Incast) => PortStatus::SenderOrVictim,
            _ => PortStatus::Victim,
        };
        marks.entry(&finding.link).or_default().push((standing, finding.rule.name()));
    }
    marks
}
