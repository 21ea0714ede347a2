//! From a job's logs to the hosts worth examining. Files are streamed, and every table has a limit.

mod bandwidth;
mod bounded;
mod configuration;
mod failures;
mod inspector;
mod lines;
mod onset;
mod placement;
mod scan;
pub mod slurm;
mod stamp;
mod summary;
#[cfg(test)]
mod tests;
mod timing;
mod watchdog;

use std::io::{self, BufRead};

use chrono::{NaiveDate, Utc};
use evidence::job::Correlation;
use scan::Scan;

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

    /// None where nothing was recognised.
    pub fn finish(self) -> Option<Box<Correlation>> {
        (self.0.lines_recognised > 0).then(|| Box::new(summary::of(self.0)))
    }
}

/// Whether any line is NCCL's, PyTorch's watchdog's, nccl-tests' or the Inspector's.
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
