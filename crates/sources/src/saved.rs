//! Reads saved evidence of any kind, in any mix: nodes' captures, a job's logs, and pasted text.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use basics::{first_of, hinted};
use chrono::{DateTime, Utc};
use evidence::job::Correlation;
use evidence::{Coverage, Evidence, Inventory, Ledger, Question};
use runbooks::Runbooks;
use tempfile::NamedTempFile;

use crate::history::Pages;
use crate::logs::{LogReader, RankFile, holds_log_lines};
use crate::paste::{self, Pasted, PastedFile};
use crate::saved_text::{self, MOST_BYTES};

const STDIN: &str = "-";
/// How a node's capture opens.
const CAPTURE_MARK: &str = "\"fabric_doctor_capture\"";
const RAS_MARK: &str = "\"communicators_count\"";
const MOST_RAS_BYTES: u64 = 256 << 20;
const MOST_PAGE_BYTES: u64 = 256_000_000;
/// A file with a job's lines in so much of its start is a log.
const START_BYTES: u64 = 1 << 20;
/// A log that is no longer may be a ticket, so it is searched for tools' output too, up to this in all.
const MOST_LOG_BYTES_SEARCHED: u64 = 8 << 20;

#[derive(Default)]
pub struct Saved {
    pub logs: Option<Box<Correlation>>,
    pub pasted: Pasted,
    pub pages: Pages,
    /// Files of nodes' captures, each with its name for people.
    pub captures: Vec<(PathBuf, String)>,
    /// What came through a pipe, and must be read twice.
    spooled: Vec<NamedTempFile>,
}

impl Saved {
    /// All but the nodes' captures and the logs, which the question holds.
    pub fn into_ledger(
        self,
        question: Question,
        inventory: Inventory,
        runbooks: &Runbooks,
    ) -> anyhow::Result<Ledger> {
        if self.pages.is_empty() {
            return paste::ledger_of(self.pasted, question, inventory, runbooks);
        }
        let host = question.host.clone();
        let mut ledger = if self.pasted.is_empty() {
            let (coverage, limits) = (Coverage::Excerpt, runbooks.limits.clone());
            Ledger::new(Evidence { question, coverage, inventory, limits, ..Evidence::default() })
        } else {
            paste::ledger_of(self.pasted, question, inventory, runbooks)?
        };
        self.pages.enter(&mut ledger, host.as_deref(), runbooks)?;
        Ok(ledger)
    }
}

/// The bytes read so far, and those of all files. A pipe adds nothing to the second.
pub type OnProgress<'a> = &'a dyn Fn(u64, u64);

/// Each input is a file, a folder or `-`. `command` is for output that stands under no prompt.
pub fn read(
    inputs: &[PathBuf],
    command: Option<&str>,
    progress: OnProgress<'_>,
) -> anyhow::Result<Saved> {
    let mut files = list(inputs)?;
    let total = files.iter().map(|file| size_of(&file.path)).fold(0, u64::saturating_add);
    let mut reader = SavedReader::default();
    for file in &mut files {
        let before = reader.bytes;
        reader.bytes += size_of(&file.path);
        match reader.read(file, &|read| progress(before + read, total)) {
            Err(error) if file.within.is_none() || reader.pasted_bytes > MOST_BYTES => {
                return Err(error);
            }
            // One stray archive in a folder does not stop the rest, but it stays unread.
            Err(error) => file.text = Some(Err(error.root_cause().to_string())),
            Ok(()) => {}
        }
    }
    let SavedReader { mut saved, mut logs, rank_files, .. } = reader;
    logs.read_rank_files(&rank_files)?;
    files.retain(|file| file.text.is_some() || file.is_a_log);
    (saved.logs, saved.pasted) = (logs.finish(), Pasted::read(files, command));
    if saved.logs.as_ref().is_some_and(|logs| logs.causes.len() + logs.dumps + logs.traces > 0) {
        saved.pasted.pass_over_the_jobs_own_lines();
    }
    if !saved.captures.is_empty() {
        // A node that failed leaves an empty file, or its launcher's complaint.
        let damaged = saved.pasted.take_useless().into_iter();
        saved.captures.extend(damaged.map(|file| (PathBuf::from(&file), file)));
    }
    Ok(saved)
}

