//! Rules on test traffic. They give a place, and the other rules of that link give the cause.

use std::collections::BTreeMap;
use std::fmt::Display;

use evidence::{FlowKind, Place, TestFlow};
use runbooks::{Hypothesis, RuleId};

use super::prelude::*;
use crate::traffic::{Culprit, Results, Side, Standing};
use crate::{Finding, HostPart, Severity};

const METRIC: &str = "test.share_of_line_rate";

/// One NIC's part in the test.
#[derive(Clone, Copy)]
struct Tested<'a> {
    results: &'a Results<'a>,
    nic: usize,
    fabric: &'a Fabric<'a>,
}

fn say(fabric: &Fabric<'_>, key: &str, figures: &[(&str, &dyn Display)]) -> String {
    fabric.runbooks.say(&format!("test.{key}"), figures)
}

fn rate(flow: Option<&TestFlow>) -> Gbps {
    flow.and_then(|flow| flow.rate).unwrap_or(Gbps(0.0))
}

impl<'a> Tested<'a> {
    fn at(link: &Place, fabric: &'a Fabric<'a>) -> Option<Self> {
        let results = fabric.traffic.as_ref()?;
        Some(Self { results, nic: results.position(link)?, fabric })
    }

    fn sides(self, wanted: Standing) -> Vec<Side> {
        Side::BOTH.into_iter().filter(|it| self.results.standing(self.nic, *it) == wanted).collect()
    }

    fn best(self, side: Side) -> Option<&'a TestFlow> {
        self.results.best(self.nic, side)
    }

    fn looped(self, kind: FlowKind) -> Option<&'a TestFlow> {
        self.results.last_loopback(self.nic, kind)
    }

    /// By its slower side, or by its loopback where it had no partner. Fills `{test}` for `sides`.
    fn measured(self, sides: &[Side]) -> Outcome {
        let (results, speed) = (self.results, self.results.nic(self.nic).speed);
        let flows = Side::BOTH.map(|side| self.best(side).or(results.loopback(self.nic)));
        let share = flows
            .iter()
            .filter_map(|it| results.share((*it)?))
            .reduce(f64::min)
            .unwrap_or_default();
        let [sent, received] = flows.map(rate);
        let own = match sides {
            [Side::Sending] => say(self.fabric, "sending", &[("rate", &sent), ("speed", &speed)]),
            [Side::Receiving] => {
                say(self.fabric, "receiving", &[("rate", &received), ("speed", &speed)])
            }
            _ => say(
                self.fabric,
                "both",
                &[("sent", &sent), ("received", &received), ("speed", &speed)],
            ),
        };
        let key = if self.sides(Standing::Untried).is_empty() { "beside" } else { "alone" };
        let shown = format!("sent {sent}, received {received}");
        Outcome::clear(Measure::at_least(METRIC, share, shown, results.least().0))
            .with("least", results.least())
            .with("test", say(self.fabric, key, &[("own", &own), ("usual", &results.usual())]))
    }

    fn is_clear(self, culprit: Culprit) -> bool {
        let passed = |kind| self.looped(kind).is_some_and(|it| self.results.passes(it));
        let by_itself = match culprit {
            Culprit::Nic => passed(FlowKind::HostLoopback) || passed(FlowKind::GpuLoopback),
            Culprit::GpuPath => passed(FlowKind::GpuLoopback),
            _ => false,
        };
        let uses_its_gpu = culprit != Culprit::GpuPath || self.results.nic(self.nic).gpu.is_some();
        by_itself || uses_its_gpu && self.sides(Standing::Good).len() == 2
    }
}

fn judge(subject: Subject<'_>, culprit: Culprit) -> Option<Outcome> {
    let tested = Tested::at(&subject.end.place, subject.fabric)?;
    let Tested { results, nic, fabric } = tested;
    if results.culprit(nic) != Some(culprit) {
        return tested.is_clear(culprit).then(|| tested.measured(&[]));
    }
    let blamed = tested.sides(Standing::Blamed);
    let host_loop = tested.looped(FlowKind::HostLoopback);
    let is_sound_inside = host_loop.is_some_and(|it| results.passes(it));
    let outcome = tested.measured(&blamed).at_most(Confidence::Medium).with(
        "inside",
        if is_sound_inside { say(fabric, "nic-is-sound", &[]) } else { String::new() },
    );
    Some(match culprit {
        Culprit::Nic => outcome.with("looped", rate(host_loop)).fault(Reason::Slow),
        Culprit::GpuPath => outcome
            .with("looped", rate(tested.looped(FlowKind::GpuLoopback)))
            .with("gpu", results.nic(nic).gpu.as_deref().unwrap_or_default())
            .fault(Reason::Slow),
        Culprit::Mtu => {
            let small = blamed.iter().find_map(|side| results.with_small_packets(nic, *side))?;
            outcome.with("small", small).fault(Reason::Seen)
        }
        Culprit::LossyLink => {
            let resent = blamed.iter().filter_map(|side| tested.best(*side)?.resent).max()?;
            outcome.with("count", resent).fault(Reason::Seen)
        }
        Culprit::SlowLink => outcome.fault(Reason::Seen),
    })
}

macro_rules! rules {
    ($($name:ident: $culprit:ident,)*) => {$(
        pub(super) fn $name(subject: Subject<'_>) -> Option<Outcome> {
            judge(subject, Culprit::$culprit)
        }
    )*};
}

rules! { slow_nic: Nic, slow_gpu_path: GpuPath, black_hole: Mtu, lossy_link: LossyLink, slow_link: SlowLink, }

