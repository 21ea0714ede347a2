//! Gives a tool's lines back the form in which it printed them: unmarked, and not wrapped.

use std::borrow::Cow;

use fabric_doctor_parsers::{Reading, parse_any};

use super::lines::Line;
use super::marks;
use super::prose::{is_logged, is_prose};
use super::transcript::indent_of;

/// Terminals and mail clients cut at these columns, in the middle of a word if need be.
const WIDTHS: [usize; 7] = [72, 76, 78, 80, 100, 120, 132];
/// A line shorter than this was not wrapped at its next word.
const SHORTEST_WRAPPED: usize = 60;
/// One message of a log may take this many lines before it says anything.
const MOST_PIECES: usize = 3;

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
        let word = next.split_whitespace().next()?;
        let is_cut = last.len() == widest && WIDTHS.contains(&widest);
        let lacks_a_value = last.trim_end().ends_with(':') && !word.ends_with(':');
        let is_full = last.len() + word.len() + 1 > widest.max(SHORTEST_WRAPPED);
        let opens_a_line = is_logged(next)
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
