//! Keeps records on disk, one JSON file each. Nothing else writes them.

mod draft;
mod index;
mod lock;
mod readings;
mod watch;

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use basics::hinted;
pub use draft::{Draft, folder_of};
use lock::RecordLock;
use serde::Deserialize;
use sources::saved_text;
pub use watch::WatchFolder;

use crate::{FORMAT, Record, Summary};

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
            folder: folder.context(hinted(
                "there is no home folder to keep records in",
                "name one with --store",
            ))?,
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
        loop {
            let file = RecordFile { path: self.path_of(&record.id) };
            let lock = file.lock()?;
            if !file.path.exists() {
                return file.write(lock, record).map(|()| file);
            }
            record.relabel(|record| record.id.push('x'));
        }
    }

    /// Finds a record by its path, its id, or the start of its id.
    pub fn find(&self, reference: &str) -> anyhow::Result<RecordFile> {
        let direct = [self.path_of(reference), PathBuf::from(reference)]
            .into_iter()
            .find(|path| path.is_file());
        // Writers take turns by the file's real name.
        let file = |path: PathBuf| RecordFile { path: fs::canonicalize(&path).unwrap_or(path) };
        if let Some(path) = direct {
            return Ok(file(path));
        }
        let ids: Vec<String> = self
            .ids()
            .into_iter()
            .filter(|id| id.starts_with(reference) && !reference.is_empty())
            .collect();
        match &ids[..] {
            [id] => Ok(file(self.path_of(id))),
            [] => bail!(hinted(
                format!(
                    "no record in {} starts with {reference:?}, and no file has that name",
                    self.folder.display()
                ),
                "`fabric-doctor list` shows the ids, or give --store"
            )),
            _ => bail!(hinted(
                format!(
                    "{reference:?} starts {} records ({})",
                    ids.len(),
                    ids[..ids.len().min(5)].join(", ")
                ),
                "give more of the id"
            )),
        }
    }

    /// The summary of every record, or why a file cannot be read.
    pub fn summaries(&self) -> anyhow::Result<Vec<anyhow::Result<Summary>>> {
        match fs::read_dir(&self.folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error)
                .with_context(|| format!("cannot list {}; check --store", self.folder.display())),
            _ => Ok(index::summaries(self)),
        }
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
        let record = self.parse(Record::from_json)?;
        if record.latest_diagnosis().is_none() {
            bail!(
                "{} is not a whole fabric-doctor record: it holds no diagnosis",
                self.path.display()
            );
        }
        Ok(record)
    }

    fn parse<T>(&self, read: impl FnOnce(String) -> serde_json::Result<T>) -> anyhow::Result<T> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let text = saved_text::read(&self.path)?;
        let damaged = || format!("{} is not a whole fabric-doctor record", self.path.display());
        let Version { format } = serde_json::from_str(&text).with_context(damaged)?;
        if format > FORMAT {
            bail!(hinted(
                format!(
                    "{} is a record of format {format}, and this release reads up to {FORMAT}",
                    self.path.display()
                ),
                "upgrade fabric-doctor"
            ));
        }
        read(text).with_context(damaged)
    }

    /// Changes the record as it is on disk now, so that two processes never undo each other.
    pub fn update(
        &self,
        change: impl FnOnce(&mut Record) -> anyhow::Result<()>,
    ) -> anyhow::Result<Record> {
        let lock = self.lock()?;
        let mut record = self.read()?;
        record.amend(change)?;
        self.write(lock, &record)?;
        Ok(record)
    }

    fn lock(&self) -> anyhow::Result<RecordLock> {
        RecordLock::at(&self.path).with_context(|| self.unsaved())
    }

    fn write(&self, lock: RecordLock, record: &Record) -> anyhow::Result<()> {
        lock.save(|out| record.write_json(out)).with_context(|| self.unsaved())
    }

    fn unsaved(&self) -> String {
        format!("cannot save {}; any earlier version is still whole", self.path.display())
    }
}

/// Through symbolic links and hard ones alike.
pub fn is_same_file(path: &Path, other: &Metadata) -> bool {
    path.metadata().is_ok_and(|own| (own.dev(), own.ino()) == (other.dev(), other.ino()))
}

/// The id of the stored record that a path leads to. Outside `stores`, a record that is named for
/// its id is taken to be in another store, unless it is a copy of the one called `subject`.
pub fn record_at(path: &Path, stores: &[Store], subject: Option<&str>) -> Option<String> {
    #[derive(Deserialize)]
    struct Head {
        id: String,
        #[serde(rename = "format")]
        _format: u32,
    }
    let file = path.metadata().ok().filter(Metadata::is_file)?;
    let head = || serde_json::from_str::<Head>(&saved_text::read(path).ok()?).ok();
    let is_named_as_one = |name: &str| {
        name.split('-')
            .next()
            .is_some_and(|day| chrono::NaiveDate::parse_from_str(day, "%Y%m%d").is_ok())
    };
    let listed = stores.iter().find_map(|store| {
        store.ids().into_iter().find(|id| is_same_file(&store.path_of(id), &file))
    });
    // A damaged record is known by its name. A store's folder may hold other JSON too.
    if let Some(id) = listed {
        return (is_named_as_one(&id) || head().is_some()).then_some(id);
    }
    let real = path.canonicalize().ok()?;
    let name = real.file_name()?.to_str()?.strip_suffix(".json")?;
    let is_a_copy = subject.is_some_and(|subject| name.starts_with(subject));
    (is_named_as_one(name) && !is_a_copy).then(head)?.map(|it| it.id).filter(|id| id == name)
}
