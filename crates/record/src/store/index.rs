//! A cache of the records' summaries. A file that has changed is read again, and so is every file
//! if the cache is missing, damaged or of another build.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use rayon::prelude::*;

use super::{Draft, RecordFile, Store};
use crate::{Summary, THIS_RELEASE};

const NAME: &str = ".index";
/// Fewer records are read in a moment.
const WORTH_CACHING: usize = 20;

/// A file's inode, size and time of change. Every save makes a new inode.
type Version = (u64, u64, i64, i64);

pub(super) fn summaries(store: &Store) -> Vec<anyhow::Result<Summary>> {
    let path = store.folder.join(NAME);
    let cached = fs::read_to_string(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
    let (_, cached): (String, Vec<(Version, Summary)>) =
        cached.filter(|(build, _)| build == THIS_RELEASE).unwrap_or_default();
    let mut cached: HashMap<_, _> =
        cached.into_iter().map(|(version, it)| ((it.listed.id.clone(), version), it)).collect();
    let look_up = |id: String| {
        let file = store.path_of(&id).metadata();
        let version = file.map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec()));
        let key = (id, version.unwrap_or_default());
        (cached.remove(&key), key)
    };
    let files: Vec<_> = store.ids().into_iter().map(look_up).collect();
    let hits = files.iter().filter(|(hit, _)| hit.is_some()).count();
    let read = |(hit, (id, version)): (Option<Summary>, (String, Version))| {
        let file = RecordFile { path: store.path_of(&id) };
        let mut summary = hit.map_or_else(|| file.parse(Summary::from_json), Ok)?;
        // A record goes by its file's name, which is what `find` looks for, whatever id it claims.
        summary.listed.id = id;
        anyhow::Ok((version, summary))
    };
    let all: Vec<_> = files.into_par_iter().map(read).collect();
    let sound: Vec<_> = all.iter().flatten().collect();
    if sound.len() >= WORTH_CACHING && (sound.len() > hits || !cached.is_empty()) {
        // A store that cannot be written is only slower.
        let index = (THIS_RELEASE, sound);
        Draft::of(&path)
            .and_then(|it| it.commit(|out| Ok(serde_json::to_writer(out, &index)?)))
            .ok();
    }
    all.into_iter().map(|entry| Ok(entry?.1)).collect()
}
