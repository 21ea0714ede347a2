//! Finds where one output ends and the next begins, in text that holds several.
//!
//! A cut is kept only if the parts give more readings than the whole, so no output is ever broken
//! up for merely looking like two.

use std::collections::HashSet;
use std::ops::Range;

use crate::registry::{fitting, parse};
use crate::{ParseError, Parsed};

/// Each line is tried on each command only in an excerpt this short.
const LONGEST_EXCERPT: usize = 400;

/// Proposes the lines at which a new output begins.
type Cutter = fn(&[&str], &[&str]) -> Vec<usize>;

const CUTTERS: &[Cutter] = &[
    around_documents,
    at_openings,
    at_paragraphs_of_another_format,
    at_lines_of_another_format,
    where_the_first_key_returns,
    where_any_key_returns,
];

/// The last so many of them look for a key that returns.
const BY_KEYS: usize = 2;

/// The ranges of `lines` that are each one output. `commands` are those that may have printed them.
pub fn split(lines: &[&str], commands: &[&str]) -> Vec<Range<usize>> {
    let mut start = 0;
    let range = |length| {
        start += length;
        start - length..start
    };
    divide(lines, commands, CUTTERS).0.into_iter().map(range).collect()
}

/// Like [`parse`], for an output that any one of `commands` may have printed.
pub fn parse_any(lines: &[&str], commands: &[&str]) -> Result<Parsed, ParseError> {
    let text = lines.join("\n") + "\n";
    if let [command] = commands {
        return parse(&text, Some(command));
    }
    parse(&text, None).or_else(|error| {
        commands.iter().find_map(|command| parse(&text, Some(command)).ok()).ok_or(error)
    })
}

