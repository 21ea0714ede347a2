//! `--prometheus`: which window of the past is meant, and how to reach the server.

use chrono::{DateTime, Local, TimeDelta, Utc};
use evidence::{Inventory, Ledger, Monitoring, Past, Survey, Symptom, dated};
use sources::history::{History, LONGEST_WINDOW, Server};

use super::job::failed_at;
use super::prelude::*;

const URL_VARIABLE: &str = "FABRIC_DOCTOR_PROMETHEUS";
/// A watchdog may wait half an hour before it ends a job. These are this tool's own figures.
const BEFORE_A_FAILURE: TimeDelta = TimeDelta::hours(1);
const AFTER_A_FAILURE: TimeDelta = TimeDelta::minutes(3);

#[derive(Args, Default)]
#[command(next_help_heading = "Prometheus")]
pub(super) struct ServerOptions {
    /// Read from this server [default: FABRIC_DOCTOR_PROMETHEUS, or the inventory's]
    #[arg(long, value_name = "URL")]
    pub prometheus: Option<String>,
    /// A file with a bearer token
    #[arg(long, value_name = "FILE")]
    prometheus_token_file: Option<PathBuf>,
    /// Basic auth. The password is in FABRIC_DOCTOR_PROMETHEUS_PASSWORD, or in a file
    #[arg(long, value_name = "USER", conflicts_with = "prometheus_token_file")]
    prometheus_user: Option<String>,
    /// A file with that password
    #[arg(long, value_name = "FILE", requires = "prometheus_user")]
    prometheus_password_file: Option<PathBuf>,
    /// Such as 'X-Scope-OrgID: gpu'; repeat it for more
    #[arg(long, value_name = "HEADER")]
    prometheus_header: Vec<String>,
    /// Trust these authorities, in PEM, in place of the system's
    #[arg(long, value_name = "FILE")]
    prometheus_ca: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Prometheus")]
pub(super) struct HistoryOptions {
    #[command(flatten)]
    pub server: ServerOptions,
    /// The end of the window in the past, which --since begins [default: now]
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
    /// Log in to the devices too, and judge the past and the present together
    #[arg(long)]
    pub live: bool,
}

/// A server, and the window to read from it.
pub(super) struct Monitor {
    pub server: Server,
    pub past: Past,
}

impl ServerOptions {
    fn url(&self, inventory: Option<&Inventory>) -> Option<String> {
        let of_the_site = || inventory?.prometheus.url.clone();
        self.prometheus
            .clone()
            .or_else(|| std::env::var(URL_VARIABLE).ok().filter(|it| !it.is_empty()))
            .or_else(of_the_site)
    }

    /// The inventory's credentials go only to the inventory's server.
    pub fn open(
        &self,
        inventory: Option<&Inventory>,
        deadline: Option<Duration>,
    ) -> Result<Server> {
        let url = self
            .url(inventory)
            .ok_or_else(|| Error::usage("no Prometheus is named").hint("give --prometheus URL"))?;
        let is_its_own = |site: &&Monitoring| {
            site.url
                .as_ref()
                .is_some_and(|own| own.trim_end_matches('/') == url.trim_end_matches('/'))
        };
        let mut login =
            inventory.map(|it| &it.prometheus).filter(is_its_own).cloned().unwrap_or_default();
        if self.prometheus_token_file.is_some() || self.prometheus_user.is_some() {
            login.token_file.clone_from(&self.prometheus_token_file);
            login.user.clone_from(&self.prometheus_user);
            login.password_file.clone_from(&self.prometheus_password_file);
        }
        login.headers.extend_from_slice(&self.prometheus_header);
        login.ca_file = self.prometheus_ca.clone().or(login.ca_file);
        Server::new(&url, &login, deadline).map_err(Error::in_usage)
    }
}

pub(super) fn time(flag: &str, words: &str) -> Result<DateTime<Utc>> {
    let now = Some(Utc::now()).filter(|_| words.trim() == "now");
    let unix = || DateTime::from_timestamp(words.parse().ok().filter(|it| *it > 1_000_000_000)?, 0);
    now.or_else(unix).or_else(|| dated(words, &Local::now())).ok_or_else(|| {
        Error::usage(format!("{flag} {words:?} is no time in the past"))
            .hint("write one such as 3h, yesterday or 2026-03-03 09:00")
    })
}

pub(super) fn window(from: DateTime<Utc>, to: DateTime<Utc>) -> Result<Past> {
    let to = to.min(Utc::now());
    if from >= to {
        return Err(Error::usage("the window ends before it begins")
            .hint("check --since and --until, and the zone of the logs' times"));
    }
    if to - from > LONGEST_WINDOW {
        return Err(Error::usage("a window in the past is at most 7 days long")
            .hint("give --until, or use trend for longer"));
    }
    Ok(Past { from, to, job_failed_at: None })
}

impl HistoryOptions {
    /// The flags alone show that no device is to be logged in to.
    pub fn is_all_there_is(&self, since: Option<&str>, inventory: Option<&Inventory>) -> bool {
        let is_dated = self.until.is_some() || since.is_some_and(|it| time("", it).is_ok());
        !self.live
            && (self.server.prometheus.is_some()
                || is_dated && self.server.url(inventory).is_some())
    }

