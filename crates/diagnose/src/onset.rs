//! When a finding began, where its samples are many and dated.

use std::collections::BTreeMap;

use basics::{Delta, Seconds};
use chrono::{DateTime, Utc};
use evidence::{Ledger, Place, Stage, pci_address};
use fabric_doctor_parsers::{Area, Index, Kind, Metric};
use runbooks::Runbooks;

use crate::finding::sentences;
use crate::topology::{Facts, Machine, Sample, Topology};
use crate::view::end::End;
use crate::view::subject::Fabric;

/// A counter that always rises a little has begun to matter at this share of its highest rate.
pub const SHARE_OF_THE_PEAK: f64 = 0.1;

#[derive(Debug, Clone, PartialEq)]
pub struct FirstShown {
    pub place: Place,
    pub metric: Metric,
    pub at: DateTime<Utc>,
    pub not_at: Option<DateTime<Utc>>,
}

/// One series of a plot. A counter's values are its totals.
pub struct Timeline {
    pub index: Option<Index>,
    pub points: Vec<(DateTime<Utc>, f64)>,
}

type Dated<'a> = Vec<(DateTime<Utc>, Sample<'a>)>;

/// Each tool's samples of each lane or priority, oldest first.
fn dated<'a>(facts: &Facts<'a>, metric: Metric) -> Vec<Dated<'a>> {
    let mut all: BTreeMap<_, Dated<'a>> = BTreeMap::new();
    for &sample in facts.samples(metric) {
        let key = (sample.source.rank, sample.entry.format(), sample.reading.index);
        all.entry(key).or_default().extend(sample.entry.capture.started_at.map(|at| (at, sample)));
    }
    for series in all.values_mut() {
        series.sort_by_key(|(at, _)| *at);
    }
    all.into_values().collect()
}

fn number(sample: &Sample<'_>) -> f64 {
    let value = &sample.reading.value;
    value.as_number().or_else(|| value.as_flag().map(f64::from)).unwrap_or_default()
}

