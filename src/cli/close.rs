//! `close`: the root-cause statement.

use anyhow::Context;
use chrono::Utc;
use record::store::RecordFile;
use record::{Comparison, RetestOutcome};

use super::options::RecordArgument;
use super::prelude::*;
use super::{Ui, commands, dialogue};

/// End an incident with its root cause, once a retest has passed
#[derive(Args)]
#[command(
    after_help = "Example:\n  fabric-doctor close 20261225-gpu017-7f3a --cause 'a dirty connector'"
)]
pub(super) struct CloseArgs {
    #[command(flatten)]
    record: RecordArgument,
    /// What was wrong
    #[arg(long, value_name = "TEXT", value_parser = options::words)]
    cause: String,
    /// Close although no retest has passed. The record says so
    #[arg(long)]
    unproven: bool,
    #[command(flatten)]
    output: OutputOptions,
}

impl CloseArgs {
    pub fn run(&self) -> Result<Exit> {
        let record = close(&self.record.find(&self.output)?, &self.cause, self.unproven)?;
        let commands = commands::for_stored(&self.record, &record);
        Ui::new(&self.output, true)
            .record(&record, |screen| report::incident(screen, &record, &commands))?;
        Ok(Exit::Done)
    }
}

fn close(file: &RecordFile, cause: &str, unproven: bool) -> Result<Record> {
    Ok(file.update(|record| {
        let closed = record.close(cause, unproven, Utc::now());
        closed.with_context(|| format!("cannot close {}", record.id))
    })?)
}

/// After a retest that passed, with an operator there. Returns the record if it was closed.
pub(super) fn offer(
    file: &RecordFile,
    retest: &Comparison,
    commands: &report::Commands,
    ui: &Ui<'_>,
) -> Result<Option<Record>> {
    let is_due =
        retest.outcome == RetestOutcome::Fixed && ui.may_prompt && ui.prints_text_to_terminal();
    let Some(cause) = is_due.then(dialogue::cause).flatten() else { return Ok(None) };
    let record = close(file, &cause, false)?;
    ui.narrate(|screen| {
        screen.paragraph("");
        report::incident(screen, &record, commands)
    });
    Ok(Some(record))
}
