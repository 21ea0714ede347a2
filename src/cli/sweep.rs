//! `sweep`: every host of a job over one window, and the few suspects among them.

use clap::ValueEnum;
use evidence::{Via, hostlist};
use runbooks::Hypothesis;
use sources::paste::Pasted;
use sources::site;

use super::investigate::SymptomOptions;
use super::job::{JobFacts, Logins};
use super::plan::Plan;
use super::prelude::*;
use super::round::{Destination, RecordWriter};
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
  fabric-doctor sweep --job 4512 --via slurm")]
pub(super) struct SweepArgs {
    /// The hosts, in Slurm's short form or with commas between them
    #[arg(long, value_name = "LIST")]
    hosts: Vec<String>,
    /// A file of hosts or lists. Comments, and words such as slots=8, are passed over
    #[arg(long, value_name = "FILE")]
    hosts_file: Option<PathBuf>,
    /// The job's NCCL logs or benchmark output, which name its hosts and its symptom
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// How to reach the hosts: slurm runs this program on them, inside the allocation of --job
    #[arg(long, value_enum, default_value_t = SweepVia::Ssh)]
    via: SweepVia,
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
    ssh: SshOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum SweepVia {
    Ssh,
    Slurm,
}

impl SweepArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, self.ssh.non_interactive);
        let (question, pasted) = self.question(&ui)?;
        if question.swept.is_empty() {
            return analyze::alone(question, pasted, &self.site, &ui);
        }
        sweep(question, pasted, self.node_program.as_deref(), (&self.site, &self.ssh), &ui)
    }

    fn question(&self, ui: &Ui<'_>) -> Result<(Question, Pasted)> {
        let (mut symptom, named) = (self.symptom.symptom(), self.named_hosts()?);
        if self.via == SweepVia::Slurm {
            symptom.job = symptom.job.or_else(|| std::env::var("SLURM_JOB_ID").ok());
            if symptom.job.is_none() {
                return Err(Error::usage("--via slurm runs inside a job's allocation")
                    .hint("name it with --job"));
            }
        }
        let logins = Logins { site: &self.site, ssh: &self.ssh, window: self.window };
        let logins = (self.via == SweepVia::Ssh).then_some(logins);
        let job = JobFacts::find(&self.from, &symptom, named.is_empty(), logins, ui)?;
        job.describe(&mut symptom, None);
        let hosts = if named.is_empty() { job.hosts() } else { named };
        if hosts.is_empty() && !job.stands_alone() {
            return Err(Error::usage(
                "name the hosts: --hosts 'gpu[001-512]', --hosts-file FILE, --job ID, or --from with logs that name them",
            ));
        }
        let question = Question {
            swept: hosts,
            via: (self.via == SweepVia::Slurm).then_some(Via::Slurm),
            follow: self.follow,
            no_bursts: self.bursts.no_bursts,
            only: self.only.clone(),
            window: Some(self.window.into()),
            symptom,
            ..Question::default()
        };
        Ok((question, job.pasted))
    }

    fn named_hosts(&self) -> Result<Vec<String>> {
        let mut lists: Vec<(String, String)> =
            self.hosts.iter().map(|list| ("--hosts".to_owned(), list.clone())).collect();
        if let Some(path) = &self.hosts_file {
            let text = site::read_for_toml(path).map_err(Error::in_usage)?;
            // An MPI host file has `slots=8` after each name.
            let words = |line: &str| {
                let words = line.split('#').next().unwrap_or_default().split_whitespace();
                words.take_while(|word| !word.contains('=')).collect::<Vec<_>>().join(",")
            };
            let lines = (1..)
                .zip(text.lines())
                .map(|(number, line)| (format!("{}, line {number}", path.display()), words(line)));
            lists.extend(lines.filter(|(_, list)| !list.is_empty()));
            if lists.is_empty() {
                return Err(Error::usage(format!("{} names no host", path.display())));
            }
        }
        let expand = |(place, list): (String, String)| {
            hostlist::expand(&list).map_err(|problem| Error::usage(format!("{place}: {problem}")))
        };
        Ok(basics::distinct(lists.into_iter().map(expand).collect::<Result<Vec<_>>>()?.concat()))
    }
}

pub(super) fn sweep(
    question: Question,
    pasted: Pasted,
    node_program: Option<&std::path::Path>,
    (site, ssh): (&SiteOptions, &SshOptions),
    ui: &Ui<'_>,
) -> Result<Exit> {
    let (runbooks, inventory, store) = (site.overlay.load()?, site.inventory()?, site.store()?);
    let plan = Plan::new(question, inventory, &runbooks);
    store.prepare()?;
    let fleet = &mut ssh.fleet(ui.may_prompt)?;
    let mut sweeper = Sweeper { fleet, ui, deadline: ssh.command_timeout, node_program };
    let mut writer = RecordWriter::diagnosis(Destination::NewIn(&store));
    let round = sweeper.sweep(&plan, None, pasted, &mut writer)?;
    let record = writer.save(round.completed(None))?;
    let commands = commands::for_live(&record.id, &record, site, ssh);
    ui.record(&record, |screen| report::incident(screen, &record, &commands))?;
    Ok(Exit::of_record(&record))
}
