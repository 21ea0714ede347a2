//! One reading of one port over time, from whichever series gives it.

use std::collections::BTreeMap;

use basics::Delta;
use evidence::SafeName;
use fabric_doctor_parsers::{Counting, Family, Index, Kind, Metric, Reading, Value};
use runbooks::{Exporter, SeriesName};

use super::series::{Millis, Point, Series};

/// No light at all.
const DARK_DBM: f64 = -40.0;
/// Prometheus's default.
const USUAL_INTERVAL: Millis = 60_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub family: Family,
    pub port: Option<String>,
    pub metric: Metric,
    pub index: Option<Index>,
}

#[derive(Debug, Clone)]
pub(super) struct Track {
    pub key: Key,
    pub counting: Counting,
    /// Oldest first, and never empty.
    pub points: Vec<Point>,
    /// For a state, what each value stands for.
    pub words: Vec<Option<Value>>,
    /// It is a label's value or an event, and has a point only where that begins.
    pub is_sparse: bool,
}

impl Track {
    /// A state that holds from each of these times on.
    pub fn sparse(key: Key, changes: impl IntoIterator<Item = (Millis, Value)>) -> Self {
        let (times, words): (Vec<_>, Vec<_>) =
            changes.into_iter().map(|(at, it)| (at, Some(it))).unzip();
        let points =
            times.into_iter().zip(0_u32..).map(|(at, word)| Point { at, value: word.into() });
        Self { key, counting: Counting::Wide, points: points.collect(), words, is_sparse: true }
    }

    pub fn value(&self, point: Point) -> Option<Value> {
        match self.key.metric.kind() {
            _ if !self.words.is_empty() => {
                self.words.get(usize::try_from(Delta::nearest(point.value).0).ok()?)?.clone()
            }
            Kind::Gauge => Some(point.value.into()),
            Kind::State => Some(point.value.to_string().into()),
            Kind::Counter | Kind::Event => Some(Delta::nearest(point.value).0.into()),
        }
    }

    pub fn reading(&self, point: Point) -> Option<Reading> {
        let mut reading = Reading::new(self.key.metric, self.value(point)?).counted(self.counting);
        (reading.port, reading.index) = (self.key.port.clone(), self.key.index);
        Some(reading)
    }

    pub fn is(&self, metric: Metric) -> bool {
        self.key.metric == metric
    }

    pub fn is_a_counter(&self) -> bool {
        self.key.metric.kind() == Kind::Counter
    }

    pub fn first(&self) -> Point {
        self.points[0]
    }

    pub fn last(&self) -> Point {
        self.points[self.points.len() - 1]
    }

    pub fn largest(&self) -> f64 {
        self.points.iter().map(|point| point.value).fold(f64::MIN, f64::max)
    }

    /// The usual time between two scrapes.
    pub fn interval(&self) -> Millis {
        let mut steps: Vec<_> =
            self.points.windows(2).take(15).map(|it| it[1].at - it[0].at).collect();
        steps.sort_unstable();
        steps.get(steps.len().saturating_sub(1) / 2).copied().unwrap_or(USUAL_INTERVAL)
    }

    /// Takes another series' samples where it has none itself, as when a label changed for a while.
    fn fill_from(&mut self, other: &Self) {
        let near = if self.points.len() > 1 { self.interval() * 3 / 4 } else { 1 };
        let is_alone = |point: &&Point| {
            let next = self.points.partition_point(|own| own.at <= point.at - near);
            self.points.get(next).is_none_or(|own| own.at >= point.at + near)
        };
        let more: Vec<Point> = other.points.iter().filter(is_alone).copied().collect();
        self.points.extend(more);
        self.points.sort_by_key(|point| point.at);
    }
}

/// One device's tracks, each with its exporter's position. Several may have one key.
#[derive(Default)]
pub(super) struct Candidates {
    pub tracks: Vec<(usize, Track)>,
    labels: BTreeMap<Key, BTreeMap<String, Millis>>,
}

/// None where a label is missing, or the name could not stand in a record.
fn port_in(series: &Series, exporter: &Exporter) -> Option<String> {
    let template = exporter.port.as_ref()?;
    // What is about a whole adapter has no port of its own.
    let label = |name: &str| series.label(name).or((name == "port").then_some("1"));
    let name = template
        .blanks()
        .all(|it| label(it).is_some())
        .then(|| template.fill(|it| label(it).map(str::to_owned)))?;
    let name = if exporter.family == Family::Switch {
        &name
    } else {
        name.strip_suffix("/1").unwrap_or(&name)
    };
    SafeName::new(name).is_ok().then(|| name.to_owned())
}

