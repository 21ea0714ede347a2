//! `qualify`: whether each node is fit to go back into service.

use evidence::{Symptom, dated};
use sources::paste::Pasted;

use super::host_list::HostList;
use super::job::JobFacts;
use super::plan::{Plan, this_machine};
use super::prelude::*;
use super::sweep::Run;
use super::traffic::TrafficOptions;

/// Say of each idle, new or repaired node whether it is fit for service
///
/// It is stricter than investigate: a thin margin fails. Exit 0 means that every node is fit.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor qualify --host gpu017 --since 20m
  fabric-doctor qualify --hosts 'gpu[017-024]' --traffic
  fabric-doctor qualify --host gpu017 --baseline-host gpu018 --traffic")]
pub(super) struct QualifyArgs {
    #[command(flatten)]
    hosts: HostList,
    /// One host, as you would give it to ssh; repeat it for more
    #[arg(long, value_parser = options::name)]
    host: Vec<String>,
    /// Qualify this machine, without SSH
    #[arg(long, conflicts_with_all = ["host", "hosts", "hosts_file", "job"])]
    local: bool,
    /// The hosts of this Slurm or Kubernetes job
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// A host that is known to be good: the standard for rails and GPUs, and a partner for --traffic
    #[arg(long, value_name = "HOST", value_parser = options::name)]
    baseline_host: Vec<String>,
    /// When the repair ended. What the kernel logged before that does not count [default: 24h]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// The time between the two readings
    #[arg(long, value_name = "TIME", value_parser = options::time, default_value = "60s")]
    window: Duration,
    /// The ticket that this belongs to
    #[arg(long, value_name = "REF")]
    ticket: Option<String>,
    /// Print the commands that could be sent, and send none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    traffic: TrafficOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    site: OpeningOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl QualifyArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, self.connection.non_interactive || self.dry_run);
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        let question = self.question(&ui)?;
        if self.dry_run {
            let host =
                Some(evidence::hostlist::compress(question.swept.iter().map(String::as_str)));
            return super::dry_run::print(&Question { host, ..question }, &runbooks, &ui);
        }
        let run =
            Run { site: &self.site, connection: &self.connection, ui: &ui, node_program: None };
        run.sweep(&Plan::new(question, inventory, &runbooks), Pasted::default(), None)
    }

    fn question(&self, ui: &Ui<'_>) -> Result<Question> {
        let repaired = |words: &String| {
            let now = chrono::Local::now();
            dated(words, &now).filter(|time| *time <= now).ok_or_else(|| {
                Error::usage(format!("--since {words:?} names no time in the past"))
                    .hint("write it as 20m, or as 2026-03-03 09:00")
            })
        };
        let symptom =
            Symptom { job: self.job.clone(), ticket: self.ticket.clone(), ..Symptom::default() };
        let mut hosts =
            [self.hosts.names()?, self.host.clone(), Vec::from_iter(self.local.then(this_machine))]
                .concat();
        let via = self.connection.via(None)?;
        if hosts.is_empty() && via.is_some() {
            hosts = JobFacts::on_kubernetes(None, &symptom, true, &self.connection, ui)?.hosts();
        } else if hosts.is_empty() {
            hosts = JobFacts::find(&[], &symptom, true, None, ui)?.hosts();
        }
        if hosts.is_empty() {
            return Err(Error::usage(
                "name the nodes: --host HOST, --hosts 'gpu[017-024]', --job ID or --local",
            ));
        }
        let began_at = self.since.as_ref().map(repaired).transpose()?;
        Ok(Question {
            baseline_hosts: basics::distinct(
                self.baseline_host.iter().filter(|it| !hosts.contains(it)).cloned(),
            ),
            swept: basics::distinct(hosts),
            local: self.local,
            via,
            qualify: true,
            traffic: self.traffic.settings(None),
            no_bursts: true,
            window: Some(self.window.into()),
            symptom: Symptom { since: self.since.clone(), began_at, ..symptom },
            ..Question::default()
        })
    }
}
