//! Brings mlxlink's text and JSON to one list of rows.

use crate::json::{self, Json};
use crate::{ParseError, text};

/// `--show_device` prints this section, whose `FW Version` is not the module's.
const DEVICE_SECTION: &str = "Device Info";

pub(super) struct Report {
    /// Keys and values in the order printed. A list is joined with commas.
    rows: Vec<(String, String)>,
    pub failure: Option<String>,
}

impl Report {
    pub fn from_text(text: &str) -> Self {
        let is_title = |line: &str| line.contains(" Info") && !line.contains(':');
        let sections = text::blocks_opening_with(text, is_title);
        let rows = sections
            .into_iter()
            .filter(|section| section.first() != Some(&DEVICE_SECTION))
            .flatten()
            .filter_map(text::field)
            .map(|(key, value)| (key.to_owned(), value.to_owned()));
        Self { rows: rows.collect(), failure: None }
    }

    pub fn from_json(text: &str) -> Result<Self, ParseError> {
        let root = json::parse(super::NAME, text)?;
        let rows = json::members(root.pointer("/result/output").unwrap_or(&Json::Null))
            .filter(|(title, _)| *title != DEVICE_SECTION)
            .flat_map(|(_, section)| json::items(section))
            .flat_map(json::members)
            .map(|(key, value)| (key.trim().to_owned(), joined(value)));
        let failed = !matches!(&*json::text(&root, "/status/code"), "" | "0");
        let failure = failed.then(|| json::text(&root, "/status/message").trim().to_owned());
        Ok(Self { rows: rows.collect(), failure })
    }

    /// The first value of this key, or `""`.
    pub fn get(&self, key: &str) -> &str {
        self.all(key).next().unwrap_or_default()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.rows().filter(move |(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rows.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

fn joined(value: &Json) -> String {
    let items = json::items(value.get("values").unwrap_or(value));
    items.iter().map(|item| json::text(item, "")).collect::<Vec<_>>().join(",")
}
