//! Widens the judgement of a sweep's few kept hosts to all that it surveyed.

mod causes;
pub(crate) mod fitness;
mod roster;
mod shortlist;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

pub use causes::{FleetSuspect, Shared, SharedKind};
use evidence::{BriefFinding, Gap, Place, SurveyedDevice, SurveyedPort, hostlist};
pub use fitness::{Fitness, Node};
use roster::Roster;
use runbooks::{Hypothesis, Role, RuleId};
pub use shortlist::shortlist;

use crate::rules::rack::Aftermath;
use crate::view::planes::PlaneState;
use crate::view::subject::Fabric;
use crate::{BranchRole, CongestionTree, Finding, Judgement, Severity, Status};

#[derive(Debug, Clone, PartialEq)]
pub struct FleetSummary {
    pub hosts: usize,
    pub links: usize,
    pub switches: usize,
    pub unread: Vec<String>,
    pub suspects: Vec<FleetSuspect>,
}

pub(crate) struct FleetFindings<'a> {
    roster: Roster<'a>,
    suspects: Vec<FleetSuspect>,
    /// The links whose own signs of congestion the whole fleet, or the path, shows to be harmless.
    excused: BTreeSet<Place>,
    /// Only a qualification has any.
    pub nodes: Vec<(Node, Option<BriefFinding>)>,
    fabric: &'a Fabric<'a>,
}

impl<'a> FleetFindings<'a> {
    /// None but for a sweep's last assessment.
    pub fn of(
        findings: &[Finding],
        trees: &[CongestionTree],
        fabric: &'a Fabric<'a>,
    ) -> Option<Self> {
        let survey = fabric.evidence.survey().filter(|survey| !survey.devices.is_empty())?;
        let roster = Roster::of(survey, fabric.evidence);
        let far_of = |link: &Place| Some(&fabric.link(link)?.link.far.as_ref()?.place);
        let named = |link: &Place| {
            roster
                .link(link)
                .or_else(|| roster.link(far_of(link)?))
                .map_or(link, |it| &it.0)
                .clone()
        };
        let mut signs: Vec<BriefFinding> = findings
            .iter()
            .filter_map(Finding::sign)
            .map(|sign| BriefFinding { link: named(&sign.link), ..sign })
            .collect();

        let root_at = |egress: &Place| {
            Some(named(&fabric.flows.leading_root(fabric.flows.from(egress)?).link))
        };
        let (mut victims, mut roles) = (BTreeMap::<Place, Place>::new(), BTreeMap::new());
        for (tree, branch) in trees.iter().flat_map(|it| it.branches.iter().map(move |b| (it, b))) {
            let host = roster.link(&branch.port).or_else(|| roster.link(&branch.toward));
            let link = host.map(|(link, _)| link.clone());
            roles.extend(
                link.clone().zip(Some(branch.role).filter(|it| *it != BranchRole::Transit)),
            );
            victims.extend(link.zip(root_at(&tree.root)));
        }
        for finding in findings {
            let link = roster.link(&named(&finding.link)).map(|(link, _)| link.clone());
            victims.extend(link.zip(finding.victim_of.as_ref().and_then(root_at)));
        }
        let ends =
            fabric.links.iter().flat_map(|link| std::iter::once(&link.near).chain(&link.far));
        let seen_closer: BTreeSet<Place> = ends.map(|end| named(&end.place)).collect();
        let a_root = fabric
            .flows
            .roots()
            .map(|root| named(&root.link))
            .find(|root| signs.iter().any(|it| it.link == *root));
        let judged: BTreeSet<(RuleId, Place)> =
            findings.iter().map(|it| (it.rule, named(&it.link))).collect();
        let plane_root = |link: &Place| {
            let plane =
                fabric.planes.iter().find(|it| it.state == PlaneState::Failed && it.holds(link))?;
            findings
                .iter()
                .find(|it| it.rule == RuleId::PlaneFailed && plane.holds(&it.link))
                .map(|it| it.link.clone())
        };
        let is_settled =
            |sign: &BriefFinding| sign.rule == RuleId::SlowBursts && fabric.has_a_clear_path;
        let own = survey.hosts().flat_map(|host| &host.signs);
        let aftermath = Aftermath::of(findings, own.clone().map(|it| (it.rule, &it.link.device)));
        let is_settled = |sign: &BriefFinding| {
            let is_its_own = sign.rule == RuleId::GpuXid && sign.severity == Severity::Fault;
            is_settled(sign)
                || !is_its_own && aftermath.cause_of(sign.rule, &sign.link.device).is_some()
        };
        let harmless =
            own.filter(|sign| is_settled(sign) || roster.is_of_fan_in(sign, fabric.runbooks));
        let excused = harmless.map(|sign| sign.link.clone()).collect();
        for sign in
            roster.signs(fabric.evidence, fabric.runbooks).into_iter().filter(|it| !is_settled(it))
        {
            let spreads =
                fabric.runbooks.rules.get(&sign.rule).is_some_and(|page| page.spreads_upstream);
            let is_on_a_path = spreads && seen_closer.contains(&sign.link);
            if let Some(root) = plane_root(&sign.link).filter(|_| sign.rule == RuleId::LinkDown) {
                victims.insert(sign.link, root);
            } else if let Some(root) = a_root.as_ref().filter(|_| is_on_a_path) {
                victims.entry(sign.link).or_insert_with(|| root.clone());
            } else if !(judged.contains(&(sign.rule, sign.link.clone()))
                || (spreads && victims.contains_key(&sign.link)))
            {
                signs.push(sign);
            }
        }
        let mut suspects = causes::gather(&signs, &roster);
        for (victim, root) in victims.into_iter().filter(|(victim, root)| victim != root) {
            if let Some(suspect) = suspects.iter_mut().find(|suspect| suspect.links.contains(&root))
            {
                let held = match roles.get(&victim) {
                    Some(BranchRole::Sender) => &mut suspect.senders,
                    Some(BranchRole::Victim) => &mut suspect.victims,
                    _ if suspect.rule == RuleId::Incast => &mut suspect.senders_or_victims,
                    _ => &mut suspect.victims,
                };
                held.push(victim);
            }
        }
        let nodes = fabric
            .evidence
            .question
            .qualify
            .then(|| fitness::nodes(survey, &signs, findings, fabric));
        Some(Self { roster, suspects, excused, nodes: nodes.unwrap_or_default(), fabric })
    }