fn rise(pair: &[(DateTime<Utc>, Sample<'_>)]) -> f64 {
    (number(&pair[1].1) - number(&pair[0].1)).max(0.0)
}

fn is_in_the_window(sample: &Sample<'_>) -> bool {
    matches!(sample.entry.capture.stage, Stage::Before | Stage::During | Stage::After)
}

/// The position of the first sample in the window that shows it, and how much the series shows.
fn first_showing(series: &Dated<'_>, metric: Metric) -> Option<(usize, f64)> {
    let inside = |at: &usize| is_in_the_window(&series[*at].1);
    series.iter().find(|(_, it)| it.entry.capture.stage == Stage::During)?;
    if metric.kind() != Kind::Counter {
        let sign = metric.sign()?;
        let is_new = |at: &usize| {
            metric.kind() == Kind::State || series[*at].1.entry.capture.stage > Stage::Before
        };
        let mut bad = (0..series.len()).filter(inside).filter(is_new);
        return Some((bad.find(|at| sign.is_bad(&series[*at].1.reading.value))?, 1.0));
    }
    let rate = |at: usize| {
        rise(&series[at - 1..=at]) / (series[at].0 - series[at - 1].0).as_seconds_f64().max(1.0)
    };
    let steps = || (1..series.len()).filter(|at| inside(at) && inside(&(at - 1)));
    let peak = steps().map(rate).reduce(f64::max).filter(|peak| *peak > 0.0)?;
    let was_quiet = steps().next().is_some_and(|at| rate(at) == 0.0)
        && metric.sign().is_some_and(|sign| sign.area == Area::Signal);
    let least = if was_quiet { f64::MIN_POSITIVE } else { peak * SHARE_OF_THE_PEAK };
    let first = steps().find(|at| rate(*at) >= least)?;
    // It was under way if the step before, which may lie before the window, is no quieter.
    Some((if first > 1 && rate(first - 1) < least { first } else { first - 1 }, peak))
}

/// By the first of these metrics that shows it, with the sentences that say so.
pub(crate) fn of(
    end: &End<'_>,
    metrics: &[Metric],
    fabric: &Fabric<'_>,
) -> Option<(FirstShown, String)> {
    let (metric, series, position) = metrics.iter().find_map(|&metric| {
        let all = dated(&end.port.facts, metric).into_iter();
        let showing = all.filter_map(|series| {
            Some((first_showing(&series, metric).or_else(|| lone_event(&series))?, series))
        });
        let ((position, _), series) = showing.max_by(|a, b| a.0.1.total_cmp(&b.0.1))?;
        Some((metric, series, position))
    })?;
    let (at, stage) = (series[position].0, series[position].1.entry.capture.stage);
    let not_at = position.checked_sub(1).map(|it| series[it].0).filter(|_| stage > Stage::Before);
    let say = |key: &str, figures: &[(&str, &dyn std::fmt::Display)]| {
        fabric.runbooks.say(&format!("onset.{key}"), figures)
    };
    let failed_at = fabric.evidence.question.past.and_then(|past| past.job_failed_at);
    let relative = failed_at.map(|failed_at| {
        let lead = (failed_at - at).as_seconds_f64().round();
        say(if lead < 0.0 { "after" } else { "before" }, &[("time", &Seconds(lead.abs()))])
    });
    let quiet = not_at
        .filter(|_| metric.kind() != Kind::Event)
        .map(|it| say("quiet", &[("since", &it.format("%T"))]));
    let (relative, quiet) = (relative.unwrap_or_default(), quiet.unwrap_or_default());
    let key = if stage > Stage::Before { "began" } else { "under-way" };
    let began =
        say(key, &[("at", &at.format("%F %T UTC")), ("relative", &relative), ("quiet", &quiet)]);

    let earlier = &series[..position.max(1)];
    let is_counted = metric.kind() == Kind::Counter;
    let earlier = (is_counted && earlier.len() > 1).then(|| {
        let time = Seconds((earlier[earlier.len() - 1].0 - earlier[0].0).as_seconds_f64().round());
        let count = Delta::nearest(earlier.windows(2).map(rise).sum());
        say("earlier", &[("time", &time), ("metric", &metric), ("count", &count)])
    });
    let others = fabric.links.iter().map(|link| &link.near).filter(|it| it.place != end.place);
    let others: Vec<_> = others.filter_map(|other| other.rise(metric)).collect();
    let some = others.iter().filter(|rise| rise.happened()).count();
    let others = (!others.is_empty()).then(|| {
        say(if some == 0 { "alone" } else { "others" }, &[("some", &some), ("all", &others.len())])
    });
    Some((
        FirstShown { place: end.place.clone(), metric, at, not_at },
        sentences([Some(&began), earlier.as_ref(), others.as_ref()]),
    ))
}

/// An exporter's event, or a state that it gives only while it is bad, has no samples around it.
fn lone_event(series: &Dated<'_>) -> Option<(usize, f64)> {
    let is_new = |(_, it): &(_, Sample<'_>)| {
        fabric_doctor_parsers::Family::of_format(it.entry.format()).is_some()
            && it.entry.capture.stage > Stage::Before
            && matches!(
                it.reading.metric,
                Metric::GpuXid | Metric::GpuUnreachable | Metric::HostSilentS
            )
    };
    Some((series.iter().position(is_new)?, 1.0))
}

/// The dated samples of these ports' or host parts' metrics, each from the tool that has the most.
pub fn timelines(
    ledger: &Ledger,
    runbooks: &Runbooks,
    wanted: &[(Place, Metric)],
) -> Vec<Vec<Timeline>> {
    let topology = Topology::build(ledger, runbooks);
    let of = |(place, metric): &(Place, Metric)| {
        let device = topology.device(&place.device)?;
        let machine = Machine::of(device, runbooks);
        let part =
            machine.components.get(&pci_address(&place.port).unwrap_or_else(|| place.port.clone()));
        let ports = [device.port(&place.port), part.map(|it| &it.port), Some(&machine.whole)];
        let all = ports
            .into_iter()
            .flatten()
            .map(|port| dated(&port.facts, *metric))
            .find(|it| !it.is_empty())?;
        let format = all.iter().max_by_key(|series| series.len())?.first()?.1.entry.format();
        let own = all
            .iter()
            .filter(|series| series.first().is_some_and(|it| it.1.entry.format() == format));
        let timeline = |series: &Dated<'_>| Timeline {
            index: series[0].1.reading.index,
            points: series.iter().map(|(at, sample)| (*at, number(sample))).collect(),
        };
        Some(own.map(timeline).collect())
    };
    wanted.iter().map(|it| of(it).unwrap_or_default()).collect()
}
