//! Runs scenarios, and sets what was said beside the truth.

use anyhow::Context;
use diagnose::{Assessment, Confidence, Signature};
use evidence::Evidence;
use rayon::prelude::*;

use crate::generate::Case;
use crate::investigate;
use crate::truth::{Band, Cause, Class, Group, Truth};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Said {
    Fault(Class),
    /// The host, with no defect found in it: a symptom was reported and the fabric is clean.
    ByElimination,
    NoFault,
    Inconclusive,
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub said: Said,
    /// The links named, by RDMA device, or else the part of the host.
    pub ports: Vec<String>,
    pub confidence: Option<Confidence>,
    pub rule: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    FalseAlarm,
    WrongClass,
    WrongPort,
    /// The evidence shows a fault, and none was named.
    Overlooked,
    /// The evidence cannot show the fault, and another class was blamed.
    Guessed,
    /// The evidence cannot show the fault, and a ticket was answered with no fault found.
    Cleared,
}

#[derive(Debug, Clone)]
pub struct Scored {
    pub number: u64,
    pub truth: Truth,
    pub ticket: bool,
    pub tool: Answer,
    /// The job ran in the window.
    pub is_loaded: bool,
}

impl Answer {
    fn of_tool(assessment: &Assessment, host: Option<&String>) -> Self {
        let verdict = &assessment.verdict;
        let said = match verdict.signature {
            Signature::SignalIntegrity => Said::Fault(Class::Signal),
            Signature::Congestion => Said::Fault(Class::Congestion),
            Signature::Configuration => Said::Fault(Class::Configuration),
            Signature::Host if verdict.rule.is_none_or(|rule| rule.to_string() == "held-back") => {
                Said::ByElimination
            }
            Signature::Host => Said::Fault(Class::Host),
            Signature::NoFaultFound => Said::NoFault,
            Signature::Inconclusive => Said::Inconclusive,
        };
        let on_host = verdict.location.device.as_ref() == host;
        let part = verdict.location.part.as_ref().map(|part| &part.name);
        let ports = verdict
            .location
            .port
            .as_ref()
            .or(part)
            .into_iter()
            .filter(|_| on_host)
            .cloned()
            .collect();
        Self {
            said,
            ports,
            confidence: Some(verdict.confidence),
            rule: verdict.rule.map(|it| it.to_string()),
        }
    }

    fn names_class_of(&self, cause: &Cause) -> bool {
        cause.classes.iter().any(|&class| self.said == Said::Fault(class))
    }

    pub fn has_right_class(&self, truth: &Truth) -> bool {
        truth.real_causes().any(|cause| self.names_class_of(cause))
    }

    /// The class and the port must be those of one cause.
    pub fn has_right_port(&self, truth: &Truth) -> bool {
        truth.real_causes().any(|it| self.names_class_of(it) && self.ports.contains(&it.port))
    }

    pub fn miss(&self, truth: &Truth, ticket: bool) -> Option<Miss> {
        match (truth.group(), self.said) {
            (Group::Healthy, Said::Fault(_)) => Some(Miss::FalseAlarm),
            (Group::Healthy | Group::Grey, _) => None,
            _ if self.has_right_port(truth) => None,
            (Group::Shown, _) if self.has_right_class(truth) => Some(Miss::WrongPort),
            (Group::Shown, Said::Fault(_)) => Some(Miss::WrongClass),
            (Group::Shown, _) => Some(Miss::Overlooked),
            (Group::Hidden, Said::ByElimination)
                if truth
                    .real_causes()
                    .all(|it| it.is_behind_the_nic || it.band() == Band::Harmless) =>
            {
                None
            }
            (Group::Hidden, Said::Fault(_) | Said::ByElimination) => Some(Miss::Guessed),
            (Group::Hidden, Said::NoFault) if ticket => Some(Miss::Cleared),
            (Group::Hidden, _) => None,
        }
    }
}

impl Scored {
    /// Investigates one case, and returns all that was seen beside the score.
    pub fn of(case: &Case, number: u64) -> anyhow::Result<(Self, Evidence, Assessment)> {
        let (evidence, assessment) =
            investigate(&case.scenario, case.question.clone(), case.inventory.clone())?;
        let scored = Self {
            number,
            truth: case.truth.clone(),
            ticket: case.question.symptom.is_reported(),
            tool: Answer::of_tool(&assessment, case.question.host.as_ref()),
            is_loaded: case.is_loaded,
        };
        Ok((scored, evidence, assessment))
    }
}

/// Scores scenarios `0..count` on every core, and returns what `keep` makes of each, in order.
pub fn run<T: Send>(
    seed: u64,
    count: u64,
    keep: impl Fn(Scored, &Assessment) -> T + Sync,
) -> anyhow::Result<Vec<T>> {
    let score = |number| {
        let (scored, _, assessment) = Scored::of(&Case::draw(seed, number)?, number)?;
        anyhow::Ok(keep(scored, &assessment))
    };
    let numbers = (0..count).into_par_iter();
    numbers.map(|number| score(number).with_context(|| format!("in scenario {number}"))).collect()
}
