//! Gives each finding its cost, and each cause that of its effects.

use std::collections::BTreeMap;

use evidence::Place;
use runbooks::{Costing, RuleId};

use super::prelude::*;
use crate::{Finding, Severity};

/// One round trip across an idle fabric: the least that a lost packet costs.
const ROUND_TRIP: Seconds = Seconds(5e-6);
/// The least time that a link takes to train again.
const SHORTEST_FLAP: Seconds = Seconds(1.0);

/// `link` is the one that the finding is about, where it is about one.
pub(super) fn estimate(
    costing: Costing,
    outcome: &Outcome,
    link: Option<Subject<'_>>,
    fabric: &Fabric<'_>,
) -> Cost {
    let (runbooks, measure) = (fabric.runbooks, &outcome.measure);
    let severity = outcome.reason.map_or(Severity::Note, |(severity, _)| severity);
    let per_second =
        || outcome.events.and_then(|(count, it)| Some((count, count / it.interval()?.0)));
    let estimate = match costing {
        _ if severity == Severity::Note => Ok(Cost::between([0.0; 2], "harmless", &[], runbooks)),
        _ if outcome.cost.is_some() => outcome.cost.clone().ok_or("unknown"),
        Costing::Risk => Ok(Cost::between([0.0; 2], "risk", &[], runbooks)),
        Costing::Stops if severity == Severity::Fault => {
            Ok(Cost::between([1.0; 2], "stops", &[], runbooks))
        }
        Costing::Time if matches!(measure.bound, Bound::AtMost(_)) => {
            // Not all of it is the job's own waiting.
            Ok(Cost::between([0.0, measure.value], "time", &[], runbooks))
        }
        Costing::Capacity => of_capacity(measure, link, fabric).ok_or("unknown"),
        Costing::Losses => per_second().ok_or("untimed").and_then(|(count, rate)| {
            let each = fabric.limit_value(LimitName::LossSeconds).ok_or("unknown")?;
            let figures = [
                ("count", &basics::Delta::nearest(count) as _),
                ("each", &(each * 1e6).round() as _),
            ];
            Ok(Cost::between([rate * ROUND_TRIP.0, rate * each], "losses", &figures, runbooks))
        }),
        Costing::Flaps => {
            let least = per_second().map_or(0.0, |(_, rate)| rate * SHORTEST_FLAP.0);
            Ok(Cost::between([least, 1.0], "flaps", &[], runbooks))
        }
        Costing::Rate => of_rate(link, fabric).ok_or("rate-unknown"),
        Costing::Unknown | Costing::Stops | Costing::Time => Err("unknown"),
    };
    estimate.unwrap_or_else(|why| Cost::unknown(why, runbooks))
}

/// At most the job is bound by this part all the time, and at least while the link was sending.
fn of_capacity(measure: &Measure, link: Option<Subject<'_>>, fabric: &Fabric<'_>) -> Option<Cost> {
    let Bound::AtLeast(due) = measure.bound else { return None };
    let share = Some(Share(measure.value / due)).filter(|share| (0.0..1.0).contains(&share.0))?;
    let (lost, load) = (1.0 - share.0, link.and_then(Subject::peak_load).map_or(0.0, |it| it.0));
    Some(Cost::between([lost * load, lost], "capacity", &[("share", &share)], fabric.runbooks))
}

/// By a host's own link, or else by the job's slowest. A sound link need not quite reach its speed.
fn of_rate(link: Option<Subject<'_>>, fabric: &Fabric<'_>) -> Option<Cost> {
    let own = link.filter(|link| link.end.is_host());
    let own = own.and_then(|link| Some((link.end.place.clone(), link.slowest_bursts()?.1)));
    let (port, bursts) = own.or_else(|| fabric.pace.slowest.clone())?;
    let range =
        [fabric.limit_value(LimitName::AtSpeed)?, 1.0].map(|it| bursts.time_lost(Share(it)).0);
    let figures = [("port", &port as _), ("rate", &bursts.rate as _), ("duty", &bursts.duty as _)];
    Some(Cost::between(range, "rate", &figures, fabric.runbooks))
}

/// The cost of a port that was paused, or without credit, for this share of the window.
pub(super) fn of_waiting(subject: Subject<'_>, direction: Direction, waited: Share) -> Cost {
    // Much of a wait is made up for later in an all-to-all, and a slowed sender loses more than it.
    let slowed = subject.burst_rate(direction).filter(|bursts| bursts.resolved);
    let most = slowed.map_or(0.0, |bursts| bursts.time_lost(Share(1.0)).0).max(waited.0);
    Cost::between([waited.0 / 2.0, most], "held", &[], subject.fabric.runbooks)
}

/// A cause costs at least what its costliest effect does.
pub(super) fn pass_to_causes(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let likely = |finding: &Finding| finding.cost.as_ref().and_then(Cost::likely);
    let mut costliest: BTreeMap<(RuleId, Place), (Place, Cost)> = BTreeMap::new();
    for effect in findings.iter().filter(|it| it.is_trouble() && likely(it).is_some()) {
        let Some((rule, cost)) = effect.explained_by.zip(effect.cost.clone()) else { continue };
        let root = effect.victim_of.as_ref();
        let root = root.map(|port| fabric.flows.from(port).map_or(port, |flow| &flow.link));
        let key = (rule, root.unwrap_or(&effect.link).clone());
        if costliest.get(&key).is_none_or(|(_, known)| cost.likely() > known.likely()) {
            costliest.insert(key, (effect.seen_at.clone(), cost));
        }
    }
    for cause in findings.iter_mut().filter(|finding| finding.is_fault()) {
        let effect = costliest.get(&(cause.rule, cause.link.clone()));
        if let Some((place, cost)) = effect.filter(|(_, cost)| cost.likely() > likely(cause)) {
            let figures = [("place", place as _), ("basis", &cost.basis as _)];
            let basis = fabric.runbooks.say("cost.effect", &figures);
            let is_plain = cost.basis.contains(&place.to_string());
            cause.cost =
                Some(Cost { basis: if is_plain { cost.basis.clone() } else { basis }, ..*cost });
        }
    }
}
