//! Cuts a file's lines at its prompts, fences and changes of host.

use fabric_doctor_parsers::regex;

use super::lines::{Line, LineKind};
use super::prompt::{Prompt, prompt};
use super::shell;

/// A command is not followed over more lines than this, so a stray quote swallows nothing.
const LONGEST_COMMAND: usize = 12;

/// A command line, if there was one, and what one host printed after it.
#[derive(Debug, Default)]
pub(super) struct Block<'a> {
    pub prompt: Prompt<'a>,
    /// With its continuation lines.
    pub command: String,
    /// The line of the prompt. None for further hosts' answers to the same command.
    pub typed_at: Option<Line<'a>>,
    pub tag: Option<&'a str>,
    pub lines: Vec<Line<'a>>,
}

pub(super) fn blocks<'a>(lines: &[Line<'a>]) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    let mut block = Block::default();
    // The prefix of the prompt's own line: a command under none is every host's.
    let mut typed_on = None;
    let mut rest = lines;
    while let Some((line, following)) = rest.split_first() {
        rest = following;
        let next = if line.kind == LineKind::Break {
            Block::default()
        } else if let Some((host, length)) = banner(line, rest) {
            rest = rest.get(length..).unwrap_or_default();
            block.for_host(Some(host))
        } else if let Some(prompt) = prompt(line.text) {
            let (command, length) = whole_command(prompt.command, rest);
            rest = rest.get(length..).unwrap_or_default();
            typed_on = line.tag;
            Block { prompt, command, typed_at: Some(*line), tag: line.tag, lines: Vec::new() }
        } else if line.tag != block.lines.last().map_or(block.tag.and(typed_on), |last| last.tag) {
            let shares_command = typed_on.is_none() && line.tag.is_some();
            let next = if shares_command { block.for_host(line.tag) } else { Block::default() };
            Block { tag: line.tag, lines: vec![*line], ..next }
        } else {
            block.lines.push(*line);
            continue;
        };
        blocks.push(std::mem::replace(&mut block, next).finished());
    }
    blocks.push(block.finished());
    blocks
}

impl<'a> Block<'a> {
    fn for_host(&self, tag: Option<&'a str>) -> Self {
        Self { prompt: self.prompt, command: self.command.clone(), tag, ..Self::default() }
    }

    /// Takes off the indent that the whole paste was given, and the pager's prompts. The last of
    /// those stays if the output stops there, so that it is known to be cut short.
    fn finished(mut self) -> Self {
        let last = self.lines.iter().rfind(|line| !line.is_blank()).map(|line| line.number);
        self.lines.retain(|line| {
            line.kind != LineKind::Pager || (Some(line.number) == last && line.text.contains("ore"))
        });
        let indent = self.typed_at.map_or(0, |line| indent_of(line.text));
        for line in &mut self.lines {
            line.text = line.text.get(indent.min(indent_of(line.text))..).unwrap_or_default();
        }
        self
    }
}

pub(super) fn indent_of(text: &str) -> usize {
    text.len() - text.trim_start_matches([' ', '\t']).len()
}

/// The heading that `clush -b`, `dshbak` or Ansible gives one host, and its further lines.
fn banner<'a>(line: &Line<'a>, rest: &[Line<'a>]) -> Option<(&'a str, usize)> {
    let name = |pattern: &regex::Regex, line: &Line<'a>| {
        Some(pattern.captures(line.text.trim())?.get(1)?.as_str())
    };
    let is_rule = |line: &Line<'_>| regex!(r"^\s*-{15,16}\s*$").is_match(line.text);
    match rest {
        [host, rule, ..] if is_rule(line) && is_rule(rule) => {
            Some((name(regex!(r"^([\w.,\[\]-]+)(?: \([0-9]+\))?$"), host)?, 2))
        }
        _ => Some((
            name(regex!(r"^([\w.-]+) \| (?:CHANGED|SUCCESS|FAILED) \| rc=[0-9]+ >>$"), line)?,
            0,
        )),
    }
}

/// A command with the lines that finish it, and how many those are.
fn whole_command(first: &str, rest: &[Line<'_>]) -> (String, usize) {
    let mut command = first.to_owned();
    for (length, line) in rest.iter().take(LONGEST_COMMAND).map(Some).chain([None]).enumerate() {
        if !shell::is_unfinished(&command) {
            return (command, length);
        }
        let Some(line) = line else { break };
        let goes_on = command.ends_with(['\\', '|']);
        command = format!(
            "{}{}{}",
            command.trim_end_matches('\\'),
            if goes_on { " " } else { "\n" },
            line.text.trim()
        );
    }
    (first.to_owned(), 0)
}
