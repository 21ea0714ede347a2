//! `list`: the records in the store, and what keeps failing.

use basics::age_in;
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use diagnose::Signature;
use record::{self, RecordStatus, Stored, Summary};

use super::Ui;
use super::options::StoreOption;
use super::prelude::*;

const SIGNATURES: [&str; 6] =
    ["signal-integrity", "congestion", "configuration", "host", "no-fault-found", "inconclusive"];

/// List records, newest first, with the links and optics that were at fault more than once
#[derive(Args)]
#[command(after_help = "\
Examples:
  fabric-doctor list --status open
  fabric-doctor list --signature signal-integrity --since 30d")]
pub(super) struct ListArgs {
    /// Only records that read this host or switch
    #[arg(long, value_name = "HOST")]
    host: Option<String>,
    /// Only open records, or only closed ones
    #[arg(long, value_parser = PossibleValuesParser::new(["open", "closed"]).try_map(|name| name.parse::<RecordStatus>()))]
    status: Option<RecordStatus>,
    /// Only records with this verdict
    #[arg(long, value_parser = PossibleValuesParser::new(SIGNATURES).try_map(|name| name.parse::<Signature>()))]
    signature: Option<Signature>,
    /// Only records whose verdict names a link with the optic of this serial number
    #[arg(long)]
    serial: Option<String>,
    /// From this day on (2026-12-01, in UTC), or from so long ago (7d)
    #[arg(long, value_name = "DATE", value_parser = |text: &str| moment(text, TimeDelta::zero()))]
    since: Option<DateTime<Utc>>,
    /// Up to the end of this day, or up to so long ago
    #[arg(long, value_name = "DATE", value_parser = |text: &str| moment(text, TimeDelta::days(1)))]
    until: Option<DateTime<Utc>>,
    #[command(flatten)]
    records: StoreOption,
    #[command(flatten)]
    output: OutputOptions,
}

impl ListArgs {
    pub fn run(&self) -> Result<Exit> {
        let store = self.records.open()?;
        let (mut records, mut unreadable) = (Vec::new(), Vec::new());
        for summary in store.summaries()? {
            match summary {
                Ok(summary) => records.extend(self.wants(&summary).then_some(summary)),
                Err(error) => unreadable.push(super::error::Error::from(error).in_one_line()),
            }
        }
        for problem in &unreadable {
            Ui::warn(problem);
        }
        records.sort_by_key(|record| std::cmp::Reverse(record.listed.created_at));
        let repeats = record::repeats(&records);
        let listed: Vec<_> = records.iter().map(|record| &record.listed).collect();
        let listing =
            serde_json::json!({ "records": listed, "repeats": repeats, "unreadable": unreadable });
        Ui::new(&self.output, true)
            .result(&listing, |screen| report::list(screen, &records, &repeats, store.folder()))?;
        Ok(Exit::Done)
    }

    fn wants(&self, record: &Summary) -> bool {
        self.host.as_ref().is_none_or(|host| record.is_about(host))
            && self.status.is_none_or(|status| record.listed.status == status.to_wire())
            && self.signature.is_none_or(|signature| record.signature() == signature)
            && self.serial.as_ref().is_none_or(|serial| {
                record.serials.iter().any(|own| own.eq_ignore_ascii_case(serial))
            })
            && self.since.is_none_or(|since| record.listed.created_at >= since)
            && self.until.is_none_or(|until| record.listed.created_at < until)
    }
}

/// A date stands for the moment so far into its day.
fn moment(text: &str, into_the_day: TimeDelta) -> Result<DateTime<Utc>, &'static str> {
    let day = || {
        text.parse::<NaiveDate>()
            .ok()?
            .and_time(NaiveTime::MIN)
            .and_utc()
            .checked_add_signed(into_the_day)
    };
    let ago = || Utc::now().checked_sub_signed(TimeDelta::from_std(age_in(text)?).ok()?);
    day()
        .or_else(ago)
        .or_else(|| text.parse().ok())
        .ok_or("write a date such as 2026-12-01, or a time ago such as 7d")
}
