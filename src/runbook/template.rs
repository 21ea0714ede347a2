//! Text with `{name}` blanks. There are no expressions: logic stays in Rust.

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
            let is_a_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            (is_a_name && !name.is_empty()).then_some((start, name))
        })
    }

    /// This text with `inner`, whose own blanks stay open, in place of its blank.
    pub(super) fn around(&self, inner: &Self) -> Self {
        Self(self.fill(|_| Some(inner.0.clone())))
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
        }
        filled + &self.0[copied..]
    }
}
