//! Reads a file that should hold one output, however it was saved.

use std::path::Path;

use anyhow::{anyhow, bail};
use basics::hinted;
use fabric_doctor_parsers::{ParseError, Parsed, parse};

use super::output::PastedOutput;
use super::reader;
use crate::saved_text;

/// The output's readings, and a warning for each piece of text that gave none.
pub fn read_one(path: &Path, command: Option<&str>) -> anyhow::Result<(Parsed, Vec<String>)> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "stdin".to_owned() } else { path.display().to_string() };
    if path.is_dir() {
        bail!(hinted(format!("{name} is a folder"), "give one file, or use analyze"));
    }
    let text = saved_text::read(if is_stdin { Path::new("/dev/stdin") } else { path })?;
    let mut outputs = reader::read(text, command).outputs;
    for output in &mut outputs {
        output.capture.file = Some(name.clone());
    }
    let (read, unread): (Vec<&PastedOutput>, Vec<_>) =
        outputs.iter().partition(|output| output.report.is_ok());
    if read.len() > 1 {
        let listed = read
            .iter()
            .take(4)
            .map(|output| format!("{} at lines {}", output.format(), output.lines()));
        bail!(
            "{name} fits more than one output ({})\nGive each on its own, or use analyze.",
            listed.collect::<Vec<_>>().join(", ")
        );
    }
    let Some(output) = read.first().or(unread.first()) else {
        bail!("{name} holds no tool's output\nSave the command's whole output, with no pager.");
    };
    let hint = Some(output.capture.command.as_str()).filter(|hint| !hint.is_empty()).or(command);
    let is_foreign = output.capture.origin.as_ref().is_some_and(|origin| origin.foreign);
    let parsed = if is_foreign {
        Err(ParseError::Unrecognised)
    } else {
        parse(&output.capture.stdout, hint)
    };
    let mut parsed =
        parsed.map_err(|error| anyhow!("{name}: {error}\n{}", advice(&error, hint)))?;
    parsed.readings.retain(|reading| !output.capture.may_have_cut(reading));
    let others = unread.iter().filter(|other| !std::ptr::eq(**other, *output));
    let cut = output.may_be_cut().iter().map(|reading| {
        format!(
            "{name}:{} ends in a number that may have lost digits, so {reading} is left out; if it is whole, add a newline",
            output.lines().last
        )
    });
    let others = others.map(|other| format!("{} was not understood", other.place()));
    Ok((parsed, others.chain(cut).collect()))
}

fn advice(error: &ParseError, command: Option<&str>) -> &'static str {
    match error {
        ParseError::Tool { .. } => "Fix the error that the tool reports, and run it again.",
        ParseError::Damaged { .. } | ParseError::Empty => {
            "Save the command's whole output, with no pager."
        }
        _ if command.is_none() => "Name the command that printed it with --command.",
        _ => "Check that the file holds that command's output and nothing else.",
    }
}
