//! One device's part in a sweep: its own evidence, which is parsed only while it is planned for.

use std::sync::Arc;
use std::time::Duration;

use diagnose::topology::{LinkRole, Topology};
use evidence::{Evidence, Ledger, Problem, Stage, SurveyedDevice, TrafficTest};
use runbooks::{Role, Runbooks};
use transport::Endpoint;

use super::spill::{Extent, SpillFile};
use crate::collect::{
    Answered, Fleet, Gathering, Pass, Planned, enter, gather, plan_all, plan_device, targets,
};
use crate::judge::survey_device;
use crate::traffic::Candidate;

pub struct Visit<'a> {
    pub device: String,
    /// The switches that it is cabled to, once it is mapped.
    pub neighbours: Vec<CabledSwitch>,
    /// The fleet's time at the start of the last exchange of the first snapshot.
    pub opened: Option<Duration>,
    evidence: Evidence,
    /// Where each capture's stdout is, if it is not in memory.
    spilled: Vec<Option<Extent>>,
    /// Set for a switch, which is known from the devices that saw it.
    endpoints: Option<Vec<Endpoint>>,
    stage: Stage,
    /// The last stage that may be read for now.
    until: Stage,
    /// Commands of a later stage than that.
    held: Vec<Planned>,
    /// Set once both snapshots are in, or as much of them as there will be.
    surveyed: Option<anyhow::Result<SurveyedDevice>>,
    deadline: Option<Duration>,
    runbooks: &'a Runbooks,
    spill: Arc<SpillFile>,
}

/// A switch that a visited device is cabled to.
#[derive(Debug, Clone)]
pub struct CabledSwitch {
    pub device: String,
    endpoints: Vec<Endpoint>,
}

/// Takes every visit to the end of a stage.
pub fn visit_until(stage: Stage, visits: &mut [Visit<'_>], fleet: &mut dyn Fleet) {
    for visit in visits.iter_mut() {
        (visit.stage, visit.until) = (visit.stage.max(stage.min(Stage::Before)), stage);
    }
    gather(visits, fleet);
}

impl Gathering for Visit<'_> {
    fn advance(&mut self, answered: Answered) -> Vec<Planned> {
        if self.held.is_empty() && self.surveyed.is_none() {
            let planned = self.with_ledger(|visit, ledger| visit.enter_and_plan(answered, ledger));
            self.held = planned.unwrap_or_else(|error| {
                self.surveyed = Some(Err(error));
                Vec::new()
            });
        }
        if self.stage <= self.until { std::mem::take(&mut self.held) } else { Vec::new() }
    }
}

impl<'a> Visit<'a> {
    /// The evidence's question names the one device.
    pub fn new(
        evidence: Evidence,
        seen_as: Option<CabledSwitch>,
        deadline: Option<Duration>,
        runbooks: &'a Runbooks,
        spill: Arc<SpillFile>,
    ) -> Self {
        let question = &evidence.question;
        Self {
            device: question.host.clone().or_else(|| question.switch.clone()).unwrap_or_default(),
            neighbours: Vec::new(),
            opened: None,
            evidence,
            spilled: Vec::new(),
            endpoints: seen_as.map(|neighbour| neighbour.endpoints),
            stage: Stage::Map,
            until: Stage::Map,
            held: Vec::new(),
            surveyed: None,
            deadline,
            runbooks,
            spill,
        }
    }

    fn enter_and_plan(&mut self, answered: Answered, ledger: &mut Ledger) -> Vec<Planned> {
        let (mut is_stuck, is_in_full) = (!answered.is_empty(), ledger.evidence().question.qualify);
        for (planned, reply, started) in answered {
            is_stuck &= reply.outputs.iter().all(Option::is_none)
                && !(is_in_full && reply.failure.is_some());
            self.opened = Some(started).filter(|_| self.stage == Stage::Before).or(self.opened);
            enter(&planned.batch, planned.labels, reply, ledger);
        }
        let topology = Topology::build(ledger, self.runbooks);
        let goes_on = !is_stuck && (is_in_full || !has_stopped_answering(ledger));
        let planned = match (goes_on, is_in_full) {
            (false, _) => Vec::new(),
            (true, true) => self.plan_in_full(&topology, ledger),
            (true, false) => Vec::from_iter(self.plan(&topology, ledger)),
        };
        if planned.is_empty() && self.stage == Stage::Map {
            self.neighbours =
                if is_in_full { Vec::new() } else { self.neighbours(&topology, ledger) };
        } else if planned.is_empty() {
            self.surveyed = Some(Ok(survey_device(ledger, self.runbooks)));
        }
        planned
    }

    pub fn go_on_from(&mut self, earlier: Evidence) -> anyhow::Result<()> {
        (self.evidence.captures, self.evidence.unsampled) = (earlier.captures, earlier.unsampled);
        self.with_ledger(|_, _| {})
    }

