//! The JSON of NX-OS, in which `TABLE_x.ROW_x` is an object for one row and an array for several.

use crate::json::{self, Json};
use crate::{ParseError, number};

/// The JSON on one line: a terminal wraps a long one anywhere, even inside a string.
fn unwrapped(text: &str) -> String {
    text.lines().map(str::trim).skip_while(|line| !line.starts_with('{')).collect()
}

/// Whether the text is a reply in JSON with all these keys.
pub(super) fn has_keys(text: &str, keys: &[&str]) -> bool {
    (text.contains("TABLE_") || text.contains("ROW_")) && json::has_keys(&unwrapped(text), keys)
}

/// The reply, or `None` if it is plain text.
pub(super) fn parse(format: &'static str, text: &str) -> Result<Option<Json>, ParseError> {
    json::is_json(text).then(|| json::parse(format, &unwrapped(text))).transpose()
}

/// The rows of the tables nested under these names, outermost first.
pub(super) fn rows<'a>(value: &'a Json, tables: &[&str]) -> Vec<&'a Json> {
    tables.iter().fold(vec![value], |parents, name| {
        let below = |parent: &'a Json, kind| {
            parent.get(format!("{kind}_{name}")).map(json::items).unwrap_or_default()
        };
        let tables = parents.into_iter().flat_map(|parent| below(parent, "TABLE"));
        tables.flat_map(|table| below(table, "ROW")).collect()
    })
}

/// A row's value, or `""`. A number is a string or a number, even within one reply.
pub(super) fn text(row: &Json, key: &str) -> String {
    row.get(key).and_then(json::scalar).unwrap_or_default().trim().to_owned()
}

pub(super) fn count(row: &Json, key: &str) -> Option<u64> {
    number::count(&text(row, key))
}
