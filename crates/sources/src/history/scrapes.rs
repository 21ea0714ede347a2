//! Walks every sample, and keeps as captures the scrapes that tell: the ends of the window, both
//! sides of each reset and change of state, and where each burst of trouble begins, peaks and ends.

use std::collections::BTreeSet;

use diagnose::SHARE_OF_THE_PEAK;
use evidence::{Capture, Stage};
use fabric_doctor_parsers::{Family, Kind, Metric, Reading};

use super::directory::FEW_SCRAPES;
use super::series::{Millis, Point, Span, time};
use super::track::Track;

/// Of one family of one device.
const MOST_SCRAPES: usize = 64;
/// Evenly spread, for the plots: inside the window, and on either side of it.
const SPREAD: [usize; 2] = [20, 12];
/// A counter whose highest rate is this many times its mean has a burst.
const BURSTY: f64 = 3.0;
/// As long as a live window, for which the limits are meant.
const SHORTEST_EPISODE: Millis = 60_000;
const MOST_EPISODES: usize = 4;

/// How much of the samples a round keeps.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub window: Span,
    /// No sample from before the window stands for its start, since that may be from before a change.
    pub starts_inside: bool,
    pub is_for_a_record: bool,
}

/// One scrape. Outside the window it has only the counters that a plot or a comparison needs.
pub(super) struct Scrape {
    pub family: Family,
    pub at: Millis,
    pub stage: Stage,
    pub readings: Vec<Reading>,
}

impl Scrape {
    /// The text is costly, and only a record needs it.
    pub fn capture(&self, device: &str, with_text: bool) -> Capture {
        let text = if with_text { self.family.write(&self.readings) } else { String::new() };
        let at = Some(time(self.at));
        Capture { started_at: at, finished_at: at, ..Capture::pasted(device, "", self.stage, text) }
    }
}

impl Choice {
    /// A retest keeps nothing from before its change.
    pub fn has_surroundings(self) -> bool {
        self.is_for_a_record && !self.starts_inside
    }

    /// The samples that cover the window.
    fn covering(self, track: &Track) -> &[Point] {
        let (Span { from, to }, points) = (self.window, &track.points[..]);
        let mut start = points.partition_point(|it| it.at < from);
        let is_exact = points.get(start).is_some_and(|it| it.at == from);
        if !(is_exact || self.starts_inside)
            && start > 0
            && points[start - 1].at >= from - FEW_SCRAPES
        {
            start -= 1;
        }
        let end = points.partition_point(|it| it.at < to);
        let end =
            end + usize::from(points.get(end).is_some_and(|it| it.at <= to + FEW_SCRAPES / 2));
        &points[start.min(end)..end]
    }
}

fn tells_of_trouble(track: &Track) -> bool {
    let metric = track.key.metric;
    track.is_a_counter() && (metric.sign().is_some() || metric.name().ends_with("_stall_us"))
}

/// The steps of a counter's burst, by the position of their first sample.
struct Burst {
    peak_rate: f64,
    /// Its first rise at all, and the first, the highest and the last of its strong steps.
    steps: [usize; 4],
    /// The unbroken run of strong steps around the highest.
    around_the_peak: Span,
}

fn burst(points: &[Point]) -> Option<Burst> {
    let rate =
        |it: &[Point]| (it[1].value - it[0].value).max(0.0) / (it[1].at - it[0].at).max(1) as f64;
    let rates: Vec<f64> = points.windows(2).map(rate).collect();
    let (peak, &peak_rate) = rates.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
    let is_strong = |rate: &f64| *rate >= peak_rate * SHARE_OF_THE_PEAK;
    let mean = rates.iter().sum::<f64>() / rates.len() as f64;
    if peak_rate == 0.0 || peak_rate < mean * BURSTY && rates.iter().all(is_strong) {
        return None;
    }
    let from = rates[..peak].iter().rposition(|it| !is_strong(it)).map_or(0, |at| at + 1);
    let to = peak + rates[peak..].iter().take_while(|it| is_strong(it)).count();
    let steps = [
        rates.iter().position(|it| *it > 0.0)?,
        rates.iter().position(is_strong)?,
        peak,
        rates.iter().rposition(is_strong)?,
    ];
    Some(Burst {
        peak_rate,
        steps,
        around_the_peak: Span { from: points[from].at, to: points[to].at },
    })
}

