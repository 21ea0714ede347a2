//! `schema`: the JSON Schema of a record, generated from its types.

use record::wire::Record;

use super::Ui;
use super::options::Format;
use super::prelude::*;

/// Print the JSON Schema that every record follows
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor schema --output record.schema.json")]
pub(super) struct SchemaArgs {
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl SchemaArgs {
    pub fn run(&self) -> Result<Exit> {
        let output = OutputOptions { format: Some(Format::Json), output: self.output.clone() };
        Ui::new(&output, true).result(&schemars::schema_for!(Record), |_| {})?;
        Ok(Exit::Done)
    }
}
