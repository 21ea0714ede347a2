//! What it means where samples are missing: a hole, a part that vanished, or a host that went down.

use std::collections::BTreeMap;

use evidence::{Gap, GapKind};
use fabric_doctor_parsers::{Family, Metric, Value};
use runbooks::Runbooks;

use super::series::{Millis, Point, Span, time};
use super::track::{Key, Track};

/// A scrape or two are missed now and then.
const INTERVALS_IN_A_HOLE: Millis = 3;
/// The kernel works its boot time out from the clock, so it wavers.
const BOOT_TIME_SLACK_S: f64 = 60.0;

/// The times at which anything of one port, or of one family, was sampled.
struct Presence {
    times: Vec<Millis>,
    longest_step: Millis,
}

impl Presence {
    /// By its fullest series.
    fn of<'t>(tracks: impl Iterator<Item = &'t Track>) -> Option<Self> {
        let fullest =
            tracks.filter(|it| !it.is_sparse).max_by_key(|it| (it.last().at, it.points.len()))?;
        let times = fullest.points.iter().map(|point| point.at).collect();
        Some(Self { times, longest_step: fullest.interval() * INTERVALS_IN_A_HOLE + 1000 })
    }

    /// Each from the last sample before it, or from the window's start.
    fn holes(&self, window: Span) -> Vec<Span> {
        let inside = self.times.iter().copied().filter(|at| (window.from..=window.to).contains(at));
        let edges: Vec<Millis> =
            [window.from].into_iter().chain(inside).chain([window.to]).collect();
        let steps = edges.windows(2).map(|it| Span { from: it[0], to: it[1] });
        let has_none = |_: &Span| {
            edges.len() == 2
                && !(self.times[0] <= window.from && self.times.last() >= Some(&window.to))
        };
        steps.filter(|step| step.length() > self.longest_step || has_none(step)).collect()
    }

    fn within(&self, span: Span) -> impl Iterator<Item = Millis> {
        self.times.iter().copied().filter(move |at| span.from < *at && *at < span.to)
    }
}

/// Adds the readings that absence gives, and returns the holes.
pub(super) fn interpret(
    device: &str,
    tracks: &mut Vec<Track>,
    window: Span,
    runbooks: &Runbooks,
) -> Vec<Gap> {
    steady_the_boot_time(tracks);
    let mut by_port: BTreeMap<(Family, Option<String>), Vec<&Track>> = BTreeMap::new();
    for track in tracks.iter() {
        by_port.entry((track.key.family, track.key.port.clone())).or_default().push(track);
    }
    let present: Vec<_> = by_port
        .into_iter()
        .filter_map(|(key, own)| Some((key, Presence::of(own.into_iter())?)))
        .collect();
    let (mut gaps, mut more) = (Vec::new(), Vec::new());
    for ((family, port), own) in &present {
        let holes = own.holes(window);
        let Some(longest) = holes.iter().max_by_key(|hole| hole.length()) else { continue };
        let siblings = present.iter().filter(|((other, _), _)| other == family).map(|it| &it.1);
        // It was there, and then its siblings went on without it.
        let vanished = holes.iter().filter(|hole| own.times[0] <= hole.from).find_map(|hole| {
            siblings.clone().map(|it| it.within(*hole).collect::<Vec<_>>()).find(|it| it.len() > 2)
        });
        let key = |metric| Key { family: *family, port: port.clone(), metric, index: None };
        match (family, vanished) {
            (Family::Gpu, Some(times)) => {
                let reason =
                    Value::from("its series ended while those of the host's other GPUs went on");
                more.push(Track::sparse(key(Metric::GpuUnreachable), [(times[0], reason)]));
            }
            (Family::Rdma, Some(times)) => {
                more.extend(down_for(&times, &key(Metric::LinkUp), tracks))
            }
            _ => {}
        }
        let is_of_a_link =
            matches!(family, Family::Rdma | Family::Ethernet | Family::Carrier | Family::Phy);
        let kind = if is_of_a_link { GapKind::Unreadable } else { GapKind::NotRefreshed };
        let [from, to] = [longest.from, longest.to].map(|at| time(at).format("%F %T UTC"));
        let gap = Gap::worded(
            kind,
            device,
            "hole",
            &[("readings", &in_words(*family)), ("from", &from), ("to", &to)],
            runbooks,
        );
        Gap { ports: port.iter().cloned().collect(), ..gap }.join(&mut gaps);
    }
    more.extend(silence(tracks, &present, window));
    tracks.retain(|old| more.iter().all(|new| new.key != old.key));
    tracks.extend(more);
    gaps
}

fn in_words(family: Family) -> &'static str {
    match family {
        Family::Rdma => "the RDMA counters",
        Family::Ethernet => "the Ethernet counters",
        Family::Carrier => "the interfaces' state",
        Family::Phy => "the physical layer's counters",
        Family::Module => "the optics' levels",
        Family::Switch => "the switch's counters",
        Family::Gpu => "the GPUs",
        Family::Host => "the host's load",
    }
}

/// A NIC that has left the host carries nothing, so its link counts as down at those times.
fn down_for(times: &[Millis], key: &Key, tracks: &[Track]) -> Option<Track> {
    let mut state = tracks.iter().find(|it| it.key == *key).cloned().unwrap_or_else(|| {
        let always_up = Track::sparse(key.clone(), [(0, false.into()), (0, true.into())]);
        let own = tracks
            .iter()
            .find(|it| (it.key.family, &it.key.port) == (key.family, &key.port) && !it.is_sparse);
        let points =
            own.into_iter().flat_map(|it| &it.points).map(|it| Point { value: 1.0, ..*it });
        Track { points: points.collect(), is_sparse: false, ..always_up }
    });
    state.points.extend(times.iter().map(|&at| Point { at, value: 0.0 }));
    state.points.sort_by_key(|point| point.at);
    (!state.is_sparse).then_some(state)
}

fn steady_the_boot_time(tracks: &mut [Track]) {
    for boots in tracks.iter_mut().filter(|it| it.is(Metric::HostBootTimeS)) {
        let mut known = boots.first().value.round();
        for point in &mut boots.points {
            known = if (point.value - known).abs() > BOOT_TIME_SLACK_S {
                point.value.round()
            } else {
                known
            };
            point.value = known;
        }
    }
}

/// Around a restart, or from where all of a host's series end to the end of the window.
fn silence(
    tracks: &[Track],
    present: &[((Family, Option<String>), Presence)],
    window: Span,
) -> Option<Track> {
    let boots = tracks.iter().find(|it| it.is(Metric::HostBootTimeS));
    let restart = boots.and_then(|it| {
        let mut steps =
            it.points.windows(2).filter(|it| it[1].at > window.from && it[0].at < window.to);
        steps.find(|it| it[1].value > it[0].value).map(|it| Span { from: it[0].at, to: it[1].at })
    });
    let ends = || {
        let of_the_host = present.iter().filter(|((family, _), _)| *family != Family::Switch);
        let last = of_the_host.map(|(_, own)| own).max_by_key(|own| own.times.last())?;
        let from = *last.times.last().filter(|at| **at >= window.from)?;
        Some(Span { from, ..window })
            .filter(|span| span.length() > last.longest_step.max(super::directory::FEW_SCRAPES))
    };
    let span = restart.or_else(ends)?;
    let key = Key { family: Family::Host, port: None, metric: Metric::HostSilentS, index: None };
    Some(Track::sparse(key, [(span.from, (span.length() as f64 / 1e3).round().into())]))
}
