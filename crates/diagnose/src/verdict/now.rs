//! What limits a fault's damage until it is repaired, as a command for the operator to copy.

use std::fmt::Display;
use std::net::IpAddr;

use basics::{distinct, first_of};
use evidence::{Evidence, SafeName, Scheduler, Via, is_unnamed, short_name};
use runbooks::{Mitigation, Role, RuleId};

use super::{Decision, Verdict};
use crate::{Finding, Fitness, SharedKind};

/// One cause on more hosts than this is not cured by draining them. This tool's own figure.
const MOST_DRAINED: usize = 8;
/// Stands for a host whose name the scheduler would not know.
const PLACEHOLDER: &str = "NODE";

#[derive(Debug, Clone, PartialEq)]
pub struct DoNow {
    pub action: Mitigation,
    pub statement: String,
    pub command: Option<String>,
    pub undo: Option<String>,
}

impl Decision<'_, '_> {
    pub(super) fn do_now(&self, verdict: &Verdict, fault: Option<&Finding>) -> Option<DoNow> {
        let nodes = self.fleet.iter().flat_map(|fleet| &fleet.nodes).map(|(node, _)| node);
        let unfit: Vec<&str> =
            nodes.filter(|it| it.fitness == Fitness::Unfit).map(|it| &*it.host).collect();
        if !unfit.is_empty() {
            return Some(self.drain(&unfit, "failed qualification"));
        }
        let fault = fault?;
        let far = verdict.location.far.as_ref().map(|far| {
            if *far == fault.seen_at { fault.link.to_string() } else { far.to_string() }
        });
        let far = far.unwrap_or_else(|| "the far end".to_owned());
        Some(match self.fabric.runbooks.rules.get(&fault.rule)?.mitigation() {
            Mitigation::Drain => self.for_a_broken_part(verdict, fault),
            Mitigation::ExcludeRail => {
                let plane = self.fabric.planes.iter().find(|plane| plane.holds(&fault.link))?;
                self.exclude(&plane.ports)
            }
            action => self.advise(action, &[("port", &fault.seen_at), ("far", &far)]),
        })
    }

    fn for_a_broken_part(&self, verdict: &Verdict, fault: &Finding) -> DoNow {
        let suspect = self.fleet.and_then(|fleet| fleet.leading_suspect(fault.rule));
        let hosts = match suspect {
            Some(suspect) => distinct(suspect.links.iter().map(|link| &*link.device)),
            None => self.hosts_that_show(fault.rule, verdict),
        };
        let hosts: Vec<&str> = hosts.into_iter().filter(|it| self.is_a_host(it)).collect();
        let rails = distinct(suspect.iter().flat_map(|it| &it.links).map(|it| it.port.clone()));
        let is_of_the_fabric = suspect.and_then(|it| it.shared.as_ref()).is_some_and(|shared| {
            matches!(shared.kind, SharedKind::Switch | SharedKind::Rail | SharedKind::Plane)
        });
        match hosts.len() {
            0 if fault.part.is_some() => self.advise(Mitigation::Nothing, &[]),
            0 => self.advise(Mitigation::AvoidLink, &[]),
            2.. if is_of_the_fabric && rails.len() == 1 && fault.part.is_none() => {
                self.exclude(&rails)
            }
            count if count > MOST_DRAINED => DoNow {
                statement: self.fabric.runbooks.say("now.too-many", &[("count", &count)]),
                ..self.advise(Mitigation::Nothing, &[])
            },
            _ => self.drain(&hosts, fault.rule.name()),
        }
    }

    /// A link read from the switch's side has its host at the far end.
    fn hosts_that_show<'a>(&'a self, rule: RuleId, verdict: &'a Verdict) -> Vec<&'a str> {
        let alike = self.findings.iter().filter(|it| it.rule == rule && it.is_fault());
        let alike = alike.filter(|it| it.explained_by.is_none()).map(|it| &*it.link.device);
        let at = &verdict.location;
        let far = at.far.as_ref().map(|far| &*far.device);
        let own = at.device.as_deref().filter(|it| self.is_a_host(it));
        let far = far.filter(|it| own.is_none() && self.role_of(it) == Some(Role::Host));
        distinct(own.or(far).into_iter().chain(alike))
    }

