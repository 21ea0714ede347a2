//! Turns findings and hypotheses into the one answer.

mod hosts;
mod nodes;
mod now;
mod overall;
mod whereabouts;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use evidence::{Gap, GapKind, Place};
use fabric_doctor_parsers::{Kind, Metric};
pub use now::DoNow;
pub(crate) use overall::{overall, reopen};
use runbooks::{Hypothesis, LimitName, Reason, RuleId};

use crate::finding::sentences;
use crate::fleet::FleetFindings;
use crate::hypotheses::EndToEnd;
use crate::topology::{ComponentKind, ExpectedBy, LinkRole, Machine, Topology};
use crate::view::machine::Host;
use crate::view::pace::FanIn;
use crate::view::rails::part;
use crate::view::subject::{Fabric, Subject};
use crate::{Confidence, Cost, Finding, HostPart, Judgement, LinkSummary, Status, hypotheses};

/// What the sources meant to read and did not.
pub struct Shortfall {
    pub gaps: Vec<Gap>,
    /// Some of it was never tried, and might have held a doubt.
    pub is_cut_short: bool,
    /// A kernel's log does not reach back to the symptom.
    pub log_is_too_short: bool,
}

/// A round after its rules have run.
#[derive(Clone, Copy)]
pub(crate) struct Weighed<'a> {
    pub findings: &'a [Finding],
    pub links: &'a [LinkSummary],
    pub hosts: &'a [crate::view::machine::Host<'a>],
    pub fleet: Option<&'a crate::fleet::FleetFindings<'a>>,
    pub fabric: &'a Fabric<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Signature {
    SignalIntegrity,
    Congestion,
    Configuration,
    Host,
    NoFaultFound,
    Inconclusive,
}

impl From<Hypothesis> for Signature {
    fn from(hypothesis: Hypothesis) -> Self {
        match hypothesis {
            Hypothesis::SignalIntegrity => Self::SignalIntegrity,
            Hypothesis::Congestion => Self::Congestion,
            Hypothesis::Configuration => Self::Configuration,
            Hypothesis::Host => Self::Host,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub signature: Signature,
    pub confidence: Confidence,
    pub location: Location,
    pub statement: String,
    pub refuted_if: String,
    pub next: String,
    pub now: Option<DoNow>,
    pub rule: Option<RuleId>,
    pub cost: Option<Cost>,
    pub undecided: Vec<Hypothesis>,
}

/// A link is named by its near end, wherever on it the fault showed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Location {
    pub device: Option<String>,
    pub port: Option<String>,
    pub netdev: Option<String>,
    pub far: Option<Place>,
    pub seen_at: Option<Place>,
    pub lane: Option<u16>,
    pub suspect: Option<String>,
    pub part: Option<HostPart>,
    pub ranks: Vec<u32>,
    pub pods: Vec<String>,
    pub tray: Option<String>,
    pub subject: Option<String>,
    pub whereabouts: Vec<String>,
}

impl Location {
    fn of_link(link: &LinkSummary) -> Self {
        let near = &link.near;
        Self {
            device: Some(near.device.clone()),
            port: Some(near.rdma_device.clone().unwrap_or_else(|| near.port.clone())),
            netdev: near.netdev.clone(),
            far: link.far.as_ref().map(crate::EndSummary::place),
            ..Self::default()
        }
    }
}

/// The one place where a verdict is made.
pub(crate) fn decide(
    round: Weighed<'_>,
    hypotheses: &BTreeMap<Hypothesis, Judgement>,
    gaps: &[Gap],
) -> Verdict {
    let Weighed { findings, links, fleet, fabric, hosts } = round;
    let undecided = hypotheses.iter().filter(|(_, it)| it.status == Status::Undecided);
    let undecided = undecided.map(|(hypothesis, _)| *hypothesis).collect();
    let decision = Decision { findings, hypotheses, links, gaps, fleet, hosts, fabric, undecided };
    let fault = findings.iter().find(|finding| finding.is_fault());
    let mut verdict =
        fault.map_or_else(|| decision.without_a_fault(), |fault| decision.of_fault(fault));
    verdict.now = decision.do_now(&verdict, fault);
    if let Some(node) = &verdict.location.device {
        let pods = fabric.evidence.question.symptom.pods_on(node);
        verdict.location.pods = pods.map(|pod| pod.name.clone()).collect();
        let mut trays = crate::view::machine::trays(hosts, fabric).into_iter();
        verdict.location.tray = trays.find(|tray| tray.host == *node).and_then(|it| it.in_words());
    }
    verdict
}

struct Decision<'a, 'f> {
    findings: &'f [Finding],
    hypotheses: &'a BTreeMap<Hypothesis, Judgement>,
    links: &'f [LinkSummary],
    gaps: &'a [Gap],
    fleet: Option<&'f FleetFindings<'f>>,
    hosts: &'f [Host<'f>],
    fabric: &'f Fabric<'f>,
    undecided: Vec<Hypothesis>,
}

