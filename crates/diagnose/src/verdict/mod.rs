//! Turns findings and hypotheses into the one answer.

mod hosts;
mod location;
mod no_fault;
mod nodes;
mod now;
mod overall;
mod whereabouts;

use std::collections::BTreeMap;
use std::fmt::Display;

use evidence::{Gap, Place};
pub use location::Location;
pub use now::DoNow;
pub(crate) use overall::{overall, reopen};
use runbooks::{Hypothesis, RuleId};

use crate::finding::sentences;
use crate::fleet::FleetFindings;
use crate::topology::LinkRole;
use crate::view::machine::Host;
use crate::view::subject::Fabric;
use crate::{Confidence, Cost, Finding, Judgement, LinkSummary, Status};

/// What the sources meant to read and did not.
pub struct Shortfall {
    pub gaps: Vec<Gap>,
    /// Some of it was never tried, and might have held a doubt.
    pub is_cut_short: bool,
    /// A kernel's log does not reach back to the symptom.
    pub log_is_too_short: bool,
}

/// A round after its rules have run.
#[derive(Clone, Copy)]
pub(crate) struct Weighed<'a> {
    pub findings: &'a [Finding],
    pub links: &'a [LinkSummary],
    pub hosts: &'a [crate::view::machine::Host<'a>],
    pub fleet: Option<&'a crate::fleet::FleetFindings<'a>>,
    pub fabric: &'a Fabric<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Signature {
    SignalIntegrity,
    Congestion,
    Configuration,
    Host,
    NoFaultFound,
    Inconclusive,
}

impl From<Hypothesis> for Signature {
    fn from(hypothesis: Hypothesis) -> Self {
        match hypothesis {
            Hypothesis::SignalIntegrity => Self::SignalIntegrity,
            Hypothesis::Congestion => Self::Congestion,
            Hypothesis::Configuration => Self::Configuration,
            Hypothesis::Host => Self::Host,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub signature: Signature,
    pub confidence: Confidence,
    pub location: Location,
    pub statement: String,
    pub refuted_if: String,
    pub next: String,
    pub now: Option<DoNow>,
    pub rule: Option<RuleId>,
    pub cost: Option<Cost>,
    pub undecided: Vec<Hypothesis>,
}

/// The one place where a verdict is made.
pub(crate) fn decide(
    round: Weighed<'_>,
    hypotheses: &BTreeMap<Hypothesis, Judgement>,
    gaps: &[Gap],
) -> Verdict {
    let Weighed { findings, links, fleet, fabric, hosts } = round;
    let undecided = hypotheses.iter().filter(|(_, it)| it.status == Status::Undecided);
    let undecided = undecided.map(|(hypothesis, _)| *hypothesis).collect();
    let decision = Decision { findings, hypotheses, links, gaps, fleet, hosts, fabric, undecided };
    let fault = findings.iter().find(|finding| finding.is_fault());
    let mut verdict =
        fault.map_or_else(|| decision.without_a_fault(), |fault| decision.of_fault(fault));
    verdict.now = decision.do_now(&verdict, fault);
    if let Some(node) = &verdict.location.device {
        let pods = fabric.evidence.question.symptom.pods_on(node);
        verdict.location.pods = pods.map(|pod| pod.name.clone()).collect();
        let mut trays = crate::view::machine::trays(hosts, fabric).into_iter();
        verdict.location.tray = trays.find(|tray| tray.host == *node).and_then(|it| it.in_words());
    }
    verdict
}

struct Decision<'a, 'f> {
    findings: &'f [Finding],
    hypotheses: &'a BTreeMap<Hypothesis, Judgement>,
    links: &'f [LinkSummary],
    gaps: &'a [Gap],
    fleet: Option<&'f FleetFindings<'f>>,
    hosts: &'f [Host<'f>],
    fabric: &'f Fabric<'f>,
    undecided: Vec<Hypothesis>,
}

impl Decision<'_, '_> {
    fn of_fault(&self, fault: &Finding) -> Verdict {
        let mut location = Location {
            seen_at: Some(fault.seen_at.clone()),
            lane: fault.lane,
            suspect: fault.suspect.clone(),
            ..self.location_of(fault)
        };
        // Between two switches neither end is the near one, so the end that showed it goes first.
        let is_on_a_path =
            self.fabric.link(&fault.link).is_some_and(|link| link.link.part == LinkRole::Path);
        if is_on_a_path && fault.seen_at != fault.link {
            let Place { device, port } = fault.seen_at.clone();
            (location.device, location.port, location.far) =
                (Some(device), Some(port), Some(fault.link.clone()));
        }
        location.subject = self.subject_of(fault);
        if location.subject.is_none() {
            location.whereabouts = self.whereabouts(fault, &location);
        }
        let tested = self.findings.iter().find(|it| {
            let is_of_the_test =
                self.fabric.runbooks.rules.get(&it.rule).is_some_and(|page| page.of_test_traffic);
            is_of_the_test && it.link == fault.link && it.rule != fault.rule
        });
        let is_said_twice = fault.rule == RuleId::DimLane
            && fault.reasoning.as_ref().is_some_and(|it| it.contains(&fault.measure.shown));
        let (reach, first_step) = self.fleet.and_then(|fleet| fleet.reach_of(fault.rule)).unzip();
        Verdict {
            signature: fault.hypothesis.into(),
            confidence: fault.confidence,
            location,
            statement: sentences([
                Some(&fault.statement).filter(|_| !is_said_twice),
                fault.reasoning.as_ref(),
                tested.map(|it| &it.statement),
                reach.as_ref(),
            ]),
            refuted_if: fault.refuted_if.clone(),
            next: sentences([first_step.flatten().as_ref(), fault.steps.first()]),
            now: None,
            rule: Some(fault.rule),
            cost: fault.cost.clone(),
            undecided: self.undecided.clone(),
        }
    }

