//! Exit criteria: what a retest must measure, where, under what load and for how long.

use fabric_doctor_parsers::Metric;

use super::end::End;
use super::subject::{Fabric, Subject};
use super::{Finding, HostPart, statistics};
use crate::evidence::Place;
use crate::runbook::RuleId;
use crate::runbook::{Hypothesis, LimitName};
use crate::topology::Part;
use crate::units::{Seconds, Share, Total};

/// A retest at this share of the first round's load counts as comparable. This tool's own figure.
const COMPARABLE_LOAD: f64 = 0.7;
/// A few flaps in a long life would call for months. This tool's own figure.
const LONGEST_FLAP_WAIT: Seconds = Seconds(7.0 * Seconds::DAY.0);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

impl Bound {
    pub fn admits(self, value: f64) -> bool {
        match self {
            Self::AtMost(most) => value <= most,
            Self::AtLeast(least) => value >= least,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Criterion {
    pub rule: RuleId,
    pub text: String,
    pub metric: String,
    pub place: Place,
    /// The link, by its near end.
    pub link: Place,
    /// The part of a host that `place` names, where it names no end of a link.
    pub part: Option<HostPart>,
    pub bound: Bound,
    /// The least share of the line rate. None where the fault shows on an idle link too.
    pub load: Option<Share>,
    /// The shortest window. None where one reading decides.
    pub duration: Option<Seconds>,
    /// The figure when the fault was found.
    pub before: String,
}

impl Criterion {
    /// Its duration can be served between retests too, since the link counts its own flaps.
    pub fn is_of_flaps(&self) -> bool {
        self.rule == RuleId::LinkFlapping
    }
}

pub(super) fn of<'a>(findings: &[Finding], fabric: &'a Fabric<'a>) -> Vec<Criterion> {
    let criterion = |finding: &Finding| {
        let needs_load =
            fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.needs_load);
        let link = fabric.link(&finding.link).map(|link| link.near_side(fabric));
        let load = link.filter(|_| needs_load).and_then(|link| {
            let least = link.limit(LimitName::Load)?.value;
            // A link that was paused or starved carried less than it will once it is mended.
            Some(Share(
                link.peak_load().map_or(least, |load| (load.0 * COMPARABLE_LOAD).max(least)),
            ))
        });
        // An effect needs no window of its own once its cause has one. But the errors that come
        // with a flap come in one burst, and their number says nothing of when the next is due.
        let needs_time = finding.explained_by.as_ref().is_none_or(|cause| {
            let cause = fabric.runbooks.rules.get(cause).map(|page| page.hypothesis);
            finding.rule == RuleId::LinkFlapping && cause == Some(Hypothesis::SignalIntegrity)
        });
        Criterion {
            rule: finding.rule,
            text: finding.exit.clone(),
            metric: finding.measure.metric.clone(),
            place: finding.seen_at.clone(),
            link: finding.link.clone(),
            part: finding.part.clone(),
            bound: finding.measure.bound,
            load,
            duration: finding.clean_time_needed.filter(|_| needs_time),
            before: finding.measure.shown.clone(),
        }
    };
    let faults = || findings.iter().filter(|finding| finding.is_fault());
    let mut criteria: Vec<_> = faults().map(criterion).collect();

    // A link that flaps between windows is not mended by one more quiet window.
    let old_flaps =
        findings.iter().filter(|it| it.rule == RuleId::OldFlaps && it.settled_by.is_some());
    for history in old_flaps {
        let is_mended_here = |fault: &Finding| {
            fault.link == history.link && fault.hypothesis == Hypothesis::SignalIntegrity
        };
        let is_in_question = faults().next().is_none() || faults().any(is_mended_here);
        let link = fabric.link(&history.link).filter(|link| link.link.part == Part::Subject);
        let is_known = criteria.iter().any(|it| it.is_of_flaps() && it.link == history.link);
        if is_in_question && link.is_some() && !is_known {
            criteria.push(Criterion {
                rule: RuleId::LinkFlapping,
                metric: Metric::LinkDownCount.to_string(),
                bound: Bound::AtMost(0.0),
                ..criterion(history)
            });
        }
    }
    for flaps in criteria.iter_mut().filter(|it| it.is_of_flaps()) {
        let wait = fabric.link(&flaps.link).and_then(|link| flap_wait(link.near_side(fabric)));
        if let Some(wait) = wait.filter(|wait| Some(*wait) >= flaps.duration) {
            flaps.duration = Some(wait);
            let figures =
                [("exit", &flaps.text as &dyn std::fmt::Display), ("wait", &wait.as_flag())];
            flaps.text = fabric.runbooks.say("retest.quiet-for", &figures);
        }
    }
    criteria
}

/// How long a link must stay up to show that the flaps on its counters have stopped.
pub(super) fn flap_wait(link: Subject<'_>) -> Option<Seconds> {
    let waits = link.both_sides().filter_map(|side| {
        let (total, age) = flap_history(side.end)?;
        let new = side.flaps().map_or(0, |flaps| flaps.count.0);
        // Bringing a port up counts as one. The window's burst is one more event, whatever its size.
        let old = Some(total.0.saturating_sub(new)).filter(|old| *old > 1)?;
        Some((old, statistics::clean_time_needed(old as f64 + new.min(1) as f64, age).0))
    });
    // Ends that were cleared at different times differ. The one that saw more knows the rate best.
    let (_, wait) = waits.max_by_key(|(old, _)| *old)?;
    Some(Seconds(wait.min(LONGEST_FLAP_WAIT.0)))
}

/// The flaps that an end has counted, and the time in which it did.
pub(super) fn flap_history(end: &End<'_>) -> Option<(Total, Seconds)> {
    let mut counters = [(Metric::LinkDownCount, 1), (Metric::LinkTransitions, 2)].into_iter();
    let (counter, in_one_flap) =
        counters.find_map(|(metric, in_one)| Some((end.window.whole(metric)?, in_one)))?;
    let beside_it = |metric| {
        let mut sightings = end.port.facts.sightings(metric).iter();
        sightings.rfind(|seen| counter.captures.last() == Some(&seen.entry.capture.id))
    };
    let uptime = || {
        // An InfiniBand switch is read from a host, on that host's clock.
        let capture = beside_it(counter.metric)?.entry.capture;
        Some(capture.device_clock.filter(|_| capture.device == end.place.device)?.finished_s)
    };
    let age = beside_it(Metric::CountersAgeS).and_then(|age| age.reading.value.as_number());
    Some((Total(counter.total()?.0 / in_one_flap), Seconds(age.or_else(uptime)?)))
}
