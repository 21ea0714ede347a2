//! `schema`: the JSON Schema of a record, generated from its types.

use std::path::PathBuf;

use clap::Args;

use super::Ui;
use super::exit::Exit;
use super::options::{Format, OutputOptions};
use crate::record::wire::Record;

/// Print the JSON Schema that every record follows
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor schema --output record.schema.json")]
pub(super) struct Schema {
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Schema {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let output = OutputOptions { format: Some(Format::Json), output: self.output.clone() };
        Ui::new(&output, true).result(&schemars::schema_for!(Record), |_| {})?;
        Ok(Exit::Done)
    }
}
