//! Samples hosts' cheap counters until a fault shows. All that it needs is in a store, not in memory.

mod host;
mod stir;

use std::time::Duration;

use anyhow::{Result, bail};
use basics::hinted;
use evidence::{Evidence, Inventory, Ledger, Question};
use host::Watched;
use rayon::prelude::*;
use runbooks::Runbooks;

use crate::collect::Fleet;
use crate::investigation::{DEFAULT_WINDOW, Investigation};
use crate::sweep::{Sweep, look_closer, of_one_device};

/// So many hosts' first readings are in memory together.
const HOSTS_AT_ONCE: usize = 32;

#[derive(Debug, Clone, Copy)]
pub enum Slot {
    First,
    Recent(usize),
}

/// Keeps captures and gaps where a kill cannot lose them. A slot that was never filled is empty.
pub trait SampleStore: Sync {
    fn put(&self, host: &str, slot: Slot, evidence: &Evidence) -> Result<()>;

    fn get(&self, host: &str, slot: Slot) -> Result<Evidence>;
}

#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub samples: u64,
    pub hosts: usize,
    pub unreached: usize,
    pub left: Duration,
}

pub struct Watch<'a> {
    /// Its question sweeps the hosts, over a window as long as the watch.
    blank: Evidence,
    hosts: Vec<Watched>,
    store: &'a dyn SampleStore,
    runbooks: &'a Runbooks,
    deadline: Option<Duration>,
}

impl<'a> Watch<'a> {
    /// Goes on from whatever the store holds.
    pub fn new(
        question: Question,
        inventory: Inventory,
        store: &'a dyn SampleStore,
        runbooks: &'a Runbooks,
        deadline: Option<Duration>,
    ) -> Result<Self> {
        let question = Question { no_bursts: true, ..question };
        let blank = Evidence {
            question,
            inventory,
            limits: runbooks.limits.clone(),
            ..Evidence::default()
        };
        let watched = |name: &String| {
            let mut host = Watched::new(of_one_device(
                Question { host: Some(name.clone()), ..Question::default() },
                &blank,
            ));
            host.learn(&store.get(name, Slot::First)?, deadline, runbooks);
            if host.cheap.is_some() {
                host.resume(store)?;
            }
            Ok(host)
        };
        let hosts = blank.question.swept.iter().map(watched).collect::<Result<_>>()?;
        Ok(Self { blank, hosts, store, runbooks, deadline })
    }