fn spread(points: &[Point], count: usize) -> impl Iterator<Item = Millis> {
    points.iter().step_by(points.len() / count + 1).map(|point| point.at)
}

/// The times to keep of one family, in the order of their worth.
fn telling(tracks: &[&Track], choice: Choice) -> BTreeSet<Millis> {
    let (mut ends, mut breaks, mut bursts) = (BTreeSet::new(), Vec::new(), Vec::new());
    for track in tracks.iter().filter(|it| !it.is_sparse) {
        let points = choice.covering(track);
        ends.extend(points.first().into_iter().chain(points.last()).map(|it| it.at));
        let is_a_break = |step: &&[Point]| match track.key.metric.kind() {
            Kind::Counter => step[1].value < step[0].value,
            Kind::Gauge if !track.is(Metric::LinkSpeedGbps) => false,
            _ => step[0].value.total_cmp(&step[1].value).is_ne(),
        };
        breaks.extend(points.windows(2).filter(is_a_break).flatten().map(|it| it.at));
        if let Some(Burst { steps, .. }) = tells_of_trouble(track).then(|| burst(points)).flatten()
        {
            let area = track.key.metric.sign().map(|sign| sign.area as u8);
            bursts.extend(steps.iter().flat_map(|at| {
                [(area.is_none(), area, points[*at].at), (area.is_none(), area, points[at + 1].at)]
            }));
        }
    }
    let begun =
        tracks.iter().filter(|it| it.is(Metric::GpuUnreachable) || it.is(Metric::HostSilentS));
    ends.extend(
        begun
            .map(|it| it.first().at)
            .filter(|at| (choice.window.from..=choice.window.to).contains(at)),
    );
    bursts.sort_by_key(|(is_no_sign, area, _)| (*is_no_sign, *area));
    let fullest =
        tracks.iter().map(|it| choice.covering(it)).max_by_key(|it| it.len()).unwrap_or_default();
    let even = spread(fullest, SPREAD[0]).filter(|_| choice.is_for_a_record);
    let most = if choice.is_for_a_record { MOST_SCRAPES } else { MOST_SCRAPES / 4 };
    for at in breaks.into_iter().chain(bursts.into_iter().map(|it| it.2)).chain(even) {
        if ends.len() < most {
            ends.insert(at);
        }
    }
    ends
}

/// What a track says at one of the times that are kept.
fn reading_at(track: &Track, at: Millis, (first, last): (Millis, Millis)) -> Option<Reading> {
    let position = track.points.partition_point(|point| point.at <= at).checked_sub(1);
    if track.is_sparse {
        let has_begun = [Metric::GpuUnreachable, Metric::HostSilentS].contains(&track.key.metric);
        let point = position.map(|it| track.points[it]).or((!has_begun).then(|| track.first()))?;
        return track.reading(point).filter(|_| at == first || at == last || at == point.at);
    }
    let point = position.map(|it| track.points[it]).filter(|point| point.at == at)?;
    // An exporter repeats its last event for ever.
    let earlier = position?.checked_sub(1).map(|it| track.points[it]).filter(|it| it.at >= first);
    let is_a_repeat = track.key.metric.kind() == Kind::Event
        && earlier.is_some_and(|it| it.value.total_cmp(&point.value).is_eq());
    track.reading(point).filter(|_| !is_a_repeat)
}

