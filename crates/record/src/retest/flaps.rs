//! What a link's counters of flaps and of errors show of the time between two retests.

use basics::Seconds;
use diagnose::{Criterion, EndSummary, LinkSummary};
use evidence::port_key;
use fabric_doctor_parsers::Metric;

use super::Trial;
use super::readings::Readings;
use crate::Round;

/// Ages are printed in steps, and are read at some point inside their command.
const AGE_SLACK: Seconds = Seconds(60.0);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum FlapsBetween {
    Quiet(Seconds),
    Flapped(u64),
    /// A restart or another module bounces the link, and begins the wait again.
    Restarted,
}

/// None where no counter of the link was read both times, or nothing tells how far apart.
pub(super) fn between(
    (earlier, then): (&Round, &LinkSummary),
    (trial, now): (&Trial<'_>, &LinkSummary),
    criterion: &Criterion,
) -> Option<FlapsBetween> {
    let metrics = criterion.counted_by();
    let far = then.far.as_ref().zip(now.far.as_ref());
    let far = far.filter(|(then, now)| port_key(&then.port) == port_key(&now.port));
    let ends = std::iter::once((&then.near, &now.near)).chain(far);
    // Either end counts a flap, but only a receiver its own errors.
    let is_near = criterion.place == criterion.link;
    let ends = ends.filter(|(end, _)| {
        criterion.is_of_flaps() || std::ptr::eq(*end, &raw const then.near) == is_near
    });
    let seen = ends.filter_map(|(then, now)| at_one_end((earlier, then), (trial, now), &metrics));
    // A link that stays down counts no flaps.
    let was_up = then.near.up != Some(false);
    seen.filter(|_| was_up).max_by_key(|seen| match seen {
        FlapsBetween::Quiet(_) => 0,
        FlapsBetween::Flapped(_) => 1,
        FlapsBetween::Restarted => 2,
    })
}

fn at_one_end(
    (earlier, then): (&Round, &EndSummary),
    (trial, now): (&Trial<'_>, &EndSummary),
    metrics: &[Metric],
) -> Option<FlapsBetween> {
    let old = Readings::at(&then.place(), &earlier.evidence, &earlier.assessment);
    let new = Readings::at(&now.place(), trial.evidence, trial.assessment);
    let (first, last) = metrics.iter().find_map(|metric| {
        let first = old.counters.iter().find(|counter| counter.metric == *metric)?;
        Some((*first, new.same_as(first)?))
    })?;
    // A saturated counter stands still whatever happens.
    last.rise().exact()?;
    let (before, after) = (first.total()?.0, last.total()?.0);
    let dated = || {
        let [then, now] = [old.captures_of(first), new.captures_of(last)]
            .map(|captures| captures.last().and_then(|capture| capture.started_at));
        Some((now? - then?).as_seconds_f64())
    };
    let (dated, age) = (dated(), now.flap_count_age);
    let apart = dated.or_else(|| Some(age?.0 - then.flap_count_age?.0));
    let has_restarted = match (apart, age) {
        (Some(apart), Some(age)) => apart < 0.0 || age.0 + AGE_SLACK.0 < apart,
        _ => new.have_fallen_since(&old),
    };
    let serials = [then, now].map(|end| end.optic.as_ref().and_then(|optic| optic.serial.as_ref()));
    let is_swapped = matches!(serials, [Some(then), Some(now)] if then != now);
    if has_restarted || is_swapped || after < before {
        return Some(FlapsBetween::Restarted);
    }
    if after > before {
        let in_one_flap = if first.metric == Metric::LinkTransitions { 2 } else { 1 };
        return Some(FlapsBetween::Flapped((after - before).div_ceil(in_one_flap)));
    }
    // With no age, a count of 0 or 1 may be what a restart left.
    let is_unbroken = age.is_some() || before > 1;
    let own_window = first.rise().interval().filter(|_| !first.rise().happened());
    let quiet = apart.filter(|_| is_unbroken)? + own_window.map_or(0.0, |window| window.0);
    Some(FlapsBetween::Quiet(Seconds(quiet)))
}