    fn unread(&self) -> impl Iterator<Item = &SurveyedDevice> + Clone {
        self.roster.survey.hosts().filter(|host| host.unread.is_some())
    }

    pub fn say(&self, key: &str, figures: &[(&str, &dyn Display)]) -> String {
        self.fabric.runbooks.say(&format!("fleet.{key}"), figures)
    }

    /// Nothing is ruled out that is not ruled out on every link of every host.
    pub fn widened(&self, hypothesis: Hypothesis, own: &Judgement) -> Option<Judgement> {
        let survey = self.roster.survey;
        // A small qualification keeps every host, so its own judgement is of them all.
        if !self.nodes.is_empty()
            && survey.kept.len() == survey.hosts().count()
            && self.open_suspect(hypothesis).is_none()
        {
            return None;
        }
        let (status, evidence, next) = self.judge(hypothesis);
        let is_better_known = own.status == Status::Undecided
            && own.link.is_some()
            && (status == Status::RuledOut || self.open_suspect(hypothesis).is_some());
        (own.status != Status::Supported && !is_better_known).then_some(Judgement {
            status,
            evidence,
            next,
            link: None,
        })
    }

    /// Those of the devices whose raw output was not kept.
    pub fn add_gaps(&self, gaps: &mut Vec<Gap>) {
        let is_kept =
            |device: &&SurveyedDevice| self.fabric.topology.device(&device.name).is_some();
        let mut alike: BTreeMap<_, (&Gap, Vec<&str>)> = BTreeMap::new();
        for device in self.roster.survey.devices.iter().filter(|device| !is_kept(device)) {
            for gap in device.gaps.iter().take(if device.unread.is_some() { 1 } else { usize::MAX })
            {
                let own = device.unread.as_ref().map(|_| &device.name);
                alike
                    .entry((gap.kind, &gap.what, own))
                    .or_insert((gap, Vec::new()))
                    .1
                    .push(&device.name);
            }
        }
        let shared = alike
            .into_values()
            .map(|(gap, devices)| Gap { device: hostlist::compress(devices), ..gap.clone() });
        let news: Vec<Gap> = shared.filter(|gap| !gaps.contains(gap)).collect();
        gaps.extend(news);
    }

    fn open_suspect(&self, hypothesis: Hypothesis) -> Option<&FleetSuspect> {
        let mut own = self.suspects.iter().filter(|suspect| suspect.hypothesis == hypothesis);
        own.find(|suspect| suspect.severity == Severity::Fault || suspect.leaves_open)
    }

    /// Each device is surveyed alone, so a host does not know that its far receiver was read.
    fn clean_at_the_switch(&self) -> BTreeSet<&Place> {
        let switches = self.roster.survey.devices.iter().filter(|it| it.role == Role::Switch);
        let ports = switches.flat_map(|switch| switch.ports.iter().map(move |it| (switch, it)));
        let clean = ports.filter(|(_, port)| port.ber_bound.is_some());
        let link = |(switch, port): (&SurveyedDevice, &SurveyedPort)| {
            let by_its_neighbour = || self.roster.link(port.far.as_ref()?);
            Some(&self.roster.link(&switch.place(port)).or_else(by_its_neighbour)?.0)
        };
        clean.filter_map(link).collect()
    }

