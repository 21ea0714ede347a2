//! Runs the hosts' own perftest between them, round by round. Only `--traffic` leads here.

mod counters;
mod perftest;
mod readiness;

use std::time::Duration;

use diagnose::topology::Topology;
use diagnose::traffic::{Results, Step};
use diagnose::{HostToTest, hosts_to_test};
use evidence::{Ledger, TestFlow, TrafficSettings, TrafficTest};
use perftest::{End, Outputs};
use runbooks::{Runbooks, Template};
use transport::Pace;

use crate::collect::{Batch, Fleet, ask, targets};

/// For a server to be found, and for CUDA to start on every GPU at once.
const SET_UP: Duration = Duration::from_secs(30);
/// A client tries for 8 s before its timeout starts.
const LATEST_START: Duration = Duration::from_secs(20);
const READ_DEADLINE: Duration = Duration::from_secs(20);

/// A host that was named, and the way to it.
pub struct Candidate {
    pub host: HostToTest,
    pub way: Batch,
}

impl Candidate {
    pub fn all_in(ledger: &Ledger, runbooks: &Runbooks) -> Vec<Self> {
        let topology = Topology::build(ledger, runbooks);
        let targets = targets(&topology, ledger.evidence());
        let reached = |host: HostToTest| {
            let target = targets.iter().find(|it| it.device == host.name)?;
            let endpoints = target.endpoints(ledger.evidence()).ok()?;
            Some(Self {
                way: Batch {
                    device: host.name.clone(),
                    endpoints,
                    jobs: Vec::new(),
                    pace: Pace::InTurn,
                },
                host,
            })
        };
        hosts_to_test(ledger, runbooks).into_iter().filter_map(reached).collect()
    }
}

/// A test that is ready to run.
pub struct Traffic<'a> {
    /// With no flows yet.
    pub test: TrafficTest,
    /// The hosts whose perftest cannot bind its server to one address.
    pub unbound: Vec<String>,
    hosts: Vec<Batch>,
    /// They line up with the test's NICs.
    ends: Vec<End>,
    runbooks: &'a Runbooks,
}

#[derive(Clone, Copy)]
pub enum Progress<'a> {
    Starts(Step, usize),
    /// With how many of its flows passed.
    Ended(Step, &'a [TestFlow], usize),
}

impl Traffic<'_> {
    pub fn run(
        mut self,
        fleet: &mut dyn Fleet,
        mut progress: impl FnMut(Progress<'_>),
    ) -> TrafficTest {
        for step in Step::ALL {
            let mut flows = Results::of(&self.test, &self.runbooks.limits).plan(step);
            if flows.is_empty() || fleet.is_interrupted() {
                continue;
            }
            progress(Progress::Starts(step, flows.len()));
            let nics: Vec<usize> = basics::distinct(flows.iter().flat_map(|it| [it.from, it.to]));
            let before = self.read_counters(&nics, fleet);
            self.send(&mut flows, fleet);
            let after = self.read_counters(&nics, fleet);
            if fleet.is_interrupted() {
                break;
            }
            for flow in &mut flows {
                flow.resent = after[flow.from].since(&before[flow.from]).resent;
                flow.missed = after[flow.to].since(&before[flow.to]).missed;
            }
            self.test.flows.extend_from_slice(&flows);
            let results = Results::of(&self.test, &self.runbooks.limits);
            progress(Progress::Ended(
                step,
                &flows,
                flows.iter().filter(|it| results.passes(it)).count(),
            ));
        }
        self.test
    }

    /// Each host gets one command, with its servers and its clients.
    fn send(&self, flows: &mut [TestFlow], fleet: &mut dyn Fleet) {
        let mut commands = vec![Vec::new(); self.hosts.len()];
        let mut start = |nic: usize, line: String| {
            let own = &mut commands[self.ends[nic].host];
            own.push(format!("'{line}'"));
            (self.ends[nic].host, own.len())
        };
        let started: Vec<_> = flows
            .iter()
            .map(|flow| {
                let [server, client] = perftest::lines(flow, &self.test, &self.ends);
                [start(flow.to, server), start(flow.from, client)]
            })
            .collect();
        let limit = Duration::from_secs(self.test.settings.seconds.into()) + SET_UP;
        let round = |host: usize| {
            let blanks: [(&str, &dyn std::fmt::Display); 2] =
                [("deadline", &limit.as_secs()), ("commands", &commands[host].join(" "))];
            Vec::from_iter(
                (!commands[host].is_empty()).then(|| Runbooks::traffic().round.with(&blanks)),
            )
        };
        // With no script around it, the command's output is the connection itself.
        let hosts: Vec<Batch> =
            self.hosts.iter().map(|it| Batch { pace: Pace::Bare, ..it.clone() }).collect();
        let outputs: Vec<Outputs> =
            ask(fleet, &hosts, limit + LATEST_START, round).into_iter().map(Outputs::of).collect();
        for (flow, ends) in flows.iter_mut().zip(started) {
            let [server, client] = ends.map(|(host, number)| outputs[host].text(number));
            (flow.rate, flow.said) = perftest::result(server, client);
        }
    }
}

/// A catalogue line for one RDMA port, whose name has been checked.
fn for_port(template: &Template, rdma: &str, more: &[(&str, &dyn std::fmt::Display)]) -> String {
    let (device, port) = rdma.split_once('/').unwrap_or((rdma, "1"));
    template.with(&[more, &[("rdma", &device), ("rdma_port", &port)]].concat())
}

impl<'a> Traffic<'a> {
    /// Asks the hosts how they can run it, and leaves out those that are busy. It sends no traffic.
    pub fn prepare(
        candidates: Vec<Candidate>,
        settings: TrafficSettings,
        runbooks: &'a Runbooks,
        fleet: &mut dyn Fleet,
    ) -> Self {
        let test = TrafficTest { settings, ..TrafficTest::default() };
        let mut traffic =
            Self { test, unbound: Vec::new(), hosts: Vec::new(), ends: Vec::new(), runbooks };
        traffic.enlist(candidates, fleet);
        traffic.pin(fleet);
        traffic.refuse_the_busy(fleet);
        traffic.name_the_rails();
        traffic
    }
}
