//! What the parsers of switch command lines and of the InfiniBand tools share.

pub(crate) mod blocks;
pub(crate) mod command;
mod pager;

use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading};

pub(crate) type Outcome = Result<(), ParseError>;

/// A [`crate::format::Format`] from its name, the commands that ask for it (see [`command::asks`]),
/// its recogniser, and a reader that is given the text without a pager's prompts.
macro_rules! switch_format {
    ($name:literal, $commands:expr, $recognises:expr, $read:expr) => {
        $crate::format::Format {
            name: $name,
            asked_by: |line| $crate::switch::command::asks(line, &$commands),
            recognises: $recognises,
            parse: |text| $crate::switch::read_unpaged($name, text, $read),
        }
    };
}
pub(crate) use switch_format;

pub(crate) fn read_unpaged(
    format: &'static str,
    text: &str,
    read: fn(&str, &mut Sheet) -> Outcome,
) -> Result<Vec<Reading>, ParseError> {
    if pager::stops_at_prompt(text) {
        return Err(damaged(format, "it stops at a pager's prompt; run it again with paging off"));
    }
    let mut sheet = Sheet::default();
    read(&pager::without_prompts(text), &mut sheet)?;
    Ok(sheet.finish())
}

pub(crate) fn damaged(format: &'static str, reason: impl Into<String>) -> ParseError {
    ParseError::Damaged { format, reason: reason.into() }
}

/// Puts the count that `find` gives for each of the vendor's keys.
pub(crate) fn put_counts(
    sheet: &mut Sheet,
    keys: &[(&str, Metric)],
    find: impl Fn(&str) -> Option<u64>,
) {
    for (key, metric) in keys {
        sheet.put(*metric, find(key));
    }
}
