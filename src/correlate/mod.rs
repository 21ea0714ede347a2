//! From a job's logs to the hosts worth examining. Files are streamed, and every table has a limit.

mod bandwidth;
mod bounded;
mod configuration;
mod failures;
mod inspector;
mod lines;
mod model;
mod onset;
mod placement;
mod scan;
mod slurm;
mod stamp;
mod summary;
#[cfg(test)]
mod tests;
mod timing;
mod watchdog;

use std::fs::File;
use std::io;
use std::path::Path;

use chrono::{DateTime, Utc};

pub use model::{
    Bandwidth, Correlation, Gpu, LogSuspect, LoggedFigure, Moment, Onset, Rank, Setting,
    SettingKind, Sign, Times,
};
use scan::Scan;
pub use slurm::{FailedRun, SlurmJob};

#[derive(Debug, thiserror::Error)]
pub enum CorrelateError {
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error(
        "{file} holds nothing recognisable. Expected NCCL's log lines (run the job with NCCL_DEBUG=INFO), PyTorch's watchdog timeouts, the output of nccl-tests, or NCCL Inspector's JSON"
    )]
    Unrecognised { file: String },
}

/// How far the reading has come, in bytes on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub read: u64,
    /// A pipe has no size, and adds nothing to this.
    pub total: u64,
}

/// Reads output that was just printed. None where it holds nothing recognisable.
pub fn correlate_text(text: &str) -> Option<Correlation> {
    let mut scan = Scan::default();
    scan.begin_file(Utc::now().date_naive());
    lines::for_each(text.as_bytes(), |_| {}, |line| scan.line(line)).ok()?;
    (scan.lines_recognised > 0).then(|| summary::of(scan, &[]))
}

/// Reads the files of one job.
///
/// A file that cannot be opened is an error. So is one that is binary or holds nothing
/// recognisable, unless another file does: then its error is kept in [`Correlation::unread`].
pub fn correlate(
    files: &[impl AsRef<Path>],
    mut progress: impl FnMut(Progress),
) -> Result<Correlation, CorrelateError> {
    let unreadable =
        |path: &Path, cause| CorrelateError::Unreadable { file: path.display().to_string(), cause };
    let mut done = Progress { read: 0, total: 0 };
    for path in files.iter().map(AsRef::as_ref) {
        let size = path.metadata().map_err(|cause| unreadable(path, cause))?.len();
        done.total = done.total.saturating_add(size);
    }
    let mut scan = Scan::default();
    let mut unread = Vec::new();
    for path in files.iter().map(AsRef::as_ref) {
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let written = file.metadata().and_then(|metadata| metadata.modified());
        scan.begin_file(written.map_or_else(|_| Utc::now(), DateTime::from).date_naive());
        let recognised = scan.lines_recognised;
        let advance = |bytes| {
            done.read += bytes;
            progress(done);
        };
        match lines::for_each(file, advance, |line| scan.line(line)) {
            Err(cause) => unread.push(unreadable(path, cause)),
            Ok(()) if scan.lines_recognised == recognised => {
                unread.push(CorrelateError::Unrecognised { file: path.display().to_string() });
            }
            Ok(()) => {}
        }
    }
    if scan.lines_recognised == 0 {
        let no_file = || CorrelateError::Unrecognised { file: "the input".to_owned() };
        return Err(unread.into_iter().next().unwrap_or_else(no_file));
    }
    Ok(summary::of(scan, &unread))
}
