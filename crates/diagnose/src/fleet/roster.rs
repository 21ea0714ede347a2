//! A survey's links, by any of the names that hosts and switches know them by.

use std::collections::BTreeSet;

use evidence::{
    BriefFinding, Evidence, Place, Survey, SurveyedPort, device_key, is_announced_by_a_switch,
    port_key,
};
use foldhash::HashMap;
use runbooks::{Role, RuleId, Runbooks};

use crate::view::pace::{FanIn, Pace};
use crate::{Finding, rules};

pub(super) struct Roster<'a> {
    pub survey: &'a Survey,
    /// The hosts' links, by their near end.
    pub links: Vec<(Place, &'a SurveyedPort)>,
    by_name: HashMap<(String, String), usize>,
    pub pace: Pace,
}

fn key(device: &str, port: &str) -> (String, String) {
    (device_key(device), port_key(port))
}

impl<'a> Roster<'a> {
    pub fn of(survey: &'a Survey, evidence: &Evidence) -> Self {
        let links: Vec<_> =
            survey.host_ports().map(|(host, port)| (host.place(port), port)).collect();
        let mut by_name = HashMap::default();
        for (position, (link, port)) in links.iter().enumerate() {
            let own =
                [&link.port].into_iter().chain(&port.netdev).map(|name| key(&link.device, name));
            let far = port.far.iter().map(|far| key(&far.device, &far.port));
            by_name.extend(own.chain(far).map(|name| (name, position)));
        }
        Self { pace: Pace::of(&links, &evidence.limits), survey, links, by_name }
    }

    /// The host's link that has this port at either end.
    pub fn link(&self, end: &Place) -> Option<&(Place, &'a SurveyedPort)> {
        self.links.get(*self.by_name.get(&key(&end.device, &end.port))?)
    }

    /// The sign on the host's link that it is about, if there is one.
    pub fn on_hosts_link(&self, sign: BriefFinding, far: Option<&Place>) -> Option<BriefFinding> {
        let (link, _) = self.link(&sign.link).or_else(|| self.link(far?))?;
        Some(BriefFinding { link: link.clone(), ..sign })
    }

    /// What each device showed by itself, and then what stands out from the fleet. Of a switch's
    /// ports, only those count that face a swept host or another switch.
    pub fn signs(&self, evidence: &Evidence, runbooks: &Runbooks) -> Vec<BriefFinding> {
        let mut signs: Vec<BriefFinding> =
            self.survey.hosts().flat_map(|host| host.signs.clone()).collect();
        for switch in self.survey.devices.iter().filter(|device| device.role == Role::Switch) {
            for sign in &switch.signs {
                let port = switch.ports.iter().find(|port| port.port == sign.link.port);
                let far = port.and_then(|port| port.far.as_ref());
                let is_an_uplink = far.is_some_and(|far| is_announced_by_a_switch(&far.port));
                signs.extend(
                    self.on_hosts_link(sign.clone(), far)
                        .or_else(|| is_an_uplink.then(|| sign.clone())),
                );
            }
        }
        let found = rules::apply_to_the_fleet(self.survey, evidence, runbooks);
        // The fleet knows a missing rail's name better than the GPU beside it does.
        let missing = found.iter().filter(|finding| finding.rule == RuleId::RailMissing);
        let lacking: BTreeSet<&String> = missing.map(|finding| &finding.link.device).collect();
        signs.retain(|sign| {
            sign.rule != RuleId::RailMissing || !lacking.contains(&sign.link.device)
        });
        signs.extend(found.iter().filter_map(Finding::sign));
        signs.retain(|sign| !self.is_of_fan_in(sign, runbooks));
        signs
    }

    /// No device can tell by itself that what it shows is the job's own fan-in.
    pub fn is_of_fan_in(&self, sign: &BriefFinding, runbooks: &Runbooks) -> bool {
        let rail = self.link(&sign.link).map(|(link, _)| link);
        runbooks.rules.get(&sign.rule).is_some_and(|page| page.fan_in_shows_it)
            && self.pace.fan_in(rail) == FanIn::Yes
    }
}
