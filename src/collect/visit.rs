//! One device's part in a sweep: its own evidence, gathered at its own pace.

use std::time::Duration;

use super::plan::{Planned, plan_device};
use super::targets::targets;
use super::{Pass, Reply, Step, enter};
use crate::evidence::{Capture, Evidence, Ledger, Problem, Shelf, Stage};
use crate::runbook::{Role, Runbooks};
use crate::topology::Topology;
use crate::transport::Address;

pub struct Visit<'a> {
    pub device: String,
    /// Between exchanges, its raw output is on the shelf and its readings are dropped.
    evidence: Evidence,
    /// Set for a switch, which is known from the devices that saw it.
    addresses: Option<Vec<Address>>,
    stage: Stage,
    /// The commands that were sent, or that will be once the window has passed.
    planned: Option<Planned>,
    /// The fleet's time at the start of the last exchange of the first snapshot.
    opened: Duration,
    deadline: Option<Duration>,
    runbooks: &'a Runbooks,
    shelf: Option<Shelf>,
}

/// A switch that a visited device is cabled to.
#[derive(Debug, Clone)]
pub struct Neighbour {
    pub device: String,
    addresses: Vec<Address>,
}

pub enum Progress {
    Next(Step),
    Mapped(Vec<Neighbour>),
    /// Both snapshots are in, or as much of them as there will be.
    Read(Box<Ledger>),
}

impl<'a> Visit<'a> {
    /// The evidence's question names the one device.
    pub fn new(
        evidence: Evidence,
        seen_as: Option<Neighbour>,
        deadline: Option<Duration>,
        runbooks: &'a Runbooks,
        shelf: Option<Shelf>,
    ) -> Self {
        let question = &evidence.question;
        Self {
            device: question.host.clone().or_else(|| question.switch.clone()).unwrap_or_default(),
            evidence,
            addresses: seen_as.map(|neighbour| neighbour.addresses),
            stage: Stage::Map,
            planned: None,
            opened: Duration::ZERO,
            deadline,
            runbooks,
            shelf,
        }
    }

    /// Goes on to the two snapshots, once every device has been mapped.
    pub fn open_window(&mut self) {
        self.stage = Stage::Before;
    }

    pub fn advance(&mut self, reply: Option<Reply>, now: Duration) -> anyhow::Result<Progress> {
        if let Some(planned) = self.planned.as_ref().filter(|_| reply.is_none()) {
            return Ok(Progress::Next(Step::Run(planned.batch.clone())));
        }
        let mut ledger = self.ledger()?;
        let mut is_stuck = false;
        if let Some((planned, reply)) = self.planned.take().zip(reply) {
            is_stuck = reply.outputs.iter().all(Option::is_none);
            enter(&planned.batch, planned.labels, reply, &mut ledger);
        }
        let (was_at, topology) = (self.stage, Topology::build(&ledger, self.runbooks));
        let planned = (!is_stuck && !has_stopped_answering(&ledger))
            .then(|| self.plan(&topology, &ledger))
            .flatten();
        let progress = match &planned {
            None if self.stage == Stage::Map => {
                Progress::Mapped(self.neighbours(&topology, &ledger))
            }
            None => {
                drop(topology);
                return Ok(Progress::Read(Box::new(ledger)));
            }
            Some(_) if self.stage == Stage::After && was_at != Stage::After => {
                let window = ledger.evidence().question.window.map(crate::units::Seconds::duration);
                Progress::Next(Step::WaitUntil(self.opened + window.unwrap_or_default()))
            }
            Some(planned) => {
                if self.stage == Stage::Before {
                    self.opened = now;
                }
                Progress::Next(Step::Run(planned.batch.clone()))
            }
        };
        drop(topology);
        self.planned = planned;
        self.put_away(ledger);
        Ok(progress)
    }

    pub fn is_a_switch(&self) -> bool {
        self.addresses.is_some()
    }

    pub fn with_ledger<T>(&mut self, read: impl FnOnce(&Ledger) -> T) -> anyhow::Result<T> {
        let ledger = self.ledger()?;
        let result = read(&ledger);
        self.put_away(ledger);
        Ok(result)
    }

    /// All that has been captured, parsed again.
    fn ledger(&mut self) -> anyhow::Result<Ledger> {
        self.evidence.captures.iter_mut().try_for_each(Capture::restore)?;
        Ok(Ledger::new(std::mem::take(&mut self.evidence)))
    }

    pub fn put_away(&mut self, ledger: Ledger) {
        self.evidence = ledger.into_evidence();
        if let Some(shelf) = &self.shelf {
            shelf.put(&mut self.evidence.captures);
        }
    }

    pub fn into_evidence(mut self) -> anyhow::Result<Evidence> {
        self.evidence.captures.iter_mut().try_for_each(Capture::restore)?;
        Ok(self.evidence)
    }

    /// The next commands, moving on through the stages that have none left.
    fn plan(&mut self, topology: &Topology<'_>, ledger: &Ledger) -> Option<Planned> {
        let targets = targets(topology, ledger.evidence());
        let target = targets.iter().find(|target| target.device == self.device)?;
        loop {
            let pass = Pass { stage: self.stage, suspects: &[], deadline: self.deadline };
            if let Some(mut planned) = plan_device(&pass, target, topology, ledger, self.runbooks) {
                if let Some(addresses) = &self.addresses {
                    planned.batch.addresses.clone_from(addresses);
                }
                return Some(planned);
            }
            self.stage = match self.stage {
                Stage::Before => Stage::Settings,
                Stage::Settings => Stage::After,
                Stage::Map | Stage::After | Stage::Suspects => return None,
            };
        }
    }

    fn neighbours(&self, topology: &Topology<'_>, ledger: &Ledger) -> Vec<Neighbour> {
        let targets = targets(topology, ledger.evidence()).into_iter();
        targets
            .filter(|target| target.expected == Role::Switch && target.device != self.device)
            .filter_map(|target| {
                Some(Neighbour {
                    addresses: target.addresses(ledger.evidence()).ok()?,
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
