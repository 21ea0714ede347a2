//! Looks at the captures so far and names the next commands. It is pure, so replay runs it too.

use std::time::Duration;

use diagnose::topology::{Device, Recognition, Topology, adapter_of, recognise};
use evidence::{Entry, Ledger, Place, Stage};
use fabric_doctor_parsers::Metric;
use runbooks::{InSweep, Platform, Read, Role, Runbooks, Topic};
use transport::{Job, Pace};

use super::need::{Need, Progress, is_due};
use super::targets::{Depth, Target, WantedPort, targets};
use super::{Batch, Pass, asides, bursts, host, in_band};

const PROBE_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Planned {
    pub batch: Batch,
    /// The stage and the port of each job's capture.
    pub labels: Vec<(Stage, Option<Place>)>,
}

pub fn next(
    pass: &Pass<'_>,
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) -> Vec<Planned> {
    let targets = targets(topology, ledger.evidence());
    let plan_stage = |stage| -> Vec<Planned> {
        let pass = Pass { stage, ..*pass };
        targets
            .iter()
            .filter_map(|target| plan_device(&pass, target, topology, ledger, runbooks))
            .collect()
    };
    // The first snapshot can show that a port is in use, and so can the place of its GPU among the
    // settings. Either brings in reads of an earlier stage.
    let earlier = [Stage::Map, Stage::Before].into_iter();
    let earlier = earlier.filter(|stage| *stage < pass.stage && pass.stage <= Stage::Settings);
    let mut plans = earlier.chain([pass.stage]).map(plan_stage);
    plans.find(|planned| !planned.is_empty()).unwrap_or_default()
}

pub fn plan_device(
    pass: &Pass<'_>,
    target: &Target<'_>,
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) -> Option<Planned> {
    plan_reads(pass, target, topology, ledger, runbooks, |_| true)
}

/// Only the reads that a watch repeats.
pub fn plan_sample(
    pass: &Pass<'_>,
    target: &Target<'_>,
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
) -> Option<Planned> {
    plan_reads(pass, target, topology, ledger, runbooks, |read| read.watch)
}

fn plan_reads(
    pass: &Pass<'_>,
    target: &Target<'_>,
    topology: &Topology<'_>,
    ledger: &Ledger,
    runbooks: &Runbooks,
    is_wanted: fn(&Read) -> bool,
) -> Option<Planned> {
    let evidence = ledger.evidence();
    if evidence.failure_of(&target.device).is_some() {
        return None;
    }
    let endpoints = target.endpoints(evidence).ok()?;
    let batch =
        Batch { device: target.device.clone(), endpoints, jobs: Vec::new(), pace: Pace::Bare };
    let is_one_of_many = evidence.coverage.is_brief()
        && target.depth == Depth::Wide
        && target.expected == Role::Host;
    let mut planned = Planned { batch, labels: Vec::new() };
    match recognise(&target.device, target.expected, ledger, runbooks) {
        Recognition::Ask(probe) if pass.stage == Stage::Map => {
            let deadline = pass.deadline.unwrap_or(PROBE_DEADLINE);
            planned.add(
                Job { line: probe.to_owned(), deadline, lane: String::new() },
                Stage::Map,
                None,
            );
            if is_one_of_many && topology.device(&target.device).is_none() {
                planned.add_first_look(deadline, runbooks);
            }
        }
        Recognition::Known(platform) if platform.role == target.expected => {
            planned.batch.pace = match platform.role {
                _ if !platform.shell => Pace::Bare,
                Role::Switch => Pace::Gentle,
                Role::Host if is_one_of_many => Pace::InTurn,
                Role::Host => Pace::Lanes,
            };
            let device = topology.device(&target.device)?;
            let mut plan = |need: &Need<'_>| {
                if is_wanted(need.read)
                    && let Progress::Next(command) = need.progress(pass.stage, ledger)
                {
                    // Runs on one adapter contend for its firmware's semaphore; two adapters do not.
                    let adapter =
                        need.port.port.and_then(adapter_of).filter(|_| command.about.is_some());
                    // A read of the host that hangs must hold up no other.
                    let own_lane =
                        (need.read.about != Topic::Port).then_some(need.read.id.as_str());
                    // The sampler takes its time by design.
                    let asked = pass.deadline.filter(|_| need.read.about != Topic::Traffic);
                    let deadline = asked.or(need.read.deadline).unwrap_or(platform.deadline);
                    let job = Job {
                        line: command.line,
                        deadline,
                        lane: own_lane.or(adapter).unwrap_or_default().to_owned(),
                    };
                    planned.add(job, pass.stage, command.about);
                }
            };
            for_each_need(pass, target, device, platform, &mut plan);
            host::for_each_read(pass.stage, device, platform, ledger, runbooks, &mut plan);
            let question = &evidence.question;
            bursts::for_each_read(pass.stage, (target, device), platform, question, &mut plan);
            let known = (topology, evidence);
            asides::for_each_read(pass.stage, device, platform, known, runbooks, &mut plan);
            let mut plan_if_open = |need: &Need<'_>, obstacle: Option<_>| {
                if obstacle.is_none() {
                    plan(need);
                }
            };
            in_band::for_each_read(
                pass.stage,
                device,
                topology,
                ledger,
                runbooks,
                &mut plan_if_open,
            );
        }
        _ => {}
    }
    (!planned.labels.is_empty()).then_some(planned)
}