pub(super) fn test_unsettled(subject: Subject<'_>) -> Option<Outcome> {
    let (fabric, place) = (subject.fabric, &subject.end.place);
    let results = fabric.traffic.as_ref()?;
    let advised = |outcome: Outcome, next| Outcome { settled_by: Some(next), ..outcome };
    if let Some(gap) = results.test.left_out.iter().find(|gap| gap.device == place.device) {
        let outcome = Outcome::clear(Measure::holds("test.ran", false, "refused"))
            .with("least", results.least());
        return Some(advised(
            outcome.with("why", &gap.why).doubt(Reason::Refused),
            gap.how.clone(),
        ));
    }
    let tested = Tested::at(place, fabric).filter(|it| results.culprit(it.nic).is_none())?;
    let [open, low] = [Standing::Open, Standing::Low].map(|it| tested.sides(it));
    let alone =
        results.loopback(tested.nic).filter(|_| !tested.sides(Standing::Untried).is_empty());
    let failed = tested
        .sides(Standing::NoResult)
        .first()
        .and_then(|it| results.on_the_wire(tested.nic, *it).last());
    Some(match failed.or(alone.filter(|it| it.rate.is_none())) {
        Some(flow) => advised(
            tested.measured(&[]).with("why", &flow.said).doubt(Reason::NoResult),
            say(fabric, "next-no-result", &[]),
        ),
        None if !open.is_empty() => tested.measured(&open).doubt(Reason::Unplaced),
        None if !low.is_empty() || alone.is_some_and(|it| !results.passes(it)) => advised(
            tested.measured(&low).doubt(Reason::AllAlike),
            say(fabric, "next-all-alike", &[]),
        ),
        None => tested.measured(&[]),
    })
}

pub(super) fn slow_path(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    // It is no one node's finding, so a qualification makes it once, for all.
    let is_of_one_node = fabric.evidence.question.qualify && fabric.evidence.survey().is_none();
    let results = fabric.traffic.as_ref().filter(|_| !is_of_one_node)?;
    let paths = results.slow_paths();
    let measure = Measure::at_most(
        "test.slow_paths",
        paths.len() as f64,
        basics::counted(paths.len(), "slow flow"),
        0.0,
    );
    let outcome = Outcome::clear(measure).with("least", results.least());
    let Some(flow) = paths.first() else {
        let was_run =
            results.test.flows.iter().any(|it| it.kind == FlowKind::Wire && it.rate.is_some());
        return was_run.then(|| (String::new(), outcome));
    };
    let mut crossings: BTreeMap<&String, usize> = BTreeMap::new();
    for leaf in
        paths.iter().flat_map(|it| [it.from, it.to]).filter_map(|it| results.nic(it).leaf.as_ref())
    {
        *crossings.entry(leaf).or_default() += 1;
    }
    let [from, to] = [flow.from, flow.to].map(|it| results.nic(it));
    let ends = [from, to].map(|it| it.leaf.clone().unwrap_or_else(|| it.link.to_string()));
    let common: Vec<_> = ends.iter().filter(|leaf| crossings.get(leaf) > Some(&1)).collect();
    let name = match common[..] {
        [leaf] => say(fabric, "of-a-leaf", &[("leaf", leaf)]),
        _ => say(fabric, "between", &[("from", &ends[0]), ("to", &ends[1])]),
    };
    let did = match flow.resent.filter(|_| results.is_lossy(flow)) {
        Some(count) => say(fabric, "lossy", &[("count", &count)]),
        None => {
            say(fabric, "slow", &[("rate", &rate(Some(flow))), ("speed", &results.line_rate(flow))])
        }
    };
    let more =
        Some(paths.len() - 1).filter(|it| *it > 0).map(|it| say(fabric, "more", &[("count", &it)]));
    let outcome = outcome
        .with("from", &from.link)
        .with("to", &to.link)
        .with("sender", &from.link.device)
        .with("receiver", &to.link.device)
        .with("did", did)
        .with("where", &name)
        .with("more", more.unwrap_or_default());
    let part = Some(HostPart { kind: ComponentKind::Path, name, ..HostPart::whole() });
    Some((
        String::new(),
        Outcome { part, ..outcome.fault(Reason::Seen).at_most(Confidence::Medium) },
    ))
}

/// The test fills every link, and sends to bad ones too. The pauses and retransmits that come of
/// that are judged by its own flows, and not laid to whichever NIC counted them.
pub(super) fn weigh_its_own_effects<'a>(findings: &mut [Finding], fabric: &'a Fabric<'a>) {
    for finding in findings.iter_mut().filter(|it| it.part.is_none()) {
        let Some(Tested { results, nic, .. }) = Tested::at(&finding.link, fabric) else { continue };
        let is_of_the_traffic = finding.hypothesis == Hypothesis::Congestion
            && finding.rule != RuleId::PfcStorm
            || finding.rule == RuleId::UnmappedErrors && results.had_a_bad_flow(nic);
        if is_of_the_traffic {
            (finding.severity, finding.settled_by) = (Severity::Note, None);
        }
    }
}

pub(super) fn mark_effects(findings: &mut [Finding], fabric: &Fabric<'_>) {
    let is_of_the_test =
        |it: &Finding| fabric.runbooks.rules.get(&it.rule).is_some_and(|page| page.of_test_traffic);
    let causes = findings
        .iter()
        .rev()
        .filter(|it| it.is_fault() && it.explained_by.is_none() && !is_of_the_test(it));
    let causes: BTreeMap<Place, RuleId> = causes.map(|it| (it.link.clone(), it.rule)).collect();
    for finding in findings.iter_mut().filter(|it| is_of_the_test(it)) {
        finding.explained_by = causes.get(&finding.link).copied();
    }
}
