//! `check`: whether a host and its switches can be read, before an incident needs it.

use sources::collect::Fleet;
use sources::preflight::{self, ItemStatus, Preflight};

use super::Ui;
use super::options::InventoryOption;
use super::plan::{self, Plan};
use super::prelude::*;

/// Try a host's login, sudo, tools and switches, and say how to mend what fails
///
/// It sends an investigation's first reading, waits out no window, and keeps no record.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor check --host gpu017
  fabric-doctor check --host gpu017 --sudoers --output fabric-doctor.sudoers

Exit status:
  0 an investigation can run    1 it would have gaps, with --strict
  4 it cannot run")]
pub(super) struct CheckArgs {
    /// The host, as you would give it to ssh
    #[arg(long, value_parser = options::name, required_unless_present = "local")]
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
    ssh: SshOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl CheckArgs {
    pub fn run(&self) -> Result<Exit> {
        let (ui, runbooks) =
            (Ui::new(&self.output, self.ssh.non_interactive), Runbooks::built_in());
        let host = self.host.clone().unwrap_or_else(plan::this_machine);
        let question = Question {
            host: Some(host.clone()),
            local: self.local,
            devices: self.device.clone(),
            switch: self.switch.clone(),
            switch_port: self.switch_port.clone(),
            ..Question::default()
        };
        let plan = Plan::new(question, self.inventory.load()?, runbooks);
        let mut fleet = self.ssh.fleet(ui.may_prompt)?;
        let found = ui.busy("Logging in and trying each read", || {
            let investigation =
                plan.investigation(&mut fleet).with_deadline(self.ssh.command_timeout);
            let ledger = preflight::try_reading(investigation);
            Preflight::of(&host, self.sudoers_for.as_deref(), &ledger, runbooks, &mut fleet)
        });
        if fleet.is_interrupted() {
            return Err(Error::interrupted(None));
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
