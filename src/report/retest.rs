//! A retest's answer, with before beside after.

use record::{Comparison, CriterionResult, Record, RetestOutcome};

use super::layout::{BAD, GOOD, UNSURE};
use super::words::location;
use super::{Screen, words};

const MOST_DIFFERENCES: usize = 4;

/// `then` is the command to run next.
pub fn retest(
    screen: &mut Screen,
    record: &Record,
    comparison: &Comparison,
    then: Option<&[String]>,
) {
    let style = match comparison.outcome {
        RetestOutcome::Fixed => GOOD,
        RetestOutcome::NotFixed => BAD,
        RetestOutcome::CannotTell => UNSURE,
    };
    let word = comparison.outcome.to_string().to_uppercase();
    screen.headline(style, &word, &location(&record.verdict.location), "");
    screen.blank();
    screen.paragraph(&comparison.statement);
    screen.blank();
    before_and_after(screen, &comparison.criteria);
    let position =
        record.rounds.iter().rposition(|round| round.comparison.as_ref() == Some(comparison));
    let change = position.and_then(|position| record.change_in(position));
    screen.labelled("Change", change.unwrap_or_default());
    screen.list("Seen", &words::each(&comparison.differences), MOST_DIFFERENCES);
    screen.list("Swap test", &words::swaps(comparison), usize::MAX);
    screen.list("Warning", &comparison.warnings, usize::MAX);
    screen.list("Refuted", comparison.refuted.as_slice(), 1);
    screen.list("Restore", &comparison.restore, usize::MAX);
    screen.labelled("Do next", &comparison.next);
    match then {
        Some(command) => screen.command("Then", command),
        None => screen.labelled("Record", &record.id),
    }
}

pub(super) fn before_and_after(screen: &mut Screen, criteria: &[CriterionResult]) {
    if !criteria.is_empty() {
        screen.table(&words::CRITERION_HEADER, 0, criteria.iter().map(words::criterion_row));
        screen.blank();
    }
}
