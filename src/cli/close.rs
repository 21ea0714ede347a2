//! `close`: the root-cause statement.

use anyhow::Context;
use chrono::Utc;

use super::options::RecordArgument;
use super::prelude::*;
use super::{Ui, commands};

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
        let record = self.record.find(&self.output)?.update(|record| {
            let closed = record.close(&self.cause, self.unproven, Utc::now());
            closed.with_context(|| format!("cannot close {}", record.id))
        })?;
        let commands = commands::for_stored(&self.record, &record);
        Ui::new(&self.output, true)
            .record(&record, |screen| report::incident(screen, &record, &commands))?;
        Ok(Exit::Done)
    }
}
