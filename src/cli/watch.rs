//! `watch`: the cheap counters, again and again, until a fault shows.

use basics::{Seconds, counted};
use chrono::Utc;
use evidence::Evidence;
use record::store::WatchFolder;
use sources::watch::{Progress, Watch};

use super::host_list::HostList;
use super::prelude::*;
use super::sweep::Run;

/// Each sample reads firmware counters, and a NIC has other work.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

/// Sample the cheap counters until a fault shows, then read both ends and write the incident
///
/// It survives dropped connections, restarts and clears. If it is stopped or killed, --resume goes
/// on, and misses nothing that the counters counted in between.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor watch --host gpu017
  fabric-doctor watch --hosts 'gpu[001-064]' --every 1m --for 7d
  fabric-doctor watch --resume")]
pub(super) struct WatchArgs {
    /// The host, as you would give it to ssh
    #[arg(long, value_parser = options::name)]
    host: Option<String>,
    #[command(flatten)]
    hosts: HostList,
    /// The time between two samples [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    every: Option<Duration>,
    /// End after this long, if no fault has shown [default: 48h]
    #[arg(long = "for", value_name = "TIME", value_parser = options::time)]
    length: Option<Duration>,
    /// Go on with a watch that was stopped. The id is needed only if there are several
    #[arg(long, value_name = "ID", num_args = 0..=1, default_missing_value = "")]
    resume: Option<String>,
    /// The ticket that this belongs to
    #[arg(long, value_name = "REF")]
    ticket: Option<String>,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    site: OpeningOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl WatchArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, self.connection.non_interactive);
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        let mut fleet = self.connection.fleet(ui.may_prompt)?;
        let folder = self.folder(inventory.as_ref())?;
        let (question, every) = (folder.asked.question.clone(), self.every.unwrap_or(folder.every));
        let question = Question { via: self.connection.via(question.via)?, ..question };
        let left =
            self.length.unwrap_or_else(|| (folder.until - Utc::now()).to_std().unwrap_or_default());
        let hosts = evidence::hostlist::compress(question.swept.iter().map(String::as_str));
        let again = super::commands::to_resume_watch(&folder.id, &self.site, &self.connection);
        Ui::tell(&format!(
            "Watching {hosts} every {} for {}. If it stops: {again}",
            Seconds::from(every),
            Seconds::from(left)
        ));

        let inventory = inventory.unwrap_or_else(|| folder.asked.inventory.clone());
        let mut watch =
            Watch::new(question, inventory, &folder, &runbooks, self.connection.command_timeout)?;
        let mut has_begun = self.resume.is_some();
        let ledger = ui.busy("Taking the first reading", || {
            watch.run((every, left), &mut fleet, |progress| {
                has_begun = true;
                Ui::status(&in_words(progress));
            })
        });
        let ledger = match ledger {
            Ok(Some(ledger)) => ledger,
            Ok(None) => return Err(Error::interrupted(None).hint(format!("go on with {again}"))),
            Err(error) if has_begun => return Err(error.into()),
            Err(error) => return Err(folder.remove().err().unwrap_or(error).into()),
        };
        let run =
            Run { site: &self.site, connection: &self.connection, ui: &ui, node_program: None };
        let record = run.keep(&ledger, &runbooks)?;
        folder.remove()?;
        run.report(&record)
    }

    fn folder(&self, inventory: Option<&evidence::Inventory>) -> Result<WatchFolder> {
        let swept = basics::distinct(self.host.iter().cloned().chain(self.hosts.names()?));
        if self.every.is_some_and(|every| every < SHORTEST_INTERVAL) {
            return Err(Error::usage("--every must be 1s or more"));
        }
        if let Some(id) = &self.resume {
            let folder = self.site.store()?.resume_watch(id)?;
            if !swept.is_empty() && swept != folder.asked.question.swept {
                return Err(Error::usage(format!("the watch {} is of other hosts", folder.id))
                    .hint("leave the hosts out, or start a new watch"));
            }
            return Ok(folder);
        }
        if swept.is_empty() {
            return Err(Error::usage(
                "name what to watch: --host HOST, --hosts 'gpu[001-064]', or --resume",
            ));
        }
        let length = self.length.unwrap_or(Duration::from_hours(48));
        let symptom =
            evidence::Symptom { ticket: self.ticket.clone(), ..evidence::Symptom::default() };
        let question = Question {
            swept,
            via: self.connection.via(None)?,
            window: Some(length.into()),
            symptom,
            ..Question::default()
        };
        let asked = Evidence {
            question,
            inventory: inventory.cloned().unwrap_or_default(),
            ..Evidence::default()
        };
        Ok(self.site.store()?.begin_watch(
            &asked,
            self.every.unwrap_or(Duration::from_secs(30)),
            Utc::now() + length,
        )?)
    }
}

fn in_words(Progress { samples, hosts, unreached, left }: Progress) -> String {
    let unreached =
        if unreached > 0 { format!(", {unreached} not reached") } else { String::new() };
    let (at, left) = (chrono::Local::now().format("%T"), Seconds(left.as_secs_f64().round()));
    format!(
        "No fault at {at}, sample {samples} of {}{unreached}; {left} left",
        counted(hosts, "host")
    )
}
