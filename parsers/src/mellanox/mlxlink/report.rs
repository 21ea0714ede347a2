//! Brings mlxlink's text and JSON to one list of rows.

use std::borrow::Cow;

use super::json::Node;
use crate::{ParseError, json, text};

/// `--show_device` prints this section, whose `FW Version` is not the module's.
const DEVICE_SECTION: &str = "Device Info";

pub(super) struct Report<'a> {
    /// Keys and values in the order printed. A list is joined with commas.
    rows: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    pub failure: Option<String>,
}

impl<'a> Report<'a> {
    pub fn from_text(text: &'a str) -> Self {
        let is_title = |line: &str| line.contains(" Info") && !line.contains(':');
        let sections = text::blocks_opening_with(text, is_title);
        let rows = sections
            .into_iter()
            .filter(|section| section.first() != Some(&DEVICE_SECTION))
            .flatten()
            .filter_map(text::field)
            .map(|(key, value)| (key.into(), value.into()));
        Self { rows: rows.collect(), failure: None }
    }

    pub fn from_json(text: &'a str) -> Result<Self, ParseError> {
        let mut root: Node<'a> = json::parse_as(super::NAME, text)?;
        let sections = root.take("result").take("output").into_members();
        let mut rows = Vec::with_capacity(80);
        for (_, section) in sections.filter(|(title, _)| title != DEVICE_SECTION) {
            section.into_members().for_each(|(key, it)| rows.push((trimmed(key), it.into_text())));
        }
        let mut status = root.take("status");
        let failed = !matches!(&*status.take("code").into_text(), "" | "0");
        let failure = failed.then(|| status.take("message").into_text().trim().to_owned());
        Ok(Self { rows, failure })
    }

    /// The first value of this key, or `""`.
    pub fn get(&self, key: &str) -> &str {
        self.all(key).next().unwrap_or_default()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.rows().filter(move |(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rows.iter().map(|(key, value)| (&**key, &**value))
    }
}

fn trimmed(key: Cow<'_, str>) -> Cow<'_, str> {
    match key {
        Cow::Borrowed(key) => key.trim().into(),
        Cow::Owned(key) => key.trim().to_owned().into(),
    }
}