/// For `--from`. A file that tells nothing is only noted, as long as another does.
pub fn read_beside_a_live_round(
    inputs: &[PathBuf],
    progress: OnProgress<'_>,
) -> anyhow::Result<Saved> {
    let mut saved = read(inputs, None, progress)?;
    if let Some((_, name)) = saved.captures.first() {
        bail!(hinted(
            format!("{name} is a node's capture, which has its own window"),
            "give it to analyze"
        ));
    }
    ensure!(
        saved.pages.is_empty(),
        hinted("saved metrics have a window of their own", "give them to analyze")
    );
    let useless = saved.pasted.take_useless();
    let note = (!useless.is_empty()).then(|| first_of(&useless, 5) + " holds nothing recognisable");
    saved.pasted.keep_only_devices();
    match (&mut saved.logs, note) {
        (Some(logs), Some(note)) => logs.unread.insert(0, note),
        (None, Some(note)) if saved.pasted.is_empty() => bail!(hinted(
            note,
            "give NCCL's log lines (run the job with NCCL_DEBUG=INFO), PyTorch's watchdog timeouts, dumps or traces, the output of nccl-tests, NCCL Inspector's JSON, or a device's output"
        )),
        _ => {}
    }
    Ok(saved)
}

#[derive(Default)]
struct SavedReader {
    saved: Saved,
    logs: LogReader,
    rank_files: Vec<(RankFile, PathBuf)>,
    bytes: u64,
    pasted_bytes: u64,
    searched_bytes: u64,
}

impl SavedReader {
    fn read(&mut self, file: &mut PastedFile, progress: &dyn Fn(u64)) -> anyhow::Result<()> {
        let (name, size) = (file.name(), size_of(&file.path));
        if let Some(kind) = RankFile::kind_of(&file.path) {
            self.rank_files.push((kind, file.path.clone()));
            file.is_a_log = true;
            return Ok(());
        }
        let unreadable = || format!("cannot read {name}");
        let mut text = match open(&file.path, progress) {
            Ok(text) => text,
            Err(error) => return self.count(size, &name).and(Err(error).with_context(unreadable)),
        };
        let opening = text.fill_buf().with_context(unreadable)?;
        if String::from_utf8_lossy(&opening[..opening.len().min(256)]).contains(CAPTURE_MARK) {
            return self.keep_captures(&file.path, name, text);
        }
        let mut start = Vec::new();
        (&mut text).take(START_BYTES).read_to_end(&mut start).with_context(unreadable)?;
        let length = start.len() as u64;
        if String::from_utf8_lossy(&start[..start.len().min(512)]).contains(RAS_MARK) {
            (&mut text).take(MOST_RAS_BYTES).read_to_end(&mut start).with_context(unreadable)?;
            if self.logs.read_ras_json(&start) {
                file.is_a_log = true;
                return Ok(());
            }
        }
        if Pages::are_in(&start) {
            (&mut text).take(MOST_PAGE_BYTES).read_to_end(&mut start).with_context(unreadable)?;
            ensure!(
                start.len() as u64 <= MOST_PAGE_BYTES,
                hinted(
                    format!("{name} is past the limit of 256 MB for saved metrics"),
                    "ask the server itself, with --prometheus"
                )
            );
            return self
                .saved
                .pages
                .read(&String::from_utf8(start)?, file.side)
                .with_context(unreadable);
        }
        if holds_log_lines(&start) {
            let written = file.path.metadata().and_then(|it| it.modified());
            let written = written.map_or_else(|_| Utc::now(), DateTime::from).date_naive();
            let others =
                self.logs.read(start.chain(&mut text), written).with_context(unreadable)?;
            (file.is_a_log, self.searched_bytes) = (true, self.searched_bytes + length);
            if others == 0 || length == START_BYTES || self.searched_bytes > MOST_LOG_BYTES_SEARCHED
            {
                return Ok(());
            }
        }
        self.count(size, &name)?;
        text.take(MOST_BYTES).read_to_end(&mut start).with_context(unreadable)?;
        self.count((start.len() as u64).saturating_sub(size), &name)?;
        // In a long log, the job's own lines may come first.
        if length == START_BYTES && holds_log_lines(&start) {
            self.logs.read(&start[..], Utc::now().date_naive())?;
            file.is_a_log = true;
        }
        let text = String::from_utf8(start)?;
        file.text =
            Some(Ok(fabric_doctor_parsers::abridged_scan(&paste::as_seen(&text)).unwrap_or(text)));
        Ok(())
    }

