//! `verify`: does a record follow from its own captures?

use record::{self, VerifyStatus};

use super::Ui;
use super::options::RecordArgument;
use super::prelude::*;

/// Check a record's hashes, and recompute its figures and verdict from its captures
///
/// It needs no network. It exits 0 only when the record holds, 1 when it does not, and 3 when
/// another build wrote what this one cannot confirm.
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor verify from-the-vendor.json")]
pub(super) struct VerifyArgs {
    #[command(flatten)]
    record: RecordArgument,
    #[command(flatten)]
    output: OutputOptions,
}

impl VerifyArgs {
    pub fn run(&self) -> Result<Exit> {
        let record = self.record.find(&self.output)?.read()?;
        let (found, digest) = (record::verify(&record), record.digest()?);
        let mut json = serde_json::to_value(&found)?;
        json["digest"] = digest.as_str().into();
        Ui::new(&self.output, true)
            .result(&json, |screen| report::verification(screen, &found, &digest))?;
        Ok(match found.result {
            VerifyStatus::Holds => Exit::Done,
            VerifyStatus::JudgedDifferently => Exit::Inconclusive,
            VerifyStatus::DoesNotHold => Exit::Fault,
        })
    }
}
