//! `investigate`: the five steps, on live devices.

use std::time::Duration;

use clap::Args;

use super::exit::{Exit, Usage};
use super::options::{self, OutputOptions, SiteOptions, SshOptions};
use super::retest::{self, Retester};
use super::round::{self, Home, Keeper};
use super::{Ui, dialogue};
use crate::evidence::{Question, Symptom};
use crate::investigation::{Investigation, RetestOutcome};
use crate::record;
use crate::report;
use crate::runbook::Hypothesis;

/// Read a host's fabric NICs and their switch ports twice, and name the failing layer
///
/// At a terminal it is a dialogue; flags answer its questions in advance. A switch password comes
/// from a hidden prompt or from FABRIC_DOCTOR_SWITCH_PASSWORD.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor investigate --host gpu017
  fabric-doctor investigate --host gpu017 --device mlx5_3 --switch leaf03 --switch-port swp17
  fabric-doctor investigate --host gpu017 --symptom 'all-reduce 30% slower' --format json")]
pub(super) struct Investigate {
    /// The host, as you would give it to ssh
    #[arg(long, value_parser = options::name)]
    host: Option<String>,
    /// Investigate this machine, without SSH
    #[arg(long)]
    local: bool,
    /// Judge only this NIC, by any of its names; the others serve as controls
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
    /// The host at the other end of the slow traffic: on InfiniBand, every hop to it is read
    #[arg(long, value_name = "HOST", value_parser = options::name)]
    peer: Option<String>,
    /// Also read Junos buffer peaks. Reading resets them for everyone
    #[arg(long)]
    buffer_peaks: bool,
    /// Print the commands that could be sent, and send none
    #[arg(long)]
    dry_run: bool,
    /// The time between the two readings
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = options::time)]
    window: Duration,
    /// Decide only these hypotheses, so that a drained node can pass
    #[arg(long, value_name = "HYPOTHESES", value_delimiter = ',', value_parser = options::hypothesis())]
    only: Vec<Hypothesis>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    ssh: SshOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Symptom")]
pub(super) struct SymptomOptions {
    /// What is slow, and by how much
    #[arg(long, value_name = "TEXT")]
    symptom: Option<String>,
    /// The job that is slow
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// The rank that is slow
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    /// The phase of the job, such as "all-reduce" or "checkpoint"
    #[arg(long, value_name = "TEXT")]
    phase: Option<String>,
    /// When it was first seen
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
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
        }
    }
}

impl Investigate {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let ui = Ui::new(&self.output, self.ssh.non_interactive || self.dry_run);
        let (runbooks, inventory, store) =
            (self.site.overlay.load()?, self.site.inventory()?, self.site.store()?);
        let question = self.correlate(&ui)?;
        if self.dry_run {
            return super::dry_run::print(&question, &runbooks, &ui);
        }
        store.prepare()?;
        let mut fleet = self.ssh.fleet(ui.may_prompt)?;
        let earlier = question
            .host
            .iter()
            .chain(&question.switch)
            .flat_map(|device| record::earlier_readings(device, &store.summaries_about(device)))
            .collect();
        let mut investigation =
            Investigation::new(question, inventory.unwrap_or_default(), &runbooks, &mut fleet)
                .with_deadline(self.ssh.command_timeout);
        investigation.compare_with(earlier);
        let mut keeper = Keeper::diagnosis(Home::NewIn(&store));

        ui.step(2, "Map");
        round::map(&mut investigation, &mut keeper, &ui, ui.may_prompt)?;
        ui.step(3, "Capture twice");
        let assessment = round::capture_twice(&mut investigation, &mut keeper, &ui, &[])?;
        ui.step(4, "Isolate");
        let mut record = keeper.finish(investigation, assessment, None)?;
        let later = retest::command_for(&record.id, &self.site, &self.ssh);
        let draw = |screen: &mut report::Screen, record: &record::Record| {
            report::verdict(screen, record, Some(&later))
        };
        let Some(file) = keeper.file().filter(|_| ui.may_prompt && record.verdict.rule.is_some())
        else {
            ui.result(&record, |screen| draw(screen, &record))?;
            return Ok(record.verdict.signature.into());
        };

        // The result is printed once, so behind a pipe or a file it waits for the retests.
        ui.narrate(|screen| draw(screen, &record));
        ui.step(5, "Retest");
        let mut exit = Exit::from(record.verdict.signature);
        let mut retester = Retester {
            fleet: &mut fleet,
            runbooks: &runbooks,
            ui: &ui,
            deadline: self.ssh.command_timeout,
            window: None,
            inventory: self.site.inventory()?,
        };
        while let Some(change) = dialogue::change_to_retest().map_err(|_| keeper.interrupted())? {
            let comparison;
            (record, comparison) = retester.retest(&record, Home::Shared(file.clone()), &change)?;
            ui.narrate(|screen| report::retest(screen, &record, &comparison, Some(&later)));
            exit = comparison.outcome.into();
            if comparison.outcome == RetestOutcome::Fixed {
                break;
            }
        }
        if !ui.prints_text_to_terminal() {
            ui.result(&record, |screen| draw(screen, &record))?;
        }
        Ok(exit)
    }

    /// Step 1.
    fn correlate(&self, ui: &Ui<'_>) -> anyhow::Result<Question> {
        let this_machine = || {
            self.local.then(|| rustix::system::uname().nodename().to_string_lossy().into_owned())
        };
        let mut host = self.host.clone().or_else(this_machine);
        let from_switch_side = host.is_none() && self.switch_port.is_some();
        if host.is_none() && !from_switch_side && !ui.may_prompt {
            return Err(Usage("name what to investigate: --host HOST, --local, or --switch HOST --switch-port PORT".to_owned()).into());
        }
        if from_switch_side && !self.device.is_empty() {
            return Err(Usage("--device names a NIC, so it needs --host".to_owned()).into());
        }
        let mut symptom = self.symptom.symptom();
        ui.step(1, "Correlate");
        if ui.may_prompt {
            if host.is_none() && !from_switch_side {
                host = Some(dialogue::host()?);
            }
            dialogue::symptom(&mut symptom)?;
        }
        if self.symptom.symptom.is_some() || !ui.may_prompt {
            ui.narrate(|screen| {
                screen.paragraph(
                    symptom.text.as_deref().unwrap_or("No symptom given: a routine check."),
                )
            });
        }
        Ok(Question {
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
            buffer_peaks: self.buffer_peaks,
            only: self.only.clone(),
            window: Some(self.window.into()),
            symptom,
            ..Question::default()
        })
    }
}
