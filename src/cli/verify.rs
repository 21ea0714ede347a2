//! `verify`: does a record follow from its own captures?

use clap::Args;

use super::Ui;
use super::exit::Exit;
use super::options::{OutputOptions, RecordArgument};
use crate::record::{self, Standing};
use crate::report;

/// Check a record's hashes, and recompute its figures and verdict from its captures
///
/// It needs no network. It exits 1 when the record does not hold.
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor verify from-the-vendor.json")]
pub(super) struct Verify {
    #[command(flatten)]
    record: RecordArgument,
    #[command(flatten)]
    output: OutputOptions,
}

impl Verify {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let found = record::verify(&self.record.find(&self.output)?.read()?);
        Ui::new(&self.output, true)
            .result(&found, |screen| report::verification(screen, &found))?;
        Ok(if found.result == Standing::DoesNotHold { Exit::Fault } else { Exit::Done })
    }
}
