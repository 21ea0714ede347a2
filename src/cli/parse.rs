//! `parse`: one output's readings.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::Args;
use fabric_doctor_parsers::ParseError;

use super::Ui;
use super::exit::Exit;
use super::options::OutputOptions;
use crate::{report, saved_text};

/// Print the readings in one command's output
#[derive(Args)]
#[command(
    after_help = "Example:\n  fabric-doctor parse mlxlink.txt --command 'mlxlink -d mlx5_0 -c' --format json"
)]
pub(super) struct Parse {
    /// A file, or - for stdin
    file: PathBuf,
    /// The command that printed it. Without it, the output is recognised by its content
    #[arg(long)]
    command: Option<String>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Parse {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let text = read_input(&self.file)?;
        let parsed =
            fabric_doctor_parsers::parse(&text, self.command.as_deref()).map_err(|error| {
                let advice = match error {
                    ParseError::Tool { .. } => "Mend what the tool complains of, and run it again.",
                    ParseError::Damaged { .. } | ParseError::Empty => {
                        "Save the command's whole output, with no pager."
                    }
                    _ if self.command.is_none() => {
                        "Name the command that printed it with --command."
                    }
                    _ => "Check that the file holds that command's output and nothing else.",
                };
                anyhow!("{}: {error}\n{advice}", self.file.display())
            })?;
        let json = serde_json::json!({ "format": parsed.format, "readings": parsed.readings });
        Ui::new(&self.output, true).result(&json, |screen| report::readings(screen, &parsed))?;
        Ok(Exit::Done)
    }
}

/// A file's text, or stdin's for `-`.
pub(super) fn read_input(path: &Path) -> anyhow::Result<String> {
    if path != Path::new("-") {
        return saved_text::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("cannot read stdin")?;
    saved_text::decode(&bytes).context("cannot read stdin")
}
