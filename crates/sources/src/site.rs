//! Reads the site's files: its inventory and its runbooks.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use basics::hinted;
use evidence::Inventory;
use runbooks::Runbooks;

use crate::saved_text::read;

pub fn inventory(path: &Path) -> anyhow::Result<Inventory> {
    Inventory::parse(&path.display().to_string(), &read_for_toml(path)?)
}

/// The built-in runbooks with every `.toml` file of `folder` laid over them, in name order.
pub fn runbooks(folder: &Path) -> anyhow::Result<Runbooks> {
    let mut runbooks = Runbooks::built_in().clone();
    for path in toml_files(folder)? {
        runbooks.overlay(&path.display().to_string(), &read_for_toml(&path)?)?;
    }
    Ok(runbooks)
}

fn toml_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let unreadable = || format!("cannot read the runbook folder {}", folder.display());
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).with_context(unreadable)? {
        let entry = entry.with_context(unreadable)?;
        // Editors and macOS leave hidden copies beside the real files.
        let hidden = entry.file_name().to_string_lossy().starts_with('.');
        if !hidden
            && entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
        {
            files.push(entry.path());
        }
    }
    if files.is_empty() {
        bail!(hinted(
            format!("{} holds no .toml file", folder.display()),
            "give --runbooks the folder with the site's overlays"
        ));
    }
    files.sort();
    Ok(files)
}

/// A file's text with the line ends and blanks that TOML allows.
pub fn read_for_toml(path: &Path) -> anyhow::Result<String> {
    let text = read(path)?.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let text = text.replace(['\u{200b}', '\u{2060}', '\u{feff}'], "");
    // A string in a sound file may itself hold a fence.
    Ok(if text.parse::<toml::Table>().is_ok() { text } else { out_of_a_ticket(&text) })
}

/// Takes off `> ` quoting, and blanks all that is outside a fence. Lines keep their numbers.
fn out_of_a_ticket(text: &str) -> String {
    let lines = || text.lines().map(|line| line.trim_start_matches(['>', ' ', '\t']));
    let is_a_fence =
        |line: &str| ["```", "~~~", "{code", "{noformat"].iter().any(|it| line.starts_with(it));
    let mut is_inside = !lines().any(is_a_fence);
    let kept = lines().map(|line| {
        is_inside ^= is_a_fence(line);
        if is_inside && !is_a_fence(line) { line } else { "" }
    });
    kept.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_copied_out_of_a_ticket_keeps_its_line_numbers() {
        for text in [
            "Try this:\n```toml\nmtu = 9000\n```\nThanks",
            "\n{code}\nmtu = 9000\n{code}\nThanks",
            "> Try this:\n> ~~~\n>     mtu = 9000\n> ~~~\n>",
        ] {
            assert_eq!(out_of_a_ticket(text), "\n\nmtu = 9000\n\n", "{text}");
        }
    }
}
