//! Series as Prometheus and its exporters give them: in an API's reply, or on a `/metrics` page.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use fabric_doctor_parsers::regex;
use serde::{Deserialize, Deserializer};

/// Since 1970.
pub(super) type Millis = i64;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Point {
    pub at: Millis,
    pub value: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub from: Millis,
    pub to: Millis,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Series {
    #[serde(rename = "metric")]
    pub(super) labels: BTreeMap<String, String>,
    #[serde(default, rename = "values")]
    pub(super) points: Vec<Point>,
    /// What an instant query gives in their place.
    value: Option<Point>,
}

#[derive(Deserialize)]
pub(super) struct Reply<T> {
    pub data: Option<T>,
    #[serde(default)]
    pub error: String,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default, rename = "isPartial")]
    pub is_partial: bool,
}

#[derive(Deserialize)]
pub(super) struct Matrix {
    result: Vec<Series>,
}

pub(super) fn time(at: Millis) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(at).unwrap_or_default()
}

#[expect(clippy::cast_possible_truncation, reason = "it is clamped first")]
pub(super) fn millis(seconds: f64) -> Millis {
    (seconds * 1e3).round().clamp(0.0, 1e14) as Millis
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let (seconds, value) = <(f64, &str)>::deserialize(source)?;
        Ok(Self { at: millis(seconds), value: value.parse().map_err(serde::de::Error::custom)? })
    }
}

impl Span {
    pub fn length(self) -> Millis {
        self.to - self.from
    }
}

impl Matrix {
    pub fn into_series(mut self) -> Vec<Series> {
        self.result.iter_mut().for_each(|it| it.points.extend(it.value.take()));
        self.result
    }
}

impl Series {
    pub(super) fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn name(&self) -> &str {
        self.label("__name__").unwrap_or_default()
    }

    /// One line of a page. With no time of its own, its sample is taken to be of `otherwise`.
    pub(super) fn of_line(line: &str, otherwise: Millis) -> Option<Self> {
        let pattern = regex!(r"^([A-Za-z_:][A-Za-z0-9_:]*)(?:\{(.*)\})? +(\S+)(?: +([0-9.]+))?$");
        let found = pattern.captures(line.trim())?;
        let mut labels = BTreeMap::from([("__name__".to_owned(), found[1].to_owned())]);
        let pairs = regex!(r#"([A-Za-z0-9_]+)="((?:[^"\\]|\\.)*)""#);
        let pairs = pairs.captures_iter(found.get(2).map_or("", |it| it.as_str()));
        labels.extend(pairs.map(|pair| (pair[1].to_owned(), pair[2].to_owned())));
        // Prometheus's own pages count milliseconds, and OpenMetrics seconds.
        let stamp = found.get(4).and_then(|it| it.as_str().parse::<f64>().ok());
        let at = stamp.map_or(otherwise, |it| millis(if it > 1e11 { it / 1e3 } else { it }));
        Some(Self {
            labels,
            points: vec![Point { at, value: found[3].parse().ok()? }],
            value: None,
        })
    }
}

/// Joins the pieces of each series, as from queries that overlap.
pub(super) fn joined(pieces: impl IntoIterator<Item = Series>) -> Vec<Series> {
    let mut all: BTreeMap<_, Vec<Point>> = BTreeMap::new();
    for piece in pieces {
        all.entry(piece.labels).or_default().extend(piece.points);
    }
    let whole = all.into_iter().map(|(labels, mut points)| {
        points.sort_by_key(|point| point.at);
        points.dedup_by_key(|point| point.at);
        Series { labels, points, value: None }
    });
    whole.collect()
}
