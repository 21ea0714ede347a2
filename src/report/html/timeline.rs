//! Plots each telling series over time, with its onset, the job's failure and each change.

use chrono::{DateTime, Utc};
use diagnose::{FirstShown, Timeline, timelines};
use evidence::{Ledger, Place};
use fabric_doctor_parsers::{Kind, Metric};
use record::Record;
use runbooks::Runbooks;
use serde::Serialize;

use super::chart::{BOTTOM, LEFT, RIGHT, TOP};

const MOST_PLOTS: usize = 6;
const HEADROOM: f64 = 1.05;

#[derive(Serialize)]
pub(super) struct Plot {
    title: String,
    caption: String,
    lines: Vec<String>,
    ticks: Vec<(f64, String)>,
    /// Each with its anchor.
    labels: Vec<(f64, String, &'static str)>,
    /// Each with its class, and its words for the legend.
    marks: Vec<(f64, &'static str, String)>,
}

/// A stretch of time at one level.
type Level = (DateTime<Utc>, DateTime<Utc>, f64);

/// One round's share of the plot. Rounds may be days apart, so the time between them is left out.
struct Panel {
    series: Vec<Vec<Level>>,
    from: DateTime<Utc>,
    to: DateTime<Utc>,
    change: Option<String>,
}

/// A counter as its rate in each step, in the unit that `unit_of` names.
fn levels(timeline: &Timeline, metric: Metric) -> Vec<Level> {
    let level = |step: &[(DateTime<Utc>, f64)]| {
        let rate =
            (step[1].1 - step[0].1) / (step[1].0 - step[0].0).as_seconds_f64() * unit_of(metric).1;
        let value = if metric.kind() == Kind::Counter {
            Some(rate).filter(|it| it.is_finite() && *it >= 0.0)?
        } else {
            step[1].1
        };
        Some((step[0].0, step[1].0, value))
    };
    timeline.points.windows(2).filter_map(level).collect()
}

fn unit_of(metric: Metric) -> (&'static str, f64) {
    match metric.kind() {
        Kind::Counter if metric.name().ends_with("bytes") => ("Gb/s", 8e-9),
        Kind::Counter if metric.name().ends_with("_us") => ("% of the time", 1e-4),
        Kind::Counter => ("new in a minute", 60.0),
        Kind::State => ("1 for true, 0 for false", 1.0),
        Kind::Gauge | Kind::Event => ("as sampled", 1.0),
    }
}

/// The series in which each finding first shows, and the work that its port or GPU was doing.
fn wanted(record: &Record) -> Vec<((Place, Metric), &FirstShown)> {
    let findings =
        record.latest_diagnosis().into_iter().flat_map(|round| &round.assessment.findings);
    let mut all: Vec<((Place, Metric), _)> = Vec::new();
    for onset in findings.filter_map(|finding| finding.onset.as_ref()) {
        let work = if onset.metric.name().starts_with("gpu.") {
            Metric::GpuUtilizationPct
        } else {
            Metric::TxBytes
        };
        for key in [onset.metric, work]
            .into_iter()
            .filter(|it| it.kind() != Kind::Event)
            .map(|it| (onset.place.clone(), it))
        {
            if all.iter().all(|known| known.0 != key) {
                all.push((key, onset));
            }
        }
    }
    all
}

pub(super) fn of(record: &Record) -> Vec<Plot> {
    let (keys, onsets): (Vec<_>, Vec<_>) = wanted(record).into_iter().take(MOST_PLOTS).unzip();
    let mut panels: Vec<Vec<Panel>> = keys.iter().map(|_| Vec::new()).collect();
    for position in record.thread().into_iter().filter(|_| !keys.is_empty()) {
        let ledger = Ledger::new(record.rounds[position].evidence.clone());
        for ((found, key), own) in
            timelines(&ledger, Runbooks::built_in(), &keys).iter().zip(&keys).zip(&mut panels)
        {
            let has_a_total = found.iter().any(|it| it.index.is_none());
            let series: Vec<_> = found
                .iter()
                .filter(|it| it.index.is_none() == has_a_total)
                .map(|it| levels(it, key.1))
                .collect();
            let span = series
                .iter()
                .flatten()
                .map(|it| it.0)
                .min()
                .zip(series.iter().flatten().map(|it| it.1).max());
            let change = record.change_in(position).map(str::to_owned);
            own.extend(span.map(|(from, to)| Panel { series, from, to, change }));
        }
    }
    let failed_at =
        record.latest_diagnosis().and_then(|round| round.evidence.question.past?.job_failed_at);
    keys.iter()
        .zip(onsets)
        .zip(panels)
        .filter_map(|((key, onset), panels)| plot(key, &panels, onset.at, failed_at))
        .collect()
}

fn plot(
    (place, metric): &(Place, Metric),
    panels: &[Panel],
    onset: DateTime<Utc>,
    failed_at: Option<DateTime<Utc>>,
) -> Option<Plot> {
    let (first, last) = panels.first().zip(panels.last())?;
    let highest =
        panels.iter().flat_map(|it| it.series.iter().flatten()).map(|it| it.2).reduce(f64::max)?;
    let top = if highest > 0.0 { highest } else { 1.0 };
    // The diagnosis has twice the room of a retest.
    let edge = |position: usize| {
        LEFT + (RIGHT - LEFT) * (position + position.min(1)) as f64 / (panels.len() + 1) as f64
    };
    let x = |position: usize, at: DateTime<Utc>| {
        let Panel { from, to, .. } = panels[position];
        let share = (at - from).as_seconds_f64() / (to - from).as_seconds_f64().max(1.0);
        edge(position) + (edge(position + 1) - edge(position)) * share
    };
    let y = |value: f64| BOTTOM - (BOTTOM - TOP) * value / (top * HEADROOM);
    let lines = panels.iter().enumerate().flat_map(|(position, panel)| {
        let level = move |(from, to, value): &Level| {
            format!("{:.1},{2:.1} {:.1},{2:.1} ", x(position, *from), x(position, *to), y(*value))
        };
        // A line breaks where a counter began again.
        panel
            .series
            .iter()
            .flat_map(|it| it.chunk_by(|a, b| a.1 == b.0))
            .map(move |run| run.iter().map(level).collect())
    });
    let moments =
        [(Some(onset), "onset", "first shows"), (failed_at, "failure", "the job's trouble begins")];
    let moments = moments.into_iter().filter_map(|(at, class, words)| {
        let at = at.filter(|at| (first.from..=first.to).contains(at))?;
        Some((x(0, at), class, format!("{words}, {}", at.format("%T"))))
    });
    let changes = panels.iter().enumerate().filter_map(|(position, it)| {
        Some((edge(position), "change", format!("change {position}: {}", it.change.as_ref()?)))
    });
    let figure = |value: f64| {
        if value >= 1e5 {
            format!("{value:.1e}")
        } else if top >= 10.0 {
            format!("{value:.0}")
        } else {
            format!("{value:.2}")
        }
    };
    let time = |at: DateTime<Utc>| at.format("%m-%d %H:%M:%S").to_string();
    Some(Plot {
        title: format!("{metric} at {place}"),
        caption: format!("{}. Times are UTC.", diagnose::capitalised(unit_of(*metric).0)),
        lines: lines.collect(),
        ticks: [0.0, top / 2.0, top].map(|value| (y(value), figure(value))).into(),
        labels: vec![(LEFT, time(first.from), "start"), (RIGHT, time(last.to), "end")],
        marks: moments.chain(changes).collect(),
    })
}
