//! Parts a stretch of text into single outputs, the prose around them, and whatever else is there.

use fabric_doctor_parsers::{ParseError, Parsed, parse_any, regex, split};

use super::lines::Line;
use super::prose::{is_logged, is_prose};
use super::transcript::indent_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PassageKind {
    /// One output, with its format if it can be read.
    Output(Option<&'static str>),
    Prose,
}

pub(super) type TextPassage<'l, 'a> = (PassageKind, &'l [Line<'a>]);

/// `answers` says that the first lines follow a command directly, and so are no one's prose.
pub(super) fn passages<'l, 'a>(
    lines: &'l [Line<'a>],
    commands: &[&str],
    answers: bool,
) -> Vec<TextPassage<'l, 'a>> {
    let mut cutter = Cutter { commands, passages: Vec::new() };
    let lines = trimmed(lines);
    for (position, range) in split(&texts(lines), commands).into_iter().enumerate() {
        cutter.one(trimmed(lines.get(range).unwrap_or_default()), answers && position == 0);
    }
    cutter.passages
}

/// The lines without the indent that they all share.
pub(super) fn texts<'a>(lines: &[Line<'a>]) -> Vec<&'a str> {
    let filled = lines.iter().filter(|line| !line.is_blank());
    let indent = filled.map(|line| indent_of(line.text)).min().unwrap_or(0);
    lines.iter().map(|line| line.text.get(indent..).unwrap_or_default()).collect()
}

fn trimmed<'l, 'a>(mut lines: &'l [Line<'a>]) -> &'l [Line<'a>] {
    while let [first, rest @ ..] = lines
        && first.is_blank()
    {
        lines = rest;
    }
    while let [rest @ .., last] = lines
        && last.is_blank()
    {
        lines = rest;
    }
    lines
}

fn paragraphs<'l, 'a>(lines: &'l [Line<'a>]) -> impl Iterator<Item = &'l [Line<'a>]> {
    lines.chunk_by(|a, b| !a.is_blank() || b.is_blank())
}

struct Cutter<'c, 'l, 'a> {
    commands: &'c [&'c str],
    passages: Vec<TextPassage<'l, 'a>>,
}

