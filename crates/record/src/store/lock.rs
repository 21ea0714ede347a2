//! Writers of one record take turns without file locks, which network file systems may lack or fake.
//!
//! A writer makes its draft, lists the folder, and reads the record only if no rival's draft is
//! there. Of two writers, at least one sees the other. A draft that shows no sign of life is
//! removed, and since a save renames the draft, its writer can then save nothing if it wakes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use super::draft::{Draft, PREFIX, folder_of};

const HEARTBEAT: Duration = Duration::from_millis(500);
/// Timed by the waiter's own clock, since another machine's may be wrong.
const PATIENCE: Duration = Duration::from_secs(10);
/// No save takes this long, so an older draft was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);
const LONGEST_PAUSE_MS: u64 = 50;

pub(super) struct RecordLock {
    draft: Draft,
    /// The draft is touched until this is dropped.
    _alive: Sender<()>,
}

impl RecordLock {
    pub fn at(record: &Path) -> io::Result<Self> {
        Self::within(PATIENCE, record)
    }

    fn within(patience: Duration, record: &Path) -> io::Result<Self> {
        let name = Sha256::digest(record.file_name().unwrap_or_default().as_encoded_bytes());
        let prefix = format!("{PREFIX}{}-", hex::encode(&name[..8]));
        let mut watched: HashMap<PathBuf, (SystemTime, Instant)> = HashMap::new();
        loop {
            let draft = Draft::named(&prefix, record)?;
            let rivals = rivals_of(&draft, &prefix)?;
            if rivals.is_empty() {
                return Self::kept_alive(draft);
            }
            drop(draft);
            for (rival, touched) in rivals {
                let seen = watched.entry(rival.clone()).or_insert((touched, Instant::now()));
                if seen.0 != touched {
                    *seen = (touched, Instant::now());
                } else if seen.1.elapsed() > patience {
                    remove(&rival)?;
                }
            }
            let pause = getrandom::u64().map_err(io::Error::other)? % LONGEST_PAUSE_MS;
            std::thread::sleep(Duration::from_millis(pause));
        }
    }

    fn kept_alive(draft: Draft) -> io::Result<Self> {
        let (file, (alive, ended)) = (draft.file.as_file().try_clone()?, mpsc::channel());
        std::thread::spawn(move || {
            while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                file.set_modified(SystemTime::now()).ok();
            }
        });
        Ok(Self { draft, _alive: alive })
    }

    pub fn save(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        self.draft.commit(write).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle => io::Error::other(
                "this process stalled, and another writer took its lock; run the command again",
            ),
            _ => error,
        })
    }
}

/// The record's other drafts, with when each was touched. Abandoned ones of any file are removed.
fn rivals_of(own: &Draft, prefix: &str) -> io::Result<Vec<(PathBuf, SystemTime)>> {
    let starts =
        |name: &OsString, start: &str| name.as_encoded_bytes().starts_with(start.as_bytes());
    let now = own.file.as_file().metadata()?.modified()?;
    let mut rivals = Vec::new();
    for entry in fs::read_dir(folder_of(own.file.path()))? {
        let entry = entry?;
        let name = entry.file_name();
        if !starts(&name, PREFIX) || Some(&*name) == own.file.path().file_name() {
            continue;
        }
        // Opening a file makes NFS ask the server for its times. Another user's cannot be opened.
        let opened = File::open(entry.path()).and_then(|file| file.metadata());
        let touched = match opened.or_else(|_| entry.metadata()) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            found => found.and_then(|file| file.modified()).unwrap_or(now),
        };
        let is_abandoned = now.duration_since(touched).is_ok_and(|age| age > ABANDONED_AFTER);
        let is_gone = is_abandoned && remove(&entry.path()).is_ok();
        if !is_gone && starts(&name, prefix) {
            rivals.push((entry.path(), touched));
        }
    }
    Ok(rivals)
}

fn remove(draft: &Path) -> io::Result<()> {
    match fs::remove_file(draft) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(io::Error::other(format!(
            "cannot remove the abandoned draft {}: {error}",
            draft.display()
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_that_all_start_at_once_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tally");
        fs::write(&path, "").unwrap();
        let append = || {
            let lock = RecordLock::at(&path).unwrap();
            let so_far = fs::read_to_string(&path).unwrap();
            lock.save(|out| write!(out, "{so_far}x")).unwrap();
        };
        std::thread::scope(|scope| {
            for _ in 0..12 {
                scope.spawn(|| (0..5).for_each(|_| append()));
            }
        });
        assert_eq!(fs::read(&path).unwrap().len(), 60);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_stalled_writer_loses_its_turn_and_then_cannot_undo_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("record");
        let stalled =
            RecordLock { _alive: mpsc::channel().0, draft: RecordLock::at(&path).unwrap().draft };
        let next = RecordLock::within(Duration::from_millis(100), &path).unwrap();
        next.save(|out| out.write_all(b"newer")).unwrap();
        let refusal = stalled.save(|out| out.write_all(b"older")).unwrap_err();
        assert!(refusal.to_string().contains("run the command again"), "{refusal}");
        assert_eq!(fs::read(&path).unwrap(), b"newer");
    }
}
