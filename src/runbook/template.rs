//! Text with `{name}` blanks. There are no expressions: logic stays in Rust.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

static BLANK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z_]+)\}").expect("a valid pattern"));

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

impl Template {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn blanks(&self) -> impl Iterator<Item = &str> {
        BLANK.find_iter(&self.0).map(|blank| blank.as_str().trim_matches(['{', '}']))
    }

    /// This text with `inner`, whose own blanks stay open, in place of its blank.
    pub(super) fn around(&self, inner: &Self) -> Self {
        Self(self.fill(|_| Some(inner.0.clone())))
    }

    /// Fills every blank in one pass, so that a value which looks like a blank stays text.
    pub fn fill(&self, value_of: impl Fn(&str) -> Option<String>) -> String {
        let filled = BLANK.replace_all(&self.0, |blank: &Captures<'_>| {
            let value = value_of(&blank[1]);
            debug_assert!(value.is_some(), "nothing for {} in {:?}", &blank[0], self.0);
            value.unwrap_or_else(|| blank[0].to_owned())
        });
        filled.into_owned()
    }
}
