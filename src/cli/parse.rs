//! `parse`: one output's readings.

use sources::paste;

use super::Ui;
use super::prelude::*;

/// Print the readings in one command's output
#[derive(Args)]
#[command(
    after_help = "Example:\n  fabric-doctor parse mlxlink.txt --command 'mlxlink -d mlx5_0 -c' --format json"
)]
pub(super) struct ParseArgs {
    /// A file, or - for stdin
    file: PathBuf,
    /// The command that printed it. Without it, the output is recognised by its content
    #[arg(long)]
    command: Option<String>,
    #[command(flatten)]
    output: OutputOptions,
}

impl ParseArgs {
    pub fn run(&self) -> Result<Exit> {
        let (parsed, warnings) = paste::read_one(&self.file, self.command.as_deref())?;
        for warning in warnings {
            Ui::warn(&warning);
        }
        let json = serde_json::json!({ "format": parsed.format, "readings": parsed.readings });
        Ui::new(&self.output, true).result(&json, |screen| report::readings(screen, &parsed))?;
        Ok(Exit::Done)
    }
}
