//! Counters that this release knows only by a name that tells of trouble.

use std::collections::BTreeMap;

use evidence::Stage;
use fabric_doctor_parsers::unmapped_counts;

use super::prelude::*;

const MOST_NAMED: usize = 3;

/// Words in the name of a counter of packets that were dropped whole, and not damaged.
const DROPS: [&str; 10] =
    ["drop", "drp", "disc", "retr", "timeout", "seq", "nak", "buf", "overrun", "overflow"];
/// Words of the kernel's own stack, and of filters. RDMA traffic meets neither.
const STRAYS: [&str; 10] =
    ["xdp", "xsk", "csum", "tls", "ipsec", "arfs", "acl", "soft", "l3", "input-discards"];

pub(super) struct Risen<'a> {
    name: &'a str,
    pub count: Delta,
}

impl Risen<'_> {
    pub fn counts_drops(&self) -> bool {
        self.has(&DROPS)
    }

    fn has(&self, words: &[&str]) -> bool {
        let name = self.name.to_ascii_lowercase();
        words.iter().any(|word| name.contains(word))
    }
}

/// Those that rose between the readings, the most first. None where none was read twice.
pub(super) fn risen<'a>(end: &End<'a>, metric: Metric) -> Option<Vec<Risen<'a>>> {
    let mut readings: BTreeMap<_, BTreeMap<_, u64>> = BTreeMap::new();
    let of_functions = end.functions.iter().flat_map(|it| it.port.facts.samples(metric));
    for seen in end.history(metric).iter().chain(of_functions) {
        let asked = end.cite(seen.entry).about.as_ref();
        for (name, count) in unmapped_counts(seen.reading.value.as_text()?) {
            let port = seen.reading.port.as_ref().or(asked.map(|about| &about.port));
            let key = (name, seen.entry.format(), port, seen.reading.index);
            let capture = seen.entry.capture;
            if matches!(capture.stage, Stage::Before | Stage::During | Stage::After) {
                let (stage, turn, _) = capture.turn();
                readings.entry(key).or_default().entry((stage, turn)).or_insert(count);
            }
        }
    }
    let rises = readings.into_iter().filter_map(|((name, ..), series)| {
        // What a cleared counter holds was counted since the clear.
        let steps = series.values().zip(series.values().skip(1));
        let steps = steps.map(|(before, &after)| after.checked_sub(*before).unwrap_or(after));
        Some(Risen { name, count: Delta(steps.reduce(u64::saturating_add)?) })
    });
    let mut rises: Vec<Risen<'_>> = rises.collect();
    rises.first()?;
    rises.retain(|rise| rise.count.0 > 0);
    rises.sort_by_key(|rise| std::cmp::Reverse(rise.count));
    Some(rises)
}

/// A doubt that names them, or a clear outcome where there are none.
pub(super) fn outcome(rises: &[Risen<'_>]) -> Outcome {
    let named = rises.iter().take(MOST_NAMED).map(|it| format!("{} by {}", it.name, it.count));
    let more = rises.len().checked_sub(MOST_NAMED + 1).map(|more| format!("{} more", more + 1));
    let list = named.chain(more).collect::<Vec<_>>().join(", ");
    let measure = |value, shown| Measure::at_most(Metric::CountersUnmapped, value, shown, 0.0);
    match rises.first() {
        Some(most) => Outcome::clear(measure(most.count.as_f64(), list)).doubt(Reason::Unmapped),
        None => Outcome::clear(measure(0.0, "none rose".to_owned())),
    }
}

/// `totals` count the same packets under a known name, and their own rules weigh those.
pub(super) fn at_a_port<'a>(
    subject: Subject<'a>,
    is_wanted: fn(&Risen<'a>) -> bool,
    totals: &[Metric],
) -> Option<Outcome> {
    let mut rises = risen(subject.end, Metric::CountersUnmapped)?;
    let known = totals.iter().filter_map(|metric| Some(subject.end.rise(*metric)?.count)).max();
    rises.retain(|rise| {
        let is_stray = rise.has(&STRAYS) && subject.is_stray(rise.count);
        is_wanted(rise) && Some(rise.count) > known && !is_stray
    });
    Some(outcome(&rises))
}
