//! Takes off what people add to a tool's line, where a tool might have printed the same.

use std::borrow::Cow;

use super::layout::{self, Layout, skeleton};
use super::{Edit, Trial};
use crate::{Parsed, Reading, parse};

/// A line without one kind of addition, if it has that.
type Cut = fn(&str) -> Option<String>;
/// Whether the readings after a cut show that nothing of the tool's went.
type Test = fn(Option<&Parsed>, &Parsed) -> bool;

const CUTS: [(Cut, Test); 4] = [
    (before_a_mark, |old, new| is_better(old, new, 0)),
    (before_an_arrow, |old, new| is_better(old, new, 0)),
    (after_a_bullet, |old, new| is_better(old, new, 1)),
    (before_an_aside, |old, new| old == Some(new)),
];

/// The text without remarks after its values, or bullets before its lines. None if it has none.
pub fn without_remarks(text: &str, command: Option<&str>) -> Option<String> {
    let mut own = Cow::Borrowed(text);
    for (cut, test) in CUTS {
        let lines: Vec<&str> = own.lines().collect();
        let edit = |(at, line): (usize, &&str)| {
            let edit = Edit::replacing(at, cut(line)?);
            Some((skeleton(line.trim_start()), edit))
        };
        let edits: Vec<_> = lines.iter().enumerate().filter_map(edit).collect();
        if edits.is_empty() {
            continue;
        }
        let (mut best, mut trial) = (parse(&own, command).ok(), Trial::new(&lines));
        trial.make(edits, |text| {
            let passed = parse(text, command).ok().filter(|new| test(best.as_ref(), new));
            passed.map(|new| best = Some(new)).is_some()
        });
        own = Cow::Owned(trial.text());
    }
    (own.trim_end() != text.trim_end()).then(|| own.into_owned())
}

/// A remark may have spoilt a word, so words may change. No figure may.
pub(super) fn is_better(old: Option<&Parsed>, new: &Parsed, by: usize) -> bool {
    old.is_none_or(|old| new.readings.len() >= old.readings.len() + by && keeps_figures(old, new))
}

fn keeps_figures(old: &Parsed, new: &Parsed) -> bool {
    let is_a_figure = |reading: &&Reading| reading.value.as_number().is_some();
    let mut later = new.readings.iter();
    old.readings.iter().filter(is_a_figure).all(|figure| later.any(|other| other == figure))
}

fn before(line: &str, pattern: &regex::Regex) -> Option<String> {
    let remark = pattern.captures(line)?.iter().skip(1).flatten().next()?;
    let own = line.get(..remark.start())?.trim_end();
    own.contains(|c: char| c.is_alphanumeric() || "]}".contains(c)).then(|| own.to_owned())
}

fn before_a_mark(line: &str) -> Option<String> {
    let mark = regex!(
        r"(?x)
          \S(\s+(?:\#+|//)\s)
        | \S(\ {1,3}(?:--|—)\ [A-Za-z])
        | [^*!?^\s](\s*(?:[*!?^]{2,}|\(!+\)|[*!?]\s*$))
        | \S(\s+[(\[](?i:this|here|look|see|note|was|we|i|it|why|up|rising|rose|should|expected|too)\b[^)\]]*[)\]]\s*$)"
    );
    // Most lines are a name and a number, and are passed over here.
    line.contains(['#', '/', '-', '—', '*', '!', '?', '^', '(', '[']).then(|| before(line, mark))?
}

fn before_an_arrow(line: &str) -> Option<String> {
    line.contains(['>', '→'])
        .then(|| before(line, regex!(r"^.*\S(\s+(?:-+>|=+>|→)\s*[A-Za-z])")))?
}

fn before_an_aside(line: &str) -> Option<String> {
    let after_a_count = || {
        let own = before(line, regex!(r"^\s*\S+?:[ .]*[0-9]+([,;]?\s+[^\s0-9])"))?;
        matches!(layout::of_line(&own), Layout::Figure(_) | Layout::Dotted | Layout::File)
            .then_some(own)
    };
    let bracketed = || before(line, regex!(r"\S(\s+\([A-Za-z][^()]* [^()]*\))\s*$"));
    let set_apart = || {
        let own = before(line, regex!(r" : \S+(?: \S+)*( {2,}[A-Za-z])"))?;
        matches!(layout::of_line(&own), Layout::Aligned(_)).then_some(own)
    };
    let after_a_gap = || {
        let own = before(line, regex!(r"\S( {2,}[a-z]+(?: \S+)+)\s*$"))?;
        matches!(layout::of_line(line), Layout::Other(_)).then_some(own)
    };
    let is_bare_count = line.rsplit_once(": ").is_some_and(|(key, value)| {
        !key.contains(':') && value.bytes().all(|byte| byte.is_ascii_digit())
    });
    (!is_bare_count)
        .then(|| after_a_count().or_else(bracketed).or_else(set_apart).or_else(after_a_gap))?
}

/// `* `, or a diff's `+`. Blanks take its place, so that the columns stay.
fn after_a_bullet(line: &str) -> Option<String> {
    let is_a_bullet = |c: char| "*+-!•·".contains(c);
    let own = line.trim_start().strip_prefix(is_a_bullet)?.trim_start_matches(is_a_bullet);
    let width = line.chars().count() - own.chars().count();
    own.contains(char::is_alphanumeric).then(|| format!("{:width$}{own}", ""))
}
