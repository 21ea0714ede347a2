//! `man`: the manual pages, made from the same text as `--help`.

use std::fs;

use anyhow::Context;
use clap::CommandFactory;

use super::Cli;
use super::prelude::*;

/// Write a manual page for each command into a folder
#[derive(Args)]
#[command(after_help = "Example:\n  fabric-doctor man ~/.local/share/man/man1")]
pub(super) struct ManArgs {
    /// The folder, which is made if it is missing
    folder: PathBuf,
}

impl ManArgs {
    pub fn run(&self) -> Result<Exit> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| {
                format!("cannot write to {}; name another folder", self.folder.display())
            })?;
        Ok(Exit::Done)
    }
}
