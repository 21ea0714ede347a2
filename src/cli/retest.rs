//! `retest`: the same ports and window again, after one change.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use clap::Args;

use super::Ui;
use super::exit::{Exit, Usage};
use super::options::{self, OutputOptions, SiteOptions, SshOptions};
use super::round::{self, Home, Keeper};
use crate::collect::Fleet;
use crate::inventory::Inventory;
use crate::investigation::{Comparison, Investigation, compare, retest_question};
use crate::record::Record;
use crate::report;
use crate::runbook::Runbooks;

/// Read the same ports again after a change, and say whether it fixed the fault
#[derive(Args)]
#[command(
    after_help = "Example:\n  fabric-doctor retest 20261225-gpu017-7f3a --change 'cleaned both connectors'"
)]
pub(super) struct Retest {
    /// A record's id, the start of one, or a path
    record: String,
    /// What was really changed
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    change: String,
    /// The time between the two readings [default: as in the record]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    window: Option<Duration>,
    #[command(flatten)]
    ssh: SshOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Retest {
    pub fn run(&self) -> anyhow::Result<Exit> {
        let ui = Ui::new(&self.output, self.ssh.non_interactive);
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        let file = self.site.store()?.find(&self.record)?;
        let record = file.read()?;
        let mut fleet = self.ssh.fleet(ui.may_prompt)?;
        ui.step(5, "Retest");
        let mut retester = Retester {
            fleet: &mut fleet,
            runbooks: &runbooks,
            ui: &ui,
            deadline: self.ssh.command_timeout,
            window: self.window,
            inventory,
        };
        let (record, comparison) = retester.retest(&record, Home::Shared(file), &self.change)?;
        let again = command_for(&self.record, &self.site, &self.ssh);
        ui.result(&record, |screen| report::retest(screen, &record, &comparison, Some(&again)))?;
        Ok(comparison.outcome.into())
    }
}

pub(super) struct Retester<'a> {
    pub fleet: &'a mut dyn Fleet,
    pub runbooks: &'a Runbooks,
    pub ui: &'a Ui<'a>,
    pub deadline: Option<Duration>,
    pub window: Option<Duration>,
    /// Replaces the entries that the record kept.
    pub inventory: Option<Inventory>,
}

impl Retester<'_> {
    pub fn retest(
        &mut self,
        record: &Record,
        home: Home<'_>,
        change: &str,
    ) -> anyhow::Result<(Record, Comparison)> {
        let diagnosis =
            record.latest_diagnosis().context("the record holds no diagnosis to retest")?;
        if diagnosis.evidence.question.pasted
            || (record.simulated && !matches!(home, Home::Memory(_)))
        {
            return Err(Usage(format!("{} was not read from live devices, so there is nothing to log in to; run analyze on two new readings", record.id)).into());
        }
        let question = retest_question(
            &diagnosis.evidence.question,
            &diagnosis.assessment,
            self.window.map(Into::into),
        );
        let inventory =
            self.inventory.clone().unwrap_or_else(|| diagnosis.evidence.inventory.clone());
        // The site's limits of the first round still hold, unless newer ones were given.
        let mut runbooks = self.runbooks.clone();
        if runbooks.limits.iter().all(|limit| limit.site_file.is_none()) {
            runbooks.limits.extend(
                diagnosis.evidence.limits.iter().filter(|limit| limit.site_file.is_some()).cloned(),
            );
        }
        let mut investigation =
            Investigation::new(question.clone(), inventory, &runbooks, self.fleet)
                .with_deadline(self.deadline);
        let mut keeper = Keeper::retest(home, change);
        round::map(&mut investigation, &mut keeper, self.ui, false)?;
        let assessment = round::capture_twice(
            &mut investigation,
            &mut keeper,
            self.ui,
            &diagnosis.assessment.suspects(),
        )?;
        let comparison = compare(
            &diagnosis.assessment,
            &assessment,
            &question,
            record.failed_retests(),
            &runbooks,
        );
        self.ui.narrate(|screen| screen.paragraph(""));
        Ok((keeper.finish(investigation, assessment, Some(comparison.clone()))?, comparison))
    }
}

/// The command that retests a record later, with the flags that it cannot do without.
pub(super) fn command_for(record: &str, site: &SiteOptions, ssh: &SshOptions) -> Vec<String> {
    let quoted = |text: &str| {
        shlex::try_quote(text).map_or_else(|_| text.to_owned(), std::borrow::Cow::into_owned)
    };
    let flag = |name, path: Option<&Path>| {
        path.map(|path| format!("{name} {}", quoted(&path.to_string_lossy())))
    };
    let flags = [
        flag("--store", site.store.as_deref()),
        flag("--ssh-config", ssh.ssh_config.as_deref()),
        flag("--runbooks", site.overlay.runbooks.as_deref()),
    ];
    let start = [
        format!("fabric-doctor retest {}", quoted(record)),
        "--change \"what you did\"".to_owned(),
    ];
    start.into_iter().chain(flags.into_iter().flatten()).collect()
}
