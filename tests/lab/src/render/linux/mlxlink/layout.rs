//! mlxlink's two layouts for the same sections: padded text, and JSON with sorted keys.

use std::fmt::Write as _;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

pub(super) enum Field {
    Text(String),
    List(Vec<String>),
    /// A histogram row.
    Pair(String, String),
    Speeds(u32, Vec<String>),
}

pub(super) struct Section {
    pub title: &'static str,
    pub rows: Vec<(String, Field)>,
}

impl Section {
    pub fn new(title: &'static str) -> Self {
        Self { title, rows: Vec::new() }
    }

    pub fn field(mut self, key: &str, field: Field) -> Self {
        self.rows.push((key.to_owned(), field));
        self
    }

    pub fn text(self, key: &str, text: impl Into<String>) -> Self {
        self.field(key, Field::Text(text.into()))
    }

    /// Every row keeps its key and loses its value.
    pub fn not_available(mut self) -> Self {
        for (_, field) in &mut self.rows {
            *field = Field::Text("N/A".into());
        }
        self
    }
}

#[derive(Default)]
pub(super) struct Report {
    pub sections: Vec<Section>,
    /// A section that failed. The others are still printed.
    pub error: Option<String>,
}

impl Report {
    /// mstlink colours the status sections even into a pipe, and resets after the newline.
    pub fn text(&self, coloured: bool) -> String {
        let mut out = String::new();
        for (index, Section { title, rows }) in self.sections.iter().enumerate() {
            let _ = writeln!(out, "\n{title}\n{}", "-".repeat(title.len()));
            for (key, field) in rows {
                let value = match field {
                    Field::Text(text) => text.clone(),
                    Field::List(items) => items.join(","),
                    Field::Pair(range, count) => format!("{range:<8}\t{count}"),
                    Field::Speeds(mask, names) => format!("{mask:#010x} ({})", names.join(",")),
                };
                let _ = if coloured && index < 4 {
                    write!(out, "{key:<32}: \x1b[32m{value}\n\x1b[0m")
                } else {
                    writeln!(out, "{key:<width$}: {value}", width = if coloured { 32 } else { 35 })
                };
            }
        }
        if let Some(error) = &self.error {
            let _ = write!(out, "\nErrors\n------\n{error}");
        }
        out + "\n"
    }

    pub fn json(&self) -> String {
        let row = |(key, field): &(String, Field)| {
            let value = match field {
                Field::Text(text) => json!(text),
                Field::List(items) => json!({"values": items}),
                Field::Pair(range, count) => json!({"values": [range, count]}),
                Field::Speeds(mask, names) => {
                    json!({"mask": format!("{mask:#010x}"), "values": names})
                }
            };
            (key.clone(), value)
        };
        let section =
            |section: &Section| (section.title.to_owned(), section.rows.iter().map(row).collect());
        let mut report = json!({
            "result": {},
            "status": {"code": u8::from(self.error.is_some()), "message": self.error.as_deref().unwrap_or("success")},
        });
        report["result"]["output"] =
            Value::Object(self.sections.iter().map(section).collect::<Map<_, _>>());
        report.sort_all_objects();
        let mut out = Vec::new();
        let _ = report.serialize(&mut Serializer::with_formatter(
            &mut out,
            PrettyFormatter::with_indent(b"\t"),
        ));
        String::from_utf8_lossy(&out).into_owned() + "\n"
    }
}