fn track(series: &Series, (entry, digit): (&SeriesName, Option<char>), key: Key) -> Option<Track> {
    let index = match &entry.by {
        Some(part) => {
            let label = || series.label(entry.by_label.as_ref().unwrap_or(part)).map(str::to_owned);
            Some(Index::named(part, &digit.map(String::from).or_else(label)?)?)
        }
        None => None,
    };
    let is_a_flag = entry.is.is_some() || entry.bits.is_some();
    let convert = |value: f64| match (entry.is, entry.bits) {
        (Some(wanted), _) => f64::from((value - wanted).abs() < 0.5),
        (_, Some(bits)) => f64::from(Delta::nearest(value).0 & u64::from(bits) != 0),
        _ if entry.milliwatts => (10.0 * value.log10()).max(DARK_DBM),
        _ => value * entry.times.unwrap_or(1.0),
    };
    let metric = key.metric;
    let is_a_level = metric.kind() == Kind::Gauge && metric != Metric::LinkSpeedGbps;
    let points = series
        .points
        .iter()
        .map(|it| (it.value.is_finite(), Point { value: convert(it.value), ..*it }));
    let points: Vec<_> = points
        .filter(|(is_finite, it)| {
            *is_finite && it.value.is_finite() && (is_a_level || it.value >= 0.0)
        })
        .map(|it| it.1)
        .collect();
    let words = if is_a_flag {
        vec![Some(false.into()), Some(true.into())]
    } else {
        entry.words.iter().map(|word| Value::spelt(metric, word)).collect()
    };
    let track = Track {
        key: Key { index, ..key },
        counting: Counting::Wide,
        points,
        words,
        is_sparse: false,
    };
    (!track.points.is_empty()).then(|| Track { counting: entry.counting(track.largest()), ..track })
}

impl Candidates {
    pub fn add(
        &mut self,
        series: &Series,
        (position, exporter): (usize, &Exporter),
        entries: &[(&SeriesName, Option<char>)],
    ) {
        let port = port_in(series, exporter);
        let is_placed = port.is_some() || exporter.port.is_none();
        let Some(first) = series.points.first().filter(|_| is_placed) else {
            return;
        };
        let key = |metric| Key { family: exporter.family, port: port.clone(), metric, index: None };
        for &(entry, digit) in entries {
            let is_meant =
                entry.with.iter().all(|(label, value)| series.label(label) == Some(value));
            let found = entry
                .gives
                .filter(|_| is_meant)
                .and_then(|it| track(series, (entry, digit), key(it)));
            self.tracks.extend(found.map(|track| (position, track)));
        }
        for (text, metric) in
            exporter.labels.iter().filter_map(|(label, it)| Some((series.label(label)?, *it)))
        {
            let since = self
                .labels
                .entry(key(metric))
                .or_default()
                .entry(text.to_owned())
                .or_insert(first.at);
            *since = first.at.min(*since);
        }
    }

    /// Turns what labels said into tracks.
    pub fn into_tracks(mut self) -> Vec<(usize, Track)> {
        for (key, texts) in self.labels {
            let values = texts
                .iter()
                .filter_map(|(text, since)| Some((*since, Value::spelt(key.metric, text)?)));
            let mut values: Vec<_> = values.collect();
            values.sort_by_key(|(since, _)| *since);
            self.tracks
                .extend((!values.is_empty()).then(|| (usize::MAX, Track::sparse(key, values))));
        }
        self.tracks
    }
}

/// One track for each key. Two scrapes of one counter are never added or interleaved.
pub(super) fn one_each(mut all: Vec<(usize, Track)>) -> Vec<Track> {
    all.sort_by(|(a, first), (b, second)| {
        (&first.key, a, second.points.len()).cmp(&(&second.key, b, first.points.len()))
    });
    all.dedup_by(|(other, later), (own, kept)| {
        if later.key == kept.key && other == own && !kept.is_sparse {
            kept.fill_from(later);
        }
        later.key == kept.key
    });
    all.into_iter().map(|(_, track)| track).collect()
}
