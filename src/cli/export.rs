//! `export`: a record to hand over.

use super::options::{Format, RecordArgument};
use super::prelude::*;
use super::{Ui, commands};

/// Write a record as JSON, as Markdown for a ticket, as one HTML page, or as CSV with a row a port
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor export 20261225-gpu017 --format markdown
  fabric-doctor export 20261225-gpu017 --redact --output incident.html
  fabric-doctor export 20261225-gpu017 --rma")]
pub(super) struct ExportArgs {
    #[command(flatten)]
    record: RecordArgument,
    /// Replace host names, addresses, GUIDs and serial numbers, and leave out free text
    #[arg(long)]
    redact: bool,
    /// Only what a vendor asks for: the link's parts, serial numbers, firmware, readings and swap test
    #[arg(long, conflicts_with = "redact")]
    rma: bool,
    /// What to write [default: by the ending of --output, else json; with --rma, text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl ExportArgs {
    pub fn run(&self) -> Result<Exit> {
        let mut output = OutputOptions { format: self.format, output: self.output.clone() };
        if self.rma {
            let rma = record::Rma::of(&self.record.find(&output)?.read()?)?;
            Ui::new(&output, true).result(&rma, |screen| report::rma(screen, &rma))?;
            return Ok(Exit::Done);
        }
        output.format = output.format().or(Some(Format::Json));
        let mut record = self.record.find(&output)?.read()?;
        let mut commands = commands::for_stored(&self.record, &record);
        if self.redact {
            record = record::redact(&record)?;
            // They hold the record's real name and the store's path.
            commands = report::Commands::default();
            Ui::tell("Redacted. Names and addresses are stand-ins, and free text is left out.");
        }
        Ui::new(&output, true)
            .record(&record, |screen| report::incident(screen, &record, &commands))?;
        Ok(Exit::Done)
    }
}
