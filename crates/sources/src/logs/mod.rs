//! From a job's logs to the hosts worth examining. Files are streamed, and every table has a limit.

mod bandwidth;
mod bounded;
mod configuration;
mod deaths;
mod dump;
mod failures;
mod inspector;
mod launches;
mod lines;
mod onset;
mod pickle;
mod placement;
mod rank_files;
mod ras;
mod scan;
mod set_up;
pub mod slurm;
mod stamp;
mod stragglers;
mod summary;
#[cfg(test)]
mod tests;
mod timing;
mod trace;
mod waits;
mod watchdog;

use std::io::{self, BufRead};

use chrono::{NaiveDate, Utc};
use evidence::job::Correlation;
pub use rank_files::RankFile;
use scan::Scan;
pub use summary::{JobProcess, add_processes};

/// Reads the logs of one job, a file at a time.
#[derive(Default)]
pub struct LogReader(Scan);

impl LogReader {
    /// `written` dates the stamps that have no year. Returns how many lines were not the job's.
    pub fn read(&mut self, text: impl BufRead, written: NaiveDate) -> io::Result<u64> {
        let others = |scan: &Scan| scan.lines.saturating_sub(scan.lines_recognised);
        let before = others(&self.0);
        self.0.begin_file(written);
        lines::for_each(text, |line| self.0.line(line))?;
        Ok(others(&self.0).saturating_sub(before))
    }

    /// Reads every dump and trace at once.
    pub fn read_rank_files(
        &mut self,
        files: &[(RankFile, std::path::PathBuf)],
    ) -> anyhow::Result<()> {
        self.0.job.files = rank_files::RankFiles::read(files)?;
        Ok(())
    }

    /// Whether the text is NCCL RAS's JSON, which is then read.
    pub fn read_ras_json(&mut self, text: &[u8]) -> bool {
        let is_ras =
            text.trim_ascii_start().starts_with(b"{") && self.0.job.ras.read_json(text).is_ok();
        self.0.lines_recognised += u64::from(is_ras);
        is_ras
    }

    /// None where nothing was recognised.
    pub fn finish(self) -> Option<Box<Correlation>> {
        let files = &self.0.job.files;
        let has_files = !(files.dumps.is_empty() && files.traces.is_empty());
        (self.0.lines_recognised > 0 || has_files).then(|| Box::new(summary::of(self.0)))
    }
}

pub(crate) fn is_a_whole_dump(bytes: &[u8]) -> bool {
    dump::Dump::read(bytes).is_ok()
}

/// Whether any line is a job's.
pub fn holds_log_lines(text: &[u8]) -> bool {
    let mut scan = Scan::default();
    let mut lines = text.split(|byte| b"\r\n".contains(byte));
    lines.any(|line| {
        lines::emit(line, &mut |line| scan.line(line));
        scan.lines_recognised > 0
    })
}

/// Reads output that was just printed.
pub fn correlate_text(text: &str) -> Option<Box<Correlation>> {
    let mut reader = LogReader::default();
    reader.read(text.as_bytes(), Utc::now().date_naive()).ok()?;
    reader.finish()
}
