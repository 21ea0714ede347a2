//! From evidence to a verdict. Pure: the same evidence always gives the same answer.

mod balancing;
mod criteria;
mod end;
mod finding;
mod fleet;
mod flows;
mod hypotheses;
mod line;
mod machine;
mod module;
mod outcome;
mod overload;
mod panel;
mod path;
mod placement;
mod planes;
mod rails;
mod rules;
mod signal;
mod signs;
mod spread;
mod statistics;
mod subject;
mod survey;
mod traffic;
mod verdict;
mod window_gaps;

use std::collections::{BTreeMap, BTreeSet};

pub use criteria::{Bound, Criterion};
pub use finding::{Finding, capitalised};
pub use fleet::{FleetSummary, Shared, SharedKind, Suspect, shortlist};
pub use hypotheses::{Judgement, Status};
pub use machine::HostPart;
pub use outcome::{Confidence, Measure};
pub use path::{EndSummary, LaneSummary, LinkSummary, Optic};
pub use planes::{Plane, PlaneState};
pub use rules::ids as rule_ids;
pub use signs::HarmlessSign;
pub use spread::{Branch, BranchRole, CongestionTree};
pub use survey::survey_port;
pub use verdict::{Location, Signature, Verdict};

pub use crate::runbook::Severity;

use crate::evidence::{Gap, Ledger, Place};
use crate::runbook::RuleId;
use crate::runbook::{Hypothesis, Runbooks};
use crate::topology::{LeftOut, Part, Topology};
use crate::window::Counter;
use end::Trail;
use subject::Fabric;

/// All that follows from one round's evidence.
#[derive(Debug, Clone, PartialEq)]
pub struct Assessment {
    pub verdict: Verdict,
    pub hypotheses: BTreeMap<Hypothesis, Judgement>,
    pub links: Vec<LinkSummary>,
    pub left_out: Vec<LeftOut>,
    pub gaps: Vec<Gap>,
    pub exit_criteria: Vec<Criterion>,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// The signs of trouble that were read, and that a rule showed to be harmless.
    pub harmless: Vec<HarmlessSign>,
    /// Only a sweep has one.
    pub fleet: Option<FleetSummary>,
    pub congestion_trees: Vec<CongestionTree>,
    pub planes: Vec<Plane>,
    /// What each rule measured at each end, whether or not it found anything.
    pub checks: Vec<Check>,
    pub counters: Vec<PortCounter>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub rule: RuleId,
    pub place: Place,
    pub measure: Measure,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PortCounter {
    pub place: Place,
    pub counter: Counter,
}

/// What the sources meant to read and did not.
pub struct Shortfall {
    pub gaps: Vec<Gap>,
    /// Some of it was never tried, and might have held a doubt.
    pub is_cut_short: bool,
    /// A kernel's log does not reach back to the symptom.
    pub log_is_too_short: bool,
}

/// Is given the links under suspicion, and the gaps that the series themselves show.
pub type AskSources<'a> = dyn Fn(&Topology<'_>, &[Place], Vec<Gap>) -> Shortfall + 'a;

/// A round after its rules have run.
#[derive(Clone, Copy)]
struct Weighed<'a> {
    /// Worst first.
    findings: &'a [Finding],
    links: &'a [LinkSummary],
    hosts: &'a [machine::Host<'a>],
    fleet: Option<&'a fleet::Fleet<'a>>,
    fabric: &'a Fabric<'a>,
}