    fn sweep_of(&self, hosts: Vec<String>) -> Sweep<'a> {
        let question = Question { swept: hosts, ..self.blank.question.clone() };
        Sweep::new(question, self.blank.inventory.clone(), self.runbooks, self.deadline)
    }

    /// Until a fault shows or the time is up. None if it was interrupted.
    pub fn run(
        &mut self,
        (every, length): (Duration, Duration),
        fleet: &mut dyn Fleet,
        mut tell: impl FnMut(Progress),
    ) -> Result<Option<Ledger>> {
        let ends = fleet.elapsed() + length;
        for samples in 1.. {
            let began = fleet.elapsed();
            let fault = self.sample(fleet)?;
            if let Some(evidence) = fault.filter(|_| !fleet.is_interrupted()) {
                let window = (every * 10).min(length).max(DEFAULT_WINDOW);
                return Ok(self.read_in_full(
                    evidence,
                    (Some(window.into()), Duration::ZERO),
                    fleet,
                ));
            }
            self.take_first_readings(fleet)?;
            if let Some(host) =
                self.hosts.first().filter(|_| samples == 1 && !fleet.is_interrupted())
                && self.hosts.iter().all(|host| host.cheap.is_none())
            {
                let why = host.failure.as_deref().unwrap_or("it has no counter to watch");
                bail!(hinted(
                    format!("no host can be watched; {}: {why}", host.name()),
                    format!("try fabric-doctor check --host {}", host.name())
                ));
            }
            let (hosts, left) = (self.hosts.len(), ends.saturating_sub(fleet.elapsed()));
            tell(Progress {
                samples,
                hosts,
                unreached: self.hosts.iter().filter(|it| it.failure.is_some()).count(),
                left,
            });
            let pause = (began + every).saturating_sub(fleet.elapsed());
            fleet.wait(pause.min(left));
            if fleet.is_interrupted() || left <= pause {
                break;
            }
        }
        if fleet.is_interrupted() { Ok(None) } else { self.conclude(fleet) }
    }

    /// Of each host that has none, or whose counters began again.
    fn take_first_readings(&mut self, fleet: &mut dyn Fleet) -> Result<()> {
        let is_due = |at: &usize| self.hosts[*at].cheap.is_none() && self.hosts[*at].paused == 0;
        for some in (0..self.hosts.len()).filter(is_due).collect::<Vec<_>>().chunks(HOSTS_AT_ONCE) {
            let sweep =
                self.sweep_of(some.iter().map(|at| self.hosts[*at].name().to_owned()).collect());
            for (at, read) in some.iter().zip(sweep.open_window(fleet)?) {
                let host = &mut self.hosts[*at];
                if let Some(failure) = read.failure_of(host.name()) {
                    host.note_failure(failure);
                    fleet.forget(host.name());
                } else if !fleet.is_interrupted() {
                    let first = Evidence {
                        captures: read.captures,
                        ..self.store.get(host.name(), Slot::First)?
                    };
                    self.store.put(host.name(), Slot::First, &first)?;
                    host.learn(&first, self.deadline, self.runbooks);
                    host.failure =
                        host.cheap.is_none().then(|| "it has no counter to watch".to_owned());
                }
            }
        }
        Ok(())
    }

    fn sample(&mut self, fleet: &mut dyn Fleet) -> Result<Option<Evidence>> {
        self.hosts.iter_mut().for_each(|host| host.paused = host.paused.saturating_sub(1));
        let due: Vec<_> =
            self.hosts.iter_mut().filter(|it| it.cheap.is_some() && it.paused == 0).collect();
        let batches: Vec<_> =
            due.iter().filter_map(|host| Some(host.cheap.as_ref()?.0.clone())).collect();
        let replies = fleet.run(&batches);
        batches
            .iter()
            .zip(&replies)
            .filter(|(_, it)| it.failure.is_some())
            .for_each(|(it, _)| fleet.forget(&it.device));
        let found = due
            .into_par_iter()
            .zip(replies)
            .map(|(host, reply)| host.take(reply, self.store, self.runbooks).transpose());
        found.flatten().reduce_with(|first, other| other.and(first)).transpose()
    }

    /// Both ends of one host's links and its kernel's log. What the watch did not read gets only `pause` as its window.
    fn read_in_full(
        &self,
        earlier: Evidence,
        (window, pause): (Option<basics::Seconds>, Duration),
        fleet: &mut dyn Fleet,
    ) -> Option<Ledger> {
        let question = Question {
            host: earlier.question.host,
            swept: Vec::new(),
            window,
            ..self.blank.question.clone()
        };
        let (captures, unsampled) = (earlier.captures, earlier.unsampled);
        let ledger = Ledger::new(Evidence {
            question,
            host_reads: true,
            captures,
            unsampled,
            ..self.blank.clone()
        });
        let mut investigation =
            Investigation::resuming(ledger, self.runbooks, fleet).with_deadline(self.deadline);
        investigation.map();
        investigation.first_snapshot();
        investigation.read_settings();
        investigation.pause(pause);
        investigation.second_snapshot(&[]);
        (!investigation.is_interrupted()).then(|| investigation.into_ledger())
    }

    /// With no fault in any sample, the whole watch is one window.
    fn conclude(&mut self, fleet: &mut dyn Fleet) -> Result<Option<Ledger>> {
        let window = self.blank.question.window;
        let short = window.map_or(DEFAULT_WINDOW, |it| it.duration().min(DEFAULT_WINDOW));
        if let Some(evidence) = self.sample(fleet)? {
            return Ok(self.read_in_full(evidence, (Some(short.into()), Duration::ZERO), fleet));
        }
        if let [host] = &self.hosts[..] {
            let first = Evidence {
                question: host.blank.question.clone(),
                ..self.store.get(host.name(), Slot::First)?
            };
            return Ok(self.read_in_full(first, (window, short), fleet));
        }
        let mut sweep = self.sweep_of(self.blank.question.swept.clone());
        sweep.close_window(|host| self.store.get(host, Slot::First), fleet)?;
        let mut ledger = sweep.shortlist(None)?;
        if ledger.evidence().survey().is_some_and(|survey| !survey.suspects.is_empty()) {
            ledger.question_mut().window = Some(short.into());
        }
        let ledger = look_closer(ledger, self.deadline, self.runbooks, fleet);
        Ok(Some(ledger).filter(|_| !fleet.is_interrupted()))
    }
}