    fn count(&mut self, bytes: u64, name: &str) -> anyhow::Result<()> {
        self.pasted_bytes = self.pasted_bytes.saturating_add(bytes);
        ensure!(
            self.pasted_bytes <= MOST_BYTES,
            hinted(
                format!(
                    "{name} takes the input past the limit of {} GB",
                    MOST_BYTES / 1_000_000_000
                ),
                "give the hosts or the hours that matter"
            )
        );
        Ok(())
    }

    fn keep_captures(
        &mut self,
        path: &Path,
        name: String,
        mut text: impl Read,
    ) -> anyhow::Result<()> {
        let mut path = path.to_owned();
        if path == Path::new(STDIN) || !path.is_file() {
            let spool =
                NamedTempFile::new().and_then(|mut it| io::copy(&mut text, &mut it).map(|_| it));
            let spool = spool
                .context(hinted("cannot keep the input in a temporary file", "check TMPDIR"))?;
            spool.path().clone_into(&mut path);
            self.saved.spooled.push(spool);
        }
        self.saved.captures.push((path, name));
        Ok(())
    }
}

fn open<'a>(path: &Path, progress: &'a dyn Fn(u64)) -> io::Result<impl BufRead + use<'a>> {
    let source: Box<dyn Read> =
        if path == Path::new(STDIN) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    saved_text::open(ProgressReader { source, read: 0, progress })
}

struct ProgressReader<'a> {
    source: Box<dyn Read>,
    read: u64,
    progress: &'a dyn Fn(u64),
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.read += count as u64;
        (self.progress)(self.read);
        Ok(count)
    }
}

fn size_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |it| it.len())
}

/// ibdiagnet writes a dozen files. Its log and its database hold all that is read of the others.
fn is_spare_in_a_scan(path: &Path) -> bool {
    let has = |ending| path.with_extension(ending).is_file();
    path.file_stem().is_some_and(|stem| stem == "ibdiagnet2")
        && match path.extension().and_then(|it| it.to_str()) {
            Some("log" | "db_csv") => false,
            Some("pm" | "net_dump") => has("db_csv"),
            _ => has("log") || has("db_csv"),
        }
}

fn list(inputs: &[PathBuf]) -> anyhow::Result<Vec<PastedFile>> {
    let from_stdin = inputs.iter().filter(|input| *input == Path::new(STDIN));
    ensure!(
        from_stdin.count() < 2,
        hinted("stdin can be only one of the inputs", "save the other in a file")
    );
    let mut files = Vec::new();
    for (side, input) in inputs.iter().enumerate() {
        if !input.is_dir() {
            files.push(PastedFile { path: input.clone(), side, ..PastedFile::default() });
            continue;
        }
        let known = files.len();
        for path in saved_text::files_in(input) {
            let path = path.with_context(|| format!("cannot list {}", input.display()))?;
            if is_spare_in_a_scan(&path) {
                continue;
            }
            let within = path.strip_prefix(input).ok().map(Path::to_owned);
            files.push(PastedFile { path, side, within, ..PastedFile::default() });
        }
        ensure!(files.len() > known, "the folder {} holds no files", input.display());
    }
    Ok(files)
}
