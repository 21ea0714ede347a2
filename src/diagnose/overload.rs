//! Who fills an overloaded egress, and whether its traffic is spread as it should be.

use std::collections::BTreeSet;

use super::flows::Flow;
use super::subject::{Fabric, Subject};
use crate::evidence::Place;
use crate::names::{port_key, same_device};
use crate::runbook::LimitName;
use crate::units::Share;

impl Fabric<'_> {
    /// None where the job's hosts are not known.
    pub fn is_in_job(&self, host: &str) -> Option<bool> {
        let question = &self.evidence.question;
        let job = question.symptom.slurm.as_ref().map_or(&question.swept, |job| &job.hosts);
        (!job.is_empty()).then(|| job.iter().any(|member| same_device(member, host)))
    }

    /// A sending NIC's CNPs, from its own captures or from the sweep's survey.
    fn throttled(&self, flow: &Flow) -> Option<Share> {
        flow.throttled.or_else(|| {
            let mut hosts = self.evidence.survey.as_ref()?.hosts();
            let host = hosts.find(|host| same_device(&host.name, &flow.from.device))?;
            let is_named = |name: &String| port_key(name) == port_key(&flow.from.port);
            host.ports.iter().find(|port| port.netdev.iter().any(is_named))?.throttled
        })
    }
}

impl<'a> Subject<'a> {
    /// The hosts' flows that converge on a root.
    ///
    /// Pauses reach bystanders too, but only packets that pass the root are marked. So where it
    /// marks, a host that got no CNPs is a victim, and one that got them is a sender, paused or not.
    pub fn senders(self, root: &'a Flow) -> Vec<&'a Flow> {
        let (fabric, flows) = (self.fabric, &self.fabric.flows);
        let marks = self.reaches(root.marked, LimitName::MarkedShareWhenFull);
        let held: BTreeSet<_> = flows.upstream(root).into_iter().map(|(flow, _)| flow.id).collect();
        let feeders = || flows.entering(&root.from.device).filter(|flow| flow.link != root.link);
        let near: Vec<&Flow> = feeders().collect();
        // An uplink carries only what its own leaf's hosts send.
        let is_an_uplink = !root.to_host && near.iter().any(|flow| flow.from_host);
        let everywhere = fabric.topology.followed.iter().flat_map(|switch| flows.entering(switch));
        let candidates = if is_an_uplink || fabric.topology.followed.is_empty() {
            near
        } else {
            everywhere.filter(|flow| flow.link != root.link).collect()
        };
        let is_a_sender = |flow: &&Flow| match fabric.throttled(flow).filter(|_| marks) {
            Some(cnps) => self.reaches(Some(cnps), LimitName::QuietCnpShare),
            None if held.is_empty() => is_an_uplink && self.reaches(flow.load, LimitName::Load),
            None => held.contains(&flow.id),
        };
        candidates.into_iter().filter(|flow| flow.from_host).filter(is_a_sender).collect()
    }

    /// The lightest member of a root's group, if it carries so much less that hashing is at fault.
    pub fn idle_alternative(self, root: &'a Flow) -> Option<(&'a Flow, Share)> {
        let (own, least) = (root.load?, self.limit(LimitName::LightestMemberShare)?.value);
        let members = self.fabric.flows.group(root).into_iter().filter(|member| !member.is_blocked);
        let loads = members.filter_map(|member| Some((member, member.load?)));
        loads.min_by(|a, b| a.1.0.total_cmp(&b.1.0)).filter(|(_, load)| load.0 < own.0 * least)
    }
}

/// `gpu001 ens1, gpu002 ens1 and 3 more`.
pub(super) fn places_in_words<'p>(places: impl IntoIterator<Item = &'p Place>) -> String {
    const MOST_NAMED: usize = 4;
    let names: Vec<String> = places.into_iter().map(Place::to_string).collect();
    match names.split_at_checked(MOST_NAMED) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", named.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
