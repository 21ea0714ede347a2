//! `analyze`: a verdict from pasted output, in a new record or an open one.

use anyhow::Context;
use chrono::Utc;
use evidence::job::Correlation;
use evidence::{Ledger, Place, Via};
use record::{RecordStatus, Round, RoundKind};
use runbooks::Hypothesis;
use sources::judge::{assess, with_pasted};
use sources::paste;
use sources::saved::{self, Saved};

use super::investigate::SymptomOptions;
use super::plan::Plan;
use super::prelude::*;
use super::{Ui, commands, job, sweeper};

/// Diagnose from saved evidence in any mix: pasted output, a job's logs, metrics, or nodes' captures
#[derive(Args)]
#[command(after_help = "Examples:
  fabric-doctor analyze ticket.txt
  fabric-doctor analyze before/ after/ --interval 60s
  fabric-doctor analyze captures/
  fabric-doctor analyze reply.txt --into 20261225-gpu017-7f3a")]
pub(super) struct AnalyzeArgs {
    /// A file, a folder, or - for stdin
    input: PathBuf,
    /// Later readings of the same ports, in order, or more logs and captures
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
    #[arg(long, value_name = "RECORD", conflicts_with = "no_record")]
    into: Option<String>,
    /// Require only these hypotheses to be ruled out; any fault still counts
    #[arg(long, value_name = "HYPOTHESES", value_delimiter = ',', value_parser = options::hypothesis())]
    only: Vec<Hypothesis>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    site: OpeningOptions,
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

impl AnalyzeArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, true);
        let runbooks = self.site.overlay.load()?;
        let inputs: Vec<PathBuf> =
            std::iter::once(&self.input).chain(&self.later_input).cloned().collect();
        let saved = job::reading(&ui, |bar| saved::read(&inputs, self.command.as_deref(), bar))?;
        let record = match &self.into {
            Some(_) if !(saved.captures.is_empty() && saved.pages.is_empty()) => {
                return Err(Error::usage("--into takes pasted output and logs")
                    .hint("for captures and metrics, leave it out"));
            }
            Some(reference) => self.add_to(reference, saved, &runbooks)?,
            None => self.open(saved, &runbooks, &ui)?,
        };
        let reference = self.into.as_ref().unwrap_or(&record.id);
        let again = commands::to_add("FILE", reference, self.site.records.store.as_deref());
        let again = if self.site.no_record { Vec::new() } else { again };
        let commands = commands::for_saved(reference, &record, &self.site);
        ui.record(&record, |screen| {
            report::verdict(screen, &record, then(&self.site), &commands);
            if let Some(round) =
                record.latest_diagnosis().filter(|it| !it.evidence.intake.is_empty())
            {
                report::intake(screen, round, &again);
            }
        })?;
        Ok(record.verdict.signature.into())
    }

    fn open(&self, mut saved: Saved, runbooks: &Runbooks, ui: &Ui<'_>) -> Result<Record> {
        let inventory = self.site.inventory()?.unwrap_or_default();
        let question = Question {
            host: self.host.clone(),
            window: self.interval.map(Into::into),
            ..Question::default()
        };
        let question = self.amended(question, saved.logs.take());
        if !saved.captures.is_empty() && !saved.pages.is_empty() {
            return Err(Error::usage("captures and saved metrics each have a window of their own")
                .hint("analyze them apart"));
        }
        let ledger = if saved.captures.is_empty() {
            saved.into_ledger(question, inventory, runbooks)?
        } else {
            let question = Question { via: Some(Via::Files), host: None, ..question };
            let plan = Plan::new(question, Some(inventory), runbooks);
            let swept = sweeper::merged(&saved.captures, &plan, (None, &|_| String::new()), ui)?;
            saved.pasted.keep_only_devices();
            if saved.pasted.is_empty() {
                swept
            } else {
                with_pasted(&swept, saved.pasted, runbooks)?
            }
        };
        self.site.keep(decided(ledger, runbooks))
    }

    fn add_to(&self, reference: &str, saved: Saved, runbooks: &Runbooks) -> Result<Record> {
        let file = self.site.records.find(reference, &self.output)?;
        let record = file.read()?;
        if record.status != RecordStatus::Open {
            return Err(Error::failed(format!("{} is closed", record.id))
                .hint("leave out --into to open a new record"));
        }
        let earlier =
            record.latest_diagnosis().context("the record holds no diagnosis to add to")?;
        let mut evidence = earlier.evidence.clone();
        evidence.question = self.amended(evidence.question, saved.logs);
        if let Some(inventory) = self.site.inventory()? {
            evidence.inventory = inventory;
        }
        if self.site.overlay.runbooks.is_some() {
            evidence.limits.clone_from(&runbooks.limits);
        }
        let (device, interval) = (self.host.as_deref(), self.interval.map(Into::into));
        let text = paste::LaterText { pasted: saved.pasted, device, interval };
        let links = earlier.assessment.subject_ends();
        let round = decided(paste::add_later_text(evidence, &links, text, runbooks)?, runbooks);
        Ok(file.update(|now| {
            let is_current = (now.rounds.len(), now.status) == (record.rounds.len(), record.status);
            let changed = format!("{} changed while the input was read", record.id);
            anyhow::ensure!(is_current, basics::hinted(changed, "run this again"));
            now.put(round, None);
            Ok(())
        })?)
    }

    /// The question with what the flags and the logs add to it.
    fn amended(&self, mut question: Question, logs: Option<Box<Correlation>>) -> Question {
        if let Some(Place { device, port }) = self.switch.place() {
            (question.switch, question.switch_port) = (Some(device), Some(port));
        }
        if !self.only.is_empty() {
            question.only.clone_from(&self.only);
        }
        question.symptom = question.symptom.updated(self.symptom.symptom());
        let old = &mut question.symptom;
        if logs.is_some() {
            let (slurm, pods) = (old.slurm.take(), std::mem::take(&mut old.pods));
            job::JobFacts { logs, slurm, pods, ..job::JobFacts::default() }
                .describe(old, question.host.as_deref());
        }
        question
    }
}

/// For a live command whose files name no host to read.
pub(super) fn alone(
    question: Question,
    pasted: paste::Pasted,
    site: &OpeningOptions,
    ui: &Ui<'_>,
) -> Result<Exit> {
    Ui::warn(
        "the files name no host, so they are judged alone; --job or the job's NCCL log would place the ranks",
    );
    let (runbooks, inventory) = (site.overlay.load()?, site.inventory()?.unwrap_or_default());
    let ledger =
        paste::ledger_of(pasted, Question { window: None, ..question }, inventory, &runbooks)?;
    let record = site.keep(decided(ledger, &runbooks))?;
    let commands = commands::for_saved(&record.id, &record, site);
    ui.record(&record, |screen| report::verdict(screen, &record, then(site), &commands))?;
    Ok(record.verdict.signature.into())
}

fn then(site: &OpeningOptions) -> report::Then<'static> {
    if site.no_record { report::Then::Nothing } else { report::Then::Record }
}

fn decided(ledger: Ledger, runbooks: &Runbooks) -> Round {
    let assessment = assess(&ledger, runbooks);
    let round = Round::new(RoundKind::Diagnosis, Utc::now(), ledger.into_evidence(), &assessment);
    round.worded_by(runbooks).completed(None)
}
