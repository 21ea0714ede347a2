//! One watched host: its first reading, its latest samples, and what they show.

use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use diagnose::Finding;
use diagnose::topology::Topology;
use diagnose::window::RestartCause;
use evidence::{Capture, ConnectErrorKind, Evidence, Gap, GapKind, Ledger, Place, Stage};
use runbooks::Runbooks;

use super::stir::Signs;
use super::{SampleStore, Slot};
use crate::collect::{Batch, Pass, Reply, plan_sample, targets};
use crate::judge::assess;

/// How many samples are kept, and so stand before a fault in its record.
const RECENT: usize = 10;
const MOST_GAPS: usize = 32;
/// A refused login is tried again only after so many samples, lest it lock the account.
const PAUSE_AFTER_A_REFUSAL: u32 = 20;

pub(super) struct Watched {
    /// The question names the host.
    pub blank: Evidence,
    /// The cheap commands, and the port of each. None until it has a first reading.
    pub cheap: Option<(Batch, Vec<Option<Place>>)>,
    pub failure: Option<String>,
    pub paused: u32,
    signs: Signs,
    next_slot: usize,
    last_sampled: Option<DateTime<Utc>>,
}

fn taken_at(captures: &[Capture]) -> Option<DateTime<Utc>> {
    captures.iter().filter_map(|capture| capture.started_at).max()
}

fn staged(captures: &[Capture], stage: Stage) -> impl Iterator<Item = Capture> {
    captures.iter().map(move |capture| Capture { stage, ..capture.clone() })
}

impl Watched {
    pub fn new(blank: Evidence) -> Self {
        let (cheap, failure, paused, signs, next_slot, last_sampled) = Default::default();
        Self { blank, cheap, failure, paused, signs, next_slot, last_sampled }
    }

    pub fn name(&self) -> &str {
        self.blank.question.host.as_deref().unwrap_or_default()
    }

    /// Learns the cheap commands from a first reading: those of its second that are marked `watch`.
    pub fn learn(&mut self, first: &Evidence, deadline: Option<Duration>, runbooks: &Runbooks) {
        let ledger =
            Ledger::new(Evidence { captures: first.captures.clone(), ..self.blank.clone() });
        let topology = Topology::build(&ledger, runbooks);
        let pass = Pass { stage: Stage::After, suspects: &[], deadline };
        let targets = targets(&topology, ledger.evidence());
        let own = targets.iter().find(|target| target.device == self.name());
        let planned =
            own.and_then(|target| plan_sample(&pass, target, &topology, &ledger, runbooks));
        self.cheap =
            planned.map(|it| (it.batch, it.labels.into_iter().map(|(_, about)| about).collect()));
        (self.last_sampled, self.signs) = (taken_at(&first.captures), Signs::default());
    }

    /// Goes on after the last sample in the store.
    pub fn resume(&mut self, store: &dyn SampleStore) -> Result<()> {
        for slot in 0..RECENT {
            let at = taken_at(&store.get(self.name(), Slot::Recent(slot))?.captures);
            if at > self.last_sampled {
                (self.last_sampled, self.next_slot) = (at, (slot + 1) % RECENT);
            }
        }
        self.failure = Some("the watch was not running".to_owned());
        Ok(())
    }

    pub fn note_failure(&mut self, failure: &evidence::ConnectError) {
        let may_pass =
            matches!(failure.kind, ConnectErrorKind::Unreachable | ConnectErrorKind::Lost);
        self.paused = if may_pass { 0 } else { PAUSE_AFTER_A_REFUSAL };
        self.failure = Some(failure.cause.clone());
    }

