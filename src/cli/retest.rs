//! `retest`: the same ports and window again, after one change.

use chrono::{DateTime, Utc};
use evidence::job::Correlation;
use evidence::{Inventory, Symptom, TrafficSettings, Via};
use record::store::RecordFile;
use record::{Benchmark, Comparison, Round, Trial, since_the_change};
use sources::{paste, saved};

use super::history::{self, Monitor, ServerOptions};
use super::load::LoadOptions;
use super::plan::{Plan, open_diagnosis};
use super::prelude::*;
use super::retester::Retester;
use super::round::{Destination, RecordWriter};
use super::sweeper::{self, Sweeper};
use super::traffic::TrafficOptions;
use super::{Ui, commands};

const LAST_MINUTES: Duration = Duration::from_mins(5);

/// Read the same ports again after a change, and say whether it fixed the fault
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor retest 20261225-gpu017-7f3a --change 'cleaned both connectors'
  fabric-doctor retest 20261225 --change 'new fibre' \\
      --before a.txt --after b.txt --interval 60s")]
pub(super) struct RetestArgs {
    /// A record's id, the start of one, or a path
    record: String,
    /// What was really changed
    #[arg(long, value_name = "TEXT", value_parser = options::words)]
    change: String,
    /// The time between the two readings [default: as in the record]
    #[arg(long, value_name = "TIME", value_parser = options::time, conflicts_with = "after")]
    window: Option<Duration>,
    /// The switch that the cable goes to now, where LLDP does not name it
    #[arg(long, value_name = "HOST", requires = "switch_port", value_parser = options::name)]
    switch: Option<String>,
    /// The port on that switch
    #[arg(long, value_name = "PORT", requires = "switch", value_parser = options::name)]
    switch_port: Option<String>,
    /// Also read Junos buffer peaks. Reading resets them for everyone
    #[arg(long)]
    buffer_peaks: bool,
    #[command(flatten)]
    bursts: options::BurstsOption,
    /// Through Slurm or Kubernetes, the job that now runs on the same hosts [default: as in the record]
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// For a sweep through Slurm, where the nodes have this program [default: where it is here]
    #[arg(long, value_name = "PATH")]
    node_program: Option<PathBuf>,
    /// The job's logs since the change, for a fault that its earlier logs showed
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Judge from Prometheus, from this time after the change on
    #[arg(long, value_name = "TIME", conflicts_with_all = ["after", "window", "load"], help_heading = "Prometheus")]
    since: Option<String>,
    /// The end of that window [default: now]
    #[arg(long, value_name = "TIME", requires = "since", help_heading = "Prometheus")]
    until: Option<String>,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    pasted: PasteOptions,
    #[command(flatten)]
    load: LoadOptions,
    #[command(flatten)]
    traffic: TrafficOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Saved output, in place of SSH")]
struct PasteOptions {
    /// The first reading since the change: a file or a folder
    #[arg(long, value_name = "INPUT", requires = "after")]
    before: Option<PathBuf>,
    /// The second reading, one input that holds both, or a sweep's new captures
    #[arg(long, value_name = "INPUT", conflicts_with = "load")]
    after: Option<PathBuf>,
    /// The time between them [default: from their times, or the counters' own age]
    #[arg(long, value_name = "TIME", requires = "after", value_parser = options::time)]
    interval: Option<Duration>,
    /// The command that printed them, where they do not show it
    #[arg(long, requires = "after")]
    command: Option<String>,
}

impl RetestArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, self.connection.non_interactive);
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        let benchmark = self.load.saved_benchmark()?;
        let file = self.site.records.find(&self.record, &self.output)?;
        let record = file.read()?;
        let diagnosis = open_diagnosis(&record)?;
        if !diagnosis.complete {
            let (what, hint) = match diagnosis.evidence.survey() {
                Some(_) => ("sweep", "sweep again"),
                None => ("investigation", "finish it with investigate --resume"),
            };
            let cause = format!("the {what} was cut short, so there is nothing to compare with");
            return Err(Error::failed(cause).hint(hint));
        }
        let (switch, switch_port) = (self.switch.clone(), self.switch_port.clone());
        let news = Question {
            switch,
            switch_port,
            buffer_peaks: self.buffer_peaks,
            no_bursts: self.bursts.no_bursts,
            traffic: self.traffic(diagnosis)?,
            symptom: Symptom { job: self.job.clone(), logs: self.logs(&ui)?, ..Symptom::default() },
            ..Question::default()
        };
        let (record, comparison) =
            if let Some(monitor) = self.monitor(diagnosis, inventory.as_ref())? {
                let mut plan = Plan::after(diagnosis, news, inventory, &runbooks);
                plan.question = since_the_change(plan.question, diagnosis);
                let ledger = monitor.read(&plan, diagnosis.evidence.survey(), &ui)?;
                let writer = RecordWriter::retest(Destination::Shared(file.clone()), &self.change);
                self.conclude(
                    &record,
                    Round { benchmark, ..writer.judged(&ledger, &plan.runbooks) },
                    writer,
                )?
            } else if diagnosis.evidence.coverage.is_brief() {
                let site = (inventory, news.symptom.logs);
                self.sweep_again(&record, &file, site, (&runbooks, benchmark), &ui)?
            } else if self.pasted.after.is_some() {
                let plan = Plan::after(diagnosis, news, inventory, &runbooks);
                self.read_pastes(plan, benchmark, &record, file.clone())?
            } else {
                let mut retester = Retester {
                    fleet: &mut self.connection.fleet(ui.may_prompt)?,
                    runbooks: &runbooks,
                    ui: &ui,
                    deadline: self.connection.command_timeout,
                    window: self.window,
                    inventory,
                };
                let plan = retester.plan(&record, news)?.reached_by(&self.connection, &ui)?;
                ui.step(5, "Retest");
                plan.announce(&file, &self.site.store()?, &ui)?;
                let load = (self.load.command(), benchmark);
                retester.follow(
                    &plan,
                    load,
                    &record,
                    Destination::Shared(file.clone()),
                    &self.change,
                )?
            };
        let commands = commands::for_live(&self.record, &record, &self.site, &self.connection);
        ui.record(&record, |screen| {
            report::retest(screen, &record, &comparison, Some(commands.after(&comparison)))
        })?;
        super::close::offer(&file, &comparison, &commands, &ui)?;
        Ok(comparison.outcome.into())
    }

    fn traffic(&self, diagnosis: &Round) -> Result<Option<TrafficSettings>> {
        let asked = &diagnosis.evidence.question;
        let traffic = self.traffic.settings(asked.traffic);
        let is_live =
            self.pasted.after.is_none() && self.since.is_none() && self.server.prometheus.is_none();
        if traffic.is_some() && (!is_live || diagnosis.evidence.is_read_in_brief()) {
            return Err(Error::usage(
                "--traffic is for a live retest of an investigation or a qualification",
            )
            .hint("for the hosts of a sweep, run qualify --traffic"));
        }
        Ok(traffic)
    }

    /// A window from before the fault would pass any change.
    fn monitor(&self, diagnosis: &Round, inventory: Option<&Inventory>) -> Result<Option<Monitor>> {
        if self.since.is_none() && self.server.prometheus.is_none() {
            return Ok(None);
        }
        if self.pasted.after.is_some() || self.load.command().is_some() {
            return Err(Error::usage("a retest from Prometheus takes no --after or --load")
                .hint("give one kind of evidence"));
        }
        let to = self
            .until
            .as_deref()
            .map_or(Ok(Utc::now()), |words| history::time("--until", words))?;
        let length = self.window.unwrap_or(LAST_MINUTES);
        let from = self
            .since
            .as_deref()
            .map_or(Ok(to - length), |words| history::time("--since", words))?;
        let onsets = diagnosis
            .assessment
            .findings
            .iter()
            .filter(|it| it.is_fault())
            .filter_map(|it| Some(it.onset.as_ref()?.at));
        let began = diagnosis
            .evidence
            .question
            .past
            .map_or(diagnosis.started_at, |past| onsets.fold(past.from, DateTime::max));
        if from < began {
            let cause = format!(
                "that window begins before the fault was seen, at {}",
                began.format("%F %T UTC")
            );
            return Err(Error::usage(cause).hint("give --since a time after the change"));
        }
        Ok(Some(Monitor {
            server: self.server.open(inventory, self.connection.command_timeout)?,
            past: history::window(from, to)?,
        }))
    }

    fn logs(&self, ui: &Ui<'_>) -> Result<Option<Box<Correlation>>> {
        let job = super::job::JobFacts::from_logs(&self.from, ui)?;
        if !job.pasted.is_empty() {
            Ui::warn(
                "a retest takes only the job's lines from --from; give a device's output as --after",
            );
        }
        Ok(job.logs)
    }

    /// Every host is read again, and the earlier suspects closely, whatever they show now.
    fn sweep_again(
        &self,
        record: &Record,
        file: &RecordFile,
        (inventory, logs): (Option<Inventory>, Option<Box<Correlation>>),
        (runbooks, benchmark): (&Runbooks, Option<Benchmark>),
        ui: &Ui<'_>,
    ) -> Result<(Record, Comparison)> {
        let (diagnosis, PasteOptions { before, after, .. }) =
            (open_diagnosis(record)?, &self.pasted);
        if self.load.command().is_some() || self.switch.is_some() || before.is_some() {
            return Err(Error::usage(
                "a sweep is retested under the job's own load, and takes no --load, --switch or --before",
            ));
        }
        let symptom = Symptom { job: self.job.clone(), logs, ..Symptom::default() };
        let news = Question {
            window: self.window.map(Into::into),
            no_bursts: self.bursts.no_bursts,
            symptom,
            traffic: self.traffic(diagnosis)?,
            ..Question::default()
        };
        let (earlier, mut writer) = (
            diagnosis.evidence.survey(),
            RecordWriter::retest(Destination::Shared(file.clone()), &self.change),
        );
        let round = if let Some(captures) = after {
            let mut plan = Plan::after(diagnosis, news, inventory, runbooks);
            plan.question =
                Question { via: Some(Via::Files), ..since_the_change(plan.question, diagnosis) };
            let missing = |_: &str| "it is not among the captures".to_owned();
            let saved = saved::read(std::slice::from_ref(captures), None, &|_, _| {})?;
            let ledger = sweeper::merged(&saved.captures, &plan, (earlier, &missing), ui)?;
            writer.judged(&ledger, &plan.runbooks)
        } else {
            let mut plan = Plan::repeating(record, news, inventory, runbooks)?
                .reached_by(&self.connection, ui)?;
            plan.question = since_the_change(plan.question, diagnosis);
            plan.announce(file, &self.site.store()?, ui)?;
            let (fleet, deadline) =
                (&mut self.connection.fleet(ui.may_prompt)?, self.connection.command_timeout);
            Sweeper {
                fleet,
                ui,
                deadline,
                node_program: self.node_program.as_deref(),
                monitor: None,
            }
            .sweep(&plan, earlier, paste::Pasted::default(), &mut writer)?
        };
        self.conclude(record, Round { benchmark, ..round }, writer)
    }

    fn read_pastes(
        &self,
        plan: Plan<'_>,
        benchmark: Option<Benchmark>,
        record: &Record,
        file: RecordFile,
    ) -> Result<(Record, Comparison)> {
        let PasteOptions { before, after, interval, command } = &self.pasted;
        let Question { host, switch, switch_port, only, symptom, .. } = plan.question;
        let window = interval.map(Into::into);
        let question =
            Question { host, switch, switch_port, only, window, symptom, ..Question::default() };
        let mut question = since_the_change(question, open_diagnosis(record)?);
        let inputs: Vec<PathBuf> = before.iter().chain(after).cloned().collect();
        let mut saved = saved::read(&inputs, command.as_deref(), &|_, _| {})?;
        question.symptom.logs = question.symptom.logs.or(saved.logs.take());
        let ledger = saved.into_ledger(question, plan.inventory, &plan.runbooks)?;
        let writer = RecordWriter::retest(Destination::Shared(file), &self.change);
        let round = writer.judged(&ledger, &plan.runbooks);
        self.conclude(record, Round { benchmark, ..round }, writer)
    }

    fn conclude(
        &self,
        record: &Record,
        round: Round,
        mut writer: RecordWriter<'_>,
    ) -> Result<(Record, Comparison)> {
        let comparison = record.judge(&Trial::of(&self.change, &round))?;
        Ok((writer.save(round.completed(Some(comparison.clone())))?, comparison))
    }
}