impl Planned {
    /// An exchange costs a swept host more than its commands do, so the map goes with the probe.
    fn add_first_look(&mut self, deadline: Duration, runbooks: &Runbooks) {
        self.batch.pace = Pace::InTurn;
        let hosts = runbooks.platforms.values().filter(|platform| platform.role == Role::Host);
        for read in hosts.flat_map(|platform| &platform.read) {
            let is_wanted =
                is_due(read, Stage::Map) && read.sweep != InSweep::No && read.names_no_port();
            if let Some(line) = read.commands.first().filter(|_| is_wanted) {
                let job = Job { line: line.as_str().to_owned(), deadline, lane: String::new() };
                self.add(job, Stage::Map, None);
            }
        }
    }

    fn add(&mut self, job: Job, stage: Stage, about: Option<Place>) {
        if !self.batch.jobs.iter().any(|known| known.line == job.line) {
            self.batch.jobs.push(job);
            self.labels.push((stage, about));
        }
    }
}

/// Visits every read of this pass for every port that it is wanted for.
pub(super) fn for_each_need(
    pass: &Pass<'_>,
    target: &Target<'_>,
    device: &Device<'_>,
    platform: &Platform,
    mut visit: impl FnMut(&Need<'_>),
) {
    let in_pass = |read: &&Read| read.about == Topic::Port && is_due(read, pass.stage);
    let is_wanted = |wanted: &&WantedPort<'_>| {
        let in_stage = match (pass.stage, &wanted.link) {
            (Stage::Suspects, link) => {
                link.as_ref().is_some_and(|link| pass.suspects.contains(link))
            }
            (Stage::After | Stage::Settings, None) => false,
            _ => true,
        };
        in_stage && !is_unlisted(wanted, device)
    };
    let whole_device = WantedPort::whole_device(target.depth);
    let is_swept_switch = target.depth == Depth::Wide && target.expected == Role::Switch;
    if pass.stage == Stage::Map || (is_swept_switch && pass.stage != Stage::Suspects) {
        let names_no_port = |read: &&Read| is_swept_switch || read.names_no_port();
        for read in platform
            .read
            .iter()
            .filter(in_pass)
            .filter(names_no_port)
            .filter(|read| read.layer.is_none())
        {
            visit(&Need { read, device, platform, port: &whole_device, aim: None });
        }
    }
    for port in target.ports.iter().filter(is_wanted) {
        for read in platform.read.iter().filter(in_pass).filter(|read| port.takes(read)) {
            visit(&Need { read, device, platform, port, aim: None });
        }
    }
}

/// The device listed its ports, and this is none of them.
pub(super) fn is_unlisted(wanted: &WantedPort<'_>, device: &Device<'_>) -> bool {
    // A neighbour table, or a read of one port, names some ports but not all.
    let lists_ports = |entry: &Entry<'_>| {
        let mut readings = entry.readings().iter();
        entry.capture.stage == Stage::Map
            && entry.capture.about.is_none()
            && readings.any(|reading| reading.port.is_some() && reading.metric == Metric::LinkUp)
    };
    wanted.port.is_none() && device.entries.iter().any(lists_ports)
}
