//! Hands each line of a log to the table that has a use for it.

use chrono::NaiveDate;
use fabric_doctor_parsers::nccl::{BenchmarkLine, LogLine, release_in};
use fabric_doctor_parsers::regex;

use super::bandwidth::Runs;
use super::configuration::Configuration;
use super::deaths::Deaths;
use super::failures::Failures;
use super::inspector::{InspectorRecord, Records};
use super::onset::Timeline;
use super::placement::RankMap;
use super::rank_files::RankFiles;
use super::ras::Ras;
use super::set_up::SetUp;
use super::stamp;
use super::timing::CollectiveTimes;
use super::watchdog::Watchdog;

/// No collective takes a week; a larger figure is a broken clock.
const LONGEST_COLLECTIVE_US: f64 = 6e11;

#[derive(Default)]
pub(super) struct Scan {
    pub lines: u64,
    pub lines_recognised: u64,
    pub records: Records,
    pub job: JobTables,
    /// The day on which the current file was last written.
    written: NaiveDate,
}

/// All that has been learnt of the job.
#[derive(Default)]
pub(super) struct JobTables {
    pub placement: RankMap,
    pub configuration: Configuration,
    pub failures: Failures,
    pub watchdog: Watchdog,
    pub timing: CollectiveTimes,
    pub timeline: Timeline,
    pub runs: Runs,
    pub deaths: Deaths,
    pub set_up: SetUp,
    pub ras: Ras,
    pub files: RankFiles,
}

impl Scan {
    pub fn begin_file(&mut self, written: NaiveDate) {
        self.written = written;
        self.job.runs.end_run();
    }

    pub fn line(&mut self, line: &str) {
        self.lines += 1;
        let is_json = self.records.read(line, |record| {
            self.lines_recognised += 1;
            self.job.record(record);
        });
        if !is_json && self.job.line(line, self.written) {
            self.lines_recognised += 1;
        }
    }
}

impl JobTables {
    fn line(&mut self, line: &str, written: NaiveDate) -> bool {
        self.failures.release = self.failures.release.or_else(|| release_in(line));
        if self.runs.note_self_test(line) {
            return true;
        }
        let logged = LogLine::read(line);
        // Where one rank's line broke into another's, the host's name begins with the torn end.
        let whole = logged.filter(|it| !regex!(r"[0-9]:[0-9]+ \[|NCCL ").is_match(it.prefix));
        let is_an_error = self.set_up.note(line, whole.map(|it| it.host));
        if logged.is_some() {
            whole.and_then(|logged| self.logged(&logged, line, written));
            true
        } else if let Some(printed) = BenchmarkLine::read(line) {
            self.runs.note(printed, &mut self.placement);
            true
        } else {
            let is_a_death = self.deaths.note(line, written);
            self.watchdog.note(line, written) || self.ras.note(line) || is_a_death || is_an_error
        }
    }

    fn logged(&mut self, logged: &LogLine, line: &str, written: NaiveDate) -> Option<()> {
        let process = self.placement.process(logged.host, logged.pid)?;
        let message = logged.message()?;
        self.placement.note(&process, logged.device, &message);
        self.configuration.note(&process, logged.device, &message, line);
        let time = if logged.is_warning { stamp::time_in(logged.prefix, written) } else { None };
        self.failures.note(&mut self.placement, (&process, logged.device), &message, (line, time));
        Some(())
    }

    fn record(&mut self, record: &InspectorRecord) -> Option<()> {
        let process = self.placement.process(&record.metadata.hostname, record.metadata.pid)?;
        let collective = record.coll_perf.as_ref();
        let collective = collective
            .filter(|found| found.time_us > 0.0 && found.time_us < LONGEST_COLLECTIVE_US)?;
        self.timing.add(&process, &record.header, collective);
        self.runs.observe(&record.header, collective);
        self.timeline.add(
            record.metadata.dump_timestamp_us? / 1_000_000,
            &record.header,
            collective,
        )
    }
}
