//! `--dry-run`: the commands that an investigation could send.

use super::Ui;
use super::exit::Exit;
use crate::evidence::Question;
use crate::runbook::Runbooks;

pub(super) fn print(question: &Question, runbooks: &Runbooks, ui: &Ui<'_>) -> anyhow::Result<Exit> {
    let reads = runbooks.platforms.values().flat_map(|platform| &platform.read);
    let allowed = reads.filter(|read| question.buffer_peaks || !read.resets_peaks);
    let probes = runbooks.probes.iter().map(|probe| probe.command.as_str());
    let commands: Vec<&str> = probes
        .chain(allowed.flat_map(|read| &read.commands).map(crate::runbook::Template::as_str))
        .collect();
    ui.result(&commands, |screen| commands.iter().for_each(|command| screen.paragraph(command)))?;
    Ok(Exit::Done)
}
