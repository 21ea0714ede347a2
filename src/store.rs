//! Keeps records on disk, one JSON file each. Nothing else writes them.

use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Context, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::record::{FORMAT, Record, Summary};
use crate::saved_text;

const DRAFT_PREFIX: &str = ".fabric-doctor-draft-";
/// No save takes this long, so an older draft was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);

pub struct Store {
    folder: PathBuf,
}

/// Where one record lives: in the store, or wherever the operator keeps it.
#[derive(Debug, Clone)]
pub struct RecordFile {
    path: PathBuf,
}

impl Store {
    /// With no folder given, the store is in the XDG data folder.
    pub fn at(folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let absolute =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let data = || {
            absolute("XDG_DATA_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/share")))
        };
        let folder = folder.or_else(|| Some(data()?.join("fabric-doctor")));
        Ok(Self {
            folder: folder
                .context("there is no home folder to keep records in; name one with --store")?,
        })
    }

    /// Fails now, rather than after the window, if records cannot be written.
    pub fn prepare(&self) -> anyhow::Result<()> {
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        made.and_then(|()| tempfile::tempfile_in(&self.folder).map(drop)).with_context(|| {
            format!(
                "cannot keep records in {}; name another folder with --store",
                self.folder.display()
            )
        })
    }

    /// Saves a new record, lengthening its id if another has it.
    pub fn create(&self, record: &mut Record) -> anyhow::Result<RecordFile> {
        self.prepare()?;
        let _lock = lock(&self.folder)?;
        while self.path_of(&record.id).exists() {
            record.id.push('x');
        }
        let file = RecordFile { path: self.path_of(&record.id) };
        file.write(record)?;
        Ok(file)
    }

    /// Finds a record by its path, its id, or the start of its id.
    pub fn find(&self, reference: &str) -> anyhow::Result<RecordFile> {
        let direct = [self.path_of(reference), PathBuf::from(reference)]
            .into_iter()
            .find(|path| path.is_file());
        if let Some(path) = direct {
            return Ok(RecordFile { path: fs::canonicalize(&path).unwrap_or(path) });
        }
        let ids: Vec<String> = self
            .ids()
            .into_iter()
            .filter(|id| id.starts_with(reference) && !reference.is_empty())
            .collect();
        match &ids[..] {
            [id] => Ok(RecordFile { path: self.path_of(id) }),
            [] => bail!(
                "no record in {} starts with {reference:?}, and no file has that name; `fabric-doctor list` shows the ids, or give --store",
                self.folder.display()
            ),
            _ => bail!(
                "{reference:?} starts {} records ({}); give more of the id",
                ids.len(),
                ids[..ids.len().min(5)].join(", ")
            ),
        }
    }

    /// The tops of the records whose id names this device. Damaged files are passed over.
    pub fn summaries_about(&self, device: &str) -> Vec<Summary> {
        let named = format!("-{}-", crate::names::short_name(device));
        let ids = self.ids().into_iter().filter(|id| id.contains(&named));
        ids.filter_map(|id| self.summary(id).ok()).collect()
    }

    /// The top of every record, or why a file cannot be read.
    pub fn summaries(&self) -> anyhow::Result<Vec<anyhow::Result<Summary>>> {
        match fs::read_dir(&self.folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error)
                .with_context(|| format!("cannot list {}; check --store", self.folder.display())),
            _ => Ok(self.ids().into_iter().map(|id| self.summary(id)).collect()),
        }
    }

    /// A record goes by its file's name, which is what `find` looks for, whatever id it claims.
    fn summary(&self, id: String) -> anyhow::Result<Summary> {
        let summary = RecordFile { path: self.path_of(&id) }.parse()?;
        Ok(Summary { id, ..summary })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn ids(&self) -> Vec<String> {
        let names = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| entry.file_name().into_string().ok());
        let mut ids: Vec<String> =
            names.filter_map(|name| Some(name.strip_suffix(".json")?.to_owned())).collect();
        ids.sort();
        ids
    }

    fn path_of(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }
}

impl RecordFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self) -> anyhow::Result<Record> {
        let record: Record = self.parse()?;
        if record.latest_diagnosis().is_none() {
            bail!(
                "{} is not a whole fabric-doctor record: it holds no diagnosis",
                self.path.display()
            );
        }
        Ok(record)
    }

    fn parse<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let text = saved_text::read(&self.path)?;
        let damaged = || format!("{} is not a whole fabric-doctor record", self.path.display());
        let Version { format } = serde_json::from_str(&text).with_context(damaged)?;
        if format > FORMAT {
            bail!(
                "{} is a record of format {format}, and this release reads up to {FORMAT}; upgrade fabric-doctor",
                self.path.display()
            );
        }
        serde_json::from_str(&text).with_context(damaged)
    }

    /// Changes the record as it is on disk now, so that two processes never undo each other.
    pub fn update(
        &self,
        change: impl FnOnce(&mut Record) -> anyhow::Result<()>,
    ) -> anyhow::Result<Record> {
        let _lock = lock(self.folder())?;
        let mut record = self.read()?;
        change(&mut record)?;
        self.write(&record)?;
        Ok(record)
    }

    /// The new version replaces the old only once it is whole on disk. It is private to the user.
    fn write(&self, record: &Record) -> anyhow::Result<()> {
        remove_abandoned_drafts(self.folder());
        let replace = || -> std::io::Result<()> {
            let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(self.folder())?;
            write_durably(draft.as_file(), |writer| {
                serde_json::to_writer_pretty(&mut *writer, record)?;
                writer.write_all(b"\n")
            })?;
            draft.persist(&self.path)?;
            File::open(self.folder())?.sync_all()
        };
        replace().with_context(|| {
            format!("cannot save {}; any earlier version is still whole", self.path.display())
        })
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }
}

/// A large file is synced while it is written, so that little is left for the last sync.
fn write_durably(
    file: &File,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> std::io::Result<()> {
    const PAUSE: Duration = Duration::from_millis(20);
    std::thread::scope(|scope| {
        let (writing, ended) = std::sync::mpsc::channel::<()>();
        let syncer = scope.spawn(move || {
            while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            std::io::Result::Ok(())
        });
        let mut writer = BufWriter::with_capacity(1 << 18, file);
        write(&mut writer)?;
        writer.flush()?;
        drop(writing);
        file.sync_all()?;
        // The kernel reports a failed write to one sync only.
        syncer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn remove_abandoned_drafts(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for draft in
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX))
    {
        let age =
            draft.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            fs::remove_file(draft.path()).ok();
        }
    }
}

/// The folder is locked, since a record's own file is replaced at every save.
fn lock(folder: &Path) -> anyhow::Result<File> {
    let handle = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    // Some network file systems lock no folders. Saves there are still atomic.
    handle.lock().ok();
    Ok(handle)
}
