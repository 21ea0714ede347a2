//! Reads a tool's JSON, in which a number may be a string and one item may stand for a list.

use std::borrow::Cow;

pub(crate) use serde_json::Value as Json;

use crate::ParseError;

/// Where the JSON starts. A warning from `sudo` or the tool may come before it.
fn start(text: &str) -> Option<&str> {
    let opening = regex!(r#"(?m)^[ \t]*(\{\s*("|\}|\z)|\[\s*(\{|\][ \t]*$|\z))"#);
    text.get(opening.find(text)?.start()..)
}

/// Whether the text holds JSON, whole or cut short.
pub(crate) fn is_json(text: &str) -> bool {
    start(text).is_some()
}

/// Whether the text is JSON with all these keys, at any depth. It does not parse the text.
pub(crate) fn has_keys(text: &str, keys: &[&str]) -> bool {
    keys.iter().all(|key| text.contains(&format!("\"{key}\""))) && is_json(text)
}

/// The first JSON value in the text. Lines before and after it are ignored.
pub(crate) fn parse(format: &'static str, text: &str) -> Result<Json, ParseError> {
    let mut values = serde_json::Deserializer::from_str(start(text).unwrap_or(text)).into_iter();
    let reason = match values.next() {
        Some(Ok(value)) => return Ok(value),
        Some(Err(error)) if !error.is_eof() => format!("its JSON is not valid ({error})"),
        _ => "its JSON is cut short".to_owned(),
    };
    Err(ParseError::Damaged { format, reason })
}

/// A string, number or boolean as the text that the tool would have printed.
pub(crate) fn scalar(value: &Json) -> Option<Cow<'_, str>> {
    match value {
        Json::String(text) => Some(Cow::Borrowed(text)),
        Json::Number(_) | Json::Bool(_) => Some(Cow::Owned(value.to_string())),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}

/// The scalar at a JSON pointer such as `/link/speed`, or `""`, which every reader takes as absent.
pub(crate) fn text<'a>(value: &'a Json, pointer: &str) -> Cow<'a, str> {
    value.pointer(pointer).and_then(scalar).unwrap_or_default()
}

/// An object's members. Anything else has none.
pub(crate) fn members(value: &Json) -> impl Iterator<Item = (&str, &Json)> {
    value.as_object().into_iter().flatten().map(|(key, member)| (key.as_str(), member))
}

/// An array's items. Any other value is a list of one, and null is an empty list.
pub(crate) fn items(value: &Json) -> &[Json] {
    match value {
        Json::Array(items) => items,
        Json::Null => &[],
        _ => std::slice::from_ref(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_around_the_json_are_ignored() {
        let value = parse("sample", "[sudo] password:\n{\"a\": {\"b\": 7}}\n$ ").unwrap();
        assert_eq!(text(&value, "/a/b"), "7");
        assert_eq!(text(&value, "/a/c"), "");
    }

    #[test]
    fn json_cut_short_is_damaged() {
        assert!(matches!(parse("sample", "{\"a\": [1,"), Err(ParseError::Damaged { .. })));
    }

    #[test]
    fn a_kernel_timestamp_is_not_json() {
        assert!(!is_json("[  12.5] mlx5_core: link up"));
    }
}