    pub fn candidates(&mut self) -> anyhow::Result<Vec<Candidate>> {
        self.with_ledger(|visit, ledger| Candidate::all_in(ledger, visit.runbooks))
    }

    pub fn set_traffic(&mut self, test: Arc<TrafficTest>) {
        self.evidence.traffic = Some(test);
    }

    pub fn is_a_switch(&self) -> bool {
        self.endpoints.is_some()
    }

    pub fn survey(&mut self) -> anyhow::Result<SurveyedDevice> {
        let surveyed = self.surveyed.take();
        surveyed
            .unwrap_or_else(|| self.with_ledger(|it, ledger| survey_device(ledger, it.runbooks)))
    }

    /// Parses all that has been captured, and puts it away again.
    fn with_ledger<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Ledger) -> T,
    ) -> anyhow::Result<T> {
        let mut ledger = Ledger::new(self.take_evidence()?);
        let result = work(self, &mut ledger);
        self.evidence = ledger.into_evidence();
        let new = self.evidence.captures.iter().skip(self.spilled.len());
        self.spilled.extend(new.map(|capture| self.spill.put(&capture.stdout)));
        for (capture, extent) in self.evidence.captures.iter_mut().zip(&self.spilled) {
            if extent.is_some() {
                capture.stdout = String::new();
            }
        }
        Ok(result)
    }

    pub fn take_evidence(&mut self) -> anyhow::Result<Evidence> {
        for (capture, extent) in self.evidence.captures.iter_mut().zip(&self.spilled) {
            if let Some(extent) = extent {
                capture.stdout = self.spill.get(*extent)?;
            }
        }
        Ok(std::mem::take(&mut self.evidence))
    }

    /// The next commands, moving on through the stages that have none left.
    fn plan(&mut self, topology: &Topology<'_>, ledger: &Ledger) -> Option<Planned> {
        let targets = targets(topology, ledger.evidence());
        let target = targets.iter().find(|target| target.device == self.device)?;
        let (deadline, runbooks) = (self.deadline, self.runbooks);
        let plan = |stage| {
            plan_device(
                &Pass { stage, suspects: &[], deadline },
                target,
                topology,
                ledger,
                runbooks,
            )
        };
        loop {
            if let Some(mut planned) = plan(self.stage) {
                // Each exchange costs a parse of all before it, so the settings ride with this one.
                if let Some(more) =
                    (self.stage == Stage::Before).then(|| plan(Stage::Settings)).flatten()
                {
                    planned.batch.jobs.extend(more.batch.jobs);
                    planned.labels.extend(more.labels);
                }
                if let Some(endpoints) = &self.endpoints {
                    planned.batch.endpoints.clone_from(endpoints);
                }
                return Some(planned);
            }
            self.stage = match self.stage {
                Stage::Before => Stage::Settings,
                Stage::Settings => Stage::During,
                Stage::During => Stage::After,
                Stage::Map | Stage::After | Stage::Suspects => return None,
            };
        }
    }

    /// As an investigation reads a host, with the far end and the optics of every link.
    fn plan_in_full(&mut self, topology: &Topology<'_>, ledger: &Ledger) -> Vec<Planned> {
        let links = topology.links.iter().filter(|link| link.part == LinkRole::Subject);
        let suspects: Vec<_> = links.map(|link| topology.place(link.near)).collect();
        loop {
            let pass = Pass { stage: self.stage, suspects: &suspects, deadline: self.deadline };
            let planned = plan_all(&pass, topology, ledger, self.runbooks);
            self.stage = match self.stage {
                Stage::Before if planned.is_empty() => Stage::Settings,
                Stage::Settings | Stage::During if planned.is_empty() => Stage::After,
                Stage::After if planned.is_empty() => Stage::Suspects,
                _ => return planned,
            };
        }
    }

    fn neighbours(&self, topology: &Topology<'_>, ledger: &Ledger) -> Vec<CabledSwitch> {
        let targets = targets(topology, ledger.evidence()).into_iter();
        targets
            .filter(|target| target.expected == Role::Switch && target.device != self.device)
            .filter_map(|target| {
                Some(CabledSwitch {
                    endpoints: target.endpoints(ledger.evidence()).ok()?,
                    device: target.device,
                })
            })
            .collect()
    }
}

/// Its very first command hung, or two in a row did. One sick tool does not end a visit.
fn has_stopped_answering(ledger: &Ledger) -> bool {
    let hung =
        ledger.entries().rev().take_while(|entry| entry.problem() == Some(&Problem::TimedOut));
    let hung = hung.count();
    hung >= 2 || (hung == 1 && ledger.evidence().captures.len() == 1)
}