pub fn assess(ledger: &Ledger, runbooks: &Runbooks, sources: &AskSources<'_>) -> Assessment {
    let topology = Topology::build(ledger, runbooks);
    let trail = Trail::default();
    let fabric = Fabric::new(&topology, ledger.evidence(), runbooks, &trail);
    let baselines: Vec<String> = ledger.evidence().baseline_hosts().cloned().collect();
    let machines = machine::machines(&topology, &baselines, runbooks);
    let hosts = machine::Host::all(&machines, &fabric);
    let rules::Applied { findings, checks, harmless, congestion_trees } =
        rules::apply(&fabric, &hosts);
    let mut by_link: BTreeMap<&Place, Vec<&Finding>> = BTreeMap::new();
    for finding in &findings {
        by_link.entry(&finding.link).or_default().push(finding);
    }
    let mut links = Vec::from_iter(fabric.links.iter().map(|link| {
        let own = by_link.get(&link.near.place).map_or(&[][..], Vec::as_slice);
        trail.clear();
        path::summarise(link, own, &fabric)
    }));
    let suspects = suspects(&links, &findings);
    let shortfall = sources(&topology, &suspects, window_gaps::of(&fabric));
    if shortfall.is_cut_short {
        hypotheses::reopen(&mut links, runbooks);
    }
    let fleet = fleet::Fleet::of(&findings, &congestion_trees, &fabric);
    let round = Weighed {
        findings: &findings,
        links: &links,
        hosts: &hosts,
        fleet: fleet.as_ref(),
        fabric: &fabric,
    };
    let hypotheses = hypotheses::overall(&round, &shortfall);
    let mut gaps = shortfall.gaps;
    gaps.extend(machine::gaps(&hosts));
    fleet.iter().for_each(|fleet| fleet.add_gaps(&mut gaps));
    gaps.sort_by_key(|gap| gap.kind);

    Assessment {
        verdict: verdict::decide(round, &hypotheses, &gaps),
        fleet: fleet.map(fleet::Fleet::summary),
        congestion_trees,
        planes: fabric.planes.clone(),
        exit_criteria: criteria::of(&findings, &fabric),
        left_out: topology.left_out.clone(),
        counters: counters(&fabric, machine::counters(&hosts)),
        hypotheses,
        links,
        gaps,
        findings,
        harmless,
        checks,
    }
}

impl Assessment {
    /// The links whose switch module and buffers are worth the cost of reading.
    pub fn suspects(&self) -> Vec<Place> {
        suspects(&self.links, &self.findings)
    }

    /// Both ends of each link that the verdict is about.
    pub fn subject_ends(&self) -> Vec<(Place, Option<Place>)> {
        let subjects = self.links.iter().filter(|link| link.part == Part::Subject);
        subjects.map(|link| (link.near.place(), link.far.as_ref().map(EndSummary::place))).collect()
    }
}

fn suspects(links: &[LinkSummary], findings: &[Finding]) -> Vec<Place> {
    let subjects: Vec<Place> = links
        .iter()
        .filter(|link| link.part == Part::Subject)
        .map(|link| link.near.place())
        .collect();
    let is_a_sign = |finding: &&Finding| {
        finding.severity > Severity::Note && finding.hypothesis != Hypothesis::Host
    };
    let signs: BTreeSet<&Place> =
        findings.iter().filter(is_a_sign).map(|finding| &finding.link).collect();
    let is_a_fault =
        |place: &Place| findings.iter().any(|finding| finding.link == *place && finding.is_fault());
    let on_a_path =
        links.iter().filter(|link| link.part == Part::Path).map(|link| link.near.place());
    let subjects = subjects.iter().filter(|place| subjects.len() == 1 || signs.contains(place));
    subjects.cloned().chain(on_a_path.filter(is_a_fault)).collect()
}

fn counters(fabric: &Fabric<'_>, of_hosts: Vec<PortCounter>) -> Vec<PortCounter> {
    // Most lanes, priorities and queues never count anything; their captures show that.
    let is_worth_a_row = |counter: &&Counter| {
        counter.index.is_none()
            || [counter.before, counter.after].iter().flatten().any(|total| total.0 > 0)
    };
    let ends = fabric.links.iter().flat_map(|link| std::iter::once(&link.near).chain(&link.far));
    let rows = ends.flat_map(|end| {
        let counters = end.window.counters().filter(is_worth_a_row).cloned();
        counters.map(|counter| PortCounter { place: end.place.clone(), counter })
    });
    rows.chain(of_hosts).collect()
}

#[cfg(test)]
mod tests;
