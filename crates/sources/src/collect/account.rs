//! Asks a host who the login is and where its programs are, which only a sudoers rule needs.

use std::collections::BTreeMap;

use diagnose::topology::Topology;
use evidence::{Evidence, Output};
use transport::{Job, Pace};

use super::targets::targets;
use super::{Batch, Fleet};

/// As the host printed it, so none of it is to be trusted.
#[derive(Debug, Default)]
pub struct Account {
    pub user: Option<String>,
    /// The programs that are installed, by name.
    pub paths: BTreeMap<String, String>,
}

/// `programs` come from the catalogue.
pub fn account(
    host: &str,
    programs: &[&str],
    (topology, evidence): (&Topology<'_>, &Evidence),
    fleet: &mut dyn Fleet,
) -> Option<Account> {
    let platform = topology.device(host)?.platform?;
    let asking = platform.preflight.as_ref()?;
    let target = targets(topology, evidence).into_iter().find(|target| target.device == host)?;
    let locate = |program: &&str| asking.locate.fill(|_| Some((*program).to_owned()));
    let lines = std::iter::once(asking.user.clone()).chain(programs.iter().map(locate));
    let job = |line| Job { line, deadline: platform.deadline, lane: String::new() };
    let batch = Batch {
        device: host.to_owned(),
        endpoints: target.endpoints(evidence).ok()?,
        jobs: lines.map(job).collect(),
        pace: Pace::Lanes,
    };
    let mut answers = fleet.run(&[batch]).pop()?.outputs.into_iter().map(last_line);
    let user = answers.next()?;
    let paths = programs.iter().zip(answers);
    let paths = paths.filter_map(|(program, path)| Some(((*program).to_owned(), path?)));
    Some(Account { user, paths: paths.collect() })
}

fn last_line(output: Option<Output>) -> Option<String> {
    let output = output.filter(|output| output.exit_status == Some(0))?;
    output.stdout.lines().next_back().map(|line| line.trim().to_owned())
}
