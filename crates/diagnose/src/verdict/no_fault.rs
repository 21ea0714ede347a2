//! The verdict when no rule found a fault: all clear, still open, or the host by elimination.

use std::collections::BTreeSet;
use std::fmt::Display;

use evidence::{GapKind, Place};
use fabric_doctor_parsers::{Kind, Metric};
use runbooks::{Hypothesis, LimitName, Reason, RuleId};

use super::{Decision, Location, Signature, Verdict};
use crate::hypotheses::EndToEnd;
use crate::topology::{LinkRole, Machine};
use crate::view::pace::FanIn;
use crate::view::subject::Subject;
use crate::{Confidence, Finding, Status, hypotheses};

impl Decision<'_, '_> {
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

    pub(super) fn without_a_fault(&self) -> Verdict {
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

    /// A control's or a baseline's link.
    fn is_a_bystander(&self, near: &Place) -> bool {
        self.fabric.link(near).is_some() && !self.is_subject(near)
    }

    fn is_subject(&self, near: &Place) -> bool {
        self.fabric
            .link(near)
            .is_some_and(|link| matches!(link.link.part, LinkRole::Subject | LinkRole::Path))
    }
}
