//! `investigate`: the five steps, on live devices.

use evidence::{Evidence, Inventory, Symptom, Via};
use record::store::RecordFile;
use record::{self};
use runbooks::Hypothesis;
use sources::collect::LiveFleet;
use sources::investigation::DEFAULT_WINDOW;
use sources::paste::Pasted;

use super::history::{HistoryOptions, Monitor};
use super::load::LoadOptions;
use super::plan::{self, Plan};
use super::prelude::*;
use super::retester::Retester;
use super::round::{self, Destination, RecordWriter};
use super::traffic::TrafficOptions;
use super::{Ui, analyze, commands, dialogue, job, sweep};

/// Read a host's fabric NICs and their switch ports twice, and name the failing layer
///
/// At a terminal it is a dialogue; flags answer its questions in advance. A switch password comes
/// from a hidden prompt or from FABRIC_DOCTOR_SWITCH_PASSWORD.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor investigate --host gpu017
  fabric-doctor investigate --from slurm-4512.out inspector/*.log
  fabric-doctor investigate --host gpu017 --device mlx5_3 \\
      --switch leaf03 --switch-port swp17
  fabric-doctor investigate --host gpu017 --symptom 'all-reduce 30% slower'
  fabric-doctor investigate --via kubernetes --job train
  fabric-doctor investigate --job 4512 --prometheus http://prom:9090")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct InvestigateArgs {
    /// The host, as you would give it to ssh
    #[arg(long, value_parser = options::name)]
    host: Option<String>,
    /// The job's logs: NCCL's, nccl-tests' or NCCL Inspector's. They propose the hosts. Pasted output may be among them
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Investigate this machine, without SSH
    #[arg(long)]
    local: bool,
    /// Judge only this NIC, by any of its names; repeat it for more. The others serve as controls
    #[arg(long, value_name = "NIC", value_parser = options::name)]
    device: Vec<String>,
    /// The switch at the far end, where LLDP does not name it
    #[arg(long, value_name = "HOST", value_parser = options::name)]
    switch: Option<String>,
    /// The port on that switch
    #[arg(long, value_name = "PORT", requires = "switch", value_parser = options::name)]
    switch_port: Option<String>,
    /// A host that is known to be good, to compare with
    #[arg(long, value_name = "HOST", value_parser = options::name)]
    baseline_host: Vec<String>,
    /// The host at the other end of the slow traffic; the switches between the two are read too
    #[arg(long, value_name = "HOST", value_parser = options::name)]
    peer: Option<String>,
    /// Follow the uplinks to the spines and the other leaves, to trace congestion to its root
    #[arg(long)]
    follow: bool,
    /// Also read Junos buffer peaks. Reading resets them for everyone
    #[arg(long)]
    buffer_peaks: bool,
    /// Print the commands that could be sent, and send none
    #[arg(long)]
    dry_run: bool,
    /// Go on with an earlier record, from the step that it reached
    #[arg(long, value_name = "RECORD", conflicts_with_all = ["host", "local", "no_record", "prometheus", "until", "live"])]
    resume: Option<String>,
    /// The time between the two readings [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    window: Option<Duration>,
    /// Require only these hypotheses to be ruled out; any fault still counts
    #[arg(long, value_name = "HYPOTHESES", value_delimiter = ',', value_parser = options::hypothesis())]
    only: Vec<Hypothesis>,
    #[command(flatten)]
    bursts: options::BurstsOption,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    load: LoadOptions,
    #[command(flatten)]
    traffic: TrafficOptions,
    #[command(flatten)]
    history: HistoryOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    site: OpeningOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Symptom")]
pub(super) struct SymptomOptions {
    /// What is slow, and by how much
    #[arg(long, value_name = "TEXT")]
    symptom: Option<String>,
    /// The job that is slow. A live run asks Slurm or Kubernetes for its hosts and times
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// The rank that is slow
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    /// The phase of the job, such as "all-reduce" or "checkpoint"
    #[arg(long, value_name = "TEXT")]
    phase: Option<String>,
    /// When it was first seen: 3h, yesterday, Monday 9am, 2026-03-03 09:00, or any words
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Something that changed shortly before
    #[arg(long, value_name = "TEXT")]
    recent_change: Vec<String>,
    /// The ticket that this belongs to
    #[arg(long, value_name = "REF")]
    ticket: Option<String>,
}

impl SymptomOptions {
    pub fn symptom(&self) -> Symptom {
        Symptom {
            text: self.symptom.clone(),
            job: self.job.clone(),
            rank: self.rank,
            phase: self.phase.clone(),
            since: self.since.clone(),
            recent_changes: self.recent_change.clone(),
            ticket: self.ticket.clone(),
            began_at: self.since.as_deref().and_then(job::time_meant_by),
            ..Symptom::default()
        }
    }
}

/// What a live round is judged together with.
struct Beside<'a> {
    pasted: Pasted,
    benchmark: Option<record::Benchmark>,
    monitor: Option<Monitor>,
    /// A run whose window this one takes up.
    interrupted: Option<&'a Evidence>,
}

impl InvestigateArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, self.connection.non_interactive || self.dry_run);
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        let benchmark = self.load.saved_benchmark()?;
        let Some(reference) = &self.resume else {
            let (question, pasted) = self.correlate(inventory.as_ref(), &ui)?;
            let names_nothing = question.host.is_none() && question.switch_port.is_none();
            if names_nothing && !self.dry_run {
                return analyze::alone(question, pasted, &self.site, &ui);
            }
            let (since, deadline) =
                (self.symptom.since.as_deref(), self.connection.command_timeout);
            let monitor =
                self.history.monitor(since, &question.symptom, inventory.as_ref(), deadline)?;
            // Test traffic is of the present, whatever time the symptom has.
            if question.traffic.is_some() && monitor.is_some() && !self.history.live {
                Ui::warn(
                    "test traffic is of the present, so Prometheus is not read; --live reads both",
                );
            }
            let monitor = monitor.filter(|_| question.traffic.is_none() || self.history.live);
            let mut plan = Plan::new(question, inventory, &runbooks);
            if plan.question.more_hosts.len() >= job::MOST_HOSTS && !self.dry_run {
                let swept = plan.question.hosts().cloned().collect();
                plan.question =
                    Question { host: None, more_hosts: Vec::new(), swept, ..plan.question };
            }
            let run = sweep::Run {
                site: &self.site,
                connection: &self.connection,
                ui: &ui,
                node_program: None,
            };
            return match monitor {
                Some(_) if !self.history.live && self.load.is_given() => {
                    Err(Error::usage("--load and --benchmark are for a live window")
                        .hint("add --live"))
                }
                Some(monitor) if !self.history.live && self.dry_run => {
                    monitor.announce();
                    Ui::tell("No command would be sent to any device.");
                    Ok(Exit::Done)
                }
                Some(monitor) if !self.history.live => run.in_the_past(&plan, pasted, &monitor),
                monitor if !plan.question.swept.is_empty() => {
                    run.sweep(&plan, pasted, monitor.as_ref())
                }
                monitor => {
                    let beside = Beside { pasted, benchmark, monitor, interrupted: None };
                    self.read(&plan, None, beside, &ui)
                }
            };
        };
        let file = self.site.records.find(reference, &self.output)?;
        let mut symptom = self.symptom.symptom();
        let job = job::JobFacts::from_logs(&self.from, &ui)?;
        job.describe(&mut symptom, None);
        let (record, news) = (file.read()?, self.question(None, symptom));
        if record.is_a_sweep() {
            let cause = format!("{} is a sweep, which cannot be resumed", record.id);
            return Err(Error::usage(cause).hint("retest it, or sweep again"));
        }
        let asks_more = news != Question::default() || self.load.is_given();
        if !(asks_more || self.dry_run || !job.pasted.is_empty() || record.awaits_a_diagnosis()) {
            return self.retest(record, &file, None, &runbooks, &ui);
        }
        let plan = Plan::repeating(&record, news, inventory, &runbooks)?
            .reached_by(&self.connection, &ui)?;
        plan.announce(&file, &self.site.store()?, &ui)?;
        let interrupted = record.latest_diagnosis().filter(|round| !round.complete && !asks_more);
        let interrupted = interrupted.map(|round| &round.evidence);
        let beside = Beside { pasted: job.pasted, benchmark, monitor: None, interrupted };
        self.read(&plan, Some(file), beside, &ui)
    }

    /// Steps 2 to 4, on live devices.
    fn read(
        &self,
        plan: &Plan<'_>,
        file: Option<RecordFile>,
        beside: Beside<'_>,
        ui: &Ui<'_>,
    ) -> Result<Exit> {
        if self.dry_run {
            return super::dry_run::print(&plan.question, &plan.runbooks, ui);
        }
        let home =
            file.map_or_else(|| self.site.destination(), |file| Ok(Destination::Shared(file)))?;
        let store = self.site.store()?;
        let mut fleet = self.connection.fleet(ui.may_prompt)?;
        let mut investigation = plan
            .investigation(&mut fleet)
            .with_deadline(self.connection.command_timeout)
            .with_load(self.load.command())
            .with_benchmark(beside.benchmark);
        let devices: Vec<_> = plan.question.hosts().chain(&plan.question.switch).collect();
        let stored: Vec<_> = store.summaries()?.into_iter().flatten().collect();
        let ledger = investigation.ledger_mut();
        ledger.set_earlier_readings(
            devices.iter().flat_map(|it| record::earlier_readings(it, &stored)).collect(),
        );
        ledger.set_last_readings(
            beside.interrupted.map_or_else(
                || store.last_readings(&devices, &stored),
                |it| it.last_readings.clone(),
            ),
        );
        if let Some(earlier) = beside.interrupted {
            investigation = investigation.going_on_from(earlier, chrono::Utc::now());
        }
        let mut writer = RecordWriter::diagnosis(home);

        ui.step(2, "Map");
        round::map(&mut investigation, &mut writer, ui, ui.may_prompt)?;
        ui.step(3, "Capture twice");
        let mut assessment = round::capture_twice(&mut investigation, &mut writer, ui, &[])?;
        if !beside.pasted.is_empty() {
            investigation
                .add_pasted(beside.pasted)
                .or_else(|error| writer.checkpoint(&investigation).and(Err(error.into())))?;
            assessment = investigation.assess();
        }
        if let Some(monitor) = beside.monitor {
            monitor.add_to(investigation.ledger_mut(), plan);
            assessment = investigation.assess();
        }
        ui.step(4, "Isolate");
        let record = writer.finish(investigation, &assessment, None)?;
        let Some(file) = writer.file() else {
            ui.record(&record, |screen| {
                report::incident(screen, &record, &commands::for_no_record(&self.connection))
            })?;
            return Ok(Exit::of_record(&record));
        };
        self.retest(record, file, Some(fleet), &plan.runbooks, ui)
    }

    /// Prints where the record stands and, with an operator there, goes on to step 5.
    fn retest(
        &self,
        mut record: Record,
        file: &RecordFile,
        fleet: Option<LiveFleet>,
        runbooks: &Runbooks,
        ui: &Ui<'_>,
    ) -> Result<Exit> {
        let reference = self.resume.as_ref().unwrap_or(&record.id);
        let commands = commands::for_live(reference, &record, &self.site, &self.connection);
        let draw = |screen: &mut report::Screen, record: &Record| {
            report::incident(screen, record, &commands)
        };
        if !(ui.may_prompt && record.awaits_a_live_retest()) {
            ui.record(&record, |screen| draw(screen, &record))?;
            return Ok(Exit::of_record(&record));
        }

        // The result is printed once, so behind a pipe or a file it waits for the retests.
        ui.narrate(|screen| draw(screen, &record));
        ui.step(5, "Retest");
        let mut retester = Retester {
            fleet: &mut fleet.map_or_else(|| self.connection.fleet(true), Ok)?,
            runbooks,
            ui,
            deadline: self.connection.command_timeout,
            window: None,
            inventory: self.site.inventory()?,
        };
        let interrupted = |_| Error::interrupted(Some(file.path().display().to_string()));
        while record.awaits_a_live_retest()
            && let Some(change) = dialogue::change_to_retest().map_err(interrupted)?
        {
            let news = Question {
                buffer_peaks: self.buffer_peaks,
                traffic: self.traffic.settings(None),
                ..Question::default()
            };
            let plan = retester.plan(&record, news)?.reached_by(&self.connection, ui)?;
            if self.resume.is_some() {
                plan.announce(file, &self.site.store()?, ui)?;
            }
            let (home, load) = (Destination::Shared(file.clone()), (self.load.command(), None));
            let comparison;
            (record, comparison) = retester.follow(&plan, load, &record, home, &change)?;
            ui.narrate(|screen| {
                report::retest(screen, &record, &comparison, Some(commands.after(&comparison)))
            });
            record = super::close::offer(file, &comparison, &commands, ui)?.unwrap_or(record);
        }
        if !ui.prints_text_to_terminal() {
            ui.record(&record, |screen| draw(screen, &record))?;
        }
        Ok(Exit::of_record(&record))
    }

    /// Step 1.
    fn correlate(&self, inventory: Option<&Inventory>, ui: &Ui<'_>) -> Result<(Question, Pasted)> {
        let mut host = self.host.clone().or_else(|| self.local.then(plan::this_machine));
        let from_switch_side = host.is_none() && self.switch_port.is_some();
        if from_switch_side && !self.device.is_empty() {
            return Err(Error::usage("--device names a NIC, so it needs --host"));
        }
        let mut symptom = self.symptom.symptom();
        let needs_hosts = host.is_none() && !from_switch_side;
        if needs_hosts && !ui.may_prompt && self.from.is_empty() && symptom.job.is_none() {
            return Err(Error::usage(
                "name what to investigate: --host HOST, --from FILE, --job ID, --local, or --switch HOST --switch-port PORT",
            ));
        }
        ui.step(1, "Correlate");
        let window = self.window.unwrap_or(DEFAULT_WINDOW);
        let is_past = self.history.is_all_there_is(self.symptom.since.as_deref(), inventory);
        let logins = (!self.dry_run && !is_past).then_some(job::Logins {
            site: &self.site,
            connection: &self.connection,
            window,
        });
        let via = self.connection.via(None)?;
        let on_kubernetes = |files| {
            job::JobFacts::on_kubernetes(files, &symptom, needs_hosts, &self.connection, ui)
        };
        let job = if via == Some(Via::Kubernetes) && self.dry_run {
            job::JobFacts {
                pods: on_kubernetes(None)?.pods,
                ..job::JobFacts::from_logs(&self.from, ui)?
            }
        } else if via == Some(Via::Kubernetes) {
            on_kubernetes(Some(&self.from))?
        } else {
            job::JobFacts::find(&self.from, &symptom, needs_hosts, logins, ui)?
        };
        let mut proposed =
            if needs_hosts { job.hosts_to_examine(symptom.rank) } else { Vec::new() };
        // A sweep has no use for these.
        if !(self.baseline_host.is_empty() && self.peer.is_none() && self.switch.is_none())
            || self.buffer_peaks
            || self.traffic.settings(None).is_some()
            || self.load.is_given()
        {
            proposed.truncate(job::MOST_HOSTS);
        }
        let needs_hosts = needs_hosts && !(proposed.is_empty() && job.stands_alone());
        if needs_hosts && proposed.is_empty() && !ui.may_prompt {
            return Err(Error::usage("the logs name no host")
                .hint("name one with --host, or the job with --job"));
        }
        if needs_hosts {
            host = Some(if proposed.is_empty() { dialogue::host()? } else { proposed.remove(0) });
        }
        job.describe(&mut symptom, host.as_deref());
        if ui.may_prompt && job.logs.is_none() {
            dialogue::symptom(&mut symptom)?;
        }
        if self.symptom.symptom.is_some() || !ui.may_prompt && job.logs.is_none() {
            ui.narrate(|screen| report::symptom(screen, &symptom));
        }
        let window = Some(window.into());
        let question =
            Question { window, via, more_hosts: proposed, ..self.question(host, symptom) };
        job::tell(&question);
        Ok((question, job.pasted))
    }

    /// What the flags ask.
    fn question(&self, host: Option<String>, symptom: Symptom) -> Question {
        let traffic = self.traffic.settings(None);
        Question {
            baseline_hosts: self
                .baseline_host
                .iter()
                .filter(|baseline| Some(*baseline) != host.as_ref())
                .cloned()
                .collect(),
            host,
            local: self.local,
            devices: self.device.clone(),
            switch: self.switch.clone(),
            switch_port: self.switch_port.clone(),
            peer: self.peer.clone(),
            follow: self.follow,
            buffer_peaks: self.buffer_peaks,
            no_bursts: self.bursts.no_bursts || traffic.is_some(),
            traffic,
            only: self.only.clone(),
            window: self.window.map(Into::into),
            symptom,
            ..Question::default()
        }
    }
}
