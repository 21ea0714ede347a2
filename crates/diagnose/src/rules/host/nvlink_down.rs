//! A GPU has inactive NVLinks, or fewer or slower ones than its siblings. No model's own number is assumed.

use fabric_doctor_parsers::Index;

use crate::rules::prelude::*;

/// Models whose name does not say so.
const SOLD_ON_BASEBOARDS: [&str; 6] = ["H20", "H200", "B200", "B300", "GB200", "GB300"];
/// Models that are sold with some of their links switched off.
const SOLD_WITH_FEWER: [&str; 2] = ["A800", "H800"];
/// Models that are wired to each other, with no NVSwitch, on most boards.
const MESHED: [&str; 2] = ["P100", "V100"];

pub(crate) fn check(gpu: Unit<'_>) -> Option<Outcome> {
    let counts = links_up(gpu);
    let (&own, &at_first) = (counts.last()?, counts.first()?);
    let mut all: Vec<usize> = gpu.siblings().filter_map(|it| links_up(it).pop()).collect();
    all.push(own);
    let holders = |count: usize| all.iter().filter(|other| **other == count).count();
    // Links are lost and never gained, so any two GPUs that have more set the standard.
    let usual =
        all.iter().copied().max_by_key(|count| (*count > 0, holders(*count) > 1, *count))?;
    let wanted = usual.max(at_first);
    let shown = format!("{own} of {wanted} links up");
    let outcome =
        Outcome::clear(Measure::at_least(Metric::NvlinkUp, own as f64, shown, wanted as f64))
            .with("own", own)
            .with("usual", wanted);
    let states = gpu.end.values(Metric::NvlinkUp).into_iter();
    let down: Vec<u16> =
        states.filter(|(_, up)| up.as_flag() == Some(false)).map(|(link, _)| link).collect();
    let lacking = || {
        let numbers: Vec<String> = down.iter().map(u16::to_string).collect();
        let named =
            (own > 0 && !down.is_empty()).then(|| format!(" (inactive: {})", numbers.join(", ")));
        let first = down.first().copied().filter(|_| own > 0);
        outcome.clone().with("links", named.unwrap_or_default()).on_nvlink(first)
    };
    // Cards in slots have NVLink only where someone has fitted a bridge.
    let model = gpu.end.text(Metric::DeviceModel).unwrap_or_default();
    let is_a_card = ["PCIe", "PCIE", "NVL", "RTX"].iter().any(|word| model.contains(word));
    let is_on_a_baseboard = ["SXM", "HBM"].iter().any(|word| model.contains(word))
        || model.split(' ').any(|word| SOLD_ON_BASEBOARDS.contains(&word)) && !is_a_card;
    let is_cut_down = SOLD_WITH_FEWER.iter().any(|name| model.contains(name));
    // An excerpt that stops early lists fewer links, and calls none of them inactive.
    let is_cut = down.is_empty() && own > 0 && gpu.end.device.coverage.is_excerpt();
    Some(match () {
        () if is_cut => slower(gpu).unwrap_or(outcome),
        () if own < at_first => lacking().fault(Reason::WentDown),
        () if own >= usual && own > 0 && !down.is_empty() && !is_a_card && !is_cut_down => {
            // A host with half of a GPU mesh leaves the links to the other half unused.
            let may_be_unwired = all.len() > 1 && MESHED.iter().any(|name| model.contains(name));
            let all_listed = Measure {
                bound: Bound::AtLeast((own + down.len()) as f64),
                ..outcome.measure.clone()
            };
            let inactive = Outcome { measure: all_listed, ..lacking() };
            if may_be_unwired {
                inactive.doubt(Reason::Inactive)
            } else {
                inactive.fault(Reason::SomeInactive).at_most(Confidence::Medium)
            }
        }
        () if all.len() == 1 && own == 0 && !is_a_card && !down.is_empty() => {
            lacking().doubt(Reason::Inactive)
        }
        () if usual == 0 && is_on_a_baseboard => lacking().doubt(Reason::Inactive),
        () if own >= usual => slower(gpu).unwrap_or(outcome),
        () if own == 0 && is_a_card => outcome,
        () if own == 0 || holders(usual) < 2 => {
            lacking().fault(Reason::Fewer).at_most(Confidence::Medium)
        }
        () => lacking().fault(Reason::Fewer),
    })
}

/// How many links were up at each reading, oldest first.
fn links_up(gpu: Unit<'_>) -> Vec<usize> {
    let readings = gpu.end.history(Metric::NvlinkUp);
    let by_capture = readings.chunk_by(|a, b| a.entry.capture.id == b.entry.capture.id);
    let count = |states: &[crate::topology::Sample<'_>]| {
        let links = states.iter().filter(|it| matches!(it.reading.index, Some(Index::Link(_))));
        links.filter(|it| it.reading.value.as_flag() == Some(true)).count()
    };
    by_capture.map(count).collect()
}

fn slower(gpu: Unit<'_>) -> Option<Outcome> {
    let speeds = |gpu: Unit<'_>| -> Vec<(u16, f64)> {
        let values = gpu.end.values(Metric::NvlinkSpeedGbytesS).into_iter();
        values
            .filter_map(|(link, speed)| Some((link, speed.as_number().filter(|it| *it > 0.0)?)))
            .collect()
    };
    let (link, own) = speeds(gpu).into_iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let usual = middle(gpu.siblings().chain([gpu]).flat_map(speeds).map(|(_, speed)| speed))?;
    let least = usual * gpu.limit(LimitName::NvlinkSpeedShare)?.value;
    let measure = Measure::at_least(Metric::NvlinkSpeedGbytesS, own, format!("{own} GB/s"), least);
    let outcome = Outcome::clear(measure).with("nvlink", link).with("usual", usual);
    (own < least)
        .then(|| outcome.on_nvlink(Some(link)).fault(Reason::Slower).at_most(Confidence::Medium))
}
