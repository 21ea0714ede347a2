//! A retest's answer, with before beside after.

use super::Screen;
use super::layout::{BAD, GOOD, UNSURE};
use super::verdict::location;
use crate::investigation::{Comparison, RetestOutcome};
use crate::record::Record;

pub fn retest(
    screen: &mut Screen,
    record: &Record,
    comparison: &Comparison,
    again: Option<&[String]>,
) {
    let (style, word) = match comparison.outcome {
        RetestOutcome::Fixed => (GOOD, "FIXED"),
        RetestOutcome::NotFixed => (BAD, "NOT FIXED"),
        RetestOutcome::CannotTell => (UNSURE, "CANNOT TELL YET"),
    };
    screen.headline(style, word, &location(&record.verdict.location), "");
    screen.blank();
    screen.paragraph(&comparison.statement);
    screen.blank();
    if !comparison.criteria.is_empty() {
        let rows = comparison.criteria.iter().map(|result| {
            vec![
                result.text.clone(),
                result.before.clone(),
                result.after.clone().unwrap_or_default(),
                result.why.clone(),
            ]
        });
        screen.table(&["exit criterion", "before", "after", "result"], 0, rows);
        screen.blank();
    }
    if let Some(change) = record.changes.last() {
        screen.labelled("Change", &change.text);
    }
    screen.list("Restore", &comparison.restore, usize::MAX);
    screen.labelled("Do next", &comparison.next);
    match again.filter(|_| comparison.outcome != RetestOutcome::Fixed) {
        Some(command) => screen.command("Then", command),
        None => screen.labelled("Record", &record.id),
    }
}