    fn judge(&self, hypothesis: Hypothesis) -> (Status, String, Option<String>) {
        let (links, hosts) = (&self.roster.links, self.roster.survey.hosts().count());
        let undecided = |evidence, next| (Status::Undecided, evidence, Some(next));
        if let Some(suspect) = self.open_suspect(hypothesis) {
            return undecided(
                suspect.statement.clone(),
                self.say("next-look", &[("link", &suspect.links[0])]),
            );
        }
        if hypothesis == Hypothesis::Host && !self.nodes.is_empty() {
            return undecided(self.say("host-idle", &[]), self.say("next-wide", &[]));
        }
        if !Hypothesis::COUNTED.contains(&hypothesis) && self.nodes.is_empty() {
            return undecided(
                self.say(&format!("{hypothesis}-wide"), &[]),
                self.say("next-wide", &[]),
            );
        }
        let mut open: Vec<_> =
            links.iter().filter(|(_, port)| !port.ruled_out.contains(&hypothesis)).collect();
        if hypothesis == Hypothesis::SignalIntegrity {
            let clean = self.clean_at_the_switch();
            let was_read_closer = |link: &Place| {
                let far =
                    self.fabric.link(link).and_then(|it| it.near_side(self.fabric).reversed());
                far.is_some_and(|far| matches!(crate::hypotheses::receiver_bound(far), Ok(Some(_))))
            };
            let is_clean = |link: &Place| clean.contains(link) || was_read_closer(link);
            open.retain(|(link, port)| !(port.ber_bound.is_some() && is_clean(link)));
        }
        if hypothesis == Hypothesis::Congestion {
            open.retain(|(link, port)| !(port.load().is_some() && self.excused.contains(link)));
        }
        let unread = hostlist::compress(self.unread().map(|host| host.name.as_str()));
        let reason = open.iter().find_map(|(link, port)| {
            Some((link, port.open.iter().find(|it| it.hypothesis == hypothesis)?))
        });
        let (all, count) = (links.len(), open.len());
        match reason {
            Some((link, open)) => {
                let figures: [(&str, &dyn Display); 4] =
                    [("count", &count), ("all", &all), ("link", link), ("why", &open.why)];
                undecided(
                    self.say("some-open", &figures),
                    open.next.clone().unwrap_or_else(|| self.say("next-look", &[("link", link)])),
                )
            }
            None if !unread.is_empty() => undecided(
                self.say("unread", &[("all", &(all - count)), ("hosts", &unread)]),
                self.say("next-unread", &[("hosts", &unread)]),
            ),
            None => match open.first() {
                Some((link, _)) => undecided(
                    self.say("masked", &[("link", link)]),
                    self.say("next-look", &[("link", link)]),
                ),
                None => (
                    Status::RuledOut,
                    self.say(
                        &format!("{hypothesis}-ruled-out"),
                        &[("all", &all), ("hosts", &hosts)],
                    ),
                    None,
                ),
            },
        }
    }

    /// The worst suspect, if it is of this rule and on several links.
    pub fn leading_suspect(&self, rule: RuleId) -> Option<&FleetSuspect> {
        self.suspects.first().filter(|it| it.rule == rule && it.links.len() > 1)
    }

    /// How far a rule's finding reaches, and the step that goes before any one link's.
    pub fn reach_of(&self, rule: RuleId) -> Option<(String, Option<String>)> {
        let suspect = self.leading_suspect(rule)?;
        let count = suspect.links.len();
        let Some(shared) = &suspect.shared else {
            return Some((self.say("shared-nothing", &[("count", &count)]), None));
        };
        let figures: [(&str, &dyn Display); 3] =
            [("count", &count), ("of", &shared.of), ("name", &shared.name)];
        let say = |part| self.say(&format!("{part}-{}", shared.kind), &figures);
        Some((say("shared"), Some(say("next"))))
    }

    /// The worst suspect, if it stands in the way of an all-clear.
    pub fn unconfirmed(&self) -> Option<&FleetSuspect> {
        self.suspects.first().filter(|it| it.severity == Severity::Fault || it.leaves_open)
    }

    pub fn summary(self) -> FleetSummary {
        let survey = self.roster.survey;
        let is_a_read_switch =
            |device: &&SurveyedDevice| device.role == Role::Switch && device.unread.is_none();
        FleetSummary {
            hosts: survey.hosts().count(),
            links: self.roster.links.len(),
            switches: survey.devices.iter().filter(is_a_read_switch).count(),
            unread: self.unread().map(|host| host.name.clone()).collect(),
            suspects: self.suspects,
        }
    }
}