pub(super) fn choose(tracks: &[Track], choice: Choice) -> Vec<Scrape> {
    let mut scrapes = Vec::new();
    for family in tracks.iter().map(|it| it.key.family).collect::<BTreeSet<_>>() {
        let own: Vec<&Track> = tracks.iter().filter(|it| it.key.family == family).collect();
        let times = telling(&own, choice);
        let Some((&first, &last)) = times.first().zip(times.last()) else { continue };
        for &at in &times {
            let stage = match () {
                () if at == last => Stage::After,
                () if at == first => Stage::Before,
                () => Stage::During,
            };
            let readings = own.iter().filter_map(|track| reading_at(track, at, (first, last)));
            scrapes.push(Scrape { family, at, stage, readings: readings.collect() });
        }
        let is_plotted =
            |it: &&&Track| tells_of_trouble(it) || it.is(Metric::TxBytes) && it.key.index.is_none();
        let counters: Vec<_> = own
            .iter()
            .filter(is_plotted)
            .filter(|it| choice.has_surroundings() && it.largest() > 0.0)
            .collect();
        let points =
            counters.iter().map(|it| &it.points[..]).max_by_key(|it| it.len()).unwrap_or_default();
        let (earlier, later) = (
            points.partition_point(|it| it.at < first),
            points.partition_point(|it| it.at <= last),
        );
        for (stage, points) in
            [(Stage::Map, &points[..earlier]), (Stage::Suspects, &points[later..])]
        {
            for at in spread(points, SPREAD[1])
                .chain(points.last().map(|it| it.at))
                .collect::<BTreeSet<_>>()
            {
                let readings =
                    counters.iter().filter_map(|track| reading_at(track, at, (first, last)));
                scrapes.push(Scrape { family, at, stage, readings: readings.collect() });
            }
        }
    }
    scrapes.retain(|scrape| !scrape.readings.is_empty());
    scrapes.sort_by_key(|scrape| (scrape.stage, scrape.at));
    scrapes
}

/// The stretches in which some sign is at its worst, which a mean over the window would hide.
pub(super) fn episodes<'t>(tracks: impl Iterator<Item = &'t Track>, choice: Choice) -> Vec<Span> {
    let mut worst = std::collections::BTreeMap::new();
    for track in tracks.filter(|it| !it.is_sparse) {
        let (points, sign) = (choice.covering(track), track.key.metric.sign());
        let found = if tells_of_trouble(track) {
            burst(points).map(|it| (it.peak_rate, it.around_the_peak))
        } else {
            let is_bad = |point: &Point| {
                sign.zip(track.value(*point)).is_some_and(|(sign, it)| sign.is_bad(&it))
            };
            let is_a_state = sign.is_some() && track.key.metric.kind() == Kind::State;
            let runs = points.chunk_by(|a, b| a.value.total_cmp(&b.value).is_eq());
            let longest = runs
                .filter(|run| is_a_state && run.len() > 1 && is_bad(&run[0]))
                .max_by_key(|run| run.len());
            longest
                .map(|run| (run.len() as f64, Span { from: run[0].at, to: run[run.len() - 1].at }))
        };
        if let Some((size, span)) = found {
            // States first, then time lost, then counts.
            let key =
                (track.is_a_counter(), !track.key.metric.name().ends_with("_us"), track.key.metric);
            let known = worst.entry(key).or_insert((size, span));
            *known = if size > known.0 { (size, span) } else { *known };
        }
    }
    let widened = worst.into_values().map(|(_, span)| Span {
        from: span.from.min(span.to - SHORTEST_EPISODE).max(choice.window.from),
        ..span
    });
    let mut spans: Vec<Span> = Vec::new();
    for span in
        widened.filter(|span| span.length() > 0 && span.length() * 10 < choice.window.length() * 9)
    {
        let is_alike = |known: &Span| {
            (known.to.min(span.to) - known.from.max(span.from)) * 2
                > known.length().max(span.length())
        };
        if spans.len() < MOST_EPISODES && !spans.iter().any(is_alike) {
            spans.push(span);
        }
    }
    spans
}
