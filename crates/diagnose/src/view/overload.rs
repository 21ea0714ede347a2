//! Who fills an overloaded egress, and whether its traffic is spread as it should be.

use std::collections::BTreeSet;

use basics::Share;
use evidence::{Place, SurveyedDevice, SurveyedPort, port_key, same_device};
use runbooks::{LimitName, Reason};

use crate::Confidence;
use crate::view::flows::Flow;
use crate::view::outcome::Outcome;
use crate::view::subject::{Fabric, Subject};

impl Fabric<'_> {
    /// None where the job's hosts, or this one's name, are not known.
    pub fn is_in_job(&self, host: &str) -> Option<bool> {
        let question = &self.evidence.question;
        let job = question.symptom.slurm.as_ref().map_or(&question.swept, |job| &job.hosts);
        // An InfiniBand adapter goes by `HOST ADAPTER GUID`, unless it kept its maker's description.
        let words: Vec<&str> = host.split(' ').collect();
        let is_a_member = job.iter().any(|member| same_device(member, words[0]));
        let names_a_host = matches!(words.len(), 1 | 3);
        (is_a_member || (names_a_host && !job.is_empty())).then_some(is_a_member)
    }

    /// A sending NIC's CNPs, from its own captures or from the sweep's survey.
    fn throttled(&self, flow: &Flow) -> Option<Share> {
        flow.throttled.or_else(|| self.surveyed(&flow.from)?.1.throttled)
    }

    /// A host's port by the name that the sweep gave it. LLDP knows only its netdev.
    pub fn as_swept(&self, announced: &Place) -> Place {
        self.surveyed(announced).map_or_else(|| announced.clone(), |(host, port)| host.place(port))
    }

    fn surveyed(&self, announced: &Place) -> Option<(&SurveyedDevice, &SurveyedPort)> {
        let mut hosts = self.evidence.survey()?.hosts();
        let host = hosts.find(|host| same_device(&host.name, &announced.device))?;
        let is_named = |name: &String| port_key(name) == port_key(&announced.port);
        Some((host, host.ports.iter().find(|port| port.netdev.iter().any(is_named))?))
    }
}

impl<'a> Subject<'a> {
    /// The hosts' flows that are known to converge on a root.
    ///
    /// A switch pauses only the ports whose packets it holds, so a host that the root's own switch
    /// pauses is a sender. Further off, pauses reach bystanders too, and so do the marks of paused
    /// queues: there, CNPs tell a sender only where nothing but the root marks.
    pub fn senders(self, root: &'a Flow) -> Vec<&'a Flow> {
        let (fabric, flows) = (self.fabric, &self.fabric.flows);
        let marks = |flow: &Flow| self.reaches(flow.marked, LimitName::QuietCnpShare);
        let upstream = flows.upstream(root);
        let is_an_uplink =
            !root.to_host && flows.entering(&root.from.device).any(|flow| flow.from_host);
        let only_the_root_marks = flows.roots().count() == 1
            && upstream
                .iter()
                .all(|(flow, _)| flow.from_host || (flow.marked.is_some() && !marks(flow)));
        let is_a_sender = |flow: &&Flow| {
            let is_local = flow.to.device == root.from.device;
            match self.got_cnps(flow).filter(|_| marks(root)) {
                _ if is_local && flow.held.is_some() => true,
                Some(got_cnps) => got_cnps && (is_local || (only_the_root_marks && !is_an_uplink)),
                None => {
                    is_local
                        && is_an_uplink
                        && upstream.is_empty()
                        && self.reaches(
                            flow.load.map(|it| fabric.pace.while_communicating(it)),
                            LimitName::Load,
                        )
                }
            }
        };
        let switches: BTreeSet<&String> =
            fabric.topology.followed.iter().chain([&root.from.device]).collect();
        let entering = switches.into_iter().flat_map(|switch| flows.entering(switch));
        entering
            .filter(|flow| flow.from_host && flow.link != root.link)
            .filter(is_a_sender)
            .collect()
    }

    /// None where the sending NIC's CNPs were not read.
    pub fn got_cnps(self, flow: &Flow) -> Option<bool> {
        self.fabric.throttled(flow).map(|cnps| self.reaches(Some(cnps), LimitName::QuietCnpShare))
    }

    /// "97% load while the job communicates", or the mean where that time was not measured.
    pub fn load_in_bursts(self, load: Share) -> String {
        let pace = &self.fabric.pace;
        if !pace.is_measured {
            return format!("{load} load");
        }
        let load = Share(pace.while_communicating(load).0.min(1.0));
        self.fabric.runbooks.say("fabric.load-in-bursts", &[("load", &load)])
    }

    /// A fault if the job waits for this root, and someone else's trouble if not.
    pub fn blame(self, root: &Flow, outcome: Outcome, reason: Reason) -> Outcome {
        let fullness = root.load.map(|load| self.fabric.pace.while_communicating(load));
        let is_full = self.fabric.pace.is_measured || self.fabric.pace.communicating.is_none();
        let is_full = is_full && self.reaches(fullness, LimitName::SaturatedLoad);
        let outcome = outcome.at_most(if is_full { Confidence::High } else { Confidence::Medium });
        if self.fabric.flows.holds_the_job(root) {
            outcome.fault(reason)
        } else {
            outcome.warning(reason).prefaced(self.fabric.runbooks.say("fabric.elsewhere", &[]))
        }
    }

    /// The lightest member of a root's group, if it carries so much less that hashing is at fault.
    pub fn idle_alternative(self, root: &'a Flow) -> Option<(&'a Flow, Share)> {
        let (own, least) = (root.load?, self.limit(LimitName::LightestMemberShare)?.value);
        let members = self
            .fabric
            .flows
            .group(root)
            .into_iter()
            .filter(|it| !it.is_blocked && it.speed == root.speed);
        let loads = members.filter_map(|member| Some((member, member.load?)));
        loads.min_by(|a, b| a.1.0.total_cmp(&b.1.0)).filter(|(_, load)| load.0 < own.0 * least)
    }
}

/// `gpu001 ens1, gpu002 ens1 and 3 more`.
pub(crate) fn places_in_words(places: impl IntoIterator<Item = Place>) -> String {
    const MOST_NAMED: usize = 4;
    let names: Vec<String> = places.into_iter().map(|place| place.to_string()).collect();
    basics::first_of(&names, MOST_NAMED)
}
