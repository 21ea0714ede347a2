//! Decides which outputs are readings of the same counters, in what order, and how far apart.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use basics::Seconds;
use evidence::{Elapsed, RemarkKind, Stage, ToldBy, port_key};
use foldhash::{HashMap, HashMapExt};
use runbooks::Runbooks;

use super::likeness::Likeness;
use super::nics::Aliases;
use super::output::PastedOutput;
use super::remarks::Remarks;
use super::unnamed::is_from_a_switch;
use super::{catalogue, cut};

/// Outputs that read the same counters, in the order of the inputs.
struct RepeatedOutputs {
    members: Vec<usize>,
    /// Each counter of each port, hashed and sorted.
    counters: Vec<u64>,
}

pub(super) fn pair(
    outputs: &mut [PastedOutput],
    aliases: &Aliases,
    stated: Option<Seconds>,
    remarks: &mut Remarks<'_>,
) {
    let (series, spare) = series_of(outputs, aliases);
    for position in spare {
        outputs[position].capture.stage = Stage::Settings;
    }
    let has_counters = |series: &&RepeatedOutputs| {
        series.members.iter().any(|&at| outputs[at].counters().next().is_some())
    };
    let counted: Vec<&RepeatedOutputs> = series.iter().filter(has_counters).collect();
    let readings = || counted.iter().flat_map(|series| &series.members).map(|&at| &outputs[at]);
    let first_of = |side| readings().find(|output| output.side == side);
    if let (Some(first), Some(second)) = (first_of(0), first_of(1))
        && counted.iter().all(|series| series.members.len() == 1)
        && first.format() == second.format()
    {
        remarks.make(
            RemarkKind::DifferentPorts,
            &[("first", &about(first)), ("second", &about(second))],
        );
    }
    for series in series {
        stage(series.members, outputs, stated, remarks);
    }
}

/// The catalogue reads some of a switch's reports only once. Beside a whole window of the others,
/// they are settings, as in a live run, and lack no second reading.
pub(super) fn set_aside_single_reads(outputs: &mut [PastedOutput], runbooks: &Runbooks) {
    let mut stages: BTreeMap<String, BTreeMap<&str, BTreeSet<Stage>>> = BTreeMap::new();
    for output in outputs.iter().filter(|output| is_from_a_switch(output, runbooks)) {
        let formats = stages.entry(output.device().to_owned()).or_default();
        formats.entry(output.format()).or_default().insert(output.capture.stage);
    }
    for output in outputs {
        let Some(formats) = stages.get(output.device()) else { continue };
        let is_single = formats.get(output.format()).is_some_and(|stages| stages.len() == 1);
        let has_a_window = formats.values().any(|stages| stages.len() > 1);
        if is_single && has_a_window && catalogue::reads_only_once(output.format(), runbooks) {
            output.capture.stage = Stage::Settings;
        }
    }
}

fn about(output: &PastedOutput) -> String {
    let port = output.counters().find_map(|reading| output.port_of(reading)).unwrap_or_default();
    format!("{} ({} {port})", output.place(), output.device())
}

fn counters_of(output: &PastedOutput, aliases: &Aliases) -> Vec<u64> {
    let hasher = foldhash::quality::FixedState::default();
    let source = |port: Option<&str>| {
        let key = (output.device().to_owned(), port_key(port.unwrap_or_default()));
        let port = aliases.get(&key).map_or(key.1, |name| port_key(name));
        (output.device(), port, output.format())
    };
    let counter = |it: &fabric_doctor_parsers::Reading| {
        hasher.hash_one((source(output.port_of(it)), it.metric, it.index))
    };
    let mut counters: Vec<u64> = output.counters().map(counter).collect();
    if counters.is_empty() {
        counters.push(hasher.hash_one((source(output.label.port.as_deref()), &output.typed)));
    }
    counters.sort_unstable();
    counters
}

/// The second value holds the outputs whose counters a better pair of readings covers.
fn series_of(outputs: &[PastedOutput], aliases: &Aliases) -> (Vec<RepeatedOutputs>, Vec<usize>) {
    let mut alike: HashMap<Vec<u64>, Vec<usize>> = HashMap::new();
    for (position, output) in outputs.iter().enumerate().filter(|(_, it)| it.report.is_ok()) {
        alike.entry(counters_of(output, aliases)).or_default().push(position);
    }
    let mut candidates: Vec<RepeatedOutputs> = alike
        .into_iter()
        .map(|(counters, members)| RepeatedOutputs { members, counters })
        .collect();
    // The same command twice is a better pair than a glance through `grep` and a full report.
    candidates.sort_by_key(|series| {
        let is_a_pair = series.members.len() > 1;
        let breadth = if is_a_pair { series.counters.len() } else { 0 };
        (!is_a_pair, std::cmp::Reverse(breadth), series.members.first().copied())
    });
    let (mut all, mut spare): (Vec<RepeatedOutputs>, Vec<usize>) = Default::default();
    let mut owners: HashMap<u64, usize> = HashMap::new();
    for series in candidates {
        let owner = series.counters.iter().find_map(|counter| owners.get(counter)).copied();
        let is_covered = series.counters.iter().all(|counter| owners.contains_key(counter));
        let position = match owner.and_then(|owner| Some((owner, all.get_mut(owner)?))) {
            Some((_, known)) if is_covered && known.members.len() > 1 => {
                spare.extend(series.members);
                continue;
            }
            Some((owner, known)) if series.members.len() == 1 => {
                known.members.extend(&series.members);
                known.members.sort_unstable();
                owner
            }
            _ => {
                all.push(RepeatedOutputs { members: series.members, counters: Vec::new() });
                all.len() - 1
            }
        };
        for counter in series.counters {
            owners.entry(counter).or_insert(position);
        }
    }
    (all, spare)
}

