//! `analyze`: a verdict from pasted output, in a new record or an open one.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use chrono::Utc;
use clap::Args;

use super::exit::{Exit, Usage};
use super::investigate::SymptomOptions;
use super::options::{self, OutputOptions, SiteOptions};
use super::plan::Plan;
use super::{Ui, commands, sweeper};
use crate::evidence::{Ledger, Place, Question, Via};
use crate::judge::assess;
use crate::record::{Record, RecordStatus, Round, RoundKind};
use crate::runbook::{Hypothesis, Runbooks};
use crate::{paste, report, sweep};

/// Diagnose from pasted output: a ticket, a terminal's log, saved files, or nodes' captures
#[derive(Args)]
#[command(after_help = "Examples:
  fabric-doctor analyze ticket.txt
  fabric-doctor analyze before/ after/ --interval 60s
  fabric-doctor analyze captures/
  fabric-doctor analyze reply.txt --into 20261225-gpu017-7f3a")]
pub(super) struct Analyze {
    /// A file, a folder, or - for stdin
    input: PathBuf,
    /// A later reading of the same ports, or any number of further captures
    later_input: Vec<PathBuf>,
    /// The time from the first reading to the last [default: from date lines or the counters' age]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    interval: Option<Duration>,
    /// The command that printed any output that has no prompt
    #[arg(long)]
    command: Option<String>,
    /// The device that any output with no prompt came from, or the node under a pod
    #[arg(long, value_parser = options::name)]
    host: Option<String>,
    #[command(flatten)]
    switch: SwitchOptions,
    /// Add the input to this open record, and decide again
    #[arg(long, value_name = "RECORD")]
    into: Option<String>,
    /// Require only these hypotheses to be ruled out; any fault still counts
    #[arg(long, value_name = "HYPOTHESES", value_delimiter = ',', value_parser = options::hypothesis())]
    only: Vec<Hypothesis>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
pub(super) struct SwitchOptions {
    /// The switch at the link's far end, where nothing else names it
    #[arg(long, value_name = "HOST", value_parser = options::name, requires = "switch_port")]
    switch: Option<String>,
    /// That switch's own name for the port
    #[arg(long, value_name = "PORT", value_parser = options::name, requires = "switch")]
    switch_port: Option<String>,
}

impl SwitchOptions {
    pub fn place(&self) -> Option<Place> {
        Some(Place { device: self.switch.clone()?, port: self.switch_port.clone()? })
    }
}

impl Analyze {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let ui = Ui::new(&self.output, true);
        let runbooks = self.site.overlay.load()?;
        let inputs: Vec<PathBuf> =
            std::iter::once(&self.input).chain(&self.later_input).cloned().collect();
        let record = match &self.into {
            Some(_) if inputs.len() > 2 || sweep::holds_captures(&self.input) => {
                return Err(Usage(
                    "--into takes one or two inputs of pasted output; for captures, leave it out"
                        .to_owned(),
                )
                .into());
            }
            Some(reference) => self.add_to(reference, &inputs, &runbooks)?,
            None => self.open(&inputs, &runbooks, &ui)?,
        };
        let reference = self.into.as_ref().unwrap_or(&record.id);
        let again = commands::to_add("FILE", reference, self.site.records.store.as_deref());
        ui.record(&record, |screen| {
            report::verdict(screen, &record, None);
            if let Some(round) =
                record.latest_diagnosis().filter(|it| !it.evidence.intake.is_empty())
            {
                report::intake(screen, round, &again);
            }
        })?;
        Ok(record.verdict.signature.into())
    }

    fn open(&self, inputs: &[PathBuf], runbooks: &Runbooks, ui: &Ui<'_>) -> anyhow::Result<Record> {
        let (store, inventory) = (self.site.store()?, self.site.inventory()?.unwrap_or_default());
        let question = Question {
            host: self.host.clone(),
            window: self.interval.map(Into::into),
            ..Question::default()
        };
        let question = self.amended(question);
        let ledger = if sweep::holds_captures(&self.input) {
            let question = Question { via: Some(Via::Files), host: None, ..question };
            let plan = Plan::new(question, Some(inventory), runbooks);
            sweeper::merged(inputs, &plan, (None, &|_| String::new()), ui)?
        } else if inputs.len() > 2 {
            return Err(Usage("pasted output is one input, or an earlier and a later one; put the files in two folders".to_owned()).into());
        } else {
            paste::read(inputs, self.command.as_deref(), question, inventory, runbooks)?
        };
        let mut record = Record::new(decided(ledger, runbooks));
        store.create(&mut record)?;
        Ok(record)
    }

    fn add_to(
        &self,
        reference: &str,
        inputs: &[PathBuf],
        runbooks: &Runbooks,
    ) -> anyhow::Result<Record> {
        let file = self.site.records.find(reference, &self.output)?;
        let record = file.read()?;
        ensure!(
            record.status == RecordStatus::Open,
            "{} is closed; leave out --into to open a new record",
            record.id
        );
        let earlier =
            record.latest_diagnosis().context("the record holds no diagnosis to add to")?;
        let mut evidence = earlier.evidence.clone();
        evidence.question = self.amended(evidence.question);
        if let Some(inventory) = self.site.inventory()? {
            evidence.inventory = inventory;
        }
        if self.site.overlay.runbooks.is_some() {
            evidence.limits.clone_from(&runbooks.limits);
        }
        let reply = paste::Reply {
            inputs,
            command: self.command.as_deref(),
            device: self.host.as_deref(),
            interval: self.interval.map(Into::into),
        };
        let round = decided(
            paste::add_reply(evidence, &earlier.assessment.subject_ends(), &reply, runbooks)?,
            runbooks,
        );
        file.update(|now| {
            let is_current = (now.rounds.len(), now.status) == (record.rounds.len(), record.status);
            ensure!(is_current, "{} changed while the input was read; run this again", record.id);
            now.put(round, None);
            Ok(())
        })
    }

    /// The question with what the flags add to it.
    fn amended(&self, mut question: Question) -> Question {
        if let Some(Place { device, port }) = self.switch.place() {
            (question.switch, question.switch_port) = (Some(device), Some(port));
        }
        if !self.only.is_empty() {
            question.only.clone_from(&self.only);
        }
        let (new, old) = (self.symptom.symptom(), &mut question.symptom);
        for (old, new) in [
            (&mut old.text, new.text),
            (&mut old.job, new.job),
            (&mut old.phase, new.phase),
            (&mut old.since, new.since),
            (&mut old.ticket, new.ticket),
        ] {
            *old = new.or(old.take());
        }
        old.began_at = new.began_at.or(old.began_at);
        old.rank = new.rank.or(old.rank);
        old.recent_changes.extend(new.recent_changes);
        question
    }
}

fn decided(ledger: Ledger, runbooks: &Runbooks) -> Round {
    let assessment = assess(&ledger, runbooks);
    let round = Round::new(RoundKind::Diagnosis, Utc::now(), ledger.into_evidence(), assessment);
    round.worded_by(runbooks).completed(None)
}
