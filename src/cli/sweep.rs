//! `sweep`: every host of a job over one window, and the few suspects among them.

use evidence::{Inventory, Ledger, Via};
use runbooks::Hypothesis;
use sources::paste::Pasted;

use super::history::{HistoryOptions, Monitor};
use super::host_list::HostList;
use super::investigate::SymptomOptions;
use super::job::{JobFacts, Logins};
use super::plan::Plan;
use super::prelude::*;
use super::round::RecordWriter;
use super::sweeper::Sweeper;
use super::{Ui, analyze, commands};

/// Read every host of a job over one window, and name the few suspects
///
/// Each host is compared with the rest, and findings with one cause are reported once. Suspects'
/// switch ports, optics and paths are then read over a second window.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor sweep --hosts 'gpu[001-512]'
  fabric-doctor sweep --job 4512 --format csv --output ports.csv
  fabric-doctor sweep --job 4512 --via slurm
  fabric-doctor sweep --job train --via kubernetes
  fabric-doctor sweep --job 4512 --prometheus http://prom:9090")]
pub(super) struct SweepArgs {
    #[command(flatten)]
    hosts: HostList,
    /// The job's NCCL logs or benchmark output, which name its hosts and its symptom
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// With --via slurm, where the nodes have this program [default: where it is here]
    #[arg(long, value_name = "PATH")]
    node_program: Option<PathBuf>,
    /// The time between the two readings
    #[arg(long, value_name = "TIME", value_parser = options::time, default_value = "60s")]
    window: Duration,
    /// Follow the uplinks even if no host shows congestion
    #[arg(long)]
    follow: bool,
    /// Require only these hypotheses to be ruled out; any fault still counts
    #[arg(long, value_name = "HYPOTHESES", value_delimiter = ',', value_parser = options::hypothesis())]
    only: Vec<Hypothesis>,
    #[command(flatten)]
    bursts: options::BurstsOption,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    history: HistoryOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    site: OpeningOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl SweepArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, self.connection.non_interactive);
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        let (question, pasted) = self.question(inventory.as_ref(), &ui)?;
        if question.swept.is_empty() {
            return analyze::alone(question, pasted, &self.site, &ui);
        }
        let (since, deadline) = (self.symptom.since.as_deref(), self.connection.command_timeout);
        let monitor =
            self.history.monitor(since, &question.symptom, inventory.as_ref(), deadline)?;
        let plan = Plan::new(question, inventory, &runbooks);
        let run = Run {
            site: &self.site,
            connection: &self.connection,
            ui: &ui,
            node_program: self.node_program.as_deref(),
        };
        match monitor {
            Some(monitor) if !self.history.live => run.in_the_past(&plan, pasted, &monitor),
            monitor => run.sweep(&plan, pasted, monitor.as_ref()),
        }
    }

    fn question(&self, inventory: Option<&Inventory>, ui: &Ui<'_>) -> Result<(Question, Pasted)> {
        let (mut symptom, named) = (self.symptom.symptom(), self.hosts.names()?);
        let via = self.connection.via_for_a_sweep(None)?;
        if via == Some(Via::Slurm) {
            symptom.job = symptom.job.or_else(|| std::env::var("SLURM_JOB_ID").ok());
            if symptom.job.is_none() {
                return Err(Error::usage("--via slurm runs inside a job's allocation")
                    .hint("name it with --job"));
            }
        }
        let logins = Logins { site: &self.site, connection: &self.connection, window: self.window };
        let is_past = self.history.is_all_there_is(self.symptom.since.as_deref(), inventory);
        let logins = (via.is_none() && !is_past).then_some(logins);
        let job = if via == Some(Via::Kubernetes) {
            JobFacts::on_kubernetes(
                Some(&self.from),
                &symptom,
                named.is_empty(),
                &self.connection,
                ui,
            )?
        } else {
            JobFacts::find(&self.from, &symptom, named.is_empty(), logins, ui)?
        };
        job.describe(&mut symptom, None);
        let hosts = if named.is_empty() { job.hosts() } else { named };
        if hosts.is_empty() && !job.stands_alone() {
            return Err(Error::usage(
                "name the hosts: --hosts 'gpu[001-512]', --hosts-file FILE, --job ID, or --from with logs that name them",
            ));
        }
        let question = Question {
            swept: hosts,
            via,
            follow: self.follow,
            no_bursts: self.bursts.no_bursts,
            only: self.only.clone(),
            window: Some(self.window.into()),
            symptom,
            ..Question::default()
        };
        Ok((question, job.pasted))
    }
}

/// A first round on many hosts, or in the past, through to its report.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub site: &'a OpeningOptions,
    pub connection: &'a ConnectionOptions,
    pub ui: &'a Ui<'a>,
    pub node_program: Option<&'a std::path::Path>,
}

impl Run<'_> {
    pub fn sweep(
        &self,
        plan: &Plan<'_>,
        pasted: Pasted,
        monitor: Option<&Monitor>,
    ) -> Result<Exit> {
        let (Self { connection, ui, node_program, .. }, home) = (*self, self.site.destination()?);
        let fleet = &mut connection.fleet(ui.may_prompt)?;
        let mut sweeper =
            Sweeper { fleet, ui, deadline: connection.command_timeout, node_program, monitor };
        let mut writer = RecordWriter::diagnosis(home);
        let round = sweeper.sweep(plan, None, pasted, &mut writer)?;
        self.report(&writer.save(round.completed(None))?)
    }

    pub fn in_the_past(&self, plan: &Plan<'_>, pasted: Pasted, monitor: &Monitor) -> Result<Exit> {
        self.site.destination()?;
        let mut ledger = monitor.read(plan, None, self.ui)?;
        if !pasted.is_empty() {
            ledger = sources::judge::with_pasted(&ledger, pasted, &plan.runbooks)?;
        }
        self.report(&self.keep(&ledger, &plan.runbooks)?)
    }

    pub fn keep(&self, ledger: &Ledger, runbooks: &Runbooks) -> Result<Record> {
        let mut writer = RecordWriter::diagnosis(self.site.destination()?);
        writer.save(writer.judged(ledger, runbooks).completed(None))
    }

    pub fn report(&self, record: &Record) -> Result<Exit> {
        let commands = || commands::for_live(&record.id, record, self.site, self.connection);
        let commands =
            if self.site.no_record { commands::for_no_record(self.connection) } else { commands() };
        self.ui.record(record, |screen| report::incident(screen, record, &commands))?;
        Ok(Exit::of_record(record))
    }
}
