//! Brings mlxlink's text and JSON to one list of rows.

use std::borrow::Cow;

use crate::json::{self, Json};
use crate::{ParseError, text};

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

    pub fn from_json(text: &str) -> Result<Self, ParseError> {
        let root = json::parse(super::NAME, text)?;
        let sections =
            members(&root["result"]["output"]).filter(|(title, _)| *title != DEVICE_SECTION);
        let rows = sections.flat_map(|(_, section)| members(section));
        let rows = rows.map(|(key, value)| (key.trim().to_owned().into(), joined(value).into()));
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
        self.rows.iter().map(|(key, value)| (&**key, &**value))
    }
}

/// An object's members, or those of each object in a list.
fn members(value: &Json) -> impl Iterator<Item = (&str, &Json)> {
    json::items(value).iter().flat_map(json::members)
}

/// A value as the text form prints it.
fn joined(value: &Json) -> String {
    match value {
        Json::Object(_) => joined(&value["values"]),
        Json::Array(items) => items.iter().map(joined).collect::<Vec<_>>().join(","),
        scalar => json::scalar(scalar).unwrap_or_default().into_owned(),
    }
}