impl<'l, 'a> Cutter<'_, 'l, 'a> {
    fn readings_in(&self, lines: &[Line<'a>]) -> Option<Parsed> {
        parse_any(&texts(lines), self.commands).ok()
    }

    /// Parsers pass over lines that they do not know, so an output's edges are found by what can
    /// be taken off without losing a reading.
    fn one(&mut self, lines: &'l [Line<'a>], answers: bool) {
        let is_words = |line: &&Line<'a>| line.is_blank() || is_prose(line.text);
        let is_apart = |line: &&Line<'a>| is_words(line) || is_logged(line.text);
        let lead = if answers { 0 } else { lines.iter().take_while(is_words).count() };
        let whole = self.readings_in(lines);
        let is_enough = |part: &[Line<'a>]| {
            self.readings_in(part).is_some_and(|own| {
                whole
                    .as_ref()
                    .is_none_or(|all| own == *all || own.readings.len() > all.readings.len())
            })
        };
        let (mut start, mut end) = (0, lines.len());
        let part = |start: usize, end: usize| lines.get(start..end).unwrap_or_default();

        let ends = [
            end - lines.iter().rev().take_while(is_words).count(),
            end - lines.iter().rev().take_while(is_apart).count(),
        ];
        let breaks: Vec<usize> =
            (1..end).filter(|&at| lines[at - 1].is_blank() && !lines[at].is_blank()).collect();
        if whole.as_ref().is_some_and(|all| !all.readings.is_empty()) {
            let needed = breaks.len() - leading(breaks.iter().rev(), |at| is_enough(part(0, at)));
            let mut spare = breaks.iter().skip(needed).copied();
            end = spare.find(|&at| !continues(part(0, at), part(at, end))).unwrap_or(end);
            if !answers {
                let skippable = leading(breaks.iter(), |at| is_enough(part(at, end)));
                let mut spare = breaks.iter().take(skippable).rev().copied();
                let opens = |at: usize| paragraphs(trimmed(part(0, at))).last().unwrap_or_default();
                start = spare.find(|&at| !continues(part(at, end), opens(at))).unwrap_or(0);
            }
        }
        if let Some(shorter) =
            ends.into_iter().rev().find(|&at| at < end && is_enough(part(start, at)))
        {
            end = shorter;
        }
        if lead > start && is_enough(part(lead, end)) {
            start = lead;
        }
        let Some(Parsed { format, .. }) = self.readings_in(part(start, end)) else {
            return self.unknown(lines, answers);
        };
        self.unknown(part(0, start), false);
        self.passages.push((PassageKind::Output(Some(format)), trimmed(part(start, end))));
        self.unknown(part(end, lines.len()), false);
    }

    /// Only paragraphs at the edges can be prose: between two of a tool's, they are the tool's.
    fn unknown(&mut self, lines: &'l [Line<'a>], answers: bool) {
        let lines = trimmed(lines);
        let is_words = |paragraph: &&[Line<'a>]| {
            let is_an_error =
                || matches!(parse_any(&texts(paragraph), &[]), Err(ParseError::Tool { .. }));
            let wordy = paragraph.iter().filter(|line| line.is_blank() || is_prose(line.text));
            wordy.count() == paragraph.len() && (paragraph.len() > 3 || !is_an_error())
        };
        let all: Vec<&[Line<'a>]> = paragraphs(lines).collect();
        let lead = if answers { 0 } else { all.iter().take_while(|words| is_words(words)).count() };
        let others = all.iter().skip(lead + usize::from(answers));
        let tail: usize =
            others.rev().take_while(|words| is_words(words)).map(|words| words.len()).sum();
        let (before, rest) = lines.split_at(all.iter().take(lead).map(|words| words.len()).sum());
        let (output, after) = rest.split_at(rest.len() - tail);
        for (nature, lines) in [
            (PassageKind::Prose, before),
            (PassageKind::Output(None), output),
            (PassageKind::Prose, after),
        ] {
            if !trimmed(lines).is_empty() {
                self.passages.push((nature, trimmed(lines)));
            }
        }
    }
}

/// How many of the first items pass. Each test is a parse, and mostly the very first fails.
fn leading<'a>(items: impl Iterator<Item = &'a usize>, passes: impl Fn(usize) -> bool) -> usize {
    let items: Vec<usize> = items.copied().collect();
    let Some((_, rest)) = items.split_first().filter(|(first, _)| passes(**first)) else {
        return 0;
    };
    1 + rest.partition_point(|&item| passes(item))
}

/// Whether a paragraph that gives no reading is laid out like the output beside it.
fn continues(output: &[Line<'_>], paragraph: &[Line<'_>]) -> bool {
    let (Some(first), second) = (paragraph.first(), paragraph.get(1)) else { return true };
    let is_rule = |line: &Line<'_>| regex!(r"^\s*[-=]{4}[-= +]*$").is_match(line.text);
    let skeleton = |line: &Line<'_>| {
        let word = line.text.split_whitespace().next().unwrap_or_default();
        word.replace(|c: char| c.is_ascii_digit(), "")
    };
    let is_known_aside =
        regex!(r"^\s*(Legend|NIC Legend|Note:|#|MST |PCI devices:|[<{}\]]|-E- |Errors$)");
    let margin =
        output.iter().filter(|line| !line.is_blank()).map(|line| indent_of(line.text)).min();
    let is_titled = second.is_some_and(|rule| is_rule(rule) && !rule.text.trim().contains(' '));
    let opening = skeleton(first);
    let is_a_section = is_titled && output.iter().any(is_rule);
    is_a_section
        || is_rule(first)
        || is_known_aside.is_match(first.text) && !is_prose(first.text)
        || first.text.trim().ends_with("Legend:")
        || !is_prose(first.text)
            && (Some(indent_of(first.text)) > margin
                || output.iter().any(|line| skeleton(line) == opening))
}
