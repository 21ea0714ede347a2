//! A rule's outcome put into the runbook's words.

use std::collections::BTreeMap;

use basics::Seconds;
use evidence::{CaptureId, Place};
use fabric_doctor_parsers::Metric;
use runbooks::{Hypothesis, Limit, Reason, RuleId, Runbooks, Template};

use crate::topology::{ComponentKind, LinkRole};
use crate::view::flaps::flap_wait;
use crate::view::host_part::HostPart;
use crate::view::machine::Unit;
use crate::view::outcome::Outcome;
use crate::view::placement::ErrorSource;
use crate::view::subject::Subject;
use crate::view::{placement, statistics};
use crate::{Confidence, Cost, Measure, Severity};

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub rule: RuleId,
    pub reason: Reason,
    pub hypothesis: Hypothesis,
    pub severity: Severity,
    pub confidence: Confidence,
    pub link: Place,
    pub seen_at: Place,
    pub part: Option<HostPart>,
    pub ranks: Vec<u32>,
    pub onset: Option<crate::FirstShown>,
    pub lane: Option<u16>,
    pub suspect: Option<String>,
    pub statement: String,
    pub reasoning: Option<String>,
    pub measure: Measure,
    pub cost: Option<Cost>,
    pub figures: BTreeMap<String, String>,
    pub limit: Option<Limit>,
    pub explained_by: Option<RuleId>,
    pub victim_of: Option<Place>,
    pub fault_on_control: bool,
    pub settled_by: Option<String>,
    pub steps: Vec<String>,
    pub refuted_if: String,
    pub restore: Vec<String>,
    pub exit: String,
    pub clean_time_needed: Option<Seconds>,
    pub captures: Vec<CaptureId>,
}

/// Where a rule looked.
pub(crate) struct Site {
    pub seen_at: Place,
    pub link: Place,
    pub far: String,
    pub part: Option<HostPart>,
    pub is_control: bool,
    pub placement: Option<ErrorSource>,
    /// The time without a flap that the link's own history calls for.
    pub flap_wait: Option<Seconds>,
}

impl Site {
    pub fn at(place: Place) -> Self {
        let (seen_at, far) = (place.clone(), "the far end".to_owned());
        let (part, is_control, placement, flap_wait) = Default::default();
        Self { seen_at, link: place, far, part, is_control, placement, flap_wait }
    }

    pub fn of_end(subject: Subject<'_>, outcome: &Outcome) -> Self {
        let severity = outcome.reason.map(|(severity, _)| severity);
        Self {
            seen_at: subject.end.place.clone(),
            link: subject.link.near.place.clone(),
            far: subject.other_name(),
            part: None,
            is_control: subject.link.link.part == LinkRole::Control,
            placement: (outcome.placed && severity > Some(Severity::Note))
                .then(|| placement::place(subject)),
            flap_wait: (outcome.counts_flaps() && severity == Some(Severity::Fault))
                .then(|| flap_wait(subject))
                .flatten(),
        }
    }

    pub fn of_unit(unit: Unit<'_>, outcome: &Outcome) -> Self {
        if let Some(device) = outcome.host.clone() {
            let place = Place { device, ..unit.end.place.clone() };
            return Self { part: Some(unit.name.clone()), ..Self::at(place) };
        }
        Self {
            link: unit.link.map_or(&unit.end.place, |link| &link.near.place).clone(),
            part: Some(HostPart { nvlink: outcome.nvlink, ..unit.name.clone() }),
            is_control: unit.link.is_some_and(|link| link.link.part == LinkRole::Control),
            ..Self::at(unit.end.place.clone())
        }
    }
}

impl Outcome {
    fn counts_flaps(&self) -> bool {
        self.measure.metric == Metric::LinkDownCount.name()
    }
}

impl Finding {
    /// It supports its hypothesis, or keeps it open.
    pub fn is_trouble(&self) -> bool {
        self.is_fault() || self.settled_by.is_some()
    }