impl Decision<'_, '_> {
    fn of_fault(&self, fault: &Finding) -> Verdict {
        let mut location = Location {
            seen_at: Some(fault.seen_at.clone()),
            lane: fault.lane,
            suspect: fault.suspect.clone(),
            ..self.location_of(fault)
        };
        // Between two switches neither end is the near one, so the end that showed it goes first.
        let is_on_a_path =
            self.fabric.link(&fault.link).is_some_and(|link| link.link.part == LinkRole::Path);
        if is_on_a_path && fault.seen_at != fault.link {
            let Place { device, port } = fault.seen_at.clone();
            (location.device, location.port, location.far) =
                (Some(device), Some(port), Some(fault.link.clone()));
        }
        location.subject = self.subject_of(fault);
        if location.subject.is_none() {
            location.whereabouts = self.whereabouts(fault, &location);
        }
        let tested = self.findings.iter().find(|it| {
            let is_of_the_test =
                self.fabric.runbooks.rules.get(&it.rule).is_some_and(|page| page.of_test_traffic);
            is_of_the_test && it.link == fault.link && it.rule != fault.rule
        });
        let is_said_twice = fault.rule == RuleId::DimLane
            && fault.reasoning.as_ref().is_some_and(|it| it.contains(&fault.measure.shown));
        let (reach, first_step) = self.fleet.and_then(|fleet| fleet.reach_of(fault.rule)).unzip();
        Verdict {
            signature: fault.hypothesis.into(),
            confidence: fault.confidence,
            location,
            statement: sentences([
                Some(&fault.statement).filter(|_| !is_said_twice),
                fault.reasoning.as_ref(),
                tested.map(|it| &it.statement),
                reach.as_ref(),
            ]),
            refuted_if: fault.refuted_if.clone(),
            next: sentences([first_step.flatten().as_ref(), fault.steps.first()]),
            now: None,
            rule: Some(fault.rule),
            cost: fault.cost.clone(),
            undecided: self.undecided.clone(),
        }
    }

    /// What is at fault, where that is more than the link or part that showed it.
    fn subject_of(&self, fault: &Finding) -> Option<String> {
        let own = self.fabric.runbooks.rules.get(&fault.rule)?.subject.as_ref().map(|subject| {
            subject.fill(|blank| match blank {
                "port" => Some(fault.seen_at.to_string()),
                figure => fault.figures.get(figure).cloned(),
            })
        });
        own.or_else(|| {
            let suspect = self.fleet?.leading_suspect(fault.rule)?;
            let shared = suspect.shared.as_ref().filter(|_| fault.part.is_none())?;
            let kind = shared.kind.to_string().replace('-', " ");
            Some(format!("{} links of {kind} {}", suspect.links.len(), shared.name))
        })
    }

    fn location_of(&self, finding: &Finding) -> Location {
        let (link, part) = (&finding.link, finding.part.clone());
        let location = rail_location(finding, self.fabric.topology).unwrap_or_else(|| {
            if self.fabric.link(link).is_some() {
                Location { part, ..self.location(Some(link)) }
            } else {
                let device = Some(link.device.clone()).filter(|device| !device.is_empty());
                Location { device, part, ..Location::default() }
            }
        });
        let effects = self.findings.iter().filter(|it| it.explained_by == Some(finding.rule));
        let blaming = std::iter::once(finding).chain(effects).find(|it| !it.ranks.is_empty());
        Location { ranks: blaming.map(|it| it.ranks.clone()).unwrap_or_default(), ..location }
    }

