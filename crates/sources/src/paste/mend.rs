//! Gives a tool's lines back the form in which it printed them: unmarked, and not wrapped.

use std::borrow::Cow;

use fabric_doctor_parsers::{Reading, parse_any, regex};

use super::lines::Line;
use super::marks;
use super::prose::{is_logged, is_prose};
use super::transcript::indent_of;

/// Terminals and mail clients cut at these columns, in the middle of a word if need be.
const WIDTHS: [usize; 7] = [72, 76, 78, 80, 100, 120, 132];
/// A line shorter than this was not wrapped at its next word.
const SHORTEST_WRAPPED: usize = 60;
/// Anything longer is a row of a CSV file, and not the rest of a line.
const LONGEST_WORD: usize = 200;
/// A wrapped line may take this many pieces before it says anything more.
const MOST_PIECES: usize = 8;

/// Each line with its mended text.
pub(super) fn mended<'a>(lines: &[Line<'a>], commands: &[&str]) -> Vec<(Line<'a>, Cow<'a, str>)> {
    let around = |at: usize| {
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().flatten();
        neighbours.filter_map(|at| Some(indent_of(lines.get(at)?.text))).max().unwrap_or(0)
    };
    let texts: Vec<Cow<'a, str>> =
        (0..).zip(lines).map(|(at, line)| marks::without(line.text, || around(at))).collect();
    // A long word is left whole by a client that wraps between words.
    let widest = texts.iter().filter(|text| text.contains(' ')).map(|text| text.len()).max();
    let widest = widest.unwrap_or(0);
    let (mut whole, mut at) = (Vec::with_capacity(lines.len()), 0);
    while let Some(mut text) = texts.get(at).cloned() {
        let mut line = lines[at];
        while let Some((joined, pieces)) = rejoined(&text, &texts[at..], widest, commands) {
            at += pieces;
            (text, line.through) = (Cow::Owned(joined), lines[at].through);
        }
        whole.push((line, text));
        at += 1;
    }
    whole
}

/// A line with as many of the following ones as make it say more. `pieces` starts with its last.
fn rejoined(
    line: &str,
    pieces: &[Cow<'_, str>],
    widest: usize,
    commands: &[&str],
) -> Option<(String, usize)> {
    let readings = |text: &str| -> Vec<Reading> {
        parse_any(&[text], commands).map(|parsed| parsed.readings).unwrap_or_default()
    };
    let mut joined = Cow::Borrowed(line);
    for (count, pair) in (1..MOST_PIECES).zip(pieces.windows(2)) {
        let (last, next) = (&*pair[0], &*pair[1]);
        let word = next.split_whitespace().next().filter(|word| word.len() <= LONGEST_WORD)?;
        let is_cut = last.len() == widest && WIDTHS.contains(&widest);
        let lacks_a_value = last.trim_end().ends_with(':') && !word.ends_with(':');
        let is_full = last.len() + word.len() + 1 > widest.max(SHORTEST_WRAPPED);
        let opens_a_line = is_logged(next)
            || matches!(word, "-E-" | "-W-" | "-I-")
            || next.trim().contains("  ")
            || (next.starts_with(['[', '/', ' ', '\t']) && !is_cut);
        if !(is_cut || lacks_a_value || is_full) || opens_a_line || !readings(next).is_empty() {
            return None;
        }
        let own = readings(line);
        let glued = format!("{joined}{next}");
        let spaced = format!("{} {next}", joined.trim_end());
        let ends_a_number = is_cut && !is_prose(next) && {
            let longer = readings(&glued);
            longer.len() >= own.len().max(readings(&spaced).len()) && longer != own
        };
        if ends_a_number {
            return Some((glued, count));
        } else if readings(&spaced).len() > own.len() {
            return Some((spaced, count));
        }
        joined = Cow::Owned(if is_cut { glued } else { spaced });
    }
    None
}

/// Whether rows run to a mail client's margin and go on in the next line. Their columns are lost,
/// and a parser would take the pieces for rows of their own.
pub(super) fn is_a_wrapped_table(lines: &[Line<'_>]) -> bool {
    let widest = lines.iter().map(|line| line.text.trim_end().len()).max().unwrap_or(0);
    let cells = |text: &str| regex!(r"\S( {2,}|\t)").find_iter(text.trim_end()).count();
    let start = |text: &str| {
        text.split_whitespace().next().map(|word| word.replace(|c: char| c.is_ascii_digit(), ""))
    };
    let is_continued = |pair: &&[Line<'_>]| {
        let (row, rest) = (pair[0].text.trim_end(), pair[1].text.trim_end());
        let Some(word) = rest.split_whitespace().next() else { return false };
        let is_rule = |text: &str| text.starts_with("--");
        let is_full = row.len() + word.len() + 8 > widest.max(SHORTEST_WRAPPED);
        let is_no_row = if is_rule(row) { is_rule(rest) } else { start(row) != start(rest) };
        is_full && cells(row) > 1 && cells(rest) < cells(row) && indent_of(rest) == 0 && is_no_row
    };
    widest <= 80 && {
        let continued = lines.windows(2).filter(is_continued).count();
        continued > 1 && continued * 5 >= lines.len()
    }
}
