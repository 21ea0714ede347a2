//! A copy of a record that can leave the site: the same readings under stand-in names, and
//! none of the words that people wrote.

mod free_text;
mod identifiers;
mod logs;
mod names;
mod output;
mod words;

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use basics::hinted;
use evidence::{Entry, Ledger};
use fabric_doctor_parsers::Metric;
use free_text::Removed;
use identifiers::Identifiers;
use names::StandInNames;
use serde_json::Value;

use super::round::reassess;
use super::verify::recompare;
use super::{Closure, Record, Stored, VerifyStatus, verify};
use crate::THIS_RELEASE;

pub fn redact(original: &Record) -> anyhow::Result<Record> {
    // Hashing an edited record again would make it pass for a sound one.
    if verify(original).result == VerifyStatus::DoesNotHold {
        bail!(hinted(
            format!("{} does not hold, so it is not hashed again", original.id),
            "`fabric-doctor verify` says why"
        ));
    }
    let mut cleaned = original.clone();
    let removed = Removed::from(&mut cleaned);
    let reported = Reported::in_record(&cleaned);
    let (mut names, mut identifiers) =
        (StandInNames::in_record(&cleaned, original, &reported)?, Identifiers::new(&reported));
    let mut json = serde_json::to_value(cleaned.to_wire())?;
    for (position, round) in cleaned.rounds.iter().enumerate() {
        for field in WORKED_OUT.iter().filter(|_| round.tool_version != THIS_RELEASE) {
            if let Some(sentences) = json.pointer_mut(&format!("/rounds/{position}/{field}")) {
                removed.scrub(sentences, field);
            }
        }
    }
    json.get_mut("root_cause").into_iter().for_each(|closure| removed.scrub(closure, ""));
    rewrite(&mut json, "", &mut |text| names.replace(&identifiers.replace(text)));
    // Through text, as the store reads it: a second reader of records adds much to the binary.
    let mut copy = Record::from_wire(serde_json::from_str(&json.to_string()).context(AMBIGUOUS)?);
    copy.redacted = true;
    recompute(&mut copy);

    let answers = |record: &Record| -> Vec<_> {
        let rounds = record.rounds.iter();
        rounds
            .map(|round| {
                (round.assessment.verdict.signature, round.assessment.counters.len(), round.outcome)
            })
            .collect()
    };
    if answers(&copy) != answers(original) {
        bail!(AMBIGUOUS);
    }
    Ok(copy)
}

/// The fields of a round that hold sentences about its evidence.
const WORKED_OUT: [&str; 9] = [
    "verdict",
    "hypotheses",
    "left_out",
    "gaps",
    "exit_criteria",
    "findings",
    "fleet",
    "checks",
    "comparison",
];

const AMBIGUOUS: &str = "a name in this record is also an ordinary word or number of the output, so replacing it would change the evidence; export it as Markdown without --redact, and edit that by hand";

fn rewrite(value: &mut Value, key: &str, replace: &mut impl FnMut(&str) -> String) {
    match value {
        // These paths tell of the operator's own machine, and nothing is computed from them.
        Value::String(_) if key == "identity_file" => *value = Value::Null,
        Value::String(path) if key == "site_file" => "site-file".clone_into(path),
        Value::String(_) if key == "tool_version" => {}
        Value::String(text) => *text = replace(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, key, replace)),
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                rewrite(&mut field, &name, replace);
                // The inventory's logins are the only fields that a device's name opens.
                fields.insert(if key == "device" { replace(&name) } else { name }, field);
            }
        }
        _ => {}
    }
}

/// New names sort differently, so this release's rounds are worked out afresh from the new text.
fn recompute(copy: &mut Record) {
    for position in 0..copy.rounds.len() {
        let round = &mut copy.rounds[position];
        let benchmark = round.benchmark.iter_mut().map(|benchmark| &mut benchmark.capture);
        for capture in round.evidence.captures.iter_mut().chain(benchmark) {
            capture.sha256 = capture.digest();
        }
        if round.tool_version == THIS_RELEASE {
            round.assessment = reassess(round).0;
            let comparison = recompare(copy, position, &copy.rounds[position]);
            copy.rounds[position].outcome =
                comparison.as_ref().map(|comparison| comparison.outcome);
            copy.rounds[position].comparison = comparison;
        }
    }
    if let Some(closure) = copy.root_cause.take() {
        let afresh = Closure::of(copy, closure.rests_on.clone(), &closure.cause, closure.closed_at);
        copy.root_cause = afresh.or(Some(closure));
    }
    copy.sum_up();
}

/// Replaces each match that is a whole word, where `stand_in` has something for it.
fn replace_words(
    pattern: &regex::Regex,
    text: &str,
    mut stand_in: impl FnMut(&str, &str) -> Option<String>,
) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for word in pattern.find_iter(text) {
        let (before, after) = (&text[..word.start()], &text[word.end()..]);
        let is_whole =
            starts_a_word(before) && !after.starts_with(|c: char| c.is_ascii_alphanumeric());
        if let Some(new) = is_whole.then(|| stand_in(before, word.as_str())).flatten() {
            replaced.extend([&text[copied..word.start()], &new]);
            copied = word.end();
        }
    }
    replaced + &text[copied..]
}

/// A colour code, or an escape inside JSON output, ends in a letter and is no part of a word.
fn starts_a_word(before: &str) -> bool {
    let colour = before
        .strip_suffix('m')
        .map(|code| code.trim_end_matches(|c: char| c.is_ascii_digit() || c == ';'));
    !before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || ["\\n", "\\t"].iter().any(|escape| before.ends_with(escape))
        || colour.is_some_and(|start| start.ends_with("\x1b["))
}

/// Every reading in words, from all rounds.
struct Reported(BTreeSet<(Metric, String)>);

impl Reported {
    fn in_record(record: &Record) -> Self {
        let mut texts = BTreeSet::new();
        for round in &record.rounds {
            let ledger = Ledger::new(round.evidence.clone());
            let readings = ledger.entries().flat_map(Entry::readings);
            texts.extend(
                readings.filter_map(|reading| {
                    Some((reading.metric, reading.value.as_text()?.to_owned()))
                }),
            );
        }
        Self(texts)
    }

    fn of(&self, metrics: &[Metric]) -> Vec<String> {
        self.0
            .iter()
            .filter(|(metric, _)| metrics.contains(metric))
            .map(|(_, text)| text.clone())
            .collect()
    }
}
