//! Tries an investigation's first reading, and says what would narrow the verdict and how to mend it.

mod cluster;
mod items;
mod sudoers;

use std::collections::BTreeSet;

use diagnose::topology::{Port, Topology};
use evidence::{Entry, Ledger, Problem};
pub use items::{Item, ItemStatus};
use runbooks::{Runbooks, program_of};
use serde::Serialize;
use sudoers::Sudoers;
pub use sudoers::grantee;

use crate::collect::{self, Account, Fleet};
use crate::investigation::Investigation;
use crate::judge::assess;

#[derive(Debug, Serialize)]
pub struct Preflight {
    pub host: String,
    /// That of the worst item.
    pub status: ItemStatus,
    pub items: Vec<Item>,
    /// None where the host did not say who the login is.
    pub sudoers: Option<String>,
}

/// Every command of a round but the second reading, with no window to wait out.
pub fn try_reading(mut investigation: Investigation<'_>) -> Ledger {
    investigation.map();
    investigation.first_snapshot();
    investigation.read_settings();
    investigation.into_ledger()
}

impl Preflight {
    /// The sudoers rules are for `user`, or else for the login.
    pub fn of(
        host: &str,
        user: Option<&str>,
        ledger: &Ledger,
        runbooks: &Runbooks,
        fleet: &mut dyn Fleet,
    ) -> Self {
        let topology = Topology::build(ledger, runbooks);
        let ports = fabric_ports(host, &topology);
        let privileged = sudoers::privileged(&ports, runbooks).into_iter();
        let programs: BTreeSet<&str> = privileged.map(|it| program_of(it.as_str())).collect();
        let programs = Vec::from_iter(programs);
        let account = collect::account(host, &programs, (&topology, ledger.evidence()), fleet);
        let write = |account: &Account| {
            let user = &grantee(user.or(account.user.as_deref())?)?;
            let requires_a_terminal =
                ledger.entries().filter_map(Entry::problem).any(wants_a_terminal);
            let device = topology.device(host)?;
            Some(
                Sudoers { device, user, account, ports: &ports, requires_a_terminal }
                    .text(runbooks),
            )
        };
        let items = items::Findings {
            host,
            user: account.as_ref().and_then(|account| account.user.as_deref()),
            pods: ledger.evidence().pods_that_read(host),
            topology: &topology,
            assessment: &assess(ledger, runbooks),
            runbooks,
        }
        .items();
        Self {
            host: host.to_owned(),
            status: items.iter().map(|item| item.status).max().unwrap_or(ItemStatus::Failed),
            items,
            sudoers: account.as_ref().and_then(write),
        }
    }

    /// Puts first what RBAC and pod security allow.
    pub fn add_cluster(&mut self, cluster: &transport::kubernetes::Cluster, runbooks: &Runbooks) {
        self.items.splice(..0, cluster::items(&self.host, cluster, runbooks));
        self.status = self.items.iter().map(|item| item.status).fold(self.status, Ord::max);
    }

    /// Whether the rules would mend something.
    pub fn lacks_sudo(&self) -> bool {
        self.items.iter().any(|item| item.topic == items::CheckTopic::Sudo && item.mend.is_some())
    }
}

/// Spare ports count, since only their modules tell them from dead rails.
fn fabric_ports<'a>(host: &str, topology: &'a Topology<'a>) -> Vec<&'a Port<'a>> {
    let ports = topology.device(host).into_iter().flat_map(|device| &device.ports);
    let is_linked = |port: &Port<'_>| {
        topology.links.iter().any(|it| std::ptr::eq(topology.port(it.near), port))
    };
    ports.filter(|port| port.rdma.is_some() || is_linked(port)).collect()
}

fn wants_a_terminal(problem: &Problem) -> bool {
    matches!(problem, Problem::SudoRefused(why) if why.contains("have a tty"))
}
