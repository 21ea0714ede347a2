//! From evidence to a verdict. Pure: the same evidence always gives the same answer.

mod criteria;
mod finding;
mod fleet;
mod hosts_to_test;
mod hypotheses;
mod link_summary;
mod onset;
mod rules;
mod survey;
pub mod topology;
pub mod traffic;
mod verdict;
mod view;
pub mod window;

use std::collections::{BTreeMap, BTreeSet};

pub use criteria::Criterion;
use evidence::{Gap, Ledger, Place};
pub use finding::{Finding, capitalised};
pub use fleet::{Fitness, FleetSummary, FleetSuspect, Node, Shared, SharedKind, shortlist};
pub use hosts_to_test::{HostToTest, hosts_to_test};
pub use hypotheses::{Judgement, Status};
pub use link_summary::{EndSummary, LaneSummary, LinkSummary, Optic};
pub use onset::{FirstShown, SHARE_OF_THE_PEAK, Timeline, timelines};
pub use rules::{Branch, BranchRole, Check, CongestionTree, HarmlessSign, ids as rule_ids};
pub use runbooks::Severity;
use runbooks::{Hypothesis, Runbooks};
pub use survey::survey_port;
use verdict::Weighed;
pub use verdict::{DoNow, Location, Shortfall, Signature, Verdict};
pub use view::PortCounter;
pub use view::bursts::{rdma_folder, sampled_steps};
pub use view::cost::{Cost, CostRange};
use view::end::CitedCaptures;
pub use view::host_part::HostPart;
pub use view::outcome::{Bound, Confidence, Measure};
pub use view::planes::{Plane, PlaneState};
use view::subject::Fabric;
use view::{machine, window_gaps};

use crate::topology::{LeftOut, LinkRole, Topology};
use crate::window::Counter;

/// All that follows from one round's evidence.
#[derive(Debug, Clone, PartialEq)]
pub struct Assessment {
    pub verdict: Verdict,
    pub hypotheses: BTreeMap<Hypothesis, Judgement>,
    pub links: Vec<LinkSummary>,
    pub left_out: Vec<LeftOut>,
    pub gaps: Vec<Gap>,
    pub exit_criteria: Vec<Criterion>,
    pub findings: Vec<Finding>,
    pub harmless: Vec<HarmlessSign>,
    pub fleet: Option<FleetSummary>,
    pub nodes: Vec<Node>,
    pub congestion_trees: Vec<CongestionTree>,
    pub planes: Vec<Plane>,
    pub trays: Vec<evidence::Tray>,
    pub checks: Vec<Check>,
    pub counters: Vec<PortCounter>,
}

/// Is given the links under suspicion, and the gaps that the series themselves show.
pub type AskSources<'a> = dyn Fn(&Topology<'_>, &[Place], Vec<Gap>) -> Shortfall + 'a;

pub fn assess(ledger: &Ledger, runbooks: &Runbooks, sources: &AskSources<'_>) -> Assessment {
    let topology = Topology::build(ledger, runbooks);
    let trail = CitedCaptures::default();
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
    let links = fabric.links.iter().map(|link| {
        let own = by_link.get(&link.near.place).map_or(&[][..], Vec::as_slice);
        trail.clear();
        link_summary::summarise(link, own, &fabric)
    });
    let mut links: Vec<_> = links.collect();
    let suspects = suspects(&links, &findings);
    let shortfall = sources(&topology, &suspects, window_gaps::of(&fabric));
    verdict::reopen(&mut links, &shortfall, ledger.evidence(), runbooks);
    let fleet = fleet::FleetFindings::of(&findings, &congestion_trees, &fabric);
    let round = Weighed {
        findings: &findings,
        links: &links,
        hosts: &hosts,
        fleet: fleet.as_ref(),
        fabric: &fabric,
    };
    let hypotheses = verdict::overall(&round, &shortfall);
    let mut gaps = shortfall.gaps;
    gaps.extend(machine::gaps(&hosts));
    rules::advice::add_guests(&mut gaps, &fabric);
    if let Some(fleet) = &fleet {
        fleet.add_gaps(&mut gaps);
    }
    gaps.sort_by_key(|gap| gap.kind);

    Assessment {
        verdict: verdict::decide(round, &hypotheses, &gaps),
        nodes: fleet.iter().flat_map(|it| &it.nodes).map(|(node, _)| node.clone()).collect(),
        fleet: fleet.map(fleet::FleetFindings::summary),
        congestion_trees,
        planes: fabric.planes.clone(),
        trays: hosts.iter().filter_map(machine::Host::tray).collect(),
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

    /// The hosts show congestion, and nothing on their own links explains it.
    pub fn points_beyond_the_links(&self, runbooks: &Runbooks) -> bool {
        self.findings.iter().any(|finding| {
            let page = runbooks.rules.get(&finding.rule);
            finding.is_trouble()
                && finding.explained_by.is_none()
                && page.is_some_and(|page| {
                    page.spreads_upstream && (page.end_to_end || page.fan_in_shows_it)
                })
        })
    }

    /// Both ends of each link that the verdict is about.
    pub fn subject_ends(&self) -> Vec<(Place, Option<Place>)> {
        let subjects = self.links.iter().filter(|link| link.part == LinkRole::Subject);
        subjects.map(|link| (link.near.place(), link.far.as_ref().map(EndSummary::place))).collect()
    }
}

fn suspects(links: &[LinkSummary], findings: &[Finding]) -> Vec<Place> {
    let subjects: Vec<Place> = links
        .iter()
        .filter(|link| link.part == LinkRole::Subject)
        .map(|link| link.near.place())
        .collect();
    let is_a_sign = |finding: &&Finding| {
        finding.severity > Severity::Note && finding.hypothesis != Hypothesis::Host
    };
    let signs: BTreeSet<&Place> =
        findings.iter().filter(is_a_sign).map(|finding| &finding.link).collect();
    let troubled: BTreeSet<&Place> = findings
        .iter()
        .filter(|it| it.is_trouble() && it.victim_of.is_none())
        .map(|it| &it.link)
        .collect();
    let on_a_path =
        links.iter().filter(|link| link.part == LinkRole::Path).map(|link| link.near.place());
    let subjects = subjects.iter().filter(|place| subjects.len() == 1 || signs.contains(place));
    subjects.cloned().chain(on_a_path.filter(|place| troubled.contains(place))).collect()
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
