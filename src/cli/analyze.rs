//! `analyze`: a verdict from saved output.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use chrono::Utc;
use clap::Args;

use super::Ui;
use super::exit::Exit;
use super::investigate::SymptomOptions;
use super::options::{self, OutputOptions, SiteOptions};
use crate::diagnose::assess;
use crate::evidence::Question;
use crate::paste;
use crate::record::{Record, Round, RoundKind};
use crate::report;
use crate::runbook::Hypothesis;

/// Diagnose from saved output: one reading, or two of the same command
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor analyze before.json after.json --interval 60s")]
pub(super) struct Analyze {
    /// The earlier reading: a file, or - for stdin
    input: PathBuf,
    /// The later reading
    later_input: Option<PathBuf>,
    /// The time between the two readings [default: from the counters' own age]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    interval: Option<Duration>,
    /// The command that printed them, which names the port
    #[arg(long)]
    command: Option<String>,
    /// The device that they came from
    #[arg(long, value_parser = options::name)]
    host: Option<String>,
    /// Decide only these hypotheses
    #[arg(long, value_name = "HYPOTHESES", value_delimiter = ',', value_parser = options::hypothesis())]
    only: Vec<Hypothesis>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Analyze {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let ui = Ui::new(&self.output, true);
        let (runbooks, store) = (self.site.overlay.load()?, self.site.store()?);
        let inputs: Vec<PathBuf> =
            std::iter::once(&self.input).chain(&self.later_input).cloned().collect();
        let question = Question {
            host: self.host.clone(),
            only: self.only.clone(),
            window: self.interval.map(Into::into),
            symptom: self.symptom.symptom(),
            ..Question::default()
        };
        let ledger = paste::read(
            &inputs,
            self.command.as_deref(),
            question,
            self.site.inventory()?.unwrap_or_default(),
            &runbooks,
        )?;
        if ledger.entries().all(|entry| entry.readings().is_empty()) {
            let problems = ledger.entries().map(|entry| {
                let problem = entry
                    .problem()
                    .map_or_else(|| "it holds no readings".to_owned(), ToString::to_string);
                format!("{}: {problem}", entry.capture.file.as_deref().unwrap_or_default())
            });
            bail!(
                "nothing could be read\n{}\nSave the whole output of one command, and name it with --command.",
                problems.collect::<Vec<_>>().join("\n")
            );
        }
        let assessment = assess(&ledger, &runbooks);
        let mut record = Record::new(
            Round::new(RoundKind::Diagnosis, Utc::now(), ledger.into_evidence(), assessment)
                .completed(None),
        );
        store.create(&mut record)?;
        ui.result(&record, |screen| report::verdict(screen, &record, None))?;
        Ok(record.verdict.signature.into())
    }
}