    fn all_clear(&self) -> Verdict {
        let is_sure = !self.undecided.contains(&Hypothesis::Configuration);
        let confidence = if is_sure { Confidence::High } else { Confidence::Medium };
        let clear = self.worded(Signature::NoFaultFound, confidence, "no-fault", None, &[]);
        if let Some((fleet, open)) = self.fleet.and_then(|it| Some((it, it.unconfirmed()?))) {
            return Verdict {
                signature: Signature::Inconclusive,
                statement: fleet.say("unconfirmed", &[("finding", &open.statement)]),
                next: fleet.say("next-look", &[("link", &open.links[0])]),
                ..clear
            };
        }
        if self.bandwidth().is_some_and(|finding| finding.reason == Reason::AtLineRate) {
            return Verdict {
                next: self.fabric.runbooks.say("verdict.at-line-rate-next", &[]),
                ..clear
            };
        }
        clear
    }

    fn bandwidth(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.rule == RuleId::BusBandwidth)
    }

    fn without_a_fault(&self) -> Verdict {
        if let Some(nodes @ [(worst, sign), ..]) = self.fleet.map(|fleet| &fleet.nodes[..]) {
            return self.of_the_worst(worst, sign.as_ref(), nodes.len());
        }
        let question = &self.fabric.evidence.question;
        let has_symptom = self.fabric.has_symptom();
        // A sign of trouble counts whatever was asked, unlike a switch that was simply not read.
        let doubts = self
            .findings
            .iter()
            .filter(|finding| finding.settled_by.is_some() && !self.is_a_bystander(&finding.link));
        let (unweighed, weighed): (Vec<_>, Vec<_>) =
            doubts.partition(|it| it.rule == RuleId::UnexplainedSign);
        if let Some(doubt) = weighed.first() {
            return self.in_doubt(doubt);
        }
        if self.is_about_hosts_alone() && question.only != [Hypothesis::Host] {
            let alone =
                || self.worded(Signature::Inconclusive, Confidence::Low, "host-only", None, &[]);
            return unweighed.first().map_or_else(alone, |doubt| self.in_doubt(doubt));
        }
        if let Some(open) = self.required().find(|hypothesis| self.undecided.contains(hypothesis)) {
            return self.still_open(open);
        }
        if let Some(doubt) = unweighed.first() {
            return self.in_doubt(doubt);
        }
        if let Some(unread) = self.fabric.evidence.intake.unread().next() {
            let figures: [(&str, &dyn Display); 1] = [("place", &unread.place())];
            return self.worded(
                Signature::Inconclusive,
                Confidence::Low,
                "unread-text",
                None,
                &figures,
            );
        }
        if !has_symptom {
            return self.all_clear();
        }
        if let Some(elsewhere) = self.findings.iter().find(|finding| finding.fault_on_control) {
            let figures: [(&str, &dyn Display); 2] =
                [("finding", &elsewhere.statement), ("port", &elsewhere.link.port)];
            return self.worded(
                Signature::Inconclusive,
                Confidence::Low,
                "fault-elsewhere",
                None,
                &figures,
            );
        }
        if !question.only.is_empty() && question.only.len() < Hypothesis::ALL.len() {
            return self.worded(
                Signature::Inconclusive,
                Confidence::Low,
                "symptom-unexplained",
                None,
                &[],
            );
        }
        self.by_elimination()
    }

    /// What must be ruled out: before an all-clear or, with a symptom, before the host is blamed.
    fn required(&self) -> impl Iterator<Item = Hypothesis> {
        let only = &self.fabric.evidence.question.only;
        let has_symptom = self.fabric.has_symptom();
        let is_narrowed = !only.is_empty() && (!has_symptom || only.len() < Hypothesis::ALL.len());
        let all: &[Hypothesis] = match () {
            () if is_narrowed => only,
            () if has_symptom => &Hypothesis::OF_THE_NETWORK,
            () => &Hypothesis::COUNTED,
        };
        all.iter().copied()
    }

    /// Pasted output of a host's parts, in which at most a NIC's PCIe link or its log lines show.
    fn is_about_hosts_alone(&self) -> bool {
        let is_of_the_host = |metric: Metric| {
            metric.kind() == Kind::Event
                || ["pcie.", "port.", "device."].iter().any(|it| metric.name().starts_with(it))
        };
        self.fabric.evidence.coverage.is_excerpt()
            && self.fabric.topology.devices.iter().any(Machine::was_read)
            && self.fabric.subjects().all(|it| it.end.port.facts.metrics().all(is_of_the_host))
    }

    fn in_doubt(&self, doubt: &Finding) -> Verdict {
        let figures: [(&str, &dyn Display); 2] =
            [("finding", &doubt.statement), ("open", &doubt.hypothesis.in_words())];
        let verdict = self.worded(
            Signature::Inconclusive,
            Confidence::Low,
            "doubt",
            Some(&doubt.link),
            &figures,
        );
        let location =
            if self.fleet.is_some() { verdict.location.clone() } else { self.location_of(doubt) };
        let next = self.blocker().or_else(|| doubt.settled_by.clone());
        Verdict { location, next: next.unwrap_or_else(|| verdict.next.clone()), ..verdict }
    }

    /// With a device lost or a tool hung, reading again settles nothing until that is mended.
    fn blocker(&self) -> Option<String> {
        let devices: BTreeSet<&String> = self.subjects().map(|link| &link.near.device).collect();
        let mut own =
            self.gaps.iter().filter(|gap| devices.is_empty() || devices.contains(&gap.device));
        let gap = own.find(|gap| gap.kind <= GapKind::TimedOut && gap.kind != GapKind::UnsafeName);
        gap.map(|gap| gap.how.clone())
    }

    fn by_elimination(&self) -> Verdict {
        let inconclusive = |key, link, figures: &[(&str, &dyn Display)]| {
            self.worded(Signature::Inconclusive, Confidence::Low, key, link, figures)
        };
        // An average hides when flaps happened: all of them may be the symptom's.
        let could_be_recent = |finding: &&Finding| {
            finding.rule == RuleId::OldFlaps
                && matches!(finding.reason, Reason::Several | Reason::SeveralUndated)
                && self.is_subject(&finding.link)
        };
        if let Some(flaps) = self.findings.iter().find(could_be_recent) {
            return inconclusive(
                "undated-flaps",
                Some(&flaps.link),
                &[("finding", &flaps.statement)],
            );
        }
        // Hops between switches have no end-to-end counters of their own; their hosts speak for them.
        let has_hosts = self.fabric.subjects().any(|subject| subject.end.is_host());
        let speaks =
            |subject: &Subject<'_>| subject.is_near() && (subject.end.is_host() || !has_hosts);
        for near in self.fabric.subjects().filter(speaks) {
            let place = &near.end.place;
            match near.end.is_host().then(|| hypotheses::end_to_end_sign(near)) {
                Some(EndToEnd::Quiet) => {}
                Some(EndToEnd::Sign(sign)) => {
                    return inconclusive(
                        "further-along",
                        Some(place),
                        &[("sign", &sign), ("port", place)],
                    );
                }
                _ => return inconclusive("path-unread", Some(place), &[("port", place)]),
            }
        }
        let is_unproven = |nic: &Subject<'_>| {
            self.fabric.pace.fan_in(Some(&nic.end.place)) != FanIn::Yes
                && nic.directions_in_use().any(|it| !nic.sends_at(it, LimitName::AtSpeed))
        };
        if let Some(nic) = self.fabric.subjects().filter(speaks).find(is_unproven) {
            return inconclusive("rate-unseen", Some(&nic.end.place), &[("port", &nic.end.place)]);
        }
        let verdict = self.worded(Signature::Host, Confidence::Low, "by-elimination", None, &[]);
        let question = &self.fabric.evidence.question;
        if question.more_hosts.is_empty() {
            return verdict;
        }
        // Elimination favours none of several hosts.
        let hosts = question.hosts().cloned().collect::<Vec<_>>().join(", ");
        let which = self.fabric.runbooks.say("verdict.which-host", &[("hosts", &hosts)]);
        let statement = format!("{} {which}", verdict.statement);
        Verdict { statement, location: Location::default(), ..verdict }
    }

    fn still_open(&self, hypothesis: Hypothesis) -> Verdict {
        let judgement = &self.hypotheses[&hypothesis];
        let figures: [(&str, &dyn Display); 2] =
            [("open", &hypothesis.in_words()), ("why", &judgement.evidence.trim_end_matches('.'))];
        let shared_by_all = self.subjects().all(|link| {
            link.hypotheses.get(&hypothesis).is_some_and(|own| own.status == Status::Undecided)
        });
        let link = judgement.link.as_ref().filter(|_| !shared_by_all);
        let verdict = self.worded(Signature::Inconclusive, Confidence::Low, "open", link, &figures);
        let next = self.blocker().or_else(|| judgement.next.clone());
        Verdict { next: next.unwrap_or(verdict.next), ..verdict }
    }

    fn worded(
        &self,
        signature: Signature,
        confidence: Confidence,
        key: &str,
        link: Option<&Place>,
        figures: &[(&str, &dyn Display)],
    ) -> Verdict {
        let with_status = |status| {
            let judged = self.hypotheses.iter().filter(|(_, judgement)| judgement.status == status);
            judged.map(|(hypothesis, _)| hypothesis.in_words()).collect::<Vec<_>>().join(", ")
        };
        let say =
            |key: &str, figures: &[(&str, &dyn Display)]| self.fabric.runbooks.say(key, figures);
        let sentence = |key, list: String| {
            if list.is_empty() { list } else { format!(" {}", say(key, &[("list", &list)])) }
        };
        let ruled_out = sentence("verdict.list-ruled-out", with_status(Status::RuledOut));
        let undecided = sentence("verdict.list-undecided", with_status(Status::Undecided));
        let figures = [figures, &[("ruled_out", &ruled_out), ("undecided", &undecided)]].concat();
        let [statement, refuted_if, next] = ["statement", "refuted-if", "next"]
            .map(|part| say(&format!("verdict.{key}-{part}"), &figures));
        Verdict {
            signature,
            confidence,
            location: self.fleet.map_or_else(
                || self.location(link),
                |fleet| {
                    let link = fleet.unconfirmed().map(|suspect| suspect.links[0].clone());
                    let (device, port) = link.map(|link| (link.device, link.port)).unzip();
                    Location { device, port, ..Location::default() }
                },
            ),
            statement: sentences([self.bandwidth().map(|it| &it.statement), Some(&statement)]),
            refuted_if,
            next,
            now: None,
            rule: None,
            cost: None,
            undecided: self.undecided.clone(),
        }
    }

    fn subjects(&self) -> impl Iterator<Item = &LinkSummary> {
        self.links.iter().filter(|link| link.part == LinkRole::Subject)
    }

    /// A control's or a baseline's link.
    fn is_a_bystander(&self, near: &Place) -> bool {
        self.fabric.link(near).is_some() && !self.is_subject(near)
    }

    fn is_subject(&self, near: &Place) -> bool {
        self.fabric
            .link(near)
            .is_some_and(|link| matches!(link.link.part, LinkRole::Subject | LinkRole::Path))
    }

    /// The link meant; else the only link; else just the device.
    fn location(&self, near: Option<&Place>) -> Location {
        let question = &self.fabric.evidence.question;
        let only_link = || self.subjects().next().filter(|_| self.subjects().count() == 1);
        let link =
            self.links.iter().find(|link| Some(&link.near.place()) == near).or_else(only_link);
        let first_device = || {
            self.subjects()
                .next()
                .map(|link| &*link.near.device)
                .or(self.hosts.first().map(Host::name))
                .map(str::to_owned)
        };
        let device =
            || question.host.clone().or_else(|| question.switch.clone()).or_else(first_device);
        link.map_or_else(|| Location { device: device(), ..Location::default() }, Location::of_link)
    }
}

/// The finding is about its host, where a retest counts the rails. The verdict names the rail.
fn rail_location(finding: &Finding, topology: &Topology<'_>) -> Option<Location> {
    let host =
        topology.device(&finding.link.device).filter(|_| finding.rule == RuleId::RailMissing)?;
    let rail = host.roll.as_ref()?.missing.first()?;
    let part = match (&rail.name, &rail.witness) {
        (Some(name), _) => Some(part(ComponentKind::Nic, name, rail.pci.as_ref())),
        (None, ExpectedBy::Gpu { name, pci, .. }) => {
            Some(part(ComponentKind::Gpu, name, pci.as_ref()))
        }
        (None, _) => None,
    };
    Some(Location {
        device: Some(host.name.clone()),
        port: rail.name.clone(),
        part,
        ..Location::default()
    })
}