    /// None for an outcome that is clear.
    pub(crate) fn of(
        rule: RuleId,
        outcome: &Outcome,
        site: Site,
        runbooks: &Runbooks,
    ) -> Option<Self> {
        let ((severity, reason), page) = (outcome.reason?, runbooks.rules.get(&rule)?);
        let Site { seen_at, link, far, part, is_control, placement, flap_wait } = site;
        let suspect =
            placement.as_ref().and_then(|placement| runbooks.suspects.get(placement.suspect));
        let procedure = suspect.map_or(&page.procedure, |suspect| &suspect.procedure);
        let fill = |template: &Template| {
            let text = template.fill(|blank| match blank {
                "port" => Some(seen_at.to_string()),
                "host" if seen_at.device == evidence::UNNAMED => Some("the host".to_owned()),
                "host" => Some(seen_at.device.clone()),
                "part" => part
                    .as_ref()
                    .map(|part| part.on(&seen_at.device))
                    .or_else(|| outcome.figures.get(blank).cloned()),
                "far" => Some(far.clone()),
                "link" => Some(link.to_string()),
                "sign" => placement.as_ref().map(|placement| placement.sign.clone()),
                "shown" => Some(outcome.measure.shown.clone()),
                figure => outcome.figures.get(figure).cloned(),
            });
            // Sentences may open with a name, whose case must stay as it is.
            let opens_with_words =
                template.as_str().starts_with("{sign}") || text.starts_with("the ");
            if opens_with_words { capitalised(&text) } else { text }
        };
        let said = page.sentence(reason).map_or_else(|| page.title.clone(), fill);
        let settled_by = || fill(page.settle.as_ref().unwrap_or(&page.exit));
        let fault_on_control = severity == Severity::Fault && is_control;
        let timed = outcome.events.and_then(|(events, rise)| Some((events, rise.interval()?)));
        // Flaps over an unknown time are taken as one in a minute.
        let is_a_flap = outcome.counts_flaps() && severity == Severity::Fault && !is_control;
        let timed = timed.or(is_a_flap.then_some((1.0, Seconds(60.0))));
        let clean_time = timed.map(|(events, over)| statistics::clean_time_needed(events, over));
        Some(Self {
            rule,
            reason,
            hypothesis: page.hypothesis,
            severity: if fault_on_control { Severity::Warning } else { severity },
            confidence: outcome.confidence,
            seen_at: seen_at.clone(),
            part: part.clone(),
            ranks: outcome.ranks.clone(),
            onset: None,
            lane: outcome.lane.or(placement.as_ref().and_then(|placement| placement.lane)),
            suspect: placement.as_ref().map(|placement| placement.suspect.to_owned()),
            statement: sentences([outcome.preface.as_ref(), Some(&said), outcome.remark.as_ref()]),
            reasoning: suspect.map(|suspect| fill(&suspect.says)),
            explained_by: None,
            victim_of: None,
            fault_on_control,
            settled_by: outcome
                .leaves_open
                .then(|| outcome.settled_by.clone().unwrap_or_else(settled_by)),
            steps: procedure.steps.iter().map(fill).collect(),
            refuted_if: fill(&procedure.refuted_if),
            restore: procedure.restore.iter().map(fill).collect(),
            exit: fill(&page.exit),
            clean_time_needed: clean_time
                .into_iter()
                .chain(flap_wait)
                .reduce(|a, b| if b > a { b } else { a }),
            captures: Vec::new(),
            link: link.clone(),
            measure: outcome.measure.clone(),
            cost: Some(Cost::unknown("unknown", runbooks)),
            figures: outcome.figures.clone(),
            limit: outcome.limit.clone(),
        })
    }

    /// It is about a part of a host that no link passes through.
    pub fn is_off_the_links(&self) -> bool {
        let is_a_nic = |part: &HostPart| part.kind == ComponentKind::Nic;
        self.part.as_ref().is_some_and(|part| !is_a_nic(part)) && self.link == self.seen_at
    }

    pub fn is_fault(&self) -> bool {
        self.severity == Severity::Fault
    }
}

pub(crate) fn sentences<'a>(some: impl IntoIterator<Item = Option<&'a String>>) -> String {
    some.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ")
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}
