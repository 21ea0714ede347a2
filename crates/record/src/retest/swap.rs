//! Swap tests: whether a fault followed a module, known by its serial number.

use diagnose::{Assessment, EndSummary, LinkSummary};
use evidence::Place;
use runbooks::Hypothesis;

use super::difference::serial;
use super::{Pairing, say};
use crate::comparison::{Swap, SwapResult};

/// `is_mended` is whether the retest was good enough to show the first link clean.
pub(super) fn between(pairing: &Pairing<'_>, is_mended: bool) -> Vec<Swap> {
    let mut swaps: Vec<Swap> = Vec::new();
    for (old, new) in pairing.links().filter(|(old, _)| is_faulty(pairing.before, old)) {
        for (was, is) in ends(old).zip(ends(new)) {
            let Some(taken_out) = serial(was).filter(|was| serial(is).is_some_and(|is| is != *was))
            else {
                continue;
            };
            let holds_it = |end: &&EndSummary| serial(end).as_ref() == Some(&taken_out);
            if swaps.iter().any(|swap| swap.serial == taken_out)
                || ends(new).any(|end| holds_it(&end))
            {
                continue;
            }
            let new_home = pairing
                .links()
                .find_map(|(then, now)| Some((then, now, ends(now).find(holds_it)?)));
            // A link that was faulty already proves nothing about the module put into it.
            let fails_there = new_home
                .filter(|(then, ..)| !is_faulty(pairing.before, then))
                .map(|(_, now, _)| is_faulty(pairing.after, now));
            let result = match (is_faulty(pairing.after, new), fails_there) {
                (true, Some(true)) => SwapResult::Both,
                (true, _) => SwapResult::Stayed,
                (false, Some(true)) => SwapResult::Followed,
                (false, Some(false)) if is_mended => SwapResult::Gone,
                (false, None) if is_mended && new_home.is_none() => SwapResult::Left,
                (false, _) => SwapResult::Undecided,
            };
            let (from, to) = (was.place(), new_home.map(|(.., end)| end.place()));
            let shown_to = to.as_ref().map(Place::to_string).unwrap_or_default();
            swaps.push(Swap {
                statement: say(
                    &format!("swap-{result}"),
                    &[("serial", &taken_out), ("from", &from), ("to", &shown_to)],
                ),
                part_number: was.optic.as_ref().and_then(|optic| optic.part_number.clone()),
                serial: taken_out,
                from,
                to,
                result,
            });
        }
    }
    // Where two modules moved together, the fault cannot be pinned on either.
    if swaps.iter().filter(|swap| swap.result == SwapResult::Followed).count() > 1 {
        swaps.retain(|swap| swap.result != SwapResult::Followed);
    }
    swaps
}

fn ends(link: &LinkSummary) -> impl Iterator<Item = &EndSummary> {
    std::iter::once(&link.near).chain(&link.far)
}

fn is_faulty(assessment: &Assessment, link: &LinkSummary) -> bool {
    assessment.findings.iter().any(|finding| {
        (finding.is_fault() || finding.fault_on_control)
            && finding.hypothesis == Hypothesis::SignalIntegrity
            && finding.link == link.near.place()
    })
}