/// The lengths of the parts, and how many readings they give if that had to be counted.
fn divide(lines: &[&str], commands: &[&str], cutters: &[Cutter]) -> (Vec<usize>, Option<usize>) {
    let count = |lines: &[&str]| parse_any(lines, commands).map_or(0, |it| it.readings.len());
    let mut whole = None;
    let first_text = lines.iter().position(|line| !is_blank(line)).unwrap_or(lines.len());
    // A log's lines repeat by nature. Cut there, its later part would pass for a second reading.
    let is_a_log = || fitting(&lines.join("\n")).eq(["kernel-log"]);
    let mut remaining = cutters;
    while let Some((cutter, finer)) = remaining.split_first() {
        remaining = finer;
        let mut cuts = cutter(lines, commands);
        cuts.retain(|cut| (first_text + 1..lines.len()).contains(cut));
        cuts.dedup();
        if cuts.is_empty() || remaining.len() < BY_KEYS && is_a_log() {
            continue;
        }
        let (mut lengths, mut readings, mut start) = (Vec::new(), 0, 0);
        for end in cuts.into_iter().chain([lines.len()]) {
            let part = lines.get(start..end).unwrap_or_default();
            let (finer_lengths, counted) = divide(part, commands, finer);
            lengths.extend(finer_lengths);
            readings += counted.unwrap_or_else(|| count(part));
            start = end;
        }
        if readings > *whole.get_or_insert_with(|| count(lines)) {
            return (lengths, Some(readings));
        }
    }
    (vec![lines.len()], whole)
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// Before and after each JSON value or XML reply. Brackets are counted, since indents get lost.
fn around_documents(lines: &[&str], _: &[&str]) -> Vec<usize> {
    let (mut cuts, mut depth) = (Vec::new(), 0_usize);
    for (number, line) in lines.iter().map(|line| line.trim()).enumerate() {
        if line.starts_with("<rpc-reply") {
            cuts.push(number);
        } else if line.starts_with("</rpc-reply") {
            cuts.push(number + 1);
        } else if depth > 0 || regex!(r#"^(\{ *("|$)|\[ *(\{|$))"#).is_match(line) {
            cuts.extend((depth == 0).then_some(number));
            let bare = regex!(r#""(?:[^"\\]|\\.)*""#).replace_all(line, "");
            depth = (depth + bare.matches(['{', '[']).count())
                .saturating_sub(bare.matches(['}', ']']).count());
            cuts.extend((depth == 0).then_some(number + 1));
        }
    }
    cuts
}

/// The lines of the first JSON value. An XML reply may have anything typed inside it.
pub(crate) fn first_document(lines: &[&str]) -> Option<Range<usize>> {
    let &[start, end, ..] = &around_documents(lines, &[])[..] else { return None };
    (!lines.get(start)?.trim_start().starts_with('<')).then_some(start..end)
}

/// At the first lines of the host's tools, which a loop prints with nothing between them.
fn at_openings(lines: &[&str], _: &[&str]) -> Vec<usize> {
    let opening = regex!(
        r"^\s*(Operational Info\s*$|NIC statistics:|Settings for |FEC parameters for |driver: |Identifier +: 0x|CA '|hca_id:|DCBX mode:|MST modules:|# Port (extended )?counters:|LLDP neighbors:)"
    );
    (0..).zip(lines).filter(|(_, line)| opening.is_match(line)).map(|(number, _)| number).collect()
}

fn at_paragraphs_of_another_format(lines: &[&str], _: &[&str]) -> Vec<usize> {
    if fitting(&lines.join("\n")).nth(1).is_none() {
        return Vec::new();
    }
    let mut start = 0;
    let paragraphs = lines.chunk_by(|a, b| !is_blank(a) || is_blank(b)).map(|paragraph| {
        start += paragraph.len();
        (start - paragraph.len(), only_format(&paragraph.join("\n")))
    });
    at_changes(paragraphs)
}

fn at_lines_of_another_format(lines: &[&str], commands: &[&str]) -> Vec<usize> {
    let may_be_excerpts = commands.len() > 1 && lines.len() <= LONGEST_EXCERPT;
    if !may_be_excerpts && fitting(&lines.join("\n")).nth(1).is_none() {
        return Vec::new();
    }
    let format_of = |line: &&str| {
        let vouched = || Some(parse_any(&[line], commands).ok()?.format);
        only_format(line).or_else(|| may_be_excerpts.then(vouched).flatten())
    };
    at_changes(lines.iter().map(format_of).enumerate())
}

fn only_format(text: &str) -> Option<&'static str> {
    let mut formats = fitting(text);
    formats.next().filter(|_| formats.next().is_none())
}

fn at_changes(stretches: impl Iterator<Item = (usize, Option<&'static str>)>) -> Vec<usize> {
    let mut current = None;
    let known = stretches.filter_map(|(start, format)| Some((start, format?)));
    known
        .filter(|(_, format)| current.replace(*format).is_some_and(|before| before != *format))
        .map(|(start, _)| start)
        .collect()
}

/// The same table or excerpt, printed again.
fn where_the_first_key_returns(lines: &[&str], _: &[&str]) -> Vec<usize> {
    let mut keys = keys(lines);
    let Some((_, first)) = keys.next() else { return Vec::new() };
    // mlxlink prints this section once for each PCIe link of one adapter.
    keys.filter(|(_, key)| *key == first && !key.starts_with("PCIe Operational"))
        .map(|(number, _)| number)
        .collect()
}

/// Excerpts that were filtered by value need not start alike.
fn where_any_key_returns(lines: &[&str], commands: &[&str]) -> Vec<usize> {
    let is_excerpt = lines.iter().all(|line| is_blank(line) || line.contains(':'))
        && at_openings(lines, commands).is_empty();
    if !is_excerpt || !matches!(parse_any(lines, commands), Err(ParseError::Damaged { .. })) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let mut cuts = Vec::new();
    for (number, key) in keys(lines) {
        if !seen.insert(key) {
            seen = HashSet::from([key]);
            cuts.push(number);
        }
    }
    cuts
}

/// What each line says without its values.
fn keys<'a>(lines: &[&'a str]) -> impl Iterator<Item = (usize, &'a str)> {
    let key = |line: &'a str| {
        let before_number = || regex!(r"\s[0-9]").split(line).next().unwrap_or(line);
        line.rsplit_once(':').map_or_else(before_number, |(key, _)| key).trim()
    };
    let keys = lines.iter().map(move |line| key(line.trim())).enumerate();
    keys.filter(|(_, key)| key.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formats(text: &str, commands: &[&str]) -> Vec<&'static str> {
        let lines: Vec<&str> = text.lines().collect();
        let format = |range: Range<usize>| parse_any(&lines[range], commands).unwrap().format;
        split(&lines, commands).into_iter().map(format).collect()
    }

    #[test]
    fn reports_that_name_no_port_are_parted() {
        let report = "NIC statistics:\n rx_bytes_phy: 5\n";
        assert_eq!(formats(&report.repeat(3), &[]), ["ethtool-stats"; 3]);
        let json = "{\n\"result\": {\"output\": {\n\"Operational Info\": {\"State\": \"Active\"\n}\n}}\n}\n";
        assert_eq!(formats(&json.repeat(2), &[]), ["mlxlink"; 2]);
    }

    #[test]
    fn reports_that_name_their_ports_stay_together() {
        let text = "Settings for a:\n Link detected: yes\nSettings for b:\n Link detected: no\n";
        assert_eq!(formats(text, &[]), ["ethtool"]);
    }

    #[test]
    fn different_tools_are_parted_with_or_without_a_heading() {
        let text = "mlx5_0 port 1 ==> rail0 (Up)\n rx_crc_errors_phy: 4\nSettings for rail0:\n Link detected: yes\n";
        assert_eq!(formats(text, &[]), ["ibdev2netdev", "ethtool-stats", "ethtool"]);
    }

    #[test]
    fn an_excerpt_that_only_its_command_explains_is_found() {
        let commands = ["ethtool a | grep Speed", "ethtool -S a | grep crc"];
        let text = "\tSpeed: 200000Mb/s\n rx_crc_errors_phy: 4\n";
        assert_eq!(formats(text, &commands), ["ethtool", "ethtool-stats"]);
    }

    #[test]
    fn a_second_reading_of_the_same_files_is_not_swallowed() {
        let file = "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/out_of_sequence";
        assert_eq!(formats(&format!("{file}:7\n{file}:7\n"), &[]), ["sysfs"; 2]);
    }
}
