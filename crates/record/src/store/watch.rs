//! A watch's folder: what it was asked, and its hosts' samples. It is removed once there is a record.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use basics::hinted;
use chrono::{DateTime, Utc};
use evidence::Evidence;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use sources::watch::{SampleStore, Slot};

use super::{Draft, Store};
use crate::{Stored, wire};

const ASKED: &str = "watch.json";

pub struct WatchFolder {
    pub id: String,
    pub every: Duration,
    pub until: DateTime<Utc>,
    /// Its question and inventory.
    pub asked: Evidence,
    path: PathBuf,
    /// Held while it runs, so that no other process resumes it.
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Asked {
    every: Duration,
    until: DateTime<Utc>,
    evidence: wire::Evidence,
}

impl Store {
    fn watches(&self) -> PathBuf {
        self.folder.join("watches")
    }

    pub fn begin_watch(
        &self,
        asked: &Evidence,
        every: Duration,
        until: DateTime<Utc>,
    ) -> Result<WatchFolder> {
        self.prepare()?;
        let id = format!("{}-{}", Utc::now().format("%Y%m%d-%H%M%S"), std::process::id());
        let (path, asked) =
            (self.watches().join(&id), Asked { every, until, evidence: asked.to_wire() });
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        Draft::of(&path.join(ASKED))?.commit(|out| Ok(serde_json::to_writer(out, &asked)?))?;
        self.resume_watch(&id)
    }

    /// By the start of its id, which may be empty if only one watch is stopped.
    pub fn resume_watch(&self, start: &str) -> Result<WatchFolder> {
        let all = fs::read_dir(self.watches()).into_iter().flatten().flatten();
        let ids = all
            .filter_map(|it| it.file_name().into_string().ok())
            .filter(|id| id.starts_with(start));
        let opened: Vec<_> = ids
            .filter_map(|id| Some((File::open(self.watches().join(&id).join(ASKED)).ok()?, id)))
            .collect();
        ensure!(
            !opened.is_empty(),
            hinted(
                format!("{} holds no such watch", self.folder.display()),
                "start one with --host or --hosts, or give --store"
            )
        );
        let mut stopped: Vec<_> =
            opened.into_iter().filter(|(file, _)| file.try_lock().is_ok()).collect();
        if stopped.len() > 1 {
            let ids: Vec<_> = stopped.into_iter().map(|(_, id)| id).collect();
            bail!(hinted(
                format!("several watches are stopped: {}", basics::first_of(&ids, 8)),
                "give one id after --resume"
            ));
        }
        let (lock, id) = stopped
            .pop()
            .context(hinted("that watch is still running", "wait for it, or stop it first"))?;
        let path = self.watches().join(&id);
        let damaged = || {
            hinted(
                format!("the watch in {} is damaged", path.display()),
                "remove that folder, and start it again",
            )
        };
        let Asked { every, until, evidence } =
            serde_json::from_reader(BufReader::new(&lock)).with_context(damaged)?;
        Ok(WatchFolder { id, every, until, asked: Stored::from_wire(evidence), path, _lock: lock })
    }
}

impl WatchFolder {
    pub fn remove(self) -> Result<()> {
        fs::remove_dir_all(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))
    }

    fn file_of(&self, host: &str, slot: Slot) -> PathBuf {
        let slot =
            if let Slot::Recent(number) = slot { number.to_string() } else { "first".to_owned() };
        self.path.join(format!("{}.{slot}.json.gz", host.replace('/', "%")))
    }
}

impl SampleStore for WatchFolder {
    fn put(&self, host: &str, slot: Slot, evidence: &Evidence) -> Result<()> {
        let (path, json) = (self.file_of(host, slot), serde_json::to_vec(&evidence.to_wire())?);
        // One name for the draft, so that kills leave no litter.
        let draft = path.with_extension("draft");
        let write = || {
            let mut packed =
                GzEncoder::new(BufWriter::new(File::create(&draft)?), Compression::fast());
            packed.write_all(&json)?;
            let file = packed.finish()?.into_inner()?;
            if matches!(slot, Slot::First) {
                file.sync_all()?;
            }
            fs::rename(&draft, &path)
        };
        write().context(hinted(
            format!("cannot save {}", path.display()),
            "make room there, then go on with watch --resume",
        ))
    }

    fn get(&self, host: &str, slot: Slot) -> Result<Evidence> {
        let path = self.file_of(host, slot);
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Evidence::default()),
            file => file.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // A loss of power may cut a sample short. The next one counts all that it did.
        let text = std::io::read_to_string(GzDecoder::new(file)).unwrap_or_default();
        Ok(serde_json::from_str(&text).map(Stored::from_wire).unwrap_or_default())
    }
}
