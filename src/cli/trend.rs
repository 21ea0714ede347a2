//! `trend`: the links and optics that are getting worse.

use chrono::{TimeDelta, Utc};
use evidence::{Past, same_device};
use record::PortReading;
use record::trend::trends;

use super::history::{self, Monitor, ServerOptions};
use super::host_list::HostList;
use super::options::Format;
use super::prelude::*;

/// Prometheus is read in so many windows of this length, evenly spread.
const WINDOWS: i32 = 24;
const WINDOW: TimeDelta = TimeDelta::minutes(10);

/// List the links and optics whose BER, light, temperature or flap rate is getting worse
///
/// It reads the store's records, or with --prometheus the server's samples. An optic is followed
/// from port to port by its serial number.
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor trend --since 90d
  fabric-doctor trend --format csv --output worsening.csv
  fabric-doctor trend --prometheus http://prom:9090 --hosts 'gpu[001-064]'")]
pub(super) struct TrendArgs {
    /// Only this host or switch
    #[arg(long, value_parser = options::name)]
    host: Option<String>,
    #[command(flatten)]
    hosts: HostList,
    /// From this time on [default: every record, or 14 days of Prometheus]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time [default: now]
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl TrendArgs {
    pub fn run(&self) -> Result<Exit> {
        let ui = Ui::new(&self.output, true);
        let hosts = basics::distinct(self.host.iter().cloned().chain(self.hosts.names()?));
        let from =
            self.since.as_deref().map(|words| history::time("--since", words)).transpose()?;
        let to = self.until.as_deref().map(|words| history::time("--until", words)).transpose()?;
        let readings = if self.server.prometheus.is_some() {
            let to = to.unwrap_or_else(Utc::now);
            let past =
                Past { from: from.unwrap_or(to - TimeDelta::days(14)), to, job_failed_at: None };
            ui.busy("Fetching the samples", || self.sampled(&hosts, past))?
        } else {
            let store = self.site.store()?;
            let (mut readings, unread) =
                ui.busy("Reading the records", || store.port_readings())?;
            unread
                .into_iter()
                .take(5)
                .for_each(|error| Ui::warn(&Error::from(error).in_one_line()));
            readings.retain(|it| {
                from.is_none_or(|from| it.at >= from) && to.is_none_or(|to| it.at <= to)
            });
            readings
        };
        let (mut found, compared) = trends(&readings);
        if self.server.prometheus.is_none() && !hosts.is_empty() {
            found.retain(|trend| hosts.iter().any(|host| same_device(host, &trend.device)));
        }
        if self.output.format() == Some(Format::Csv) {
            ui.emit(|out| report::trends_as_csv(&found, out))?;
        } else {
            let json = serde_json::json!({ "trends": found, "compared": compared });
            ui.result(&json, |screen| report::trends(screen, &found, compared))?;
        }
        Ok(Exit::Done)
    }

    fn sampled(&self, hosts: &[String], past: Past) -> Result<Vec<PortReading>> {
        let (runbooks, inventory) = (self.site.overlay.load()?, self.site.inventory()?);
        if hosts.is_empty() || past.from >= past.to {
            return Err(Error::usage("--prometheus needs hosts, and a --since before --until")
                .hint("give --hosts 'gpu[001-064]'"));
        }
        let monitor = Monitor { server: self.server.open(inventory.as_ref(), None)?, past };
        let step = (past.to - past.from) / WINDOWS;
        monitor.with(&inventory.unwrap_or_default(), &runbooks, |history| {
            let mut readings = Vec::new();
            for to in (1..=WINDOWS).map(|number| past.from + step * number) {
                let measured =
                    history.measure(hosts, Past { from: to - WINDOW.min(step), to, ..past })?;
                readings
                    .extend(measured.iter().flat_map(|host| PortReading::all_in(host, None, to)));
            }
            anyhow::ensure!(
                !readings.is_empty(),
                basics::hinted(
                    "Prometheus has no sample of those hosts' links in that time",
                    "see what it records with check --prometheus URL --host HOST"
                )
            );
            Ok(readings)
        })
    }
}