    fn role_of(&self, device: &str) -> Option<Role> {
        let known = self.fabric.topology.device(device).map(|it| it.role);
        let far_ends = self.fabric.topology.links.iter().filter_map(|link| link.far.as_ref());
        known.or_else(|| far_ends.filter(|far| far.place.device == device).find_map(|it| it.role))
    }

    /// A host that only a job's log or a sweep names has no role.
    fn is_a_host(&self, device: &str) -> bool {
        !device.is_empty() && self.role_of(device) != Some(Role::Switch)
    }

    fn advise(&self, action: Mitigation, figures: &[(&str, &dyn Display)]) -> DoNow {
        let statement = self.fabric.runbooks.say(&format!("now.{action}"), figures);
        DoNow { action, statement, command: None, undo: None }
    }

    fn with_command(&self, advice: DoNow, key: &str, figures: &[(&str, &dyn Display)]) -> DoNow {
        let say = |end| Some(self.fabric.runbooks.say(&format!("command.{key}{end}"), figures));
        DoNow { command: say(""), undo: say("-undo"), ..advice }
    }

    fn drain(&self, hosts: &[&str], why: &str) -> DoNow {
        let named = |host: &&str| if is_unnamed(host) { "this host" } else { *host }.to_owned();
        let named = first_of(&hosts.iter().map(named).collect::<Vec<_>>(), MOST_DRAINED);
        let scheduler = scheduler(self.fabric.evidence);
        let nodes = distinct(hosts.iter().map(|host| node_name(host, scheduler)));
        let (key, nodes) = match scheduler {
            Scheduler::Slurm => ("slurm", nodes.join(",")),
            Scheduler::Kubernetes => ("kubernetes", nodes.join(" ")),
        };
        let reason = format!("fabric-doctor:{}", why.replace(' ', "-"));
        let advice = self.advise(Mitigation::Drain, &[("hosts", &named)]);
        self.with_command(advice, key, &[("nodes", &nodes), ("reason", &reason)])
    }

    fn exclude(&self, rails: &[String]) -> DoNow {
        let advice = self.advise(Mitigation::ExcludeRail, &[("rails", &rails.join(", "))]);
        // NCCL knows a NIC by its RDMA name alone, and writes its port after a colon.
        let platforms = self.fabric.runbooks.platforms.values();
        let patterns: Vec<_> = platforms.flat_map(|it| &it.rdma_names).collect();
        let is_known = |rail: &String| {
            let device = rail.split('/').next().unwrap_or(rail);
            SafeName::new(rail).is_ok() && patterns.iter().any(|it| it.is_match(device))
        };
        if !rails.iter().all(is_known) {
            return advice;
        }
        self.with_command(advice, "nccl", &[("rails", &rails.join(",").replace('/', ":"))])
    }
}

/// That of the job or of the way in, else the inventory's, else the commoner one.
fn scheduler(evidence: &Evidence) -> Scheduler {
    let (via, symptom) = (evidence.question.via, &evidence.question.symptom);
    if via == Some(Via::Kubernetes) || !symptom.pods.is_empty() {
        Scheduler::Kubernetes
    } else if via == Some(Via::Slurm) || symptom.slurm.is_some() {
        Scheduler::Slurm
    } else {
        evidence.inventory.scheduler.unwrap_or(Scheduler::Slurm)
    }
}

/// A name out of a log or a paste goes into a command only if a shell would take it as a word.
fn node_name(host: &str, scheduler: Scheduler) -> &str {
    let name = match scheduler {
        Scheduler::Slurm => short_name(host),
        Scheduler::Kubernetes => host.rsplit('@').next().unwrap_or(host),
    };
    // To scontrol, `ALL` is every node.
    let is_a_name = !is_unnamed(name) && !name.eq_ignore_ascii_case("all");
    let is_usable = is_a_name && name.parse::<IpAddr>().is_err() && SafeName::new(name).is_ok();
    if is_usable { name } else { PLACEHOLDER }
}
