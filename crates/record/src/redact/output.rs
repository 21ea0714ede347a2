//! Takes people's words out of raw output: banners, descriptions, and what an error quotes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use evidence::{self, Capture, LEFT_OUT, Problem};
use fabric_doctor_parsers::{Family, Parsed, parse};
use regex::{Captures, Regex};
use runbooks::Runbooks;
use sources::paste;

use super::free_text::Removed;
use super::logs::hint;
use super::names::pattern;
use crate::Round;

const KEYS: &str = r"(?i:[\w.-]*(?:desc|descr|description|alias|contact|location|comment|process_name)|(?:port |system )description|name)";

/// A key that people give the value of, and that value: in JSON, in XML, and on a line.
static LABELS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        format!(r#"(?<key>"{KEYS}"\s*:\s*")(?:[^"\\]|\\.)+"#),
        format!(r"(?<key><{KEYS}>\s*)[^<\s](?:[^<]*[^<\s])?"),
        format!(r"(?m)^(?<key>[ \t]*{KEYS}(?:[ \t]*[:=][ \t]*| {{2,}}))\S.*"),
    ]
    .map(|label| pattern(&label.replace(r"\w", "[[:word:]]")))
});
static COLUMN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^| {2}|Port )( *(?:Name|[A-Za-z]*Descr[a-z]*)(?: {2,}|$))"));

pub(super) fn clean(round: &mut Round, removed: &mut Removed) {
    for capture in &mut round.evidence.captures {
        let report = evidence::read(capture);
        if report.is_err() {
            removed.note(&capture.stdout);
        }
        removed.note(&capture.stderr);
        if capture.origin.is_some() {
            removed.note(&capture.command);
            paste::keep_of_earlier(capture);
        }
        match report {
            // Samples are written by this tool, and hold nobody's words.
            Ok((format, _)) if Family::of_format(format).is_some() => {}
            Ok(_) => of_a_report(capture),
            Err(problem) if capture.origin.is_none() => of_a_failure(capture, &problem, removed),
            Err(_) => {}
        }
    }
    if let Some(benchmark) = &mut round.benchmark {
        let capture = &mut benchmark.capture;
        removed.note(&std::mem::take(&mut capture.command));
        removed.note(&capture.stderr);
        if parse(&capture.stdout, None).is_err() {
            capture.stdout.clear();
        }
        of_a_report(capture);
    }
}

fn of_a_report(capture: &mut Capture) {
    capture.stderr.clear();
    paste::sieve_output(capture);
    let Ok(whole) = parse(&capture.stdout, hint(capture)) else { return };
    for label in LABELS.iter() {
        let keys = label.captures_iter(&capture.stdout).map(|found| kind_of(&found));
        for key in keys.collect::<BTreeSet<_>>() {
            let blanked = label.replace_all(&capture.stdout, |found: &Captures<'_>| {
                let is_meant = kind_of(found) == key;
                if is_meant { format!("{}removed", &found["key"]) } else { found[0].to_owned() }
            });
            take_if_it_reads_alike(blanked.into_owned(), capture, &whole);
        }
    }
    if let Some(blanked) = without_descriptions(&capture.stdout) {
        take_if_it_reads_alike(blanked, capture, &whole);
    }
}

/// A key without the port that lldpctl puts in it, and without its layout.
fn kind_of(label: &Captures<'_>) -> String {
    let parts = label["key"].rsplit('.').take(2);
    parts.flat_map(str::chars).filter(char::is_ascii_alphabetic).collect()
}

fn take_if_it_reads_alike(text: String, capture: &mut Capture, whole: &Parsed) {
    let runbooks = Runbooks::built_in();
    let mut marks = runbooks.probes.iter().flat_map(|probe| &probe.answer);
    let is_a_probe = runbooks.probes.iter().any(|probe| probe.command == capture.command);
    let tells_the_os = !is_a_probe
        || marks.all(|it| text.contains(&it.contains) == capture.stdout.contains(&it.contains));
    if tells_the_os && parse(&text, hint(capture)).as_ref() == Ok(whole) {
        capture.set_stdout(text);
    }
}

/// A table with its column of descriptions crossed out.
fn without_descriptions(text: &str) -> Option<String> {
    let is_a_heading = |line: &&str| !line.contains([':', '"', '<', '=']) && COLUMN.is_match(line);
    let heading = text.lines().find(is_a_heading)?;
    let cell = COLUMN.captures(heading)?.get(1)?;
    let end = if cell.end() == heading.len() { usize::MAX } else { cell.end() };
    let mut is_below = false;
    let lines = text.lines().map(|line| {
        let is_a_row = is_below && line != heading;
        is_below |= line == heading;
        let cross = |(column, character): (usize, char)| {
            let is_meant = is_a_row && (cell.start()..end).contains(&column);
            if is_meant && character.is_alphanumeric() { 'x' } else { character }
        };
        line.chars().enumerate().map(cross).chain(['\n']).collect::<String>()
    });
    Some(lines.collect())
}

/// Only what tells the OS, or the kind of failure, stays.
fn of_a_failure(capture: &mut Capture, problem: &Problem, removed: &Removed) {
    let said = problem.to_string();
    let own = |text: &str| -> String {
        let is_the_complaint = |line: &&str| {
            let start: String = line.trim_start_matches("sudo: ").chars().take(60).collect();
            let tells_of_umad = line.to_lowercase().contains("umad");
            let is_missing = *problem == Problem::ToolMissing && line.contains("not found");
            !line.is_empty() && (said.contains(&start) || tells_of_umad || is_missing)
        };
        let plain = |line: &str| match problem.lost_gpu() {
            Some(_) => format!("{line}\n"),
            None => removed.vocabulary.plain(line) + "\n",
        };
        text.lines().map(str::trim).filter(is_the_complaint).map(plain).collect()
    };
    let probes = Runbooks::built_in().probes.iter().filter(|it| it.command == capture.command);
    let answers = probes.flat_map(|probe| &probe.answer).map(|answer| &answer.contains);
    let answers = answers.filter(|mark| capture.stdout.contains(*mark));
    let mut stdout: String = answers.flat_map(|mark| [mark.as_str(), "\n"]).collect();
    stdout += &own(&capture.stdout);
    if stdout.is_empty() && !capture.stdout.trim().is_empty() {
        stdout = format!("{LEFT_OUT}\n");
    }
    capture.stderr = own(&capture.stderr);
    capture.set_stdout(stdout);
}
