//! `show`: where a record stands.

use super::options::RecordArgument;
use super::prelude::*;
use super::{Ui, commands};

/// Print a record's verdict, its retests and its root cause
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor show 20261225-gpu017")]
pub(super) struct ShowArgs {
    #[command(flatten)]
    record: RecordArgument,
    #[command(flatten)]
    output: OutputOptions,
}

impl ShowArgs {
    pub fn run(&self) -> Result<Exit> {
        let record = self.record.find(&self.output)?.read()?;
        let commands = commands::for_stored(&self.record, &record);
        Ui::new(&self.output, true)
            .record(&record, |screen| report::incident(screen, &record, &commands))?;
        Ok(Exit::Done)
    }
}
