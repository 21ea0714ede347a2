//! Flags that several subcommands share, and their validation.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use evidence::{Inventory, SafeName};
use record::store::{self, RecordFile, Store};
use runbooks::{Hypothesis, Runbooks};

use super::error::{Error, Result};
use super::round::{Destination, RecordWriter};

pub(super) const STORE_VARIABLE: &str = "FABRIC_DOCTOR_STORE";
const LONGEST_TIME: Duration = Duration::from_hours(24 * 366);

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputOptions {
    /// How to print the result [default: by the ending of --output, else text]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Write the result to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Csv,
    /// One line, for a drain reason or Node Problem Detector
    Line,
    /// A few kB of JSON: the id, the verdict, the hypotheses and the gaps
    Summary,
    /// For node_exporter's textfile collector
    Prometheus,
}

#[derive(Args)]
#[command(next_help_heading = "Site")]
pub(super) struct SiteOptions {
    #[command(flatten)]
    pub records: StoreOption,
    #[command(flatten)]
    inventory: InventoryOption,
    #[command(flatten)]
    pub overlay: OverlayOption,
}

/// For a command that opens a record.
#[derive(Args)]
pub(super) struct OpeningOptions {
    #[command(flatten)]
    site: SiteOptions,
    /// Keep no record, and so nothing to retest
    #[arg(long, help_heading = "Site")]
    pub no_record: bool,
}

impl std::ops::Deref for OpeningOptions {
    type Target = SiteOptions;

    fn deref(&self) -> &SiteOptions {
        &self.site
    }
}

impl OpeningOptions {
    /// Fails now, rather than after the window, if a record cannot be written.
    pub fn destination(&self) -> Result<Destination> {
        if self.no_record {
            return Ok(Destination::Nowhere);
        }
        let store = self.store()?;
        store.prepare()?;
        Ok(Destination::NewIn(store))
    }

    pub fn keep(&self, round: record::Round) -> Result<record::Record> {
        RecordWriter::diagnosis(self.destination()?).save(round)
    }
}

#[derive(Args)]
pub(super) struct InventoryOption {
    /// A TOML file of addresses, users, expected speeds and cabling
    #[arg(long, value_name = "FILE", env = "FABRIC_DOCTOR_INVENTORY", hide_env_values = true)]
    inventory: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct StoreOption {
    /// Keep records in this folder [default: $XDG_DATA_HOME/fabric-doctor]
    #[arg(long, value_name = "DIR", env = STORE_VARIABLE, hide_env_values = true)]
    pub store: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct RecordArgument {
    /// A record's id, the start of one, or a path
    pub record: String,
    #[command(flatten)]
    pub records: StoreOption,
}

#[derive(Args)]
pub(super) struct OverlayOption {
    /// A folder of TOML files with the site's own limits and procedures
    #[arg(long, value_name = "DIR", env = "FABRIC_DOCTOR_RUNBOOKS", hide_env_values = true)]
    pub runbooks: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct BurstsOption {
    /// Do not sample the NICs' byte counters inside the window, which measures the rate while sending
    #[arg(long)]
    pub no_bursts: bool,
}

impl OutputOptions {
    /// The format asked for, by name or by the file's ending.
    pub fn format(&self) -> Option<Format> {
        let ending = || self.output.as_ref()?.extension()?.to_str().map(str::to_ascii_lowercase);
        self.format.or_else(|| match ending()?.as_str() {
            "json" => Some(Format::Json),
            "html" | "htm" => Some(Format::Html),
            "md" | "markdown" => Some(Format::Markdown),
            "csv" => Some(Format::Csv),
            "prom" => Some(Format::Prometheus),
            "txt" => Some(Format::Text),
            _ => None,
        })
    }
}

impl StoreOption {
    pub fn open(&self) -> Result<Store> {
        Ok(Store::at(self.store.clone())?)
    }

    /// Finds a record, and refuses an `--output` that would be written over it.
    pub fn find(&self, reference: &str, output: &OutputOptions) -> Result<RecordFile> {
        let file = self.open()?.find(reference)?;
        let target = output.output.as_ref().and_then(|path| path.metadata().ok());
        if target.is_some_and(|target| store::is_same_file(file.path(), &target)) {
            return Err(Error::usage("--output names the record itself").hint("give another file"));
        }
        Ok(file)
    }
}

impl RecordArgument {
    pub fn find(&self, output: &OutputOptions) -> Result<RecordFile> {
        self.records.find(&self.record, output)
    }
}

impl SiteOptions {
    pub fn store(&self) -> Result<Store> {
        self.records.open()
    }

    pub fn inventory(&self) -> Result<Option<Inventory>> {
        self.inventory.load()
    }
}

impl InventoryOption {
    pub fn load(&self) -> Result<Option<Inventory>> {
        self.inventory.as_deref().map(sources::site::inventory).transpose().map_err(Error::in_usage)
    }
}

impl OverlayOption {
    pub fn load(&self) -> Result<Cow<'static, Runbooks>> {
        let Some(folder) = &self.runbooks else { return Ok(Cow::Borrowed(Runbooks::built_in())) };
        sources::site::runbooks(folder).map(Cow::Owned).map_err(Error::in_usage)
    }
}

/// A time such as `90s` or `5m`. A bare number is seconds.
pub(super) fn time(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or("write a time such as 60s, 5m or 1h")?;
    if time.is_zero() || time > LONGEST_TIME {
        Err("the time must be above 0 and under a year".to_owned())
    } else {
        Ok(time)
    }
}

/// Words that the record will stand on, so blanks will not do.
pub(super) fn words(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .ok_or("say it in a few words".to_owned())
}

pub(super) fn name(text: &str) -> Result<String, String> {
    SafeName::new(text).map(|name| name.as_str().to_owned()).map_err(|problem| problem.to_string())
}

pub(super) fn hypothesis() -> impl TypedValueParser<Value = Hypothesis> {
    PossibleValuesParser::new(["signal-integrity", "congestion", "configuration", "host"])
        .try_map(|name| name.parse::<Hypothesis>())
}
