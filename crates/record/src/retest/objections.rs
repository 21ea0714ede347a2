//! Why a quiet reading may prove nothing: it is of other hardware, or is no later than the fault.

use std::collections::BTreeSet;

use diagnose::topology::{ComponentKind, LinkRole};
use diagnose::{Assessment, Criterion, Finding, HostPart, LinkSummary};
use evidence::{Place, port_key, same_device};
use runbooks::{Hypothesis, Role, RuleId};

use super::RetestOutcome::NotFixed;
use super::criteria::{RetestContext, hypothesis_of, is_at_a_port, place_in};
use super::identity::Identity;
use super::pairing::LinkPair;
use super::readings::{Readings, Staleness};
use super::say;
use crate::comparison::RetestNeed;

/// What would mend it, and the objection in words.
type Objection = (RetestNeed, String);

impl RetestContext<'_> {
    /// `place` is where the retest measures the criterion.
    pub fn objection(
        &self,
        criterion: &Criterion,
        place: Option<&Place>,
        is_measured: bool,
    ) -> Option<Objection> {
        let of_readings = || self.poor_readings(criterion, place?, is_measured);
        self.other_hardware(criterion, place).or_else(of_readings)
    }

    fn other_hardware(&self, criterion: &Criterion, place: Option<&Place>) -> Option<Objection> {
        if !is_at_a_port(self.pairing, criterion) {
            return self.other_part(criterion, criterion.part.as_ref()?);
        }
        let pair = self.pairing.pair(&criterion.link)?;
        // A switch port that is read by itself is known by its own name.
        let is_at_the_switch = criterion.place != criterion.link
            && place.is_some_and(|now| port_key(&now.port) == port_key(&criterion.place.port));
        let objection = self.other_port(pair).filter(|_| !is_at_the_switch);
        objection.or_else(|| {
            let (old, new) = (&pair.old.near, &pair.now()?.near);
            let (was, is) = (old.speed_gbps?, new.speed_gbps?);
            // Slowing one end down may be the very mend of a wrong setting.
            let may_be_meant = hypothesis_of(criterion) == Some(Hypothesis::Configuration)
                && old.model == new.model;
            (is < was && !may_be_meant)
                .then(|| (RetestNeed::FullSpeed, say("slower", &[("was", &was), ("is", &is)])))
        })
    }

    fn other_port(&self, pair: LinkPair<'_>) -> Option<Objection> {
        let port = pair.old.near.place();
        let described = |link: &LinkSummary| {
            let (end, far) = (&link.near, link.far.as_ref());
            let names = [&end.pci_address, &end.netdev, &end.mac, &end.guid, &end.model];
            let far = far.map(|far| format!("to {}", far.place()));
            names.into_iter().flatten().take(2).chain(&far).cloned().collect::<Vec<_>>().join(", ")
        };
        let was = described(pair.old);
        match pair.new {
            Some((Identity::Same, _)) => None,
            Some((Identity::Unproven, _)) => {
                Some((RetestNeed::Identity, say("only-a-name", &[("port", &port), ("was", &was)])))
            }
            Some((Identity::Other, new)) => Some((
                RetestNeed::SameHardware,
                say("other-port", &[("port", &port), ("was", &was), ("is", &described(new))]),
            )),
            None => {
                let mut links = self.trial.assessment.links.iter();
                // A host lists all of its NICs. A switch is asked about a few ports only.
                let was_listed = !self.trial.evidence.coverage.is_excerpt()
                    && pair.old.near.role == Some(Role::Host)
                    && links.any(|it| it.part != LinkRole::Path && it.near.device == port.device);
                was_listed.then(|| (RetestNeed::SameHardware, say("port-gone", &[("port", &port)])))
            }
        }
    }

    fn other_part(&self, criterion: &Criterion, part: &HostPart) -> Option<Objection> {
        let host = &criterion.place.device;
        // When a GPU is lost, the next one takes its number.
        if part.kind == ComponentKind::Gpu && part.pci_address.is_none() {
            let gpus = |assessment: &Assessment| {
                let places = assessment.checks.iter().map(|check| &check.place);
                let own = places.filter(|it| it.device == *host && it.port.starts_with("gpu"));
                own.collect::<BTreeSet<_>>().len()
            };
            let (was, is) = (gpus(&self.diagnosis.assessment), gpus(self.trial.assessment));
            return (0 < is && is < was).then(|| {
                (RetestNeed::SameHardware, say("fewer-gpus", &[("was", &was), ("is", &is)]))
            });
        }
        let logs = self.trial.evidence.question.symptom.logs.as_ref()?;
        let is_absent = !logs.hosts.iter().any(|named| same_device(named, host));
        (matches!(
            criterion.rule,
            RuleId::NcclOnSockets | RuleId::NcclNoGpudirect | RuleId::NcclFewerNics
        ) && is_absent)
            .then(|| (RetestNeed::HostsLogs, say("other-job", &[("host", host)])))
    }

    fn poor_readings(
        &self,
        criterion: &Criterion,
        place: &Place,
        is_measured: bool,
    ) -> Option<Objection> {
        if !self.trial.is_saved() {
            return None;
        }
        let now = Readings::at(place, self.trial.evidence, self.trial.assessment);
        let failed = self.earlier.iter().filter(|(_, round, _)| round.outcome == Some(NotFixed));
        let failed =
            failed.filter_map(|(_, round, pairing)| Some((*round, place_in(pairing, criterion)?)));
        let mut faulty = std::iter::once((self.diagnosis, criterion.place.clone())).chain(failed);
        let stale = faulty.find_map(|(round, then)| {
            now.staleness(&Readings::at(&then, &round.evidence, &round.assessment), round)
        });
        // Only a setting can be judged from output that counts nothing.
        let needs_two = is_measured
            && hypothesis_of(criterion) == Some(Hypothesis::SignalIntegrity)
            || !now.counters.is_empty();
        of_saved(stale, needs_two && !now.are_two())
    }

    /// A sign of trouble that the diagnosis did not have, or a load that failed. The repair itself
    /// takes the link down, so its count of earlier flaps is no news.
    pub fn new_doubt(&self) -> Option<Objection> {
        let (then, now) = (&self.diagnosis.assessment, self.trial.assessment);
        let was_known = |doubt: &Finding| {
            let is_alike = |old: &Finding| old.rule == doubt.rule && old.link == doubt.link;
            then.findings
                .iter()
                .any(|old| is_alike(old) && old.settled_by.is_some() && old.explained_by.is_none())
        };
        let is_a_bystander = |doubt: &Finding| {
            now.links
                .iter()
                .any(|link| link.near.place() == doubt.link && link.part != LinkRole::Subject)
        };
        let mut doubts = now.findings.iter().filter(|it| it.settled_by.is_some());
        let doubt = doubts.find(|it| {
            it.rule == RuleId::LoadFailed
                || !(it.rule == RuleId::OldFlaps || was_known(it) || is_a_bystander(it))
        })?;
        let need = if doubt.rule == RuleId::LoadFailed {
            RetestNeed::SoundLoad
        } else {
            RetestNeed::NoSign
        };
        Some((need, say("new-sign", &[("finding", &doubt.statement.trim_end_matches('.'))])))
    }

    /// What is wrong with the links that no criterion is about. With no criteria, the whole verdict
    /// is the proof, so every link of the diagnosis must have been read again.
    pub fn objection_to_the_rest(&self, has_criteria: bool) -> Option<Objection> {
        let is_a_sweep = self.diagnosis.evidence.coverage.is_brief();
        let is_pasted = self.trial.evidence.coverage.is_excerpt();
        let pairs = self.pairing.pairs().filter(|pair| pair.old.part == LinkRole::Subject);
        pairs.filter(|_| !(has_criteria && is_pasted)).find_map(|pair| {
            let port = pair.old.near.place();
            let objection = self.other_port(pair);
            if has_criteria || objection.is_some() {
                return objection;
            }
            let Some(link) = pair.now() else {
                return (!is_a_sweep)
                    .then(|| (RetestNeed::NewReadings, say("port-unread", &[("port", &port)])));
            };
            let now = Readings::at(&link.near.place(), self.trial.evidence, self.trial.assessment);
            let then = Readings::at(&port, &self.diagnosis.evidence, &self.diagnosis.assessment);
            let stale = now.staleness(&then, self.diagnosis);
            of_saved(stale, !now.counters.is_empty() && !now.are_two())
                .filter(|_| self.trial.is_saved())
        })
    }
}

fn of_saved(stale: Option<Staleness>, lacks_a_second: bool) -> Option<Objection> {
    let why = stale.map(|stale| stale.to_string());
    let why = why.or_else(|| lacks_a_second.then(|| "one-reading".to_owned()))?;
    Some((RetestNeed::NewReadings, say(&why, &[])))
}
