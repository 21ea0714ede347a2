//! `prune`: old records in which nothing happened.

use basics::counted;

use super::dialogue;
use super::options::StoreOption;
use super::prelude::*;

/// Remove old records that found no fault, and keep their readings for trend
///
/// It lists them first, and asks. A record with any other verdict, a symptom, a ticket, a retest or
/// a root cause is never removed.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor prune
  fabric-doctor prune --older-than 90d --yes")]
pub(super) struct PruneArgs {
    /// Only records older than this
    #[arg(long, value_name = "TIME", value_parser = options::time, default_value = "30d")]
    older_than: Duration,
    /// Remove them without asking. With no terminal, nothing is removed without it
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    records: StoreOption,
}

impl PruneArgs {
    pub fn run(&self) -> Result<Exit> {
        let (output, store) = (OutputOptions { format: None, output: None }, self.records.open()?);
        let ui = Ui::new(&output, false);
        let ids = store.prunable(chrono::Utc::now() - self.older_than)?;
        ui.emit(|out| ids.iter().try_for_each(|id| writeln!(out, "{}", report::printable(id))))?;
        let these = counted(ids.len(), "record");
        if ids.is_empty() {
            Ui::tell("No record is both that old and free of any incident.");
        } else if self.yes
            || ui.may_prompt && dialogue::confirm(&format!("Remove {these}?"), false)?
        {
            Ui::tell(&format!(
                "Removed {}. Their readings are kept for trend.",
                counted(store.prune(&ids)?, "record")
            ));
        } else {
            Ui::tell(&format!("Nothing was removed. With --yes, {these} would be."));
        }
        Ok(Exit::Done)
    }
}
