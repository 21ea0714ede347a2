//! TOML with errors that point at the line.

use anyhow::anyhow;
use serde::de::DeserializeOwned;

pub fn parse_toml<T: DeserializeOwned>(name: &str, text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        anyhow!("{name}, line {}: {}", line_at(text, offset), error.message())
    })
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