    /// None for a run in the present alone. `since` is the flag's own words.
    pub fn monitor(
        &self,
        since: Option<&str>,
        symptom: &Symptom,
        inventory: Option<&Inventory>,
        deadline: Option<Duration>,
    ) -> Result<Option<Monitor>> {
        let is_asked_for = self.server.prometheus.is_some() || self.until.is_some();
        let job_failed_at = failed_at(symptom);
        let since = since
            .map(|words| time("--since", words))
            .filter(|it| is_asked_for || it.is_ok())
            .transpose()?;
        if !is_asked_for
            && (self.server.url(inventory).is_none() || since.or(job_failed_at).is_none())
        {
            return Ok(None);
        }
        let until = self.until.as_deref().map(|words| time("--until", words)).transpose()?;
        let is_running = symptom.slurm.is_some().then(Utc::now);
        let of_the_job = job_failed_at.or(until).or(is_running).map(|end| end - BEFORE_A_FAILURE);
        let from = since.or(of_the_job).ok_or_else(|| {
            Error::usage("--prometheus needs a time")
                .hint("give --since, or a --job or --from that tells when it failed")
        })?;
        let after_the_job =
            job_failed_at.filter(|_| since.is_none()).map(|it| it + AFTER_A_FAILURE);
        let past = Past {
            job_failed_at,
            ..window(from, until.or(after_the_job).unwrap_or_else(Utc::now))?
        };
        Ok(Some(Monitor { server: self.server.open(inventory, deadline)?, past }))
    }
}

impl Monitor {
    /// Runs `work` on what the server holds, and passes on its warnings.
    pub fn with<T>(
        &self,
        inventory: &Inventory,
        runbooks: &Runbooks,
        work: impl FnOnce(&History<'_>) -> anyhow::Result<T>,
    ) -> Result<T> {
        let found = History::open(&self.server, self.past, inventory.clone(), runbooks)
            .and_then(|it| work(&it));
        for warning in self.server.warnings().iter().take(3) {
            Ui::warn(&format!("Prometheus says: {warning}"));
        }
        Ok(found?)
    }

    pub fn announce(&self) {
        let [from, to] = [self.past.from, self.past.to].map(|it| it.format("%F %T"));
        Ui::tell(&format!("Reading Prometheus from {from} to {to} UTC."));
    }

    /// One round, on the hosts that the question names or sweeps.
    pub fn read(
        &self,
        plan: &super::plan::Plan<'_>,
        earlier: Option<&Survey>,
        ui: &Ui<'_>,
    ) -> Result<Ledger> {
        self.announce();
        let question =
            Question { past: Some(self.past), window: None, via: None, ..plan.question.clone() };
        self.with(&plan.inventory, &plan.runbooks, |history| {
            if question.swept.is_empty() {
                ui.busy("Fetching the samples", || history.investigate(question))
            } else {
                ui.counting("Fetching the samples".to_owned(), |tally| {
                    history.sweep(question, earlier, tally)
                })
            }
        })
    }

    /// A live round stands without its past, so a failure here is only a warning.
    pub fn add_to(&self, ledger: &mut Ledger, plan: &super::plan::Plan<'_>) {
        self.announce();
        ledger.question_mut().past = Some(self.past);
        if let Err(error) =
            self.with(&plan.inventory, &plan.runbooks, |history| history.add_to(ledger))
        {
            ledger.question_mut().past = None;
            Ui::warn(&error.in_one_line());
        }
    }
}