    /// Keeps a sample. Where it shows a fault, gives the captures that a full reading should follow.
    pub fn take(
        &mut self,
        reply: Reply,
        store: &dyn SampleStore,
        runbooks: &Runbooks,
    ) -> Result<Option<Evidence>> {
        if let Some(failure) = &reply.failure {
            self.note_failure(failure);
            return Ok(None);
        }
        let Some((batch, ports)) = &self.cheap else { return Ok(None) };
        let outputs = batch.jobs.iter().zip(ports).zip(reply.outputs);
        let capture = |((job, about), output): ((&transport::Job, &Option<Place>), _)| {
            Some(Capture {
                about: about.clone(),
                ..Capture::collected(&batch.device, &job.line, Stage::During, output?)
            })
        };
        // One that was cut short would show counters as missing.
        let Some(captures) = outputs.map(capture).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (stirs, now) = (self.signs.stir(&captures), taken_at(&captures));
        if let Some((why, (from, to))) = self.failure.take().zip(self.last_sampled.zip(now)) {
            let [from, to] = [from, to].map(|at| at.format("%F %T UTC"));
            let figures: [(&str, &dyn std::fmt::Display); 3] =
                [("from", &from), ("to", &to), ("why", &why)];
            self.note(
                vec![Gap::worded(
                    GapKind::NotRefreshed,
                    self.name(),
                    "unwatched",
                    &figures,
                    runbooks,
                )],
                store,
            )?;
        }
        store.put(
            self.name(),
            Slot::Recent(self.next_slot),
            &Evidence { captures, ..Evidence::default() },
        )?;
        (self.next_slot, self.last_sampled) = ((self.next_slot + 1) % RECENT, now);
        if stirs { self.judge(store, runbooks) } else { Ok(None) }
    }

    fn note(&self, gaps: Vec<Gap>, store: &dyn SampleStore) -> Result<()> {
        let mut first = store.get(self.name(), Slot::First)?;
        first.unsampled.extend(gaps);
        first.unsampled.drain(..first.unsampled.len().saturating_sub(MOST_GAPS));
        store.put(self.name(), Slot::First, &first)
    }

    /// The last minutes, where a mean over the whole watch would hide a fault. Then the whole watch,
    /// in which rare errors add up.
    fn judge(&mut self, store: &dyn SampleStore, runbooks: &Runbooks) -> Result<Option<Evidence>> {
        let Evidence { captures, unsampled, .. } = store.get(self.name(), Slot::First)?;
        let mut recent = (0..RECENT)
            .map(|slot| Ok(store.get(self.name(), Slot::Recent(slot))?.captures))
            .collect::<Result<Vec<_>>>()?;
        let opened_at = taken_at(&captures);
        recent.retain(|sample| taken_at(sample) > opened_at);
        recent.sort_by_key(|sample| taken_at(sample));
        let Some((last, earlier)) = recent.split_last() else { return Ok(None) };
        let is_repeated = |capture: &Capture| {
            capture.stage == Stage::Before && last.iter().any(|it| it.command == capture.command)
        };
        let (first, rest): (Vec<_>, Vec<_>) = captures.into_iter().partition(is_repeated);
        let mut starts = vec![(&first, earlier)];
        starts.splice(..0, earlier.split_first().filter(|_| recent.len() == RECENT));
        let mut reset = None;
        for (start, between) in starts {
            let between = between.iter().flat_map(|sample| staged(sample, Stage::During));
            let before: Vec<_> =
                rest.iter().cloned().chain(staged(start, Stage::Before)).chain(between).collect();
            let captures = before.iter().cloned().chain(staged(last, Stage::After)).collect();
            let found = assess(&Ledger::new(Evidence { captures, ..self.blank.clone() }), runbooks);
            if found.findings.iter().any(Finding::is_fault) {
                let captures = before.into_iter().chain(staged(last, Stage::During)).collect();
                return Ok(Some(Evidence { captures, unsampled, ..self.blank.clone() }));
            }
            reset = found.counters.iter().find_map(|it| it.counter.reset).or(reset);
        }
        // After a restart or a clear, the first reading is no longer one to subtract.
        if let Some((reset, at)) = reset.zip(taken_at(last)) {
            let key = if reset.cause == RestartCause::Reboot {
                "watched-restart"
            } else {
                "watched-clear"
            };
            self.note(
                vec![Gap::worded(
                    GapKind::Reset,
                    self.name(),
                    key,
                    &[("at", &at.format("%F %T UTC"))],
                    runbooks,
                )],
                store,
            )?;
            self.cheap = None;
        }
        Ok(None)
    }
}
