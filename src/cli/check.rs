//! `check`: whether a host and its switches can be read, before an incident needs it.

use sources::collect::Fleet;
use sources::preflight::{self, ItemStatus, Preflight};

use super::Ui;
use super::history::{self, Monitor, ServerOptions};
use super::options::InventoryOption;
use super::plan::{self, Plan};
use super::prelude::*;

/// Try a host's login, sudo, tools and switches, and say how to mend what fails
///
/// It sends an investigation's first reading, waits out no window, and keeps no record. With
/// --prometheus it logs in nowhere, and says which signs the site records.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor check --host gpu017
  fabric-doctor check --host gpu017 --sudoers --output fabric-doctor.sudoers
  fabric-doctor check --host gpu017 --via kubernetes
  fabric-doctor check --prometheus http://prom:9090

Exit status:
  0 an investigation can run    1 it would have gaps, with --strict
  4 it cannot run")]
pub(super) struct CheckArgs {
    /// The host, as you would give it to ssh
    #[arg(long, value_parser = options::name, required_unless_present_any = ["local", "prometheus"])]
    host: Option<String>,
    /// Check this machine, without SSH
    #[arg(long)]
    local: bool,
    /// Try this NIC, by any of its names, even if it has no RDMA device
    #[arg(long, value_name = "NIC", value_parser = options::name)]
    device: Vec<String>,
    /// The switch at the far end, where LLDP does not name it
    #[arg(long, value_name = "HOST", value_parser = options::name)]
    switch: Option<String>,
    /// The port on that switch
    #[arg(long, value_name = "PORT", requires = "switch", value_parser = options::name)]
    switch_port: Option<String>,
    /// Print only the sudoers rules that the host needs
    #[arg(long, conflicts_with = "format")]
    sudoers: bool,
    /// Write the sudoers rules for this user or %group [default: the login]
    #[arg(long, value_name = "USER", value_parser = grantee)]
    sudoers_for: Option<String>,
    /// Exit with status 1 if anything could not be read
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    inventory: InventoryOption,
    #[command(flatten)]
    overlay: options::OverlayOption,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl CheckArgs {
    fn check_prometheus(&self, ui: &Ui<'_>) -> Result<Exit> {
        let (runbooks, inventory, now) =
            (self.overlay.load()?, self.inventory.load()?, chrono::Utc::now());
        let server = self.server.open(inventory.as_ref(), self.connection.command_timeout)?;
        // A host's own series are fetched, so fewer of them.
        let past = history::window(
            now - chrono::TimeDelta::hours(if self.host.is_some() { 1 } else { 24 * 7 }),
            now,
        )?;
        let monitor = Monitor { server, past };
        let found = monitor.with(&inventory.unwrap_or_default(), &runbooks, |it| {
            it.recorded(self.host.as_deref(), past)
        })?;
        ui.result(&found, |screen| report::recorded(screen, &found))?;
        let missing = found.signs.iter().filter(|sign| sign.exporters.is_empty()).count();
        Ok(match missing {
            _ if missing == found.signs.len() => Exit::CouldNotRun,
            1.. if self.strict => Exit::Fault,
            _ => Exit::Done,
        })
    }

    pub fn run(&self) -> Result<Exit> {
        let (ui, runbooks) =
            (Ui::new(&self.output, self.connection.non_interactive), Runbooks::built_in());
        if self.server.prometheus.is_some() {
            return self.check_prometheus(&ui);
        }
        let host = self.host.clone().unwrap_or_else(plan::this_machine);
        let question = Question {
            host: Some(host.clone()),
            local: self.local,
            via: self.connection.via(None)?,
            devices: self.device.clone(),
            switch: self.switch.clone(),
            switch_port: self.switch_port.clone(),
            ..Question::default()
        };
        let plan = Plan::new(question, self.inventory.load()?, runbooks);
        let mut fleet = self.connection.fleet(ui.may_prompt)?;
        let mut found = ui.busy("Logging in and trying each read", || {
            let investigation =
                plan.investigation(&mut fleet).with_deadline(self.connection.command_timeout);
            let ledger = preflight::try_reading(investigation);
            Preflight::of(&host, self.sudoers_for.as_deref(), &ledger, runbooks, &mut fleet)
        });
        if fleet.is_interrupted() {
            return Err(Error::interrupted(None));
        }
        if plan.question.via.is_some() {
            ui.busy("Asking what the cluster allows", || {
                found.add_cluster(&self.connection.cluster(), runbooks)
            });
        }
        match (self.sudoers, &found.sudoers) {
            (false, _) => ui.result(&found, |screen| report::preflight(screen, &found))?,
            (true, Some(rules)) => ui.emit(|out| out.write_all(rules.as_bytes()))?,
            (true, None) => match found.items.iter().find(|it| it.status == ItemStatus::Failed) {
                Some(item) => {
                    return Err(Error::failed(format!(
                        "cannot read {host}: {}\n{}",
                        item.detail,
                        item.mend.as_deref().unwrap_or_default()
                    )));
                }
                None => {
                    return Err(Error::failed(format!("{host} gave no usable name for the login"))
                        .hint("add --sudoers-for USER"));
                }
            },
        }
        Ok(match found.status {
            ItemStatus::Failed if !self.sudoers => Exit::CouldNotRun,
            ItemStatus::Limited if self.strict => Exit::Fault,
            _ => Exit::Done,
        })
    }
}

fn grantee(name: &str) -> Result<String, &'static str> {
    let plain = preflight::grantee(name).map(|_| name.to_owned());
    plain.ok_or("give a user or a %group, in letters, digits and . _ - @")
}
