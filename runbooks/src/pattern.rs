//! A regular expression of a runbook. Most runs use few of them, so each is compiled on first use.

use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(from = "String")]
pub struct Pattern(String, OnceLock<Regex>);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        // An ASCII class compiles many times faster.
        Self(text.replace(r"\w", "[[:word:]]"), OnceLock::new())
    }
}

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.1.get_or_init(|| Regex::new(&self.0).expect("a test compiles every pattern"))
    }
}
