//! Takes a sweep through its windows, over SSH, through Slurm or from files, with progress.

use std::path::Path;

use anyhow::Context;
use basics::{Seconds, hinted};
use evidence::{Evidence, Ledger, Survey, Via};
use record::Round;
use record::wire::NODE_READER;
use sources::collect::{Fleet, LiveFleet};
use sources::investigation::DEFAULT_WINDOW;
use sources::judge::with_pasted;
use sources::paste::Pasted;
use sources::sweep::{self, SlurmStep, Sweep};
use sources::traffic::Traffic;
use transport::slurm::Allocation;

use super::job::is_a_slurm_id;
use super::plan::Plan;
use super::prelude::*;
use super::round::RecordWriter;
use super::{Ui, traffic};

pub(super) struct Sweeper<'a> {
    pub fleet: &'a mut LiveFleet,
    pub ui: &'a Ui<'a>,
    pub deadline: Option<Duration>,
    pub node_program: Option<&'a Path>,
    /// Adds the past of the hosts that are kept.
    pub monitor: Option<&'a super::history::Monitor>,
}

impl Sweeper<'_> {
    /// The round, not yet complete. What the shared window gave is saved before a second begins.
    pub fn sweep(
        &mut self,
        plan: &Plan<'_>,
        earlier: Option<&Survey>,
        pasted: Pasted,
        writer: &mut RecordWriter<'_>,
    ) -> Result<Round> {
        let window = plan.question.window.map_or(DEFAULT_WINDOW, Seconds::duration);
        let surveyed = match plan.question.via {
            Some(Via::Slurm) => self.through_slurm(plan, window, earlier),
            _ => self.over_ssh(plan, window, earlier),
        };
        let mut ledger = surveyed.map_err(|error| {
            if self.fleet.is_interrupted() { writer.interrupted() } else { error }
        })?;
        let read = |host: &String| Some((host.clone(), ledger.evidence().pods_that_read(host)?));
        if let Some((host, pods)) = ledger.evidence().subject_hosts().find_map(read) {
            Ui::tell(&format!("Each node was read in a pod of its own: {host} in {pods}."));
        }
        let suspects = ledger.evidence().survey().map_or(0, |survey| survey.suspects.len());
        if suspects > 0 && !plan.question.qualify && !self.fleet.is_interrupted() {
            writer.save(writer.judged(&ledger, &plan.runbooks))?;
            let bar = self.ui.window_bar(window);
            bar.set_message(format!("suspects: {suspects}; keep the load running"));
            ledger = sweep::look_closer(ledger, self.deadline, &plan.runbooks, self.fleet);
            bar.finish_and_clear();
        }
        if !pasted.is_empty() {
            writer.save(writer.judged(&ledger, &plan.runbooks))?;
            ledger = with_pasted(&ledger, pasted, &plan.runbooks)?;
        }
        if let Some(monitor) = self.monitor.filter(|_| !self.fleet.is_interrupted()) {
            monitor.add_to(&mut ledger, plan);
        }
        let round = writer.judged(&ledger, &plan.runbooks);
        if self.fleet.is_interrupted() {
            writer.save(round)?;
            return Err(writer.interrupted());
        }
        Ok(round)
    }

    fn over_ssh(
        &mut self,
        plan: &Plan<'_>,
        window: Duration,
        earlier: Option<&Survey>,
    ) -> Result<Ledger> {
        let (question, inventory) = (plan.question.clone(), plan.inventory.clone());
        let mut sweep = Sweep::new(question, inventory, &plan.runbooks, self.deadline);
        let (ui, fleet) = (self.ui, &mut *self.fleet);
        ui.exchanging("Logging in and finding the links".to_owned(), fleet, |it| sweep.map(it));
        if let Some(settings) = plan.question.traffic {
            ui.exchanging("Taking the first reading".to_owned(), fleet, |it| sweep.read_first(it));
            let prepare = || {
                anyhow::Ok(Traffic::prepare(sweep.candidates()?, settings, &plan.runbooks, fleet))
            };
            let prepared = ui.busy("Checking that the hosts are idle", prepare)?;
            if !fleet.is_interrupted() {
                traffic::confirm(&prepared, ui)?;
                sweep.set_traffic(
                    ui.busy("Test traffic", || prepared.run(fleet, |it| traffic::show(it, ui))),
                );
            }
        }
        let waiting = if plan.question.qualify {
            format!("Reading twice, {} apart", Seconds::from(window))
        } else {
            reading_twice(window)
        };
        ui.exchanging(waiting, fleet, |it| sweep.read_window(it));
        Ok(self.ui.busy("Comparing the hosts", || sweep.shortlist(earlier))?)
    }

    fn through_slurm(
        &self,
        plan: &Plan<'_>,
        window: Duration,
        earlier: Option<&Survey>,
    ) -> Result<Ledger> {
        let job = plan.question.symptom.job.as_deref().unwrap_or_default();
        if !is_a_slurm_id(job) {
            return Err(Error::failed(format!("{job:?} is no Slurm job id"))
                .hint("give a running job's with --job"));
        }
        let own = || {
            std::env::current_exe()
                .context(hinted("cannot find this program", "give --node-program"))
        };
        let program = self.node_program.map_or_else(own, |path| Ok(path.to_owned()))?;
        let allocation = &Allocation::of(job);
        let step = SlurmStep {
            job,
            allocation,
            hosts: &plan.question.swept,
            program: &program,
            window,
            no_bursts: plan.question.no_bursts,
            deadline: self.deadline,
        };
        let folder = sources::saved_text::private_folder()
            .context(hinted("cannot make a temporary folder", "check TMPDIR"))?;
        let stop = self.fleet.stop_flag();
        let is_stopped = || stop.load(std::sync::atomic::Ordering::Relaxed);
        let complaints = self
            .ui
            .counting(reading_twice(window), |tally| step.run(folder.path(), &is_stopped, tally))?;
        let missing = |host: &str| {
            if allocation.lacks(host) {
                return format!("job {job} does not run on it now, so only SSH can reach it");
            }
            let lines = || complaints.lines().filter(|line| !line.trim().is_empty());
            let said = lines().find(|line| line.contains(host)).or_else(|| lines().next());
            said.map_or_else(
                || "its task printed nothing in time".to_owned(),
                |line| format!("srun said: {line}"),
            )
        };
        let files = sources::saved_text::files_in(folder.path()).flatten();
        let files: Vec<_> = files.map(|path| (path.clone(), path.display().to_string())).collect();
        merged(&files, plan, (earlier, &missing), self.ui)
    }
}

fn reading_twice(window: Duration) -> String {
    format!("Reading twice, {} apart; keep the load running", Seconds::from(window))
}

/// The captures in these files, as one sweep.
pub(super) fn merged(
    files: &[(PathBuf, String)],
    plan: &Plan<'_>,
    expected: sweep::ExpectedHosts<'_>,
    ui: &Ui<'_>,
) -> Result<Ledger> {
    let blank = Evidence {
        question: plan.question.clone(),
        inventory: plan.inventory.clone(),
        limits: plan.runbooks.limits.clone(),
        ..Evidence::default()
    };
    Ok(ui.counting("Merging the captures".to_owned(), |tally| {
        sweep::merge(files, blank, expected, (NODE_READER, &plan.runbooks), tally)
    })?)
}
