//! `completions`: a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use super::prelude::*;
use super::{Cli, Ui};

/// Print the script that completes this command in a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(fabric-doctor completions bash)")]
pub(super) struct CompletionsArgs {
    /// The shell that will read it
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(&self) -> Result<Exit> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "fabric-doctor", &mut script);
        let output = OutputOptions { format: None, output: None };
        Ui::new(&output, true).emit(|out| out.write_all(&script))?;
        Ok(Exit::Done)
    }
}