    fn bandwidth(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.rule == RuleId::BusBandwidth)
    }

    fn worded(
        &self,
        signature: Signature,
        confidence: Confidence,
        key: &str,
        link: Option<&Place>,
        figures: &[(&str, &dyn Display)],
    ) -> Verdict {
        let with_status = |status| {
            let judged = self.hypotheses.iter().filter(|(_, judgement)| judgement.status == status);
            judged.map(|(hypothesis, _)| hypothesis.in_words()).collect::<Vec<_>>().join(", ")
        };
        let say =
            |key: &str, figures: &[(&str, &dyn Display)]| self.fabric.runbooks.say(key, figures);
        let sentence = |key, list: String| {
            if list.is_empty() { list } else { format!(" {}", say(key, &[("list", &list)])) }
        };
        let ruled_out = sentence("verdict.list-ruled-out", with_status(Status::RuledOut));
        let undecided = sentence("verdict.list-undecided", with_status(Status::Undecided));
        let figures = [figures, &[("ruled_out", &ruled_out), ("undecided", &undecided)]].concat();
        let [statement, refuted_if, next] = ["statement", "refuted-if", "next"]
            .map(|part| say(&format!("verdict.{key}-{part}"), &figures));
        Verdict {
            signature,
            confidence,
            location: self.fleet.map_or_else(
                || self.location(link),
                |fleet| {
                    let link = fleet.unconfirmed().map(|suspect| suspect.links[0].clone());
                    let (device, port) = link.map(|link| (link.device, link.port)).unzip();
                    Location { device, port, ..Location::default() }
                },
            ),
            statement: sentences([self.bandwidth().map(|it| &it.statement), Some(&statement)]),
            refuted_if,
            next,
            now: None,
            rule: None,
            cost: None,
            undecided: self.undecided.clone(),
        }
    }

    fn subjects(&self) -> impl Iterator<Item = &LinkSummary> {
        self.links.iter().filter(|link| link.part == LinkRole::Subject)
    }
}
