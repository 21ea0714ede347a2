//! The signs of trouble that were read. Each is shown harmless by a rule, or stays on the table.

use std::collections::BTreeSet;

use evidence::{Place, Stage};
use fabric_doctor_parsers::{Area, Kind, Metric, Sign};
use runbooks::{Hypothesis, Reason, RuleId, Runbooks};

use crate::topology::KERNEL_LOG;
use crate::view::end::End;
use crate::view::machine::Unit;
use crate::view::outcome::Outcome;
use crate::window::Rise;
use crate::{Bound, Finding, Measure};

/// A sign that was read, and why it keeps nothing open.
#[derive(Debug, Clone, PartialEq)]
pub struct HarmlessSign {
    pub place: Place,
    pub metric: String,
    pub seen: String,
    pub rule: RuleId,
    pub why: String,
}

/// The signs at one end of a link, or in one part of a host, while the rules weigh them.
pub(crate) struct Signs<'a> {
    end: &'a End<'a>,
    seen: Vec<Seen>,
}

struct Seen {
    metric: Metric,
    hypothesis: Hypothesis,
    words: String,
    weight: Weight,
}

enum Weight {
    Unweighed,
    Harmless {
        rule: RuleId,
        why: String,
    },
    /// A fault or a doubt rests on it.
    Trouble,
}

impl<'a> Signs<'a> {
    /// The kernel's messages belong to the host's parts, which can date them.
    pub fn at(end: &'a End<'a>) -> Self {
        Self::find(end, |metric, sign| match metric.kind() {
            Kind::Counter => risen(end, metric),
            Kind::State | Kind::Gauge => bad_state(end, metric, sign),
            Kind::Event => None,
        })
    }

    pub fn of(unit: Unit<'a>) -> Self {
        let is_a_links_end = unit.link.is_some_and(|link| link.near.port.pci == unit.end.port.pci);
        Self::find(unit.end, |metric, sign| match metric.kind() {
            Kind::Event => {
                let events = unit.events(metric)?;
                let mut recent = events.iter().filter(|event| !event.when.is_history());
                let event = recent.rfind(|event| sign.is_bad(&event.reading.value))?;
                Some(format!("was logged as {} {}", event.reading.value, event.when))
            }
            _ if is_a_links_end => None,
            Kind::Counter => risen(unit.end, metric),
            Kind::State | Kind::Gauge => bad_state(unit.end, metric, sign),
        })
    }

    fn find(end: &'a End<'a>, words: impl Fn(Metric, Sign) -> Option<String>) -> Self {
        // The window also holds what the port's virtual functions counted.
        let counted = end.window.counters().map(|counter| counter.metric);
        let read: BTreeSet<Metric> = end.port.facts.metrics().chain(counted).collect();
        let seen = read.into_iter().filter_map(|metric| {
            let sign = metric.sign()?;
            let (hypothesis, words) = (hypothesis_of(sign.area), words(metric, sign)?);
            Some(Seen { metric, hypothesis, words, weight: Weight::Unweighed })
        });
        Self { end, seen: seen.collect() }
    }

    /// Notes what a rule made of the metrics that it weighed here.
    pub fn weigh(&mut self, metrics: &[Metric], by: &Weighing<'_>, runbooks: &Runbooks) {
        for seen in self.seen.iter_mut().filter(|seen| metrics.contains(&seen.metric)) {
            match (by.finding, &seen.weight) {
                (Some(finding), _) if finding.is_trouble() => seen.weight = Weight::Trouble,
                (finding, Weight::Unweighed) => {
                    let why = finding
                        .map_or_else(|| within(by.measure, runbooks), |it| it.statement.clone());
                    seen.weight = Weight::Harmless { rule: by.rule, why };
                }
                _ => {}
            }
        }
    }

    pub fn harmless(&self) -> impl Iterator<Item = HarmlessSign> {
        self.seen.iter().filter_map(|seen| {
            let Weight::Harmless { rule, why } = &seen.weight else { return None };
            Some(HarmlessSign {
                place: self.end.place.clone(),
                metric: seen.metric.to_string(),
                seen: seen.words.clone(),
                rule: *rule,
                why: why.clone(),
            })
        })
    }

    /// A doubt for each hypothesis that has unweighed signs, and that `is_open` does not know of.
    pub fn unexplained(
        &self,
        is_open: impl Fn(Hypothesis) -> bool,
    ) -> impl Iterator<Item = (Hypothesis, Outcome)> {
        Hypothesis::ALL.into_iter().filter_map(move |hypothesis| {
            let left = self.seen.iter().filter(|seen| {
                seen.hypothesis == hypothesis && matches!(seen.weight, Weight::Unweighed)
            });
            let left: Vec<&Seen> = left.collect();
            let first = left.first().filter(|_| !is_open(hypothesis))?;
            for seen in &left {
                self.end.history(seen.metric);
            }
            let listed: Vec<_> =
                left.iter().map(|it| format!("{} {}", it.metric, it.words)).collect();
            let measure = Measure::holds(first.metric, false, listed.join("; "));
            Some((hypothesis, Outcome::clear(measure).doubt(Reason::Unweighed)))
        })
    }
}

/// One rule's answer.
pub(crate) struct Weighing<'a> {
    pub rule: RuleId,
    pub measure: &'a Measure,
    pub finding: Option<&'a Finding>,
}

fn risen(end: &End<'_>, metric: Metric) -> Option<String> {
    let parts = end.window.parts(metric).map(crate::window::Counter::rise).reduce(Rise::plus);
    // A log's totals are its events again.
    let whole = end.window.whole(metric).filter(|counter| counter.source != KERNEL_LOG);
    let rises = whole.map(crate::window::Counter::rise).into_iter().chain(parts);
    let rise = rises.max_by_key(|rise| rise.count).filter(|rise| rise.happened())?;
    Some(format!("rose by {rise} {}", rise.span()))
}

fn bad_state(end: &End<'_>, metric: Metric, sign: Sign) -> Option<String> {
    let mut seen = end.port.facts.samples(metric).iter();
    let bad =
        seen.rfind(|it| it.entry.capture.stage > Stage::Map && sign.is_bad(&it.reading.value));
    Some(format!("read {}", bad?.reading.value))
}

fn within(measure: &Measure, runbooks: &Runbooks) -> String {
    let (Bound::AtMost(bound) | Bound::AtLeast(bound)) = measure.bound;
    let key = if measure.bound.admits(measure.value) { "harmless.within" } else { "harmless.as" };
    runbooks.say(key, &[("metric", &measure.metric), ("shown", &measure.shown), ("bound", &bound)])
}

fn hypothesis_of(area: Area) -> Hypothesis {
    match area {
        Area::Signal => Hypothesis::SignalIntegrity,
        Area::Congestion => Hypothesis::Congestion,
        Area::Configuration => Hypothesis::Configuration,
        Area::Host => Hypothesis::Host,
    }
}
