//! Exit criteria: what a retest must measure, where, under what load and for how long.

use basics::{Seconds, Share};
use evidence::Place;
use fabric_doctor_parsers::{Kind, Metric};
use runbooks::{Hypothesis, LimitName, RuleId};

use crate::topology::LinkRole;
use crate::view::flaps::flap_wait;
use crate::view::subject::Fabric;
use crate::{Bound, Finding, HostPart};

/// A retest at this share of the first round's load counts as comparable. This tool's own figure.
const COMPARABLE_LOAD: f64 = 0.7;

#[derive(Debug, Clone, PartialEq)]
pub struct Criterion {
    pub rule: RuleId,
    pub text: String,
    pub metric: String,
    pub place: Place,
    pub link: Place,
    pub part: Option<HostPart>,
    pub bound: Bound,
    pub load: Option<Share>,
    pub duration: Option<Seconds>,
    pub before: String,
}

impl Criterion {
    /// The counters by which its duration can be served between retests. Neither needs traffic.
    pub fn counted_by(&self) -> Vec<Metric> {
        let errors = Metric::named(&self.metric)
            .filter(|it| self.rule == RuleId::ErrorsAfterFec && it.kind() == Kind::Counter);
        if self.is_of_flaps() {
            vec![Metric::LinkDownCount, Metric::LinkTransitions]
        } else {
            Vec::from_iter(errors)
        }
    }

    pub fn is_of_flaps(&self) -> bool {
        matches!(self.rule, RuleId::LinkFlapping | RuleId::FlapsSince)
    }
}

pub(crate) fn of<'a>(findings: &[Finding], fabric: &'a Fabric<'a>) -> Vec<Criterion> {
    let criterion = |finding: &Finding| {
        let needs_load =
            fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.needs_load);
        let link = fabric.link(&finding.link).map(|link| link.near_side(fabric));
        let load = link.filter(|_| needs_load).and_then(|link| {
            // A link that was paused or starved carried less than it will once it is mended.
            let carried = link.peak_load().filter(|_| link.is_loaded());
            let carried = carried.map(|load| load.0 * COMPARABLE_LOAD);
            carried.or_else(|| Some(link.limit(LimitName::Load)?.value)).map(Share)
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
        let link = fabric.link(&history.link).filter(|link| link.link.part == LinkRole::Subject);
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
