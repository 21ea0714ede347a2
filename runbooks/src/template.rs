//! Text with `{name}` blanks. There are no expressions: logic stays in Rust.
//!
//! A noun straight after a count agrees with it, if it is written as in `{count} link(s)`.

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

impl Template {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn blanks(&self) -> impl Iterator<Item = &str> {
        self.blanks_at().map(|(_, blank)| blank)
    }

    /// Each blank's name, after the position of its opening brace.
    fn blanks_at(&self) -> impl Iterator<Item = (usize, &str)> {
        self.0.match_indices('{').filter_map(|(start, _)| {
            let (name, _) = self.0[start + 1..].split_once('}')?;
            let is_a_name = name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
            (is_a_name && !name.is_empty()).then_some((start, name))
        })
    }

    /// This text with `inner`, whose own blanks stay open, in place of its blank.
    pub(super) fn around(&self, inner: &Self) -> Self {
        Self(self.fill(|_| Some(inner.0.clone())))
    }

    pub fn with(&self, blanks: &[(&str, &dyn std::fmt::Display)]) -> String {
        self.fill(|blank| blanks.iter().find(|it| it.0 == blank).map(|it| it.1.to_string()))
    }

    /// Fills every blank in one pass, so that a value which looks like a blank stays text.
    pub fn fill(&self, value_of: impl Fn(&str) -> Option<String>) -> String {
        let (mut filled, mut copied) = (String::with_capacity(self.0.len() + 32), 0);
        for (start, blank) in self.blanks_at() {
            let (value, end) = (value_of(blank), start + blank.len() + 2);
            debug_assert!(value.is_some(), "nothing for {blank} in {:?}", self.0);
            filled
                .extend([&self.0[copied..start], value.as_deref().unwrap_or(&self.0[start..end])]);
            copied = end;
            if let Some((value, noun)) = value.zip(counted_noun(&self.0[end..])) {
                filled.extend([" ", noun, if value == "1" { "" } else { "s" }]);
                copied += " (s)".len() + noun.len();
            }
        }
        filled + &self.0[copied..]
    }
}

/// The `link` of a text that starts with ` link(s)`.
fn counted_noun(text: &str) -> Option<&str> {
    let text = text.strip_prefix(' ')?;
    let (noun, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    rest.starts_with("(s)").then_some(noun)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noun_agrees_with_its_count() {
        let text = Template("{count} link(s) of {count} hosts, and their cable(s)".to_owned());
        let with = |count: &str| text.fill(|_| Some(count.to_owned()));
        assert_eq!(with("1"), "1 link of 1 hosts, and their cable(s)");
        assert_eq!(with("1,001"), "1,001 links of 1,001 hosts, and their cable(s)");
    }
}