fn stage(
    mut members: Vec<usize>,
    outputs: &mut [PastedOutput],
    stated: Option<Seconds>,
    remarks: &mut Remarks<'_>,
) {
    if members.iter().all(|&at| outputs[at].is_old) {
        return;
    }
    let has_counters = members.iter().any(|&at| outputs[at].counters().next().is_some());
    let mut unheard = remarks.unheard();
    let remarks = if has_counters { remarks } else { &mut unheard };
    put_in_order(&mut members, outputs, stated, remarks);
    for &position in &members {
        outputs[position].capture.stage = Stage::Settings;
    }
    // Nothing is subtracted across two different adapters.
    let runs = members.chunk_by(|&a, &b| !Likeness::of(&outputs[a], &outputs[b]).other_hardware);
    let compared = runs.rev().find(|run| run.len() > 1).unwrap_or(&members);
    let &[first, .., last] = compared else {
        for &only in compared {
            let is_later = outputs[only].side > 0 && !outputs[only].is_old;
            outputs[only].capture.stage = if is_later { Stage::After } else { Stage::Before };
            set_elapsed(&mut outputs[only], stated.filter(|_| is_later).map(told_by_operator));
        }
        return;
    };
    let (earlier, later) = (&outputs[first], &outputs[last]);
    let likeness = Likeness::of(&outputs[first], &outputs[last]);
    let clocked = later.timing.since(&earlier.timing).filter(|elapsed| elapsed.length.0 > 0.0);
    let elapsed = stated.map(told_by_operator).or(clocked);
    let is_dated = clocked.is_some_and(|elapsed| elapsed.told_by != ToldBy::Sleep);
    if compared.len() > 2 {
        let figures = [
            ("count", &compared.len() as &dyn std::fmt::Display),
            ("first", &earlier.place()),
            ("second", &later.place()),
        ];
        remarks.make(RemarkKind::ManyReadings, &figures);
    }
    if likeness.other_hardware {
        remarks.on_pair(RemarkKind::DifferentPorts, earlier, later);
    } else if likeness.other_module {
        remarks.on_pair(RemarkKind::ModuleChanged, earlier, later);
    } else if likeness.runs_backwards()
        && !is_dated
        && earlier.clears == later.clears
        && compared.len() == 2
    {
        remarks.on_pair(RemarkKind::WrongOrder, earlier, later);
    } else if let (Some(stated), Some((then, now))) = (stated, likeness.ages)
        && now >= then
        && likeness.aged_by(stated.0) == Some(false)
    {
        remarks.make(
            RemarkKind::IntervalDisagrees,
            &[("stated", &stated), ("aged", &Seconds(now - then))],
        );
    }
    let start = earlier.timing;
    for (turn, &position) in compared.iter().enumerate().filter(|_| !likeness.other_hardware) {
        let output = &mut outputs[position];
        output.capture.stage = Stage::During;
        set_elapsed(output, output.timing.since(&start).filter(|it| it.length.0 > 0.0));
        if let Some(origin) = &mut output.capture.origin {
            origin.turn = if position == last { 0 } else { turn };
        }
    }
    outputs[first].capture.stage = Stage::Before;
    outputs[last].capture.stage =
        if likeness.other_hardware { Stage::Settings } else { Stage::After };
    set_elapsed(&mut outputs[last], elapsed);
    cut::settle(outputs, [first, last]);
}

fn told_by_operator(length: Seconds) -> Elapsed {
    Elapsed { length, told_by: ToldBy::Operator }
}

fn set_elapsed(output: &mut PastedOutput, elapsed: Option<Elapsed>) {
    if let Some(origin) = &mut output.capture.origin {
        origin.elapsed = elapsed;
    }
}

/// Readings are turned round only on a clock's word. Counters that fell may have been cleared,
/// and turning those round would make a fault out of old totals.
fn put_in_order(
    members: &mut [usize],
    outputs: &[PastedOutput],
    stated: Option<Seconds>,
    remarks: &mut Remarks<'_>,
) {
    // A folder lists `after` ahead of `before`.
    if members.iter().all(|&at| outputs[at].label.turn.is_some()) {
        members.sort_by_key(|&at| (outputs[at].side, outputs[at].label.turn));
    }
    let &[first, .., last] = &*members else { return };
    let likeness = Likeness::of(&outputs[first], &outputs[last]);
    let (first, last) = (&outputs[first], &outputs[last]);
    let by_clock = last.timing.since(&first.timing).map(|elapsed| elapsed.length.0 < 0.0);
    let by_age = || {
        likeness.runs_backwards()
            && stated.and_then(|stated| likeness.aged_by(-stated.0)) == Some(true)
    };
    if by_clock.unwrap_or_else(by_age) {
        remarks.on_pair(RemarkKind::Reordered, first, last);
        members.reverse();
    }
    let offset = |&at: &usize| Some(outputs[at].timing.moment()?.since(first.timing.moment()?));
    if members.len() > 2 && members.iter().all(|at| offset(at).is_some()) {
        members.sort_by(|a, b| {
            offset(a).unwrap_or_default().total_cmp(&offset(b).unwrap_or_default())
        });
    }
}
